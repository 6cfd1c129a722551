"""A sweep's own cost for each task, and its speed-up on two workers. It needs an idle machine.

python benchmarks/sweep.py
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import qpn

TINY = {
    "seeds": 10_000,
    "method": "gradient",
    "dimension": 1,
    "inputs.bits": 3,
    "prior.harmonics": 1,
    "copies": 16,
    "epsilon": 1,
    "options.restarts": 1,
}
BUSY = {
    "seeds": 150,
    "method": "gradient",
    "dimension": 16,
    "sigma_norm": 4,
    "inputs": {"distribution": "gaussian", "scale": 8},
}


def timed(study: dict[str, Any], out: Path, workers: int) -> tuple[float, float]:
    """The seconds on the clock, and the CPU seconds inside the tasks."""
    start = time.perf_counter()
    rows: list[Any] = qpn.sweep(study, out, workers=workers, progress=False)
    if failed := [row["error"] for row in rows if row["error"]]:
        raise SystemExit(failed[0])
    return time.perf_counter() - start, sum(row["seconds"] for row in rows)


def main() -> None:
    qpn.sweep(TINY | {"seeds": 1}, progress=False)  # Keeps imports out of the first timing.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        whole, inside = timed(TINY, folder / "tiny.csv", 1)
        again, _ = timed(TINY, folder / "tiny.csv", 1)
        one, two = (timed(BUSY, folder / f"{workers}.csv", workers)[0] for workers in (1, 2))
    print("| Measure | Result |\n|---|--:|")
    print(f"| Overhead of each of 10,000 tiny tasks | {(whole - inside) / 10:.2f} ms |")
    print(f"| Opening that finished sweep again | {again:.2f} s |")
    print(f"| Two workers against one | {one / two:.2f}x ({one:.0f} s and {two:.0f} s) |")


if __name__ == "__main__":
    main()
