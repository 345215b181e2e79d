"""Times each command on a baseline input and on one ten times as large, and compares a whole run with the peer.

The inputs are a coil of 13 turns, 250 points to solve, and the susceptor's campaign of 2,500 samples.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from campaigns import SAMPLE_COUNT, SUSCEPTOR_PATH, add_scale_argument, build_column_headers, build_run_arguments
from measure import (
    BENCH_DIRECTORY,
    Measurement,
    create_parser,
    generate_random_points,
    measure_command,
    print_table,
    write_points,
)
from turns import SECTIONS, build_rod_study

PEER_POINT_COUNT = 40
EXIT_OUT_OF_TOLERANCE = 3
SAMPLING_LABEL, DESIGN_LABEL = "run --until db1", "run, after DB1"


def measure_commands(inducta: Path, directory: Path, scale: int) -> dict[str, Measurement]:
    (directory / "coil.toml").write_text(build_rod_study(13 * scale, SECTIONS["round tube"], "view-factors"))
    write_points(directory / "points.csv", generate_random_points(SUSCEPTOR_PATH, 250 * scale))
    run_arguments = build_run_arguments(scale)
    commands: dict[str, list[object]] = {
        "--version": ["--version"],
        "check": ["check", "coil.toml", "--draw", "coil.svg"],
        "solve": ["solve", "coil.toml"],
        "solve --vtk": ["solve", "coil.toml", "--vtk", "coil.vtu"],
        "solve --points": ["solve", SUSCEPTOR_PATH, "--points", "points.csv", "--json"],
        SAMPLING_LABEL: [*run_arguments, "--until", "db1"],
        DESIGN_LABEL: run_arguments,
        "run, when finished": run_arguments,
        "status": ["status"],
        "design": ["design", "--target", 1050],
        "design --method cascade": ["design", "--target", 1150, "--method", "cascade"],
        "control": ["control", "--target", 1080],
        "predict": ["predict", "--set", "I1=300"],
        "export db1 (CSV)": ["export", "db1", "db1.csv"],
        "export db1 (Parquet)": ["export", "db1", "db1.parquet"],
        "export networks": ["export", "networks", "networks.safetensors"],
        "report": ["report", "report.html"],
    }
    return {
        name: measure_command(
            inducta, *arguments, working_directory=directory, expected_statuses=[0, EXIT_OUT_OF_TOLERANCE]
        )
        for name, arguments in commands.items()
    }


def measure_peer_seconds(directory: Path) -> float:
    """Returns the peer's CPU seconds per sample. A subprocess keeps its memory out of the commands' peak RSS."""
    points_path = write_points(directory / "peer.csv", generate_random_points(SUSCEPTOR_PATH, PEER_POINT_COUNT))
    command = [sys.executable, str(BENCH_DIRECTORY / "peer.py"), str(SUSCEPTOR_PATH), str(points_path)]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[0]) / 1000


def format_cells(measurement: Measurement) -> list[str]:
    return [f"{measurement.wall_seconds:.3f}", f"{measurement.cpu_seconds:.3f}", f"{measurement.peak_memory_mb:.0f}"]


def main() -> None:
    parser = create_parser(__doc__)
    add_scale_argument(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as baseline_directory, tempfile.TemporaryDirectory() as scaled_directory:
        baseline = measure_commands(arguments.inducta, Path(baseline_directory), 1)
        peer_cpu_seconds = SAMPLE_COUNT * measure_peer_seconds(Path(baseline_directory))
        scaled = measure_commands(arguments.inducta, Path(scaled_directory), arguments.scale)

    header = ["Command", *build_column_headers(arguments.scale, ["wall (s)", "CPU (s)", "MB"])]
    print_table(
        header, ([f"`{name}`", *format_cells(baseline[name]), *format_cells(scaled[name])] for name in baseline)
    )
    sampling, design = baseline[SAMPLING_LABEL], baseline[DESIGN_LABEL]
    total = Measurement(
        sampling.cpu_seconds + design.cpu_seconds,
        sampling.wall_seconds + design.wall_seconds,
        max(sampling.peak_memory_mb, design.peak_memory_mb),
        design.stdout,
    )
    print_table(
        ["Whole run: CPU (s)", "Cores busy", "MB", f"Peer's {SAMPLE_COUNT:,} solves: CPU (s)", "Share"],
        [
            [
                f"{total.cpu_seconds:.1f}",
                f"{total.cpu_seconds / total.wall_seconds:.2f}",
                f"{total.peak_memory_mb:.0f}",
                f"{peer_cpu_seconds:.0f}",
                f"{total.cpu_seconds / peer_cpu_seconds:.3f}",
            ]
        ],
    )


if __name__ == "__main__":
    main()
