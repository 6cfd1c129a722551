"""Least squares for a sum of plane waves, by variable projection and Levenberg-Marquardt steps.

Inputs have unit spread here, so a frequency is in cycles per standard deviation, and two waves
that are c apart overlap by about exp(-2 pi^2 c^2). Labels have unit variance.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from qpn.model.arrays import Complexes, Floats, Integers
from qpn.neurons.estimators.projection import PooledExamples

ROUND_OFF = 1e-13
"""The loss that single-precision cosines leave. They are ten times quicker than double ones."""
LONGEST_MOVE = 0.2
"""In cycles. A wave is linear in its frequency only within its own peak."""
# Waves this close make the loss ill-conditioned, which conjugate gradients cannot bear. The
# matrix of weights by weights is formed for them if it is within the second size.
_CROWDED, _MOST_DENSE_WEIGHTS = 0.6, 1000
# Waves that are apart are nearly orthogonal, so a few iterations give a good step.
_ITERATIONS = 10
# Keeps equal waves, and a wave of frequency 0, from making a matrix singular.
_RIDGE = 1e-11


def cosines_and_sines(turns: Floats, kind: type = np.float32) -> tuple[NDArray[Any], NDArray[Any]]:
    angles: NDArray[Any] = (turns - np.rint(turns)).astype(kind)
    angles *= 2 * np.pi
    return np.cos(angles), np.sin(angles)


def distances(waves: Floats, others: Floats) -> Floats:
    """Between each two frequency vectors, where a wave and its mirror image are one."""
    return np.minimum(cdist(waves, others), cdist(waves, -others))


@dataclass(frozen=True, eq=False)
class WaveFit:
    """The best terms for waves at `orders` times the rows `owners` of `weights`."""

    examples: PooledExamples
    weights: Floats
    owners: Integers
    orders: Integers
    steps: int = 0
    """The steps that led to it."""
    precision: type = np.float32

    @classmethod
    def of(cls, examples: PooledExamples, waves: Floats, steps: int = 0) -> Self:
        """Waves that each move on their own."""
        return cls(examples, waves, np.arange(len(waves)), np.ones(len(waves), np.int64), steps)

    def only(self, waves: NDArray[Any]) -> Self:
        used, owners = np.unique(self.owners[waves], return_inverse=True)
        return replace(self, weights=self.weights[used], owners=owners, orders=self.orders[waves])

    @property
    def waves(self) -> Floats:
        return self.weights[self.owners] * self.orders[:, None]

    @cached_property
    def _basis(self) -> Floats:
        examples = self.examples
        turns = examples.standard @ self.waves.T
        columns = [*cosines_and_sines(turns, self.precision), np.ones((len(turns), 1), np.float32)]
        return np.hstack(columns) * examples.roots[:, None]

    @cached_property
    def inverse(self) -> Floats:
        """Of the inner products of the cosines, the sines and the constant."""
        basis = self._basis
        return np.linalg.inv(basis.T @ basis + _RIDGE * np.eye(basis.shape[1])).astype(float)

    @cached_property
    def terms(self) -> Floats:
        """Of the cosines, the sines and the constant."""
        labels, basis = self.examples.labels, self._basis
        terms = self.inverse @ (labels @ basis)
        return terms + self.inverse @ ((labels - basis @ terms) @ basis)

    @cached_property
    def residuals(self) -> Floats:
        return self.examples.labels - self._basis @ self.terms

    @cached_property
    def loss(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def powers(self) -> Floats:
        """Each wave's share of the variance, if it overlaps no other."""
        return np.sum(self.terms[:-1].reshape(2, -1) ** 2, axis=0) / 2

    def gain(self, neuron: int) -> float:
        """How much the loss would rise without a neuron, if no other moved."""
        own = np.flatnonzero(np.tile(self.owners == neuron, 2))
        return float(
            self.terms[own] @ np.linalg.pinv(self.inverse[np.ix_(own, own)]) @ self.terms[own]
        )

    @property
    def noise(self) -> float:
        """What one more free parameter would take from the loss, by chance."""
        used = (self.weights.size + len(self.terms)) / len(self.examples.labels)
        return (self.loss + ROUND_OFF) / max(1.0, self.examples.count * (1 - used))

    @cached_property
    def gaps(self) -> Floats:
        """The distances between the waves, and on the diagonal from each to its mirror image."""
        gaps = distances(self.waves, self.waves)
        np.fill_diagonal(gaps, 2 * np.linalg.norm(self.waves, axis=1))
        return gaps

    @cached_property
    def amplification(self) -> Floats:
        """By what factor other waves widen the error of each weight."""
        if not self._is_dense:
            return np.ones(self.weights.shape)
        values, vectors = np.linalg.eigh(self._curvature)
        return np.sqrt(vectors**2 @ (1 / np.maximum(values, _RIDGE))).reshape(self.weights.shape)

    @property
    def errors(self) -> Floats:
        """The standard errors of the weights."""
        return np.sqrt(self.noise + ROUND_OFF) * self.amplification / self._slopes[1][:, None]

    def polished(
        self, most_steps: int, least_gain: float, box: tuple[Any, Any] = (-np.inf, np.inf)
    ) -> Self:
        """Go downhill inside `box`, until a step takes under the share `least_gain` of the loss."""
        fit, damping, steps = self, 1e-4, 0
        while steps < most_steps and fit.loss > ROUND_OFF and len(fit.weights) and damping < 1e3:
            steps += 1
            trial = replace(fit, weights=(fit.weights + fit._move(damping)).clip(*box))
            if trial.loss >= fit.loss:
                if trial.loss < fit.loss * (1 + least_gain):
                    break
                damping = max(10 * damping, 1e-7 if fit._is_dense else 0.3)
                continue
            fit, gain, damping = trial, 1 - trial.loss / fit.loss, damping / 10
            if gain < least_gain:
                break
        object.__setattr__(fit, "steps", self.steps + steps)
        return fit

    def in_double_precision(self) -> Self:
        """Far from x = 0, a weight's eighth digit turns a sine into a visible cosine."""
        fits = [replace(self, precision=np.float64)]
        for _ in range(2):
            fits.append(replace(fits[-1], weights=fits[-1].weights + fits[-1]._move(0)))
        return min(fits, key=lambda fit: fit.loss)

    @property
    def _complex_basis(self) -> Complexes:
        count = len(self.orders)
        return np.add(self._basis[:, :count], 1j * self._basis[:, count:-1], dtype=complex)

    @property
    def carriers(self) -> Complexes:
        """For each neuron, the sum over its waves of the order times the complex wave."""
        cosines, sines = self.orders * self.terms[:-1].reshape(2, -1)
        return self._complex_basis * (cosines - 1j * sines) @ np.eye(len(self.weights))[self.owners]

    @property
    def overlaps(self) -> Floats:
        """Of each two waves on the examples, from 0 to 1. Clusters let far-apart ones agree."""
        waves = self._complex_basis
        return np.maximum(abs(waves.T @ waves), abs(waves.conj().T @ waves))

    @cached_property
    def _is_dense(self) -> bool:
        return self.weights.size <= _MOST_DENSE_WEIGHTS and bool(self.gaps.min() < _CROWDED)

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        """How the fit moves with each neuron's phase, as unit columns and their lengths."""
        cosines, sines = 2 * np.pi * self.orders * self.terms[:-1].reshape(2, -1)
        count = len(self.orders)
        slopes = self._basis[:, :count] * sines - self._basis[:, count:-1] * cosines
        if count > len(self.weights):
            slopes = slopes @ np.eye(len(self.weights))[self.owners]
        lengths = np.linalg.norm(slopes, axis=0) + 1e-100
        return slopes / lengths, lengths

    @cached_property
    def _curvature(self) -> Floats:
        inputs = self.examples.standard
        jacobian = (self._slopes[0][:, :, None] * inputs[:, None]).reshape(len(inputs), -1)
        jacobian -= self._basis @ (self.inverse @ (self._basis.T @ jacobian))
        return jacobian.T @ jacobian

    def _move(self, damping: float) -> Floats:
        (slopes, lengths), inputs = self._slopes, self.examples.standard
        pull = (slopes.T @ (self.residuals[:, None] * inputs)).ravel()
        if self._is_dense:
            move = np.linalg.solve(self._curvature + (damping + _RIDGE) * np.eye(len(pull)), pull)
        else:
            move = self._iterated(pull, damping)
        moves = move.reshape(self.weights.shape) / lengths[:, None]
        tops = np.ones(len(moves))
        np.maximum.at(tops, self.owners, self.orders)
        return moves / np.maximum(1, tops * np.linalg.norm(moves, axis=1) / LONGEST_MOVE)[:, None]

    def _iterated(self, pull: Floats, damping: float) -> Floats:
        """The waves are apart, so their terms hardly imitate a move and may be held."""
        slopes, inputs = (a.astype(np.float32) for a in (self._slopes[0], self.examples.standard))

        def curvature(move: Floats) -> Floats:
            rows = move.reshape(self.weights.shape).astype(np.float32)
            change = np.einsum("ij,ij->i", slopes @ rows, inputs)
            return (slopes.T @ (change[:, None] * inputs)).ravel() + damping * move

        operator = LinearOperator((len(pull), len(pull)), curvature, dtype=float)
        size = np.linalg.norm(pull) + 1e-100
        return size * cg(operator, pull / size, rtol=0.01, maxiter=_ITERATIONS)[0]
