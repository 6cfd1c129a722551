"""How often a verified formula is wrong, judged on its whole truth table.

python benchmarks/dnf_verdicts.py [--formulas 100], which is the number of each kind.
"""

import argparse
from collections.abc import Callable

import numpy as np

import qpn
from qpn.model.arrays import Floats
from qpn.model.formula import Formula, all_assignments

FIRST_SEED = 3000
VARIABLES = 16
ROWS = all_assignments(VARIABLES)


def random_formula(rng: np.random.Generator, terms: range, widths: tuple[int, int]) -> Formula:
    return qpn.random_dnf(int(rng.choice(terms)), VARIABLES, widths=widths, seed=rng)


def partial_formula(rng: np.random.Generator) -> Formula:
    """Specified only where x1 and x2 are true."""
    terms = random_formula(rng, range(4, 12), (3, 6)).terms
    return Formula(((1, 2, *term) for term in terms), VARIABLES, dont_cares=[(-1,), (-2,)])


# Each kind's formulas, and the largest |mu| of its variables.
KINDS: dict[str, tuple[Callable[[np.random.Generator], Formula], float]] = {
    "Rarely true": (lambda rng: random_formula(rng, range(1, 4), (6, 16)), 0.5),
    "Rarely false": (lambda rng: random_formula(rng, range(6, 20), (1, 2)), 0.5),
    "Strongly biased": (lambda rng: random_formula(rng, range(1, 12), (2, 6)), 1.0),
    "Partly specified": (partial_formula, 0.2),
}


def is_right(result: qpn.DnfResult, formula: Formula, weights: Floats) -> bool:
    """Whether the error is within epsilon and below that of the best constant."""
    labels, weights = formula.evaluate(ROWS) == 1, weights / weights.sum()
    error = weights[result.predict(ROWS) != labels].sum()
    constant = min(weights[labels].sum(), weights[~labels].sum())
    return bool(error == 0 or (error <= result.epsilon and error < constant))


def trial(kind: str, seed: int) -> tuple[bool, bool]:
    """Whether a random run is verified, and whether it is right."""
    rng, (build, bias) = np.random.default_rng(seed), KINDS[kind]
    formula, chances = build(rng), qpn.random_probabilities(VARIABLES, bias, seed=rng)
    given = 0.05 if formula.is_partial else (None, None, 0.05, 0.2)[rng.integers(4)]
    result = qpn.learn_dnf(
        formula,
        probabilities=chances,
        copies=(30, 100, 300, 1000, 3000, None)[rng.integers(6)],
        epsilon=given,
        method="feldman" if rng.random() < 0.2 else "auto",
        estimate=rng.random() < 0.2,
        backend="emulator",
        seed=seed,
        progress=False,
    )
    weights = np.where(ROWS, chances, 1 - chances).prod(axis=1)
    views = weights, weights * formula.specifies(ROWS)
    return result.verified, all(is_right(result, formula, view) for view in views)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formulas", type=int, default=100)
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().formulas)
    print("| Formulas | Runs | Right | Verified | Verified, but wrong |\n" + "| --- " * 5 + "|")
    for kind in KINDS:
        verified, right = np.transpose([trial(kind, seed) for seed in seeds])
        counts = len(seeds), right.sum(), verified.sum(), (verified & ~right).sum()
        print("|", kind, "|", " | ".join(map(str, counts)), "|", flush=True)


if __name__ == "__main__":
    main()
