"""Least squares in the weights alone: for given weights, the series and a drift are a linear fit.

That is variable projection. It converges where a joint descent crawls, as on less than a period.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from qpn.model.arrays import Complexes, Floats
from qpn.neurons.estimators.regression import waves

EXACT = 1e-16
"""Losses below this share of the variance differ only by rounding."""
# Past this dimension no matrix of weights by weights is formed, and no drift is fitted: the
# overlap of a drift with a wave is a product over the coordinates.
MOST_DENSE_DIMENSION = 64
# A fit that is near a minimum takes a few steps. These bound the time of one that is not.
_MOST_STEPS, _MOST_HALVINGS = 30, 6
# A step that promises less than this, in units of one example's share of the loss, is the last.
_SETTLED = 0.02
# Columns closer to dependent than this are one column.
_RANK_TOLERANCE = 1e-10
# Squaring a matrix squares its condition number, which leaves 12 digits up to this ratio.
_WELL_CONDITIONED = 0.01


class Drift(IntEnum):
    """What is fitted beside the wave, so that it does not pull at the weights."""

    NONE = 0
    LINEAR = 1
    CURVED = 2


def input_keys(x: Floats) -> Floats:
    """A number for each row, equal for equal rows. Sorting these is far quicker than rows."""
    return np.einsum("ij,j->i", x, np.random.default_rng(0).random(x.shape[1]))


class PooledExamples:
    """Examples with a row for each distinct input, and labels of mean 0 and variance 1.

    A repeated input repeats all but its label's noise, so it counts as one piece of evidence.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        self.mean, self.deviation = float(y.mean()), float(y.std())
        _, rows, places, counts = np.unique(input_keys(x), True, True, True)
        self.x, labels = (
            (x, y) if len(rows) == len(y) else (x[rows], np.bincount(places, y) / counts)
        )
        self.shares = counts / len(y)
        self.roots = np.sqrt(self.shares)
        self.labels = self.roots * (labels - self.mean) / self.deviation
        self.count = 1 / float(self.shares @ self.shares)
        """As many equally weighted examples would tell as much."""
        self.centre = self.shares @ self.x
        self.spreads = x[:4096].std(axis=0)
        self.is_dense = x.shape[1] <= MOST_DENSE_DIMENSION

    def phases(self, weights: Floats) -> Floats:
        """weights . x, less its mean."""
        return self.x @ weights - self.centre @ weights

    def cycles(self, weights: Floats) -> float:
        """The standard deviation of the phase."""
        return float(np.linalg.norm(self.roots * self.phases(weights)))

    @cached_property
    def standard(self) -> Floats:
        """The inputs, each with mean 0 and a spread of 1 or 0."""
        return (self.x - self.centre) / np.where(self.spreads > 0, self.spreads, np.inf)


@dataclass(frozen=True, eq=False)
class Projection:
    """The best series and drift along `weights`."""

    examples: PooledExamples
    weights: Floats
    harmonics: int
    drift: Drift
    terms: Floats
    """The cosines, the sines and the constant, of the centred phase."""
    basis: Floats
    """Orthonormal columns that span what was fitted."""
    residuals: Floats
    carrier: Complexes
    """The sum over h > 0 of h times the complex harmonic h, at each example."""

    @cached_property
    def slopes(self) -> Floats:
        """The series' derivative at each example."""
        return -2 * np.pi * self.carrier.imag

    @cached_property
    def loss(self) -> float:
        return float(self.residuals @ self.residuals) + EXACT

    @property
    def sizes(self) -> Floats:
        """The amplitude of each harmonic."""
        return np.hypot(*self.terms[:-1].reshape(2, -1))

    def beyond(self, columns: Floats) -> Floats:
        """The part of `columns` that the fit could not imitate."""
        return columns - self.basis @ (self.basis.T @ columns)

    def jacobian(self) -> Floats:
        """How the fit moves with each weight times its input's spread."""
        return self.beyond(self.slopes[:, None] * self.examples.standard)


