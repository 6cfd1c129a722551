"""The classical learners beside joint, on one cosine with Gaussian inputs in 16 dimensions.

python benchmarks/baselines.py
"""

import statistics
import time
from typing import Any

import qpn

SEEDS = range(100, 110)


def measure(label: str, sigma_norm: float, **arguments: Any) -> int:
    """Print a row, and return the most copies and examples that any run took."""
    inputs = {"distribution": "gaussian", "scale": 8.0, "bits": 8, "step": 0.25}
    results, start = [], time.process_time()
    for seed in SEEDS:
        problem = qpn.random_neuron(
            16, sigma_norm=sigma_norm, seed=seed, inputs=inputs, prior={"harmonics": 1}
        )
        results.append(qpn.learn(problem, seed=seed, progress=False, **arguments))
    seconds = (time.process_time() - start) / len(SEEDS)
    copies, examples, loss = (
        statistics.median(getattr(result, name) for result in results)
        for name in ("copies", "examples", "loss")
    )
    solved = sum(result.verified for result in results)
    print(
        f"| {label} | {sigma_norm} | {solved} of {len(SEEDS)} | {copies:,.0f} | {examples:,.0f} "
        f"| {loss:.2g} | {seconds:.2f} |",
        flush=True,
    )
    return max(result.copies + result.examples for result in results)


def main() -> None:
    print("| Method | sigma \\|w\\| | Verified | Copies | Examples | Loss | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    measure("`gradient`", 0.25, method="gradient")
    measure("`gradient`", 1, method="gradient")
    spent = measure("`joint` (emulated)", 4, method="joint", backend="emulator")
    measure("`gradient`, 100x the data", 4, method="gradient", copies=100 * spent)
    harder = {"copies": 10_000 * spent, "restarts": 100_000}
    measure("`gradient`, 10,000x the data, 10x the starts", 4, method="gradient", **harder)
    measure("`lattice`", 4, method="lattice")


if __name__ == "__main__":
    main()
