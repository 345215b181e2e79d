"""The susceptor's campaign at its baseline size and at a multiple of it, for the benchmarks that time both."""

import argparse
from collections.abc import Sequence

from measure import EXAMPLES_DIRECTORY

SUSCEPTOR_PATH = EXAMPLES_DIRECTORY / "susceptor.toml"
SAMPLE_COUNT = 2500


def add_scale_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=int, default=10, help="size of the scaled inputs relative to the baseline")


def build_run_arguments(scale: int) -> list[object]:
    """Returns the CLI arguments that run the campaign with `scale * SAMPLE_COUNT` samples."""
    return ["run", SUSCEPTOR_PATH, "--samples", SAMPLE_COUNT * scale]


def build_column_headers(scale: int, units: Sequence[str]) -> list[str]:
    """Returns one header per unit for the baseline input, then one per unit for the scaled input."""
    return [f"{size}: {unit}" for size in ["Usual", f"× {scale}"] for unit in units]
