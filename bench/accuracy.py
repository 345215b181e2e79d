"""Inducta's maximum errors at its default accuracy, against the peer's reference preset on unseeded random points.

If an error exceeds its documented limit, the script prints the point and exits with status 1.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import (
    Solution,
    compute_temperature_error,
    create_parser,
    generate_random_points,
    print_table,
    solve_points,
)
from studies import STUDIES, add_studies_argument, solve_reference

ERROR_LIMITS_PERCENT = {
    "Temperature": 0.1,
    "Power in a body": 0.5,
    "Inductance": 0.5,
    "Resistance": 2,
    "Copper loss": 5,
}


def compute_errors_percent(actual: Solution, expected: Solution) -> list[float]:
    def compute_max_error(section: str, key: str, threshold: float = 0.0) -> float:
        part_names = [name for name, part in expected[section].items() if abs(part[key]) > threshold]
        return float(max(abs(actual[section][name][key] / expected[section][name][key] - 1) for name in part_names))

    total_power_w = sum(body["power_w"] for body in expected["bodies"].values())
    relative_errors = [
        compute_temperature_error(actual, expected),
        compute_max_error("bodies", "power_w", threshold=0.01 * total_power_w),
    ]
    relative_errors += [compute_max_error("coils", key) for key in ["inductance_h", "resistance_ohm", "loss_w"]]
    return [100 * error for error in relative_errors]


def measure_rows(
    inducta: Path, study_names: Sequence[str], point_count: int, violations: list[str]
) -> Iterator[Sequence[str]]:
    yield ["Promised", *(f"{limit} %" for limit in ERROR_LIMITS_PERCENT.values())]
    for name in study_names:
        points, max_errors = generate_random_points(STUDIES[name], point_count), [0.0] * len(ERROR_LIMITS_PERCENT)
        for point, actual in zip(points, solve_points(inducta, STUDIES[name].read_text(), points)[0], strict=True):
            errors = compute_errors_percent(actual, solve_reference(name, point))
            max_errors = list(map(max, max_errors, errors))
            for (quantity, limit), error in zip(ERROR_LIMITS_PERCENT.items(), errors, strict=True):
                if error > limit:
                    violations.append(f"{quantity}: error {error:.3f} % exceeds {limit} % on {name} at {point}")
        yield [name, *(f"{error:.3f} %" for error in max_errors)]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--points", type=int, default=3)
    add_studies_argument(parser)
    arguments = parser.parse_args()
    violations: list[str] = []
    print_table(
        ["Device", *ERROR_LIMITS_PERCENT],
        measure_rows(arguments.inducta, arguments.studies, arguments.points, violations),
    )
    if violations:
        sys.exit("\n".join(violations))


if __name__ == "__main__":
    main()
