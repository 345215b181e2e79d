"""Training of the design network compared with PyTorch, on the same whitened rows and on one thread."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from measure import (
    BENCH_DIRECTORY,
    EXAMPLES_DIRECTORY,
    create_parser,
    generate_random_points,
    print_table,
    solve_points,
)

STUDY_PATH = EXAMPLES_DIRECTORY / "susceptor.toml"
SAMPLE_COUNT = 2500
TIME_BUDGET_SECONDS = 15

# Pairs of cumulative CPU seconds and mean squared error on the validation rows.
Curve = list[tuple[float, float]]
Epoch = Callable[[], object]


def create_adam_epoch(network: Any, inputs: Any, outputs: Any, learning_rate: float, batch_size: int) -> Epoch:
    optimiser = torch.optim.Adam(network.parameters(), lr=learning_rate, fused=True)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=30)

    def run_epoch() -> None:
        total_loss = 0.0
        for row_indices in torch.randperm(len(inputs)).split(batch_size):
            optimiser.zero_grad()
            loss = torch.nn.functional.mse_loss(network(inputs[row_indices]), outputs[row_indices])
            loss.backward()
            optimiser.step()
            total_loss += loss.item()
        scheduler.step(total_loss)

    return run_epoch


def create_lbfgs_epoch(network: Any, inputs: Any, outputs: Any, history_size: int) -> Epoch:
    optimiser = torch.optim.LBFGS(network.parameters(), history_size=history_size, line_search_fn="strong_wolfe")

    def compute_loss() -> Any:
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(network(inputs), outputs)
        loss.backward()
        return loss

    return partial(optimiser.step, compute_loss)


OPTIMISERS: dict[str, Callable[[Any, Any, Any], Epoch]] = {
    "Adam, rate 0.003, batches of 128": partial(create_adam_epoch, learning_rate=0.003, batch_size=128),
    "Adam, rate 0.01, batches of 256": partial(create_adam_epoch, learning_rate=0.01, batch_size=256),
    "Adam, rate 0.01, all rows": partial(create_adam_epoch, learning_rate=0.01, batch_size=SAMPLE_COUNT),
    "L-BFGS, history 20": partial(create_lbfgs_epoch, history_size=20),
    "L-BFGS, history 100": partial(create_lbfgs_epoch, history_size=100),
}


def train_with_torch(inducta_result: Any, create_epoch: Callable[[Any, Any, Any], Epoch]) -> Curve:
    torch.manual_seed(1)
    train, (inputs, outputs) = (
        [torch.tensor(table) for table in inducta_result[part]] for part in ("train", "validation")
    )
    layers = [
        part for sizes in pairwise(inducta_result["layers"]) for part in (torch.nn.Linear(*sizes), torch.nn.Tanh())
    ]
    network = torch.nn.Sequential(*layers[:-1])
    run_epoch, curve = create_epoch(network, *train), Curve()
    start_time = time.process_time()
    while time.process_time() - start_time < TIME_BUDGET_SECONDS:
        run_epoch()
        with torch.no_grad():
            error = torch.nn.functional.mse_loss(network(inputs), outputs).item()
        curve.append((time.process_time() - start_time, error))
    return curve


def train_with_inducta(inducta: Path, program: Sequence[str]) -> Any:
    solutions, _ = solve_points(
        inducta, STUDY_PATH.read_text(), generate_random_points(STUDY_PATH, SAMPLE_COUNT, seed=1)
    )
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    return json.loads(
        subprocess.check_output(program, input=json.dumps(solutions).encode(), cwd=BENCH_DIRECTORY, env=environment)
    )


def measure_rows(inducta_result: Any) -> Iterator[Sequence[object]]:
    def find_min_error(curve: Curve) -> float:
        return min(error for _, error in curve)

    def find_time_to_error(curve: Curve, threshold: float) -> float:
        return next(elapsed for elapsed, error in curve if error <= threshold)

    yield [
        "Inducta",
        f"{find_min_error(inducta_result['curve']):.4f}",
        "",
        "",
        f"{inducta_result['curve'][-1][0]:.2f}",
        "",
    ]
    for name, create_epoch in OPTIMISERS.items():
        curve = train_with_torch(inducta_result, create_epoch)
        threshold = max(find_min_error(curve), find_min_error(inducta_result["curve"]))
        torch_seconds, inducta_seconds = (
            find_time_to_error(curve, threshold),
            find_time_to_error(inducta_result["curve"], threshold),
        )
        yield [
            name,
            f"{find_min_error(curve):.4f}",
            f"{threshold:.4f}",
            f"{torch_seconds:.2f}",
            f"{inducta_seconds:.2f}",
            f"{torch_seconds / inducta_seconds:.1f}",
        ]


def main() -> None:
    parser = create_parser(__doc__)
    cargo_command = ["cargo", "bench", "--quiet", "--package", "inducta-cascade", "--bench", "training"]
    parser.add_argument(
        "--program", nargs=1, default=cargo_command, help="a prebuilt binary of design/cascade/benches/training.rs"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    header = ["Optimiser", "Least validation error", "Error that both reach", "PyTorch (s)", "Inducta (s)", "Ratio"]
    print_table(header, measure_rows(train_with_inducta(arguments.inducta, arguments.program)))


if __name__ == "__main__":
    main()
