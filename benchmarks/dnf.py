"""Test error of the DNF learners beside classical ones at the same budget, and sampling speed.

python benchmarks/dnf.py [--pla FOLDER] [--seeds 10] [--only TEXT ...]

A folder with Espresso's t481.pla adds a row.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any

import formulas
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import qpn
from qpn.backends.registry import open_backend
from qpn.dnf.oracle import DnfOracle
from qpn.model import formula_families as families
from qpn.model.product import draw_inputs

FIRST_SEED, BUDGET, BIAS, TEST_POINTS = 3000, 1000, 0.3, 10_000
MODELS = (
    partial(DecisionTreeClassifier, random_state=0),
    partial(HistGradientBoostingClassifier, random_state=0),
    LogisticRegression,
)
METHODS = ("auto", "feldman", "classical", "cover", "junta", "elimination", "ekm")


def fitted(model: Any, oracle: Any, epsilon: float, rng: np.random.Generator) -> Any:
    examples = oracle.draw_examples(oracle.remaining)
    return model().fit(examples.x, examples.labels)


def errors(family: formulas.Family, noise: float, seed: int) -> list[float]:
    """One seed gives every learner the same examples, as far as it draws them."""
    rng = np.random.default_rng(seed)
    formula = families.embed(family(rng), formulas.VARIABLES, seed=rng)
    chances = families.random_probabilities(formulas.VARIABLES, BIAS, seed=rng)
    test = draw_inputs(chances, TEST_POINTS, rng)
    run = {"copies": BUDGET, "noise": noise, "backend": "emulator", "seed": seed, "progress": False}
    results = (
        qpn.learn_dnf(formula, probabilities=chances, method=method, **run)
        for method in (*METHODS, *(partial(fitted, model) for model in MODELS))
    )
    truth = formula.evaluate(test)
    return [100 * float(np.mean(result.predict(test) != truth)) for result in results]


def compare(name: str, family: formulas.Family, noise: float, seeds: int) -> None:
    table = np.array([errors(family, noise, FIRST_SEED + seed) for seed in range(seeds)])
    means, on_examples = table.mean(axis=0), [2, 3, 4, 5, 7, 8, 9]
    gains = table[:, on_examples[np.argmin(means[on_examples])]] - table[:, 0]
    gain = f"{gains.mean():+.1f} ± {gains.std() / np.sqrt(max(1, seeds - 1)):.1f}"
    print_row(name, *(f"{mean:.1f}" for mean in (*means[:7], means[7:].min())), gain)


def sampling_seconds(terms: int, variables: int, backend: str) -> str:
    rng = np.random.default_rng(0)
    formula = families.random_dnf(terms, variables, seed=rng)
    probabilities = families.random_probabilities(variables, 0.6, seed=rng)
    oracle = DnfOracle(formula, probabilities, open_backend(backend), seed=0)
    start = time.process_time()
    try:
        oracle.sample(probabilities, 2000)
    except qpn.TooLargeError:
        return f"refused in {time.process_time() - start:.2f}"
    return f"{time.process_time() - start:.2f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pla", type=Path, help="a folder that holds t481.pla")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", help="run only the families with these in their names")
    options = parser.parse_args()
    rows = dict(formulas.TUNED)
    if options.pla:
        rows["t481"] = lambda rng: qpn.load_dnf(options.pla / "t481.pla"), 0
    rows |= formulas.UNTUNED
    print(f"Mean test error in %, over {options.seeds} seeds. Shots are emulated.\n")
    headings = ["Family", *METHODS, "scikit-learn", "Gain from shots"]
    print_row(*headings)
    print_row(*["---"] * len(headings))
    for name, (family, noise) in rows.items():
        if any(text in name for text in options.only or [""]):
            compare(name, family, noise, options.seeds)
    if options.only:
        return

    print("\nCPU-seconds for 2,000 copies of a random DNF, which give about 1,000 samples.\n")
    print_row("Terms", "n", "Emulator", "Aer")
    print_row(*["---"] * 4)
    for terms, variables in ((8, 20), (32, 20), (64, 1000), (32, 100), (64, 100), (1000, 1000)):
        seconds = (sampling_seconds(terms, variables, name) for name in ("emulator", "aer"))
        print_row(f"{terms:,}", f"{variables:,}", *seconds)


if __name__ == "__main__":
    main()