def project(
    examples: PooledExamples, weights: Floats, harmonics: int, drift: Drift = Drift.NONE
) -> Projection:
    """Fit the series and the drift, with the weights held."""
    phases = examples.phases(weights)
    columns = [waves(phases, harmonics)]
    if drift >= Drift.LINEAR:
        columns.append(examples.standard)
    if drift >= Drift.CURVED:
        along = phases[:, None] / (examples.cycles(weights) or 1)
        columns += [examples.standard**2, along**2, along**3]
    design = examples.roots[:, None] * np.hstack(columns)
    left, values, right = _decomposed(design)
    rank = np.count_nonzero(values > _RANK_TOLERANCE * values[0])
    basis = left[:, :rank]
    parts = basis.T @ examples.labels
    terms = (parts / values[:rank] @ right[:rank])[: 2 * harmonics + 1]
    rates = np.arange(1, harmonics + 1) * (terms[:harmonics] - 1j * terms[harmonics:-1])
    carrier = design[:, : 2 * harmonics] @ np.concatenate([rates, 1j * rates])
    residuals = examples.labels - basis @ parts
    return Projection(examples, weights, harmonics, drift, terms, basis, residuals, carrier)


def _decomposed(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin singular value decomposition. Inner products give it in a fraction of the time."""
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    if squares[0] <= _WELL_CONDITIONED**2 * squares[-1]:
        return np.linalg.svd(matrix, full_matrices=False)
    values, vectors = np.sqrt(squares[::-1]), vectors[:, ::-1]
    return matrix @ (vectors / values), values, vectors.T


def polish(fit: Projection, limit: float) -> tuple[Projection, int]:
    """Gauss-Newton steps to the nearest minimum with no weight past `limit`, and their number."""
    examples, steps = fit.examples, 0
    while steps < _MOST_STEPS and fit.loss > 1.01 * EXACT:
        move, promise = _newton_step(fit)
        if promise < _SETTLED * fit.loss / examples.count:
            break
        steps += 1
        for halving in range(_MOST_HALVINGS):
            weights = np.clip(fit.weights + move / 3**halving, -limit, limit)
            trial = project(examples, weights, fit.harmonics, fit.drift)
            if trial.loss < fit.loss:
                break
        gain = 1 - trial.loss / fit.loss
        fit = trial if gain > 0 else fit
        if gain < _SETTLED / examples.count:
            break
    return fit, steps


def _newton_step(fit: Projection) -> tuple[Floats, float]:
    """The move of the weights, and the fall of the loss that it promises."""
    examples = fit.examples
    spreads = np.where(examples.spreads > 0, examples.spreads, np.inf)
    if examples.is_dense:
        jacobian = fit.jacobian()
        left, values, right = _decomposed(jacobian)
        rank = np.count_nonzero(values > _RANK_TOLERANCE * values[0])
        move = (fit.residuals @ left)[:rank] / values[:rank] @ right[:rank]
    else:
        # The slopes are a series themselves, so projecting also centres x, without a copy of it.
        jacobian = LinearOperator(
            examples.x.shape,
            matvec=lambda move: fit.beyond(fit.slopes * (examples.x @ (move / spreads))),
            rmatvec=lambda rows: (fit.slopes * fit.beyond(rows)) @ examples.x / spreads,
            dtype=float,
        )
        move = lsmr(jacobian, fit.residuals, atol=1e-4, btol=1e-4, maxiter=_MOST_STEPS)[0]
    # The fit is linear in the weights only while the phase moves by a part of a cycle.
    length = max(1.0, 4 * fit.harmonics * float(np.linalg.norm(move)))
    return move / spreads / length, float(np.sum((jacobian @ move) ** 2))


def standard_errors(fit: Projection) -> Floats:
    """Of the weights, if the residuals are independent. They need not be of equal size."""
    examples = fit.examples
    rows, dimension = examples.x.shape
    spare = rows - dimension - fit.basis.shape[1]
    if spare < 1:
        return np.full(dimension, np.inf)
    misses = np.sqrt(fit.residuals**2 + EXACT * examples.shares) * np.sqrt(rows / spare)
    if examples.is_dense:
        left, values, right = _decomposed(fit.jacobian())
        values = np.maximum(values, _RANK_TOLERANCE * values[0] + 1e-100)
        errors = np.linalg.norm((misses[:, None] * left / values) @ right, axis=0)
    else:
        # Independent coordinates leave the curvature diagonal, but for a finite sample's share.
        pulls = np.linalg.norm(fit.slopes * misses) / (fit.slopes @ fit.slopes + 1e-100)
        errors = np.full(dimension, pulls * np.sqrt(rows / spare))
    with np.errstate(divide="ignore"):
        return errors / examples.spreads
