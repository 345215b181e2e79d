"""The coordinator's peak memory on studies at the stated limits. The manifests give it 2 GiB.

Requires Linux. A case that would run for hours is observed for a fixed time.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from cluster import STUDY_PATH, Coordinator, get_peak_memory_mb, spawn_process, start_coordinator, start_mock_workers
from measure import create_parser, measure_command, print_table

OBSERVATION_SECONDS = 20
SUSCEPTOR = STUDY_PATH.read_text()
PLATE = """
format = 1
name = "Plate"
length_unit = "mm"
variables.power = { min = 50, max = 500, initial = 200 }
materials.steel = { thermal_conductivity = 20, emissivity = 0.8 }
bodies = [{ name = "plate", material = "steel", rectangle = { r = [0, 50], z = [0, 5] }, heat_source_w = "power" }]
surroundings = { temperature_c = 20, convection = 10 }
profile = { from = [0, 5], to = [50, 5], points = 10_000 }
target = { temperature_c = 400, tolerance_k = 5 }
design = { samples = 3_000, predicted = ["power"] }
"""


def build_zoned_study(coil_count: int) -> str:
    coils = "".join(
        f"""
[[coils]]
name = "zone{index}"
material = "copper"
frequency = {3000 * 1.07**index:.0f}
current_rms = "I"
section = {{ diameter = 6, wall = 1 }}
turns = [{{ r = 45, z = {10 * index + 5} }}]
"""
        for index in range(coil_count)
    )
    return f"""
format = 1
name = "Zones"
length_unit = "mm"
variables.I = {{ min = 100, max = 400, initial = 200 }}
materials.graphite = {{ electrical_conductivity = 1e5, thermal_conductivity = 80, emissivity = 0.8 }}
materials.copper = {{ electrical_conductivity = 5.8e7 }}
bodies = [{{ name = "rod", material = "graphite", rectangle = {{ r = [0, 30], z = [0, {10 * coil_count}] }} }}]
surroundings = {{ temperature_c = 20, convection = 10, radiation = "ambient" }}
profile = {{ from = [30, 0], to = [30, {10 * coil_count}], points = 50 }}
target = {{ temperature_c = 300, tolerance_k = 100 }}
design = {{ samples = 20, predicted = ["I"] }}
{coils}"""


def run_study(coordinator: Coordinator, text: str, *flags: object) -> None:
    path = coordinator.data_directory / "study.toml"
    path.write_text(text)
    measure_command(coordinator.inducta, "run", path, "--data", coordinator.data_directory, *flags)


def submit_largest_hypercubes(coordinator: Coordinator) -> None:
    with start_mock_workers(coordinator, 2):
        for seed in range(3):
            run_study(coordinator, SUSCEPTOR, "--detach", "--samples", 10_000_000, "--seed", seed)
        coordinator.wait_for_metric("samples_solved_total", 100_000)


def train_networks(coordinator: Coordinator, hidden_layers: list[int], sample_count: int) -> None:
    text = SUSCEPTOR.replace("[128, 64, 32, 15]", str(hidden_layers)).replace("filter =", "# filter =")
    with start_mock_workers(coordinator, 2):
        for seed in range(3):
            run_study(coordinator, text, "--detach", "--samples", sample_count, "--seed", seed)
        coordinator.wait_for_metric("samples_solved_total", 3 * sample_count)
    time.sleep(OBSERVATION_SECONDS)


def run_with_worker(coordinator: Coordinator, text: str, report_count: int) -> None:
    inducta, directory = coordinator.inducta, coordinator.data_directory
    with spawn_process(inducta, "worker", "--data", directory, "--log", "error"), ExitStack() as stack:
        run_study(coordinator, text)
        commands = [(inducta, "report", directory / f"{n}.html", "--data", directory) for n in range(report_count)]
        for process in [stack.enter_context(spawn_process(*command)) for command in commands]:
            if process.wait() != 0:
                raise subprocess.CalledProcessError(process.returncode, process.args)


CASES: dict[str, Callable[[Coordinator], None]] = {
    "3 campaigns of 10,000,000 samples": submit_largest_hypercubes,
    "3 trainings on 100,000 samples": lambda coordinator: train_networks(coordinator, [128, 64, 32, 15], 100_000),
    "3 trainings of 8 layers of 1,024": lambda coordinator: train_networks(coordinator, [1024] * 8, 10_000),
    "A profile of 10,000 points": lambda coordinator: run_with_worker(coordinator, PLATE, 1),
    "16 reports of 30 coils": lambda coordinator: run_with_worker(coordinator, build_zoned_study(30), 16),
}


def measure_rows(inducta: Path) -> Iterator[Sequence[object]]:
    for name, run_case in CASES.items():
        with tempfile.TemporaryDirectory() as directory, start_coordinator(inducta, Path(directory)) as coordinator:
            run_case(coordinator)
            yield [name, f"{get_peak_memory_mb(coordinator.pid):.0f}"]


def main() -> None:
    print_table(["Load", "Peak memory (MB)"], measure_rows(create_parser(__doc__).parse_args().inducta))


if __name__ == "__main__":
    main()
