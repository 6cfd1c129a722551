"""Checking a candidate period against a whole table of values."""

import math
from typing import NamedTuple

import numpy as np

from qpn.analysis.fractions import convergents
from qpn.model.arrays import Floats, Integers

_MOST_REFINEMENT_POINTS = 4096
_MULTIPLES = (1 / 3, 1 / 2, 1, 2, 3, 4)
# Unrelated values lose most of their variance when folded, and a true period next to none.
_ALIAS_LOSS = 0.1


class Fold(NamedTuple):
    period: float
    loss: float


def least_period(labels: Integers, candidate: int) -> int | None:
    """The least T with f(x + T) = f(x) throughout, if `candidate` is such a T, seen twice at least.

    By the theorem of Fine and Wilf the least one then divides the candidate.
    """

    def repeats(period: int) -> bool:
        return np.array_equal(labels[period:], labels[:-period])

    if 2 * candidate > len(labels) or not repeats(candidate):
        return None
    small = [d for d in range(1, math.isqrt(candidate) + 1) if candidate % d == 0]
    return next(d for d in [*small, *(candidate // d for d in reversed(small))] if repeats(d))


def folding_loss(values: Floats, period: float, points: Integers | None = None) -> float:
    """How badly each half of the table predicts the other, as a share of the variance.

    A value is predicted by interpolating at its phase. As in Definition 2 it may instead agree
    with one side alone, there with two neighbours, so that jumps and rounding cost nothing.
    """
    points = np.arange(len(values)) if points is None else points
    early, late = np.array_split(points, 2)
    misses = []
    for known, asked in ((early, late), (late, early)):
        known = known[np.argsort(known % period)]
        after = np.searchsorted(known % period, asked % period)
        neighbours = values[known[(after + np.c_[-2:2]) % len(known)]]
        one_sided = np.abs(values[asked] - neighbours).reshape(2, 2, -1).max(axis=1).min(axis=0)
        between = np.interp(asked, known, values[known], period=period)
        misses.append(np.minimum(one_sided, np.abs(values[asked] - between)))
    return float(np.mean(np.concatenate(misses) ** 2) / np.var(values))


def best_fold(values: Floats, candidate: float, reach: float, epsilon: float) -> Fold | None:
    """The shortest period that folds the table, within the share `reach` of a small multiple or
    fraction of `candidate`. If none does, the nearest miss."""
    folds = []
    for multiple in _MULTIPLES:
        if 2 <= (start := multiple * candidate) <= len(values) / 2:
            period = _refine(values, start, reach * start)
            # A period shorter than the shots showed gets no benefit of the doubt.
            period = _unaliased(values, period, epsilon / 10 if multiple < 1 else _ALIAS_LOSS)
            folds.append(Fold(period, folding_loss(values, period)))
    if not folds:
        return None
    least = min(fold.loss for fold in folds)
    good = min(2 * least + epsilon / 10, epsilon) if least <= epsilon else 1.5 * least
    shortest = min(fold.period for fold in folds if fold.loss <= good)
    return min((fold for fold in folds if fold.period < 1.1 * shortest), key=lambda fold: fold.loss)


def _refine(values: Floats, period: float, reach: float) -> float:
    """The period of least folding loss within `reach`. Among equals, the nearest to `period`."""
    points = np.arange(len(values))
    if len(points) > _MOST_REFINEMENT_POINTS:
        points = np.sort(np.random.default_rng(0).choice(points, _MOST_REFINEMENT_POINTS, False))
    moves = np.array(sorted(np.linspace(-1, 1, 21), key=abs))
    for span in (reach, reach / 10, reach / 100):
        losses = [folding_loss(values, period + span * move, points) for move in moves]
        period += span * float(moves[np.argmin(losses)])
    return period


def _unaliased(values: Floats, period: float, allowed_loss: float) -> float:
    """`period`, unless it folds the table only by being T/k for a whole-number period T.

    Any such fraction folds a table that repeats after T. A true period also folds the first
    T values.
    """
    for fraction in convergents(*period.as_integer_ratio()):
        whole, parts = fraction.numerator, fraction.denominator
        if 2 * whole > len(values):
            break
        drift = abs(parts * period - whole) * len(values) / whole
        if (
            parts > 1
            and drift < 1
            and folding_loss(values, period, np.arange(whole)) > allowed_loss
        ):
            return parts * period
    return period
