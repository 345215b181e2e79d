"""Coordinator overhead and scalability, compared with Dask.

Requires the mock workers next to the binary (cargo build --release --bins --example mock_workers), Linux, and 3 GB in
the temporary directory, which should be on a disk.
"""

import csv
import json
import subprocess
import tempfile
import time
import tomllib
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from distributed import Client, LocalCluster
from measure import (
    EXAMPLES_DIRECTORY,
    create_parser,
    generate_random_points,
    measure_command,
    print_table,
    solve_points,
    write_points,
)

# More workers in one process would exceed the default limit on open file descriptors.
MOCK_WORKERS_PER_PROCESS = 500
# The size of a stored sample of the susceptor.
RESULT_BYTES = 2600
STUDY_PATH = EXAMPLES_DIRECTORY / "susceptor.toml"

Rows = Iterator[tuple[str, str]]


@contextmanager
def spawn_process(*command: object) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def get_cpu_seconds(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return float(times.user + times.system)


def get_peak_memory_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1.024e-3


def format_throughput(sample_count: int, cpu_seconds: float, wall_seconds: float) -> str:
    return f"{1e3 * cpu_seconds / sample_count:.3f} ms of CPU a sample, {sample_count / wall_seconds:,.0f} samples/s"


def format_milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms"


@dataclass
class Coordinator:
    inducta: Path
    data_directory: Path
    url: str
    pid: int

    def get_metric(self, name: str) -> int:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/metrics") as response:
            lines = response.read().decode().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"inducta_{name} "))

    def wait_for_metric(self, name: str, threshold: int, poll_interval: float = 0.005) -> float:
        while self.get_metric(name) < threshold:
            time.sleep(poll_interval)
        return time.perf_counter()

    def run_campaign(self, sample_count: int, *extra_arguments: object) -> float:
        return measure_command(
            self.inducta,
            "run",
            "--data",
            self.data_directory,
            "--until",
            "db1",
            "--samples",
            sample_count,
            *extra_arguments,
        ).wall_seconds


@contextmanager
def start_coordinator(inducta: Path, data_directory: Path) -> Iterator[Coordinator]:
    flags = ["--listen", "127.0.0.1:0", "--threads", 0, "--log", "error", "--json"]
    with spawn_process(inducta, "coordinator", "--data", data_directory, *flags) as process:
        output = ""
        for line in process.stdout or []:
            output += line
            if line == "}\n":
                break
        yield Coordinator(inducta, data_directory, json.loads(output)["url"], process.pid)


@contextmanager
def start_mock_workers(coordinator: Coordinator, worker_count: int) -> Iterator[None]:
    program = coordinator.inducta.parent / "examples" / "mock_workers"
    with ExitStack() as processes:
        for offset in range(0, worker_count, MOCK_WORKERS_PER_PROCESS):
            processes.enter_context(
                spawn_process(
                    program,
                    coordinator.url,
                    coordinator.data_directory,
                    min(MOCK_WORKERS_PER_PROCESS, worker_count - offset),
                )
            )
        coordinator.wait_for_metric("workers", worker_count)
        yield


def build_mock_result(point: list[float]) -> bytes:
    return np.full(RESULT_BYTES // 8, sum(point)).tobytes()


def compare_with_dask(inducta: Path, data_directory: Path, sample_count: int = 20_000) -> Rows:
    with start_coordinator(inducta, data_directory) as coordinator, start_mock_workers(coordinator, 2):
        cpu_seconds = get_cpu_seconds(coordinator.pid)
        wall_seconds = coordinator.run_campaign(sample_count)
        yield (
            f"Coordinator, {sample_count:,} samples, 2 mock workers",
            format_throughput(sample_count, get_cpu_seconds(coordinator.pid) - cpu_seconds, wall_seconds),
        )

    points = np.random.default_rng(1).random((sample_count, 8)).tolist()
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs="CRITICAL"
    )
    with cluster, Client(cluster) as client:
        # The scheduler and the client share this process. Together they match the coordinator, without storage.
        cpu_seconds, start_time = time.process_time(), time.perf_counter()
        client.gather(client.map(build_mock_result, points, pure=False))
        cpu_seconds, wall_seconds = time.process_time() - cpu_seconds, time.perf_counter() - start_time
    yield "Dask's scheduler and client, the same", format_throughput(sample_count, cpu_seconds, wall_seconds)


