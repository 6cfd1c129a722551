"""How far `lattice` reaches, with Gaussian inputs and sigma |w| = 4. Each figure is a median.

python benchmarks/baselines.py [ROW ...]
"""

import statistics
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import qpn

FIRST_SEED = 3000
INPUTS = {"distribution": "gaussian", "scale": 8.0, "bits": 9, "step": 0.125}
THREE = (0.5, 0.3, 0.2)


@dataclass(frozen=True)
class Row:
    name: str
    dimension: int
    seeds: int
    examples: int | None
    beta: tuple[float, ...] = (1.0,)
    neurons: int = 1
    label: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def problem(self, seed: int) -> qpn.Problem:
        tables = {"inputs": INPUTS, "label": self.label, "prior": {"harmonics": len(self.beta)}}
        tables |= {"target": {"beta": self.beta}, "sigma_norm": 4, "seed": seed}
        if self.neurons == 1:
            return qpn.random_neuron(self.dimension, **tables)
        return qpn.random_network(self.neurons, self.dimension, spread=1, **tables)


def gaussian(size: float) -> dict[str, Any]:
    return {"noise": size, "noise_distribution": "gaussian"}


ROWS = [
    Row("One cosine", 16, 10, None),
    Row("Three harmonics", 16, 10, 1200, THREE),
    Row("Three harmonics", 32, 5, 100_000, THREE),
    Row("Three harmonics", 64, 2, 400_000, THREE),
    Row("Labels of 6 bits", 16, 10, 100_000, options={"label_bits": 6}),
    Row("Uniform noise up to 1", 16, 10, 100_000, label={"noise": 1}),
    *(Row(f"Gaussian noise of {s}", 16, 10, 100_000, label=gaussian(s)) for s in (0.03, 0.1, 0.5)),
    *(Row(f"{k} neurons", 16, 5, 100_000, neurons=k) for k in (2, 3, 4)),
    Row("2 neurons", 32, 5, 100_000, neurons=2),
]


def measure(row: Row) -> None:
    results, seconds = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + row.seeds):
        problem = row.problem(seed)
        # The check sees the labels' noise, so a noisy run is asked to come within 0.05 of that.
        epsilon = problem.label.errors.variance + 0.05 if row.label else None
        run = {"copies": row.examples, "epsilon": epsilon, "seed": seed, "progress": False}
        start = time.process_time()
        results.append(qpn.learn(problem, method="lattice", **run, **row.options))
        seconds.append(time.process_time() - start)
    print(
        f"| {row.name} | {row.dimension} | {f'{row.examples:,}' if row.examples else ''} "
        f"| {statistics.median(result.examples for result in results):,.0f} "
        f"| {sum(result.verified for result in results)} of {row.seeds} "
        f"| {statistics.median(seconds):.3f} |",
        flush=True,
    )


def main() -> None:
    print("| Target | d | Examples allowed | Used | Verified | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    for number in map(int, sys.argv[1:] or range(len(ROWS))):
        measure(ROWS[number])


if __name__ == "__main__":
    main()
