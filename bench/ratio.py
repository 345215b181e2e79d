"""Ratio of CPU time per sample, peer (with its tuned settings) to Inducta, on the same unseeded random points.

The peer's time excludes its start-up. Inducta's is that of the whole process.
"""

from collections.abc import Sequence
from pathlib import Path

from measure import compute_temperature_error, create_parser, generate_random_points, print_table, solve_points
from studies import STUDIES, add_studies_argument, load_tuned_preset, solve_with_peer

# The solvers alternate, so that drift in the machine's speed affects both.
ROUND_COUNT = 3


def compare_with_peer(inducta: Path, name: str, point_count: int) -> Sequence[str]:
    path, inducta_seconds, peer_seconds, max_difference = STUDIES[name], 0.0, 0.0, 0.0
    for _ in range(ROUND_COUNT):
        points = generate_random_points(path, point_count)
        solutions, measurement = solve_points(inducta, path.read_text(), points)
        peer_solutions, seconds = solve_with_peer(path, points, load_tuned_preset(name))
        inducta_seconds, peer_seconds = (
            inducta_seconds + measurement.cpu_seconds / point_count / ROUND_COUNT,
            peer_seconds + seconds / ROUND_COUNT,
        )
        max_difference = max(max_difference, *map(compute_temperature_error, peer_solutions, solutions))
    return [
        name,
        f"{1000 * peer_seconds:.0f}",
        f"{1000 * inducta_seconds:.2f}",
        f"{peer_seconds / inducta_seconds:.1f}",
        f"{100 * max_difference:.2f}",
    ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--points", type=int, default=25, help=f"in each of {ROUND_COUNT} rounds")
    add_studies_argument(parser)
    arguments = parser.parse_args()
    header = ["Device", "Peer (ms)", "Inducta (ms)", "Ratio", "Largest difference in temperature (%)"]
    print_table(header, (compare_with_peer(arguments.inducta, name, arguments.points) for name in arguments.studies))


if __name__ == "__main__":
    main()
