"""How often each learner succeeds on fresh random problems.

python benchmarks/reliability.py [--backend emulator] [--first-seed 0] [WORD ...]
runs the rows whose names hold any WORD, or all of them.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from truth import true_loss, weight_errors

import qpn

GRID = {"bits": 8, "step": 1 / 16}
FLAT = {
    "uniform": {},
    "gaussian": {"scale": 15},
    "generalized-gaussian": {"scale": 15, "shape": 4},
    "logistic": {"scale": 15},
}
PEAKED = {
    "gaussian": {"scale": 1.5},
    "generalized-gaussian": {"scale": 2, "shape": 4},
    "logistic": {"scale": 0.8},
    "generalized-logistic": {"scale": 0.8, "shape": 2},
    "cauchy": {"scale": 0.7},
}
THREE_HARMONICS = {"beta": (0.5, 0.3, 0.2)}


@dataclass(frozen=True)
class Row:
    name: str
    problem: Callable[[int], qpn.Problem]
    arguments: dict[str, Any] = field(default_factory=dict)
    seeds: int = 20


def paper(dimension: int, name: str = "uniform", beta: Any = None) -> Callable[[int], qpn.Problem]:
    """The register label, 0.35 <= |w_k| <= 1, and up to 3 harmonics of random sizes and signs."""

    def draw(seed: int) -> qpn.Problem:
        rng = np.random.default_rng(seed)
        count = rng.integers(1, 4)
        terms = beta or rng.dirichlet(np.ones(count)) * rng.choice([-1, 1], count)
        return qpn.random_neuron(
            dimension,
            weight_range=(0.35, 1),
            seed=seed,
            target={"beta": terms},
            inputs={"distribution": name, **FLAT[name], **GRID},
            label={"bits": 3},
            prior={"harmonics": len(terms)},
        )

    return draw


def amplitude(dimension: int, zeros: float = 0, **tables: Any) -> Callable[[int], qpn.Problem]:
    """Weights uniform from -1 to 1, of which a share is 0."""
    tables = {"target": THREE_HARMONICS, **tables, "inputs": GRID | tables.get("inputs", {})}

    def draw(seed: int) -> qpn.Problem:
        problem = qpn.random_neuron(dimension, seed=seed, **tables)
        weights = np.array(problem.target.weights)
        weights[: int(zeros * dimension)] = 0
        return problem.replace(target={"weights": weights})

    return draw


def rows() -> Iterator[Row]:
    for method in ("hallgren", "qsq"):
        for name in FLAT:
            yield Row(f"{method}, d = 2, {name}", paper(2, name), {"method": method})
    yield Row("hallgren, d = 2, beta = (0.1, 0.9)", paper(2, beta=(0.1, 0.9)))
    yield Row("hallgren, d = 8, gaussian", paper(8, "gaussian"), seeds=5)
    for way in ("up", "down", "random"):
        yield Row(f"qsq, d = 2, worst case {way}", paper(2), {"method": "qsq", "worst_case": way})
    for dimension in (2, 8):
        yield Row(f"joint, d = {dimension}, register label", paper(dimension), {"method": "joint"})
    awkward = {
        "half the weights 0": amplitude(24, zeros=0.5),
        "weak first harmonic": amplitude(24, target={"beta": (0.05, 0.65, 0.3)}),
        "no first harmonic": amplitude(24, target={"beta": (0, 0.6, -0.4)}),
        "prior allows 7 harmonics": amplitude(24, prior={"harmonics": 7}),
        "sines and a constant": amplitude(
            24, target={"beta": (0.3, 0), "sines": (0.2, 0.3), "constant": 0.2}
        ),
    }
    for name, keys in PEAKED.items():
        awkward[f"peaked {name}"] = amplitude(24, inputs={"distribution": name, **keys})
    for name, problem in awkward.items():
        yield Row(f"joint, d = 24, {name}", problem)
    for wave, epsilon in (("triangle", 0.01), ("square", 0.05), ("sawtooth", 0.05)):
        for encoding in ("amplitude", "register"):
            problem = amplitude(
                8,
                target={"activation": wave},
                inputs={"step": 1 / 32},
                label={"encoding": encoding},
                prior={"harmonics": 9},
            )
            name = f"joint, d = 8, {wave} wave, {encoding} label, epsilon {epsilon}"
            yield Row(name, problem, {"method": "joint", "epsilon": epsilon})


def measure(row: Row, backend: str, first_seed: int) -> str:
    verified = close = wrong = 0
    copies, scores, started = [], [], time.process_time()
    for seed in range(first_seed, first_seed + row.seeds):
        problem = row.problem(seed)
        result = qpn.learn(problem, backend=backend, seed=seed, progress=False, **row.arguments)
        errors = weight_errors(problem, result.quantum_weights)
        verified += result.verified
        close += np.abs(errors).max() <= problem.setting.bin / 2
        wrong += result.verified and true_loss(problem, result) > result.epsilon
        copies.append(result.copies)
        scores.extend(np.abs(errors) / result.quantum_errors)
    seconds = (time.process_time() - started) / row.seeds
    return (
        f"| {row.name} | {verified} of {row.seeds} | {close} | {wrong} "
        f"| {np.mean(np.less(scores, 1.96)):.0%} | {np.median(copies):,.0f} | {seconds:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--backend", default="emulator")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    print(
        "| Method and problem | Verified | Within half a bin | Wrongly verified "
        "| 95% bars that cover | Median copies | CPU seconds |\n" + "|---" * 7 + "|"
    )
    for row in rows():
        if any(word in row.name for word in given.words or [""]):
            print(measure(row, given.backend, given.first_seed), flush=True)


if __name__ == "__main__":
    main()
