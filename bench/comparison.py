"""Solve count and final deviation on the susceptor at 1100 °C, for the cascade and for other methods."""

import json
import re
import statistics
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from measure import (
    EXAMPLES_DIRECTORY,
    create_parser,
    generate_random_points,
    measure_command,
    print_table,
    write_points,
)
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.problems.static import StaticProblem

STUDY_PATH = EXAMPLES_DIRECTORY / "susceptor.toml"
STUDY_TEXT = STUDY_PATH.read_text()
VARIABLES = tomllib.loads(STUDY_TEXT)["variables"]
TARGET_C = tomllib.loads(STUDY_TEXT)["target"]["temperature_c"]
POPULATION_SIZE = GENERATION_COUNT = 50
RANDOM_START_COUNT = 10


def run_campaign(inducta: Path, directory: Path, study_text: str, *options: object) -> Any:
    (directory / "study.toml").write_text(study_text)
    return json.loads(
        measure_command(inducta, "run", "study.toml", "--json", *options, working_directory=directory).stdout
    )


def run_direct_refinement(inducta: Path, directory: Path, study_text: str) -> tuple[int, float]:
    """Refines from the study's initial design. Returns the solve count and the maximum deviation in percent."""
    run_campaign(inducta, directory, study_text, "--until", "db1", "--samples", 1)
    measurement = measure_command(
        inducta,
        "design",
        "--target",
        TARGET_C,
        "--method",
        "direct",
        "--json",
        working_directory=directory,
        expected_statuses=(0, 3),
    )
    answer = json.loads(measurement.stdout)
    return answer["refinement_solves"], answer["max_deviation_percent"]


def build_single_network_study() -> str:
    """Returns the study with one design network (same hidden layers) for all variables, and no control network."""
    design = re.sub(r"averaged = .*\n", "", STUDY_TEXT.split("[control]")[0])
    return re.sub(r"predicted = .*", f"predicted = {list(VARIABLES)}", design)


def build_study_with_initial_point(point: dict[str, float]) -> str:
    return re.sub(r"(?m)^((\w+) = .*initial = )[\d_]+", lambda match: f"{match[1]}{point[match[2]]}", STUDY_TEXT)


def run_nsga2(inducta: Path, directory: Path, seed: int) -> float:
    """Minimises the profile's range and offset. Returns the minimum deviation, in percent, of any evaluated design."""
    lower, upper = (np.array([variable[bound] for variable in VARIABLES.values()], float) for bound in ("min", "max"))
    problem = Problem(n_var=len(VARIABLES), n_obj=2, xl=lower, xu=upper)
    algorithm = NSGA2(pop_size=POPULATION_SIZE).setup(problem, termination=("n_gen", GENERATION_COUNT), seed=seed)
    min_deviation_percent = float("inf")
    for _ in range(GENERATION_COUNT):
        population = algorithm.ask()
        points = [dict(zip(VARIABLES, row, strict=True)) for row in population.get("X").tolist()]
        measurement = measure_command(
            inducta, "solve", STUDY_PATH, "--points", write_points(directory / "points.csv", points), "--json"
        )
        errors = np.array([solution["temperature_c"] for solution in json.loads(measurement.stdout)]) - TARGET_C
        max_errors, min_errors = errors.max(axis=1), errors.min(axis=1)
        objectives = np.column_stack([max_errors - min_errors, abs(max_errors + min_errors)])
        Evaluator().eval(StaticProblem(problem, F=objectives), population)
        algorithm.tell(infills=population)
        min_deviation_percent = min(min_deviation_percent, float(100 * abs(errors).max(axis=1).min() / TARGET_C))
    return min_deviation_percent


def compare_methods(inducta: Path, directory: Path, seed: int) -> Iterator[tuple[str, int, float]]:
    cascade_outcome = run_campaign(inducta, directory, STUDY_TEXT, "--seed", seed)
    cascade_solve_count = cascade_outcome["db1"]["solved"] + cascade_outcome["db2"]["solved"] + 1
    yield "Cascade", cascade_solve_count, cascade_outcome["cascade"]["max_deviation_percent"]
    yield (
        "Cascade, refined",
        cascade_solve_count + cascade_outcome["refinement_solves"],
        cascade_outcome["refined"]["max_deviation_percent"],
    )
    single_network_outcome = run_campaign(inducta, directory, build_single_network_study(), "--seed", seed)
    yield (
        "One network for all variables",
        single_network_outcome["db1"]["solved"] + 1,
        single_network_outcome["cascade"]["max_deviation_percent"],
    )
    yield "Refinement from the initial design", *run_direct_refinement(inducta, directory, STUDY_TEXT)
    random_start_results = [
        run_direct_refinement(inducta, directory, build_study_with_initial_point(point))
        for point in generate_random_points(STUDY_PATH, RANDOM_START_COUNT, seed)
    ]
    solve_count, deviations = (
        round(statistics.mean(count for count, _ in random_start_results)),
        [deviation for _, deviation in random_start_results],
    )
    yield f"Refinement from a random design, median of {RANDOM_START_COUNT}", solve_count, statistics.median(deviations)
    yield f"Refinement from a random design, worst of {RANDOM_START_COUNT}", solve_count, max(deviations)
    yield (
        f"NSGA-II, {POPULATION_SIZE} × {GENERATION_COUNT}",
        POPULATION_SIZE * GENERATION_COUNT,
        run_nsga2(inducta, directory, seed),
    )


def measure_rows(inducta: Path, seeds: Sequence[int]) -> Iterator[Sequence[object]]:
    for seed in seeds:
        with tempfile.TemporaryDirectory() as directory:
            for method, solve_count, deviation in compare_methods(inducta, Path(directory), seed):
                yield [seed, method, solve_count, f"{deviation:.2f}"]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    arguments = parser.parse_args()
    print_table(["Seed", "Method", "Solves", "Largest deviation (%)"], measure_rows(arguments.inducta, arguments.seeds))


if __name__ == "__main__":
    main()
