"""The studies that both Inducta and the peer can solve, and the peer's settings for each."""

import argparse
import json
import time
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import peer
from measure import BENCH_DIRECTORY, EXAMPLES_DIRECTORY, Point, Solution

STUDIES = {
    path.stem: path
    for path in [
        EXAMPLES_DIRECTORY / "susceptor.toml",
        EXAMPLES_DIRECTORY / "crucible.toml",
        *sorted((BENCH_DIRECTORY / "devices").glob("*.toml")),
    ]
}
TUNED_SETTINGS_PATH = BENCH_DIRECTORY / "peer-settings.json"
# The reference preset does not resolve a skin depth of 50 µm, and is needlessly fine for one of 1 cm. Nor does it
# resolve the temperature singularity at a junction of high and low thermal conductivity.
REFERENCE_OVERRIDES: dict[str, peer.Table] = {
    "megahertz-rod": {"turn_h": 0.04},
    "aluminium-billet": {"turn_h": 0.3},
    "brazed-joint": {"joint_h": 5e-5},
    "czochralski": {"joint_h": 2e-5, "body_h": 0.03, "turn_h": 0.3, "thermal_order": 6, "tolerance": 1e-2},
    "calender-roll": {"body_h": 0.005, "turn_h": 0.2, "joint_h": 1e-4},
    "gear-blank": {"tolerance": 1e-2},
    "zone-refiner": {"turn_h": 0.04, "joint_h": 1e-4, "tolerance": 1e-2},
}


def add_studies_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))


def load_tuned_preset(name: str) -> peer.Preset:
    return replace(peer.PRESETS["fast"], **json.loads(TUNED_SETTINGS_PATH.read_text())[name])


def solve_reference(name: str, point: Point) -> Solution:
    preset = replace(peer.PRESETS["reference"], **REFERENCE_OVERRIDES.get(name, {}))
    solution, state = peer.solve(tomllib.loads(STUDIES[name].read_text()), point, preset)
    return solution | peer.compute_electrical_summary(*state)


def solve_with_peer(path: Path, points: Sequence[Point], preset: peer.Preset) -> tuple[list[Solution], float]:
    """Returns the solutions and the CPU seconds per sample for meshing and solving."""
    study, start_time = tomllib.loads(path.read_text()), time.process_time()
    solutions = [peer.solve(study, point, preset)[0] for point in points]
    return solutions, (time.process_time() - start_time) / len(points)
