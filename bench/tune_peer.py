"""Finds the peer's fastest settings that keep every profile point within 0.1 %, and stores them.

Coordinate search from a preset that passes, until no change saves time. It evaluates only a few points, which
favours the peer. It takes a minute or two for each study.
"""

import argparse
import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import peer
from measure import Solution, compute_temperature_error, generate_random_points
from studies import STUDIES, TUNED_SETTINGS_PATH, add_studies_argument, solve_reference, solve_with_peer

POINT_COUNT = 4
CANDIDATE_VALUES: dict[str, list[Any]] = {
    "impedance_above": [1e9, 10, 4, 2],
    "turn_h": [0.15, 0.3, 0.5, 1.0],
    "body_h": [0.004, 0.006, 0.008, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.5],
    "corner_h": [0.002, 0.005, 0.02, 0.1, 1.0],
    "joint_h": [0.0005, 0.002, 0.01, 1e9],
    "order": [8, 7, 6, 5, 4, 3, 2],
    "thermal_order": [6, 5, 4, 3, 2],
    "grading": [0.5, 0.7, 1.0],
    "air": [40, 20, 10, 5],
    "tolerance": [0.1, 0.3, 1.0, 3.0],
}
INITIAL_PRESETS = [
    peer.Preset(order, 5, body_h, turn_h, corner_h, 1.0, 20, 0.3, impedance_above, joint_h)
    for order, body_h, turn_h, corner_h in [(4, 0.1, 1.0, 0.02), (6, 0.1, 1.0, 0.02), (6, 0.025, 0.3, 0.002)]
    for impedance_above in [4, 1e9]
    for joint_h in [1e9, 0.0005]
]
# For small skin depths in steel.
INITIAL_PRESETS += [
    peer.Preset(order, thermal_order, body_h, 1.0, 0.02, 1.0, 10, 1.0, 1e9)
    for order, thermal_order, body_h in [(6, 3, 0.008), (7, 4, 0.025)]
]


def measure_preset_seconds(path: Path, preset: peer.Preset, references: list[Solution], best_seconds: float) -> float:
    """Returns seconds per sample, or infinity once an error exceeds 0.1 % or the mean exceeds `1.3 * best_seconds`."""
    total_seconds = 0.0
    for count, expected in enumerate(references, 1):
        try:
            (actual,), seconds = solve_with_peer(path, [expected["variables"]], preset)
        except Exception:  # NGSolve has no common exception class for meshing and solver failures
            return math.inf
        total_seconds += seconds
        if not compute_temperature_error(actual, expected) <= 1e-3 or total_seconds / count > 1.3 * best_seconds:
            return math.inf
    return total_seconds / len(references)


def tune_preset(name: str) -> peer.Preset:
    references = [solve_reference(name, point) for point in generate_random_points(STUDIES[name], POINT_COUNT, seed=1)]
    best_preset, best_seconds, tried_presets = INITIAL_PRESETS[0], math.inf, set()

    def try_preset(preset: peer.Preset) -> bool:
        nonlocal best_preset, best_seconds
        seconds = (
            math.inf
            if preset in tried_presets
            else measure_preset_seconds(STUDIES[name], preset, references, best_seconds)
        )
        tried_presets.add(preset)
        if seconds >= 0.98 * best_seconds:
            return False
        best_preset, best_seconds = preset, seconds
        return True

    for initial_preset in INITIAL_PRESETS:
        try_preset(initial_preset)
    if best_seconds == math.inf:
        raise RuntimeError(f"no preset in INITIAL_PRESETS is within 0.1 % on {name}")
    improved = True
    while improved:
        improved = False
        for key, candidates in CANDIDATE_VALUES.items():
            index = candidates.index(getattr(best_preset, key))
            for value in candidates[index + 1 : index + 3]:
                improved |= try_preset(replace(best_preset, **{key: value}))
        # A lower order may pass on smaller elements, and a higher one on larger.
        for order, shift in [(best_preset.order - 1, -1), (best_preset.order + 1, 1)]:
            for key in ["body_h", "turn_h"]:
                index = CANDIDATE_VALUES[key].index(getattr(best_preset, key)) + shift
                if order in CANDIDATE_VALUES["order"] and 0 <= index < len(CANDIDATE_VALUES[key]):
                    improved |= try_preset(replace(best_preset, order=order, **{key: CANDIDATE_VALUES[key][index]}))
    print(f"{name}: {1000 * best_seconds:.0f} ms with {best_preset}", flush=True)
    return best_preset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_studies_argument(parser)
    for name in parser.parse_args().studies:
        settings = asdict(tune_preset(name))
        TUNED_SETTINGS_PATH.write_text(
            json.dumps(json.loads(TUNED_SETTINGS_PATH.read_text()) | {name: settings}, indent=2) + "\n"
        )


if __name__ == "__main__":
    main()
