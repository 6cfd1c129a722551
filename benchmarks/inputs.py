"""Correlated, clustered and unknown inputs: their tables in docs/measurements.md."""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from qiskit import transpile
from qiskit_aer import AerSimulator
from scipy import stats
from truth import exact_variances

import qpn
from qpn.circuits import InputsGate
from qpn.circuits.loader import LoaderGate
from qpn.model.arrays import Floats
from qpn.model.distributions import grid_indices
from qpn.model.marginals import TabulatedMarginal

BETA = np.array([0.5, 0.3, 0.2])
MOMENT = np.sum((np.arange(1, 4) * BETA) ** 2) / 2
GRID, COARSE = {"bits": 8, "step": 1 / 16}, {"bits": 7, "step": 1 / 8}
Draw = Callable[[np.random.Generator], dict[str, Any]]


def equal(dimension: int, sigma: float, correlation: float = 0.7) -> Floats:
    return sigma**2 * (correlation + (1 - correlation) * np.eye(dimension))


def chain(dimension: int, sigma: float, correlation: float = 0.7) -> Floats:
    return sigma**2 * correlation ** np.abs(np.arange(dimension) - np.c_[:dimension])


def rotated(dimension: int, sigma: float, condition: float, rng: np.random.Generator) -> Floats:
    """Random axes, of which the widest has the standard deviation `sigma`."""
    axes = stats.ortho_group.rvs(dimension, random_state=rng)
    return (axes * np.geomspace(1, 1 / condition, dimension) * sigma**2) @ axes.T


def clusters(dimension: int, count: int, rng: np.random.Generator) -> list[dict[str, Any]]:
    return [
        {
            "weight": rng.uniform(1, 2),
            "loc": rng.uniform(-2, 2, dimension),
            "covariance": rotated(dimension, rng.uniform(0.8, 1.2), 10, rng),
        }
        for _ in range(count)
    ]


def loader_cases(rng: np.random.Generator) -> Iterator[tuple[str, Floats, int, float, Any]]:
    """Name, covariance, bits, infidelity and mean. The grid runs from -1 to 1."""
    yield "Correlation 0.7, sigma 1/4", equal(2, 1 / 4), 6, 1e-4, 0
    yield "Correlation 0.7, sigma 1/5", equal(4, 1 / 5), 4, 1e-4, 0
    # No setting of the loader was chosen with these in view.
    yield "Correlation -0.5, sigma 0.2", equal(2, 0.2, -0.5), 5, 1e-4, 0
    yield "Correlation 0.95, sigma 0.15", equal(2, 0.15, 0.95), 7, 1e-6, [0.1, -0.05]
    yield "Correlation 0.3, sigma 0.14", equal(2, 0.14, 0.3), 8, 1e-8, 0
    yield "Correlation 0.8, sigma 0.18", equal(2, 0.18, 0.8), 9, 1e-5, 0
    yield "Condition 100", rotated(2, 0.2, 100, rng), 8, 1e-4, [-0.1, 0.1]
    yield "Correlation 0.5, sigma 0.2", equal(3, 0.2, 0.5), 4, 1e-3, 0
    yield "Condition 5", rotated(3, 0.2, 5, rng), 5, 1e-5, 0.05
    yield "Condition 20", rotated(3, 0.18, 20, rng), 6, 1e-6, 0
    yield "Chain 0.6, sigma 0.2", chain(4, 0.2, 0.6), 4, 1e-4, 0
    yield "Chain -0.8, sigma 0.19", chain(4, 0.19, -0.8), 5, 1e-4, 0


