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


def exact_variances(axis: Floats, chances: Floats, weights: Floats, beta: Floats) -> Floats:
    """The Cramer-Rao bound on two weights from the kept part of one copy, with interference.

    Both coordinates have these `chances` on `axis`. The series is unknown, and shots are dithered.
    """
    x, orders = np.stack(np.meshgrid(axis, axis, indexing="ij")), np.arange(1, len(beta) + 1)
    angles = 2 * np.pi * np.multiply.outer(orders, np.tensordot(weights, x, 1))
    slope = -2 * np.pi * np.tensordot(orders * beta, np.sin(angles), 1)
    values = np.tensordot(beta, np.cos(angles), 1)
    states = np.array([values, *slope * x, *np.cos(angles), *np.sin(angles), values**0])
    spectra = np.fft.fft2(states * np.sqrt(np.outer(chances, chances)), [2 * len(axis)] * 2)
    spectra = spectra.reshape(len(states), -1) / (2 * len(axis))
    sizes = np.abs(spectra[0]) + 1e-100
    scores = 2 * (spectra[1:] * spectra[0].conj()).real / sizes
    scores -= np.outer(scores @ sizes, sizes) / (sizes @ sizes)
    return np.diag(np.linalg.pinv(scores @ scores.T, rcond=1e-13, hermitian=True))[:2]


def _waves(neuron: qpn.Target | qpn.NeuronResult) -> tuple[Floats, Floats]:
    """A neuron as plane waves: their coefficients, and their frequency vectors."""
    terms = [(0, complex(neuron.constant))]
    terms += [(s * j, b / 2) for j, b in enumerate(neuron.beta, 1) for s in (1, -1)]
    terms += [(s * j, s * b / 2j) for j, b in enumerate(neuron.sines, 1) for s in (1, -1)]
    orders, coefficients = zip(*terms, strict=True)
    return np.array(coefficients), np.outer(orders, neuron.weights)
