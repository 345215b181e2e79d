"""Latency of the Control RPC compared with the health check, from Python on one connection."""

import os
import queue
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from measure import BENCH_DIRECTORY, create_parser, measure_command, print_table

sys.path.append(str(BENCH_DIRECTORY.parent / "proto" / "proto"))
campaigns, campaign_services = grpc.protos_and_services("inducta/v1/campaigns.proto")
queries, query_services = grpc.protos_and_services("inducta/v1/queries.proto")

TOKEN = os.environ["INDUCTA_TOKEN"] = os.urandom(16).hex()
METADATA = [("authorization", f"Bearer {TOKEN}")]
ROUND_COUNT = 2000
CALLS_PER_POLL = 20


def build_calls(channel: Any, campaign: str) -> dict[str, Callable[[], object]]:
    """Returns the RPCs to time, by label. Each Control call uses a randomly chosen target."""
    health, stub = health_pb2_grpc.HealthStub(channel), query_services.QueriesStub(channel)
    rng = random.Random(1)
    uniform_targets = [queries.Target(temperature_c=[rng.uniform(950, 1250)]) for _ in range(ROUND_COUNT)]
    coefficients = [(rng.uniform(950, 1250), rng.uniform(-0.2, 0.2)) for _ in range(ROUND_COUNT)]
    linear_targets = [
        queries.Target(temperature_c=[intercept + slope * r for r in range(250)]) for intercept, slope in coefficients
    ]
    uniform_requests, profile_requests = (
        [queries.ControlRequest(campaign=campaign, target=target) for target in targets]
        for targets in (uniform_targets, linear_targets)
    )
    request_queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
    responses = stub.ControlStream(iter(request_queue.get, None), metadata=METADATA)

    def call_streaming() -> object:
        request_queue.put(rng.choice(uniform_requests))
        return next(responses)

    return {
        "Health check": lambda: health.Check(health_pb2.HealthCheckRequest(), metadata=METADATA),
        "Control, a temperature": lambda: stub.Control(rng.choice(uniform_requests), metadata=METADATA),
        "Control, a profile": lambda: stub.Control(rng.choice(profile_requests), metadata=METADATA),
        "Control, streamed": call_streaming,
    }


def measure_latencies(
    state: str, calls: dict[str, Callable[[], object]], poll_phase: Callable[[], bool | None]
) -> Iterator[list[str]]:
    """Times `calls` round-robin. `poll_phase` returns True to measure, False to wait and None to stop."""
    latencies_us: dict[str, list[float]] = {name: [] for name in calls}
    while (is_active := poll_phase()) is not None and len(latencies_us["Health check"]) < ROUND_COUNT:
        if not is_active:
            time.sleep(0.02)
            continue
        for name, call in list(calls.items()) * CALLS_PER_POLL:
            start_time = time.perf_counter()
            call()
            latencies_us[name].append(1e6 * (time.perf_counter() - start_time))
    for name, latencies in latencies_us.items():
        median, p99 = statistics.median(latencies), statistics.quantiles(latencies, n=100)[-1]
        ratio = median / statistics.median(latencies_us["Health check"])
        yield [state, name, str(len(latencies)), f"{median:.0f}", f"{p99:.0f}", f"{ratio:.2f}"]


def measure_rows(inducta: Path, address: str) -> Iterator[Sequence[object]]:
    channel = grpc.insecure_channel(address)
    grpc.channel_ready_future(channel).result(timeout=30)
    stub = campaign_services.CampaignsStub(channel)
    measure_command(inducta, "run", "--coordinator", address)

    def get_latest_campaign() -> Any:
        return stub.Status(campaigns.StatusRequest(), metadata=METADATA).campaigns[0]

    def poll_training() -> bool | None:
        campaign = get_latest_campaign()
        if campaign.state != campaigns.CAMPAIGN_STATE_RUNNING:
            return None
        return any(stage.name.startswith("Training") for stage in campaign.stages[-1:])

    calls = build_calls(channel, get_latest_campaign().id)
    yield from measure_latencies("Idle", calls, lambda: True)
    measure_command(inducta, "run", "--coordinator", address, "--seed", 2, "--detach")
    yield from measure_latencies("Training", calls, poll_training)


def main() -> None:
    inducta = create_parser(__doc__).parse_args().inducta
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as data_directory:
        command = [inducta, "coordinator", "--data", data_directory, "--listen", address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as coordinator:
            try:
                header = ["Coordinator", "Call", "Calls", "Median (µs)", "99 % (µs)", "Over the health check"]
                print_table(header, measure_rows(inducta, address))
            finally:
                coordinator.terminate()


if __name__ == "__main__":
    main()