def loaders(seeds: range) -> None:
    print("| Gaussian | d x bits | Allowed | Reached | CX | CX as a table |\n" + "|---" * 6 + "|")
    for name, covariance, bits, infidelity, mean in loader_cases(np.random.default_rng(seeds[0])):
        dimension, step = len(covariance), 2 / 2**bits
        keys = {"bits": bits, "step": step, "infidelity": infidelity, "loc": mean}
        gate = InputsGate(dimension, covariance=covariance, **keys)
        circuit = transpile(
            gate.definition,
            basis_gates=["cx", "rz", "sx", "x"],
            optimization_level=2,
            seed_transpiler=0,
        )
        x = step * grid_indices(dimension, bits)[:, ::-1]
        density = stats.multivariate_normal(np.broadcast_to(mean, dimension), covariance).pdf(x)
        circuit.save_statevector()
        state = np.asarray(AerSimulator().run(circuit).result().get_statevector())
        reached = 1 - abs(np.sqrt(density) @ state) ** 2 / density.sum()
        table = LoaderGate(TabulatedMarginal(density, infidelity)).definition
        print(
            f"| {name} | {dimension} x {bits} | {infidelity:.0e} | {reached:.1e} "
            f"| {circuit.count_ops()['cx']} | {table.num_nonlocal_gates():,} |"
        )
    for dimension in (8, 16, 64, 256):
        gate = InputsGate(dimension, covariance=chain(dimension, 1 / 7), bits=8, step=1 / 128)
        count = gate.definition.num_nonlocal_gates()
        print(f"A chain of {dimension} x 8 bits, at 1e-8: {count:,} CX")


def problem_of(dimension: int, inputs: Draw, seed: int, /, **prior: Any) -> qpn.Problem:
    rng = np.random.default_rng(seed)
    # In two dimensions, small weights often give peaks that overlap, which the bound ignores.
    sizes = rng.uniform(0.6 * (dimension == 2), 1, dimension)
    beta = BETA if prior.get("harmonics", 3) == 3 else [0.6, 0.4]
    target = {"weights": sizes * rng.choice([-1, 1], dimension), "beta": beta}
    return qpn.Problem(target=target, inputs=inputs(rng), prior=prior)


def miss(found: Any, problem: qpn.Problem) -> Floats:
    true = np.array(problem.target.single_neuron.weights)
    return min((np.array(found) - sign * true for sign in (1, -1)), key=np.linalg.norm)


def is_right(result: Any, problem: qpn.Problem) -> bool:
    return bool(result.verified and np.abs(miss(result.weights, problem)).max() < 1e-3)


def report_runs(name: str, problems: list[qpn.Problem], seeds: range, backend: str) -> None:
    rows = []
    for problem, seed in zip(problems, seeds, strict=True):
        start = time.process_time()
        result = qpn.learn(problem, backend=backend, seed=seed)
        rows.append((is_right(result, problem), result.copies, time.process_time() - start))
    right, copies, seconds = np.array(rows).T
    print(
        f"| {name} | {backend} | {right.sum():.0f} of {len(rows)} | {np.median(copies):,.0f} "
        f"| {np.median(seconds):.1f} | {seconds.max():.1f} |",
        flush=True,
    )


def gates(seeds: range) -> None:
    grid = {"bits": 5, "step": 0.24, "infidelity": 1e-4}
    cases: dict[str, tuple[int, Draw]] = {
        "Full covariance, d = 3": (3, lambda rng: grid | {"covariance": rotated(3, 0.8, 5, rng)}),
        "Chain 0.7, d = 8": (8, lambda _: grid | {"covariance": chain(8, 0.7)}),
    }
    for name, case in cases.items():
        report_runs(name, [problem_of(*case, seed, harmonics=2) for seed in seeds], seeds, "aer")


CASES: dict[str, tuple[int, Draw]] = {
    "Correlation 0.7, d = 2": (2, lambda _: {"covariance": equal(2, 1.6)} | COARSE),
    "Full covariance, d = 3": (3, lambda rng: {"covariance": rotated(3, 1.5, 5, rng)} | GRID),
    "Chain 0.7, d = 8": (8, lambda _: {"covariance": chain(8, 1.2)} | GRID),
    "Condition 100, d = 256": (256, lambda rng: {"covariance": rotated(256, 2, 100, rng)} | GRID),
    "Three components, d = 2": (2, lambda rng: {"components": clusters(2, 3, rng)} | COARSE),
    "Four components, d = 32": (32, lambda rng: {"components": clusters(32, 4, rng)} | GRID),
}
INDEPENDENT: dict[str, tuple[int, Draw]] = {
    "Uniform, d = 16": (16, lambda _: GRID),
    "Logistic, d = 16": (16, lambda _: {"distribution": "logistic", "scale": 0.6} | GRID),
    "Cauchy, d = 16": (16, lambda _: {"distribution": "cauchy", "scale": 0.5} | GRID),
}


