"""Judging a result against its target, by mathematics that shares no code with the learners."""

import numpy as np

import qpn

Floats = np.typing.NDArray[np.float64]


def true_loss(problem: qpn.Problem, result: qpn.NeuronResult) -> float:
    """The mean squared error: exact for a finite series, else on 200,000 fresh points."""
    setting, target = problem.setting, problem.target
    axis = setting.step * (np.arange(setting.size) - setting.size // 2)
    tables = [marginal.probabilities for marginal in setting.marginals]
    if target.activation is not None:
        rng = np.random.default_rng(12345)
        x = np.column_stack([rng.choice(axis, 200_000, p=table) for table in tables])
        return float(np.mean((result.predict(x) - target(x)) ** 2))
    (wanted, waves), (found, others) = _waves(target), _waves(result)
    terms, frequencies = np.r_[wanted, -found], np.r_[waves, others]
    overlaps = np.ones((len(terms), len(terms)), dtype=complex)
    for column, table in zip(frequencies.T, tables, strict=True):
        phases = np.exp(2j * np.pi * np.outer(column, axis))
        overlaps *= (phases * table) @ phases.conj().T
    return float((terms @ overlaps @ terms.conj()).real)


def weight_errors(problem: qpn.Problem, weights: tuple[float, ...]) -> Floats:
    """The errors of `weights`, whose overall sign is free."""
    truth = np.array(problem.target.weights)
    return min((np.array(weights) - sign * truth for sign in (1, -1)), key=np.linalg.norm)


def _waves(neuron: qpn.Target | qpn.NeuronResult) -> tuple[Floats, Floats]:
    """A neuron as plane waves: their coefficients, and their frequency vectors."""
    terms = [(0, complex(neuron.constant))]
    terms += [(s * j, b / 2) for j, b in enumerate(neuron.beta, 1) for s in (1, -1)]
    terms += [(s * j, s * b / 2j) for j, b in enumerate(neuron.sines, 1) for s in (1, -1)]
    orders, coefficients = zip(*terms, strict=True)
    return np.array(coefficients), np.outer(orders, neuron.weights)
