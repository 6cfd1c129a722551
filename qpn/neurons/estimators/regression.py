"""Fitting a periodic neuron to classical examples, from a start that is already close."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from qpn.model.arrays import Floats
from qpn.model.series import Neuron, Series

# Both converge in tens of steps from a good start. These bound the time from a bad one.
_MOST_DESCENT_STEPS = 200
_MOST_REFINEMENT_STEPS = 300
# The loss is then within 1e-14 of its minimum.
_CONVERGED_GRADIENT = 1e-7


@dataclass(frozen=True)
class Fit:
    """A neuron, its mean squared error on the examples that it was fitted to, and the effort."""

    neuron: Neuron
    loss: float
    steps: int


def pack(neuron: Neuron) -> Floats:
    """A neuron as one vector: weights, beta, sines, constant."""
    series = neuron.series
    return np.array([*neuron.weights, *series.beta, *series.sines, series.constant])


def unpack(parameters: Floats, harmonics: int) -> Neuron:
    """The inverse of `pack`."""
    dimension = len(parameters) - 2 * harmonics - 1
    return Neuron.of(parameters[:dimension], series_of(parameters[dimension:]))


def squared_error(parameters: Floats, x: Floats, y: Floats, harmonics: int) -> tuple[float, Floats]:
    """The loss (B.4) of a packed neuron on examples, and its gradient."""
    weights, terms = np.split(parameters, [x.shape[1]])
    table = waves(x @ weights, harmonics)
    residuals = table @ terms - y
    rates = 2 * np.pi * np.arange(1, harmonics + 1)
    slopes = table[:, :-1] @ np.concatenate(
        [rates * terms[harmonics:-1], -rates * terms[:harmonics]]
    )
    gradient = np.concatenate([(residuals * slopes) @ x, residuals @ table]) * 2 / len(y)
    return float(np.mean(residuals**2)), gradient


def fit_series(phases: Floats, y: Floats, harmonics: int) -> Series:
    """The least-squares series through examples whose phases w.x are known."""
    return series_of(np.linalg.lstsq(waves(phases, harmonics), y, rcond=1e-4)[0].astype(float))


def descend_series(phases: Floats, y: Floats, harmonics: int) -> tuple[Series, int]:
    """The paper's gradient descent on the series from zero (sections D.2 and E.2), and its steps.

    The waves are nearly orthogonal, so each step cuts the error by a constant factor (Lemma 7).
    """
    table = waves(phases, harmonics)
    curvature, pull = table.T @ table / len(y), table.T @ y / len(y)
    rate = 1 / np.linalg.eigvalsh(curvature)[-1]
    terms, steps = np.zeros(len(pull)), 0
    while steps < _MOST_DESCENT_STEPS and np.abs(gradient := curvature @ terms - pull).max() > 1e-4:
        terms -= rate * gradient
        steps += 1
    return series_of(terms), steps


def refine(x: Floats, y: Floats, start: Neuron, limits: tuple[Floats, Floats]) -> Fit:
    """Minimise the loss over weights and series together, with the weights inside `limits`."""
    harmonics, origin = len(start.series.beta), pack(start)
    dimension = len(start.weights)
    # In these units a step of 1 in any parameter changes the function about equally.
    slope = np.sqrt(sum(abs(h * c) ** 2 for h, c in start.series.exponentials.items()))
    spread = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)).clip(min=1e-100)
    units = np.ones(len(origin))
    units[:dimension] = 1 / (2 * np.pi * spread * max(slope, 0.1) * np.sqrt(2))
    # No Fourier term is twice its function's size. On a short grid, unbounded terms would cancel.
    largest = 2 * max(1.0, np.abs(y).max())
    low, high = np.full(len(origin), -largest), np.full(len(origin), largest)
    low[:dimension], high[:dimension] = limits

    def objective(moves: Floats) -> tuple[float, Floats]:
        loss, gradient = squared_error(origin + units * moves, x, y, harmonics)
        return loss, gradient * units

    found = optimize.minimize(
        objective,
        np.zeros(len(origin)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds((low - origin) / units, (high - origin) / units),
        options={"maxiter": _MOST_REFINEMENT_STEPS, "gtol": _CONVERGED_GRADIENT, "ftol": 1e-13},
    )
    return Fit(unpack(origin + units * found.x, harmonics), float(found.fun), int(found.nfev))


def waves(phases: Floats, harmonics: int) -> Floats:
    """A row for each phase: the cosines, the sines and 1."""
    turns = np.exp(2j * np.pi * (phases % 1))
    powers = np.cumprod(np.broadcast_to(turns[:, None], (len(turns), harmonics)), axis=1)
    return np.hstack([powers.real, powers.imag, np.ones((len(turns), 1))])


def series_of(terms: Floats) -> Series:
    """The series with these coefficients of `waves`."""
    beta, sines = np.split(terms[:-1], 2)
    return Series(tuple(beta.tolist()), tuple(sines.tolist()), float(terms[-1]))