def emulated(seeds: range) -> None:
    for name in ("Condition 100, d = 256", "Four components, d = 32"):
        report_runs(name, [problem_of(*CASES[name], seed) for seed in seeds], seeds, "emulator")


def information(setting: Any) -> Floats:
    """A shot's Fisher information on its centre, in bins. For a large mixture, its most."""
    distribution, spacing = setting.distribution, 0.61
    if distribution.peak_covariance is not None:
        return distribution.coherent_covariance * (4 * np.pi / setting.size) ** 2
    logs, slopes = distribution.peak(spacing * grid_indices(setting.dimension, 6) + 0.1)
    return slopes.T * np.exp(logs) @ slopes * spacing**setting.dimension


def shot_errors(problem: qpn.Problem, seed: int, copies: int) -> tuple[float, float]:
    """The squared error in the covariance's norm over the bound's, and the bars' coverage."""
    result = qpn.learn(problem, backend="emulator", copies=copies, seed=seed)
    setting, error = problem.setting, miss(result.quantum_weights, problem)
    covariance = setting.distribution.covariance
    square = error @ covariance @ error / setting.bin**2
    bound = np.trace(np.linalg.solve(information(setting), covariance)) / (copies * MOMENT)
    return square / bound, float(np.mean(np.abs(error) < 1.96 * np.array(result.quantum_errors)))


def widening(problem: qpn.Problem) -> float:
    """By what factor one Gaussian's overlapping peaks raise the bound on the squared error.

    In whitened inputs, one weight lies along w and all the others across it.
    """
    setting, axis = problem.setting, np.arange(-32, 32) / 5
    cycles = setting.cycles(np.array(problem.target.single_neuron.weights))
    if not setting.distribution.gaussian or cycles > 0.7:
        return 1.0
    along, across = exact_variances(axis, stats.norm.pdf(axis) / 5, np.array([cycles, 0]), BETA)
    return (across + (along - across) / setting.dimension) * (4 * np.pi) ** 2 * MOMENT


def bound(seeds: range) -> None:
    print("| Inputs | Runs | Error over the bound | Over that with interference ", end="")
    print("| 95% bars that cover |\n" + "|---" * 5 + "|")
    for name, (dimension, inputs) in CASES.items():
        # Each run has d errors, so few coordinates need more runs.
        many, rows = range(seeds[0], seeds[0] + max(4, len(seeds) * 60 // dimension)), []
        for seed in many:
            problem = problem_of(dimension, inputs, seed)
            rows.append((*shot_errors(problem, seed, 1000), widening(problem)))
        squares, covered, factors = np.array(rows).T
        print(
            f"| {name} | {len(many)} | {squares.mean() ** 0.5:.2f} "
            f"| {np.mean(squares / factors) ** 0.5:.2f} | {covered.mean():.0%} |",
            flush=True,
        )


def unknown(seeds: range) -> None:
    """The squared error falls as 1 / copies, so its ratio is that of the copies for one error."""
    print("| Inputs | Verified | Copies | Squared error | Examples | Examples if told |")
    print("|---" * 6 + "|")
    for name, case in (CASES | INDEPENDENT).items():
        means, few = [], seeds[: len(seeds) // 2]
        for told in ("known", "unknown"):
            rows = []
            for seed in few:
                problem = problem_of(*case, seed, inputs=told)
                result = qpn.learn(problem, backend="emulator", seed=seed)
                error = (
                    result.copies
                    * problem.setting.cycles(miss(result.quantum_weights, problem)) ** 2
                )
                rows.append((is_right(result, problem), result.copies, error, result.examples))
            means.append(np.mean(rows, axis=0))
        ratios = means[1] / means[0]
        print(
            f"| {name} | {means[1][0] * len(few):.0f} of {len(few)} | {ratios[1]:.2f} "
            f"| {ratios[2]:.2f} | {means[1][3]:,.0f} | {means[0][3]:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (loaders, gates, emulated, bound, unknown)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=[], choices=[[], *tables])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for table in arguments.tables or tables:
        tables[table](range(arguments.first_seed, arguments.first_seed + arguments.seeds))
