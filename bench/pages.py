"""Latency of the report and the dashboard's endpoints, on the susceptor's campaign and on one ten times as large."""

import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from campaigns import SUSCEPTOR_PATH, add_scale_argument, build_column_headers, build_run_arguments
from measure import create_parser, generate_random_points, measure_command, print_table

TOKEN = "benchmark"
Row = tuple[str, str, str]


def format_row(name: str, seconds: list[float], size_bytes: int) -> Row:
    return name, f"{1e3 * statistics.median(seconds):.1f}", f"{size_bytes / 1e3:.0f}"


def measure_endpoint(connection: http.client.HTTPConnection, name: str, path: str, bodies: list[object]) -> Row:
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    seconds = []
    for body in bodies:
        start_time = time.perf_counter()
        connection.request("POST" if body else "GET", f"/api/{path}", json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        content = response.read()
        seconds.append(time.perf_counter() - start_time)
        if response.status != 200 or (body and json.loads(content)["problem"]):
            raise RuntimeError(f"/api/{path} failed with HTTP status {response.status}: {content[-300:]!r}")
    return format_row(name, seconds, len(content))


def measure_rows(inducta: Path, directory: Path, scale: int) -> Iterator[Row]:
    measure_command(inducta, *build_run_arguments(scale), working_directory=directory)
    report_seconds = [
        measure_command(inducta, "report", "report.html", working_directory=directory).wall_seconds for _ in range(5)
    ]
    yield format_row("`inducta report`", report_seconds, (directory / "report.html").stat().st_size)

    command = [str(inducta), "coordinator", "--listen", "127.0.0.1:0", "--log", "warn"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as coordinator:
        try:
            assert coordinator.stdout
            connection = http.client.HTTPConnection(coordinator.stdout.readline().split("://")[1].strip())
            points = [list(point.values()) for point in generate_random_points(SUSCEPTOR_PATH, 200, seed=1)]
            point_requests: list[object] = [{"campaign": "", "point": point} for point in points]
            design_requests: list[object] = [
                {"campaign": "", "point": points[0], "target": str(t)} for t in (1050, 1150, 1200)
            ]
            yield measure_endpoint(connection, "Dashboard: status", "status", [None] * 200)
            yield measure_endpoint(connection, "Dashboard: a slider's step", "predict", point_requests)
            yield measure_endpoint(connection, "Dashboard: solve", "solve", point_requests[:20])
            yield measure_endpoint(connection, "Dashboard: design for a new target", "design", design_requests)
            yield measure_endpoint(connection, "Dashboard: download the report", "download/report.html", [None] * 5)
            yield measure_endpoint(connection, "Dashboard: download DB1 as CSV", "download/db1.csv", [None] * 5)
        finally:
            coordinator.terminate()


def main() -> None:
    parser = create_parser(__doc__)
    add_scale_argument(parser)
    arguments = parser.parse_args()
    os.environ["INDUCTA_TOKEN"] = TOKEN
    with tempfile.TemporaryDirectory() as baseline_directory, tempfile.TemporaryDirectory() as scaled_directory:
        baseline = list(measure_rows(arguments.inducta, Path(baseline_directory), 1))
        scaled = list(measure_rows(arguments.inducta, Path(scaled_directory), arguments.scale))

    header = ["Call", *build_column_headers(arguments.scale, ["median wall (ms)", "reply (kB)"])]
    print_table(
        header, ([*baseline_row, *scaled_row[1:]] for baseline_row, scaled_row in zip(baseline, scaled, strict=True))
    )


if __name__ == "__main__":
    main()