def measure_large_campaign(
    inducta: Path, data_directory: Path, sample_count: int = 1_000_000, worker_count: int = 1000
) -> Rows:
    with start_coordinator(inducta, data_directory) as coordinator, start_mock_workers(coordinator, worker_count):
        start_cpu_seconds = get_cpu_seconds(coordinator.pid)
        coordinator.run_campaign(sample_count, "--detach")
        quintile_times = [
            coordinator.wait_for_metric("samples_solved_total", max(1, sample_count * quintile // 5), 0.05)
            for quintile in range(6)
        ]
        coordinator.run_campaign(sample_count)
        throughput = format_throughput(
            sample_count, get_cpu_seconds(coordinator.pid) - start_cpu_seconds, quintile_times[5] - quintile_times[0]
        )
        yield f"Coordinator, {sample_count:,} samples, {worker_count:,} mock workers", throughput
        yield "Workers lost on the way", str(coordinator.get_metric("workers_lost_total"))
        yield "Its peak memory", f"{get_peak_memory_mb(coordinator.pid):.0f} MB"
        yield (
            "The last fifth's rate, of the first's",
            f"{(quintile_times[1] - quintile_times[0]) / (quintile_times[5] - quintile_times[4]):.0%}",
        )
        yield (
            "`status` on it",
            format_milliseconds(measure_command(inducta, "status", "--data", data_directory).wall_seconds),
        )
    yield (
        "`status` with no coordinator running",
        format_milliseconds(measure_command(inducta, "status", "--data", data_directory).wall_seconds),
    )
    yield "The same `run` again", format_milliseconds(coordinator.run_campaign(sample_count))
    solve_seconds = (
        solve_points(inducta, STUDY_PATH.read_text(), generate_random_points(STUDY_PATH, 300))[1].cpu_seconds / 300
    )
    core_count = sample_count / (quintile_times[5] - quintile_times[0]) * solve_seconds
    yield f"Solver cores that this rate feeds, at {1e3 * solve_seconds:.1f} ms a solve", f"{core_count:.0f}"


def measure_resume(inducta: Path, data_directory: Path, sample_count: int = 1_000_000) -> Rows:
    with start_coordinator(inducta, data_directory) as coordinator, start_mock_workers(coordinator, 2):
        coordinator.run_campaign(sample_count, "--detach")
        coordinator.wait_for_metric("samples_solved_total", sample_count * 9 // 10, 0.05)
    start_time = time.perf_counter()
    with start_coordinator(inducta, data_directory) as coordinator:
        resume_seconds = coordinator.wait_for_metric("backlog_samples", 1) - start_time
    yield (
        f"From a restart to handing out work, after a kill at 90 % of {sample_count:,}",
        format_milliseconds(resume_seconds),
    )


def measure_real_workers(inducta: Path, data_directory: Path, sample_count: int = 1500, round_count: int = 3) -> Rows:
    export_path, ratios = data_directory / "db1.csv", []
    variables = tomllib.loads(STUDY_PATH.read_text())["variables"]
    with start_coordinator(inducta, data_directory) as coordinator:
        worker_command = (inducta, "worker", "--data", data_directory, "--threads", 1, "--log", "error")
        with spawn_process(*worker_command), spawn_process(*worker_command):
            coordinator.wait_for_metric("workers", 2)
            for seed in range(round_count):
                cluster_seconds = coordinator.run_campaign(sample_count, STUDY_PATH, "--seed", seed)
                measure_command(inducta, "export", "db1", export_path, "--data", data_directory)
                rows = csv.DictReader(export_path.read_text().splitlines())
                points_path = write_points(
                    data_directory / "points.csv", [{v: float(row[v]) for v in variables} for row in rows]
                )
                ratios.append(
                    measure_command(inducta, "solve", STUDY_PATH, "--points", points_path, "--threads", 2).wall_seconds
                    / cluster_seconds
                )
    summary = f"{np.median(ratios):.0%} (median of {round_count}; {min(ratios):.0%} to {max(ratios):.0%})"
    yield f"Two one-thread workers' rate, of `solve --threads 2`, on the same {sample_count:,} points", summary


def main() -> None:
    benchmarks: dict[str, Callable[[Path, Path], Rows]] = {
        "dask": compare_with_dask,
        "million": measure_large_campaign,
        "resuming": measure_resume,
        "workers": measure_real_workers,
    }
    parser = create_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    arguments = parser.parse_args()

    def measure_rows() -> Rows:
        for name in arguments.only:
            with tempfile.TemporaryDirectory() as data_directory:
                yield from benchmarks[name](arguments.inducta, Path(data_directory))

    print_table(["Measure", "Figure"], measure_rows())


if __name__ == "__main__":
    main()
