"""Shared benchmark helpers: measuring a command's resource usage, sampling points and printing tables."""

import argparse
import csv
import json
import os
import random
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH_DIRECTORY = Path(__file__).resolve().parent
EXAMPLES_DIRECTORY = BENCH_DIRECTORY.parent / "study" / "studies"
ZERO_CELSIUS = 273.15

Point = dict[str, float]
Solution = dict[str, Any]


@dataclass(frozen=True)
class Measurement:
    cpu_seconds: float
    wall_seconds: float
    peak_memory_mb: float  # peak resident set size; never less than that of this Python process
    stdout: str


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("inducta", type=lambda text: Path(text).resolve(), help="the binary to measure")
    return parser


def measure_command(
    *command: object, working_directory: Path | None = None, expected_statuses: Sequence[int] = (0,)
) -> Measurement:
    """Runs `command` to completion. Raises RuntimeError if its exit status is not in `expected_statuses`."""
    argv = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time = time.perf_counter()
        process = subprocess.Popen(argv, cwd=working_directory, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode not in expected_statuses:
            raise RuntimeError(f"`{' '.join(argv)}` exited with status {process.returncode}:\n{stderr.read()}")
        return Measurement(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss / 1024, stdout.read())


def generate_random_points(study: Path, point_count: int, seed: int | None = None) -> list[Point]:
    """Samples uniformly within the variables' ranges. If `seed` is None, each call returns different points."""
    rng, variables = random.Random(seed), tomllib.loads(study.read_text())["variables"]
    return [{name: rng.uniform(v["min"], v["max"]) for name, v in variables.items()} for _ in range(point_count)]


def write_points(path: Path, points: Sequence[Point]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(points[0]))
        writer.writeheader()
        writer.writerows(points)
    return path


def solve_points(inducta: Path, study_text: str, points: Sequence[Point]) -> tuple[list[Solution], Measurement]:
    """Solves `points` on one thread. Returns the solutions and the resource usage of the whole process."""
    with tempfile.TemporaryDirectory() as directory:
        study_path = Path(directory) / "study.toml"
        study_path.write_text(study_text)
        points_path = write_points(Path(directory) / "points.csv", points)
        measurement = measure_command(inducta, "solve", study_path, "--points", points_path, "--threads", 1, "--json")
    return json.loads(measurement.stdout), measurement


def compute_temperature_error(actual: Solution, expected: Solution) -> float:
    """Returns the maximum error along the profile, relative to the absolute temperature."""
    pairs = zip(actual["temperature_c"], expected["temperature_c"], strict=True)
    return float(max(abs(actual_c - expected_c) / (expected_c + ZERO_CELSIUS) for actual_c, expected_c in pairs))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, flushing each row as `rows` yields it."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
