"""A sweep's own cost for each task, and its speed-up on two workers. It needs an idle machine.

python benchmarks/sweep.py
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import qpn

# With one example, the learner gives up at once.
QUICK: dict[str, Any] = {"method": "lattice", "copies": 1, "epsilon": 1}
PROBLEM: dict[str, Any] = {"target": {"weights": [0.3], "beta": [1]}, "inputs": {"bits": 3}}
TINY = {"seeds": 10_000} | QUICK | PROBLEM
BUSY = {
    "seeds": 150,
    "method": "gradient",
    "dimension": 16,
    "sigma_norm": 4,
    "inputs": {"distribution": "gaussian", "scale": 8},
}


def timed(study: dict[str, Any], out: Path, workers: int) -> float:
    start = time.perf_counter()
    rows = qpn.sweep(study, out, workers=workers, progress=False)
    if failed := [row["error"] for row in rows if row["error"]]:
        raise SystemExit(failed[0])
    return time.perf_counter() - start


def plain_loop() -> float:
    """The tiny tasks with no sweep around them."""
    problem, start = qpn.Problem(**PROBLEM), time.perf_counter()
    for seed in range(10_000):
        qpn.learn(problem, seed=seed, **QUICK)
    return time.perf_counter() - start


def main() -> None:
    qpn.sweep(TINY | {"seeds": 1}, progress=False)  # Keeps imports out of the first timing.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        overhead = timed(TINY, folder / "tiny.csv", 1) - plain_loop()
        again = timed(TINY, folder / "tiny.csv", 1)
        one, two = (timed(BUSY, folder / f"{workers}.csv", workers) for workers in (1, 2))
    print("| Measure | Result |\n|---|--:|")
    print(f"| Overhead of each of 10,000 tiny tasks | {overhead / 10:.2f} ms |")
    print(f"| Opening that finished sweep again | {again:.2f} s |")
    print(f"| Two workers against one | {one / two:.2f}x ({one:.0f} s and {two:.0f} s) |")


if __name__ == "__main__":
    main()
