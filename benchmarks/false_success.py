"""Count wrongly verified results over random problems, methods and budgets, many too small.

python benchmarks/false_success.py [PROBLEMS] [FIRST_SEED]
"""

import sys
from collections import Counter
from typing import Any

import numpy as np
from truth import true_loss

import qpn

METHODS = ("hallgren", "qsq", "joint", "gradient", "lattice")
DISTRIBUTIONS = ("uniform", "gaussian", "generalized-gaussian", "logistic", "cauchy")


def draw(seed: int) -> tuple[qpn.Problem, dict[str, Any]]:
    rng = np.random.default_rng(seed)
    method, name = rng.choice(METHODS), str(rng.choice(DISTRIBUTIONS))
    count = int(rng.integers(1, 4))
    target: dict[str, Any] = {"beta": rng.dirichlet(np.ones(count)) * rng.choice([-1, 1], count)}
    epsilon = float(rng.choice([0.003, 0.01, 0.05]))
    if rng.random() < 0.25:
        # The best series of 3 harmonics has a loss of 0.0994, so these sit on the line.
        target, count, epsilon = {"activation": "square"}, 3, rng.uniform(0.095, 0.11)
    problem = qpn.random_neuron(
        int(rng.choice([1, 2, 3, 5, 12])),
        seed=seed,
        target=target,
        inputs={
            "distribution": name,
            "scale": float(np.exp(rng.uniform(-1.5, 3))),
            "shape": (4,) if name == "generalized-gaussian" else (),
            "bits": int(rng.integers(3, 9)),
            "step": float(rng.choice([1 / 16, 1 / 9])),
        },
        label={"bits": rng.choice([None, None, 2, 3])},
        prior={"harmonics": count + int(rng.integers(2))},
    )
    copies = int(np.exp(rng.uniform(0, 9)))
    return problem, {"method": str(method), "copies": copies, "epsilon": epsilon, "seed": seed}


def main(problems: int = 1000, first_seed: int = 0) -> None:
    tallies = {method: Counter[str]() for method in METHODS}
    for seed in range(first_seed, first_seed + problems):
        problem, arguments = draw(seed)
        result = qpn.learn(problem, backend="emulator", progress=False, **arguments)
        loss = true_loss(problem, result)
        spent = result.copies or result.examples * (result.quantum_weights is None)
        tallies[result.method].update(
            {
                "Runs": 1,
                "Verified": int(result.verified),
                "Wrongly verified": int(result.verified and loss > result.epsilon),
                "Bound below the true loss": int(result.loss_bound < loss),
                "Over budget": int(spent > arguments["copies"]),
            }
        )
    columns = list(max(tallies.values(), key=len))
    print(f"| Method | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for method, tally in tallies.items():
        print(f"| {method} | {' | '.join(str(tally[column]) for column in columns)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
