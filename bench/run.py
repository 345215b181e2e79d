"""Reruns all benchmarks, or those named, and prints their tables as one Markdown page.

pip install -r bench/requirements.txt
cargo build --release --bins --example mock_workers
python bench/run.py target/release/inducta
"""

import subprocess
import sys

from measure import BENCH_DIRECTORY, create_parser

# Script name -> section heading. Each script is in this directory and takes the path of the binary.
BENCHMARKS = {
    "ratio": "The solve beside the peer",
    "accuracy": "Accuracy on fresh points",
    "view_factors": "View factors",
    "turns": "Many turns",
    "control": "The latency of control",
    "training": "Training beside PyTorch",
    "comparison": "The cascade beside other methods",
    "cluster": "The coordinator, with Dask beside it",
    "memory": "The coordinator's memory at the limits",
    "commands": "Each command, and the whole run",
    "pages": "The report and the dashboard",
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    arguments = parser.parse_args()
    failed_benchmarks = []
    for name in arguments.only:
        print(f"## {BENCHMARKS[name]}\n", flush=True)
        if (
            subprocess.run([sys.executable, BENCH_DIRECTORY / f"{name}.py", arguments.inducta], check=False).returncode
            != 0
        ):
            failed_benchmarks.append(name)
    if failed_benchmarks:
        sys.exit(f"failed: {', '.join(failed_benchmarks)}")


if __name__ == "__main__":
    main()
