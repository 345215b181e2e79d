"""CPU time of view-factor radiation, and its error against the finest accuracy, on unseeded random points."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from measure import (
    BENCH_DIRECTORY,
    EXAMPLES_DIRECTORY,
    compute_temperature_error,
    create_parser,
    generate_random_points,
    print_table,
    solve_points,
)

POINT_COUNT = 40
REFERENCE_POINT_COUNT = 2


def enable_view_factors(study_text: str) -> str:
    """Removes the `radiation` key, and adds the emissivity that cooled materials then require."""
    study_text = re.sub(r"^radiation = .*\n", "", study_text, flags=re.MULTILINE)
    for name, material in tomllib.loads(study_text)["materials"].items():
        if "emissivity" not in material:
            study_text = study_text.replace(f"[materials.{name}]", f"[materials.{name}]\nemissivity = 0.3")
    return study_text


def compare_radiation_models(inducta: Path, path: Path) -> Sequence[str]:
    ambient_study, points = path.read_text(), generate_random_points(path, POINT_COUNT)
    ambient_seconds = solve_points(inducta, ambient_study, points)[1].cpu_seconds
    solutions, measurement = solve_points(inducta, enable_view_factors(ambient_study), points)
    finest_solutions, _ = solve_points(
        inducta, 'accuracy = "finest"\n' + enable_view_factors(ambient_study), points[:REFERENCE_POINT_COUNT]
    )
    error = max(map(compute_temperature_error, solutions, finest_solutions))
    times = (f"{1000 * seconds / POINT_COUNT:.1f}" for seconds in [ambient_seconds, measurement.cpu_seconds])
    return [path.stem, *times, f"{measurement.cpu_seconds / ambient_seconds:.2f}", f"{100 * error:.3f}"]


def main() -> None:
    inducta = create_parser(__doc__).parse_args().inducta
    paths = [*sorted(EXAMPLES_DIRECTORY.glob("*.toml")), *sorted((BENCH_DIRECTORY / "devices").glob("*.toml"))]
    paths = [path for path in paths if 'radiation = "ambient"' in path.read_text()]
    header = ["Device", "Ambient (ms)", "View factors (ms)", "Ratio", "Error in temperature (%)"]
    print_table(header, (compare_radiation_models(inducta, path) for path in paths))


if __name__ == "__main__":
    main()
