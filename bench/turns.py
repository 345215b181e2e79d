"""CPU time and memory per sample as a coil grows from 13 turns to 500, with and without view factors."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from measure import create_parser, print_table, solve_points

SECTIONS = {"square bar": "{ width = 6, height = 6 }", "round tube": "{ diameter = 6, wall = 1 }"}


def build_rod_study(turns: int, section: str, radiation: str) -> str:
    return f"""
format = 1
name = "Rod in a coil of {turns} turns"
length_unit = "mm"
variables.f = {{ min = 5_000, max = 20_000, initial = 10_000 }}
materials.graphite = {{ electrical_conductivity = 1e5, thermal_conductivity = 80, emissivity = 0.8 }}
materials.copper = {{ electrical_conductivity = 5.8e7, emissivity = 0.3 }}
bodies = [{{ name = "rod", material = "graphite", rectangle = {{ r = [0, 30], z = [{-5 * turns}, {5 * turns}] }} }}]
surroundings = {{ temperature_c = 20, convection = 10, radiation = "{radiation}" }}
profile = {{ from = [30, 0], to = [30, {5 * turns}], points = 100 }}

[[coils]]
name = "work"
material = "copper"
frequency = "f"
current_rms = 150
section = {section}
turns = [{{ r = 45, z = 0, count = {turns}, pitch_z = 10 }}]
"""


def measure_rows(inducta: Path) -> Iterator[Sequence[object]]:
    for (name, section), radiation, turn_count in product(
        SECTIONS.items(), ["ambient", "view-factors"], [13, 130, 500]
    ):
        point_count = 1000 // turn_count
        # Vary the frequency: points that differ only in current would reuse the previous solve's cached results.
        points = [{"f": 10_000.0 + index} for index in range(point_count)]
        _, measurement = solve_points(inducta, build_rod_study(turn_count, section, radiation), points)
        sample_ms = 1000 * measurement.cpu_seconds / point_count
        yield [
            name,
            radiation,
            turn_count,
            f"{sample_ms:.1f}",
            f"{sample_ms / turn_count:.2f}",
            f"{measurement.peak_memory_mb:.0f}",
        ]


def main() -> None:
    header = ["Section", "Radiation", "Turns", "CPU (ms)", "CPU per turn (ms)", "Memory (MB)"]
    print_table(header, measure_rows(create_parser(__doc__).parse_args().inducta))


if __name__ == "__main__":
    main()
