"""Quantum statistical queries (Definition 1), answered from shots or by an adversary."""

from collections.abc import Callable, Sequence

import numpy as np

from qpn.core.bounds import chernoff_interval, hoeffding_shots
from qpn.model.arrays import Floats, Integers
from qpn.model.observables import (
    Answer,
    InnerProduct,
    Observable,
    check_observable,
    checked_eigenvalues,
)
from qpn.model.readouts import Readout, Shots
from qpn.model.schema import choose

DIRECTIONS = {"up": [1], "down": [-1], "random": [1, -1]}

Tally = tuple[Shots, Floats]
"""Distinct outcomes, and the count or the probability of each."""


class ShotAnswers:
    """Takes enough shots for the tolerance by Hoeffding's inequality, and reports a tighter bar.

    The failure probability is split over an observable's whole family. So all answers from one
    batch hold together, even when later queries were chosen by looking at earlier answers.
    """

    def __init__(
        self, sample: Callable[[Sequence[tuple[Readout, int]]], list[Shots]], failure: float
    ) -> None:
        self._sample, self._failure = sample, failure
        self._tallies: dict[Readout, Tally] = {}

    def shots_needed(
        self, observables: Sequence[Observable], tolerance: float
    ) -> dict[Readout, int]:
        """The new shots that these queries would take."""
        needed: dict[Readout, int] = {}
        for observable in observables:
            check_observable(observable)
            low, high = observable.spectrum
            shots = hoeffding_shots(tolerance, self._failure_of(observable), high - low)
            held = self._tallies.get(observable.readout) if observable.family > 1 else None
            if held is None or held[1].sum() < shots:
                needed[observable.readout] = max(shots, needed.get(observable.readout, 0))
        return needed

    def answer(self, observables: Sequence[Observable], tolerance: float) -> list[Answer]:
        needed = self.shots_needed(observables, tolerance)
        samples = self._sample(list(needed.items())) if needed else []
        for readout, shots in zip(needed, samples, strict=True):
            self._tallies[readout] = _tally(shots)
        return [self._estimate(observable) for observable in observables]

    def _estimate(self, observable: Observable) -> Answer:
        tally, (low, high) = self._tallies[observable.readout], observable.spectrum
        values, shots = checked_eigenvalues(observable, tally[0]), int(tally[1].sum())
        value, failure = float(values @ tally[1]) / shots, self._failure_of(observable)

        def interval(shares: Floats, failure: float) -> Floats:
            return np.array(chernoff_interval(float(shares @ tally[1]) / shots, shots, failure))

        ends = low + (high - low) * interval((values - low) / (high - low), failure)
        error = np.abs(ends - value).max()
        if isinstance(observable, InnerProduct):
            # Most shots are discarded and give 0, so +1 and -1 are rare, and have tight bars.
            plus, minus = (interval(1.0 * (values == sign), failure / 2) for sign in (1, -1))
            error = min(error, np.abs(plus - minus[::-1] - value).max())
        return Answer(value, float(error))

    def _failure_of(self, observable: Observable) -> float:
        """An inner product has two bars, which share its chance of failing."""
        return self._failure / observable.family / (1 + isinstance(observable, InnerProduct))


class WorstCaseAnswers:
    """Moves each exact expectation by the whole tolerance, as the model permits. Takes no shots."""

    def __init__(
        self,
        probabilities: Callable[[Readout], Floats],
        direction: str,
        rng: np.random.Generator,
    ) -> None:
        self._probabilities, self._rng = probabilities, rng
        self._direction = choose(direction, DIRECTIONS, "worst case")
        self._tallies: dict[Readout, Tally] = {}

    def shots_needed(
        self, observables: Sequence[Observable], tolerance: float
    ) -> dict[Readout, int]:
        return {}

    def answer(self, observables: Sequence[Observable], tolerance: float) -> list[Answer]:
        for observable in observables:
            check_observable(observable)
        for readout in {observable.readout for observable in observables} - self._tallies.keys():
            probabilities = self._probabilities(readout)
            rows = np.indices(probabilities.shape).reshape(probabilities.ndim, -1).T
            self._tallies[readout] = Shots(rows[:, :-1], rows[:, -1] == 0), probabilities.ravel()
        exact = (_mean(observable, self._tallies[observable.readout]) for observable in observables)
        errors = tolerance * moves(self._direction, len(observables), self._rng)
        return [Answer(float(v + error), tolerance) for v, error in zip(exact, errors, strict=True)]


def moves(direction: str, count: int, rng: np.random.Generator) -> Integers:
    """The way, 1 or -1, in which each of so many answers is off."""
    return rng.choice(DIRECTIONS[choose(direction, DIRECTIONS, "worst case")], count)


def _mean(observable: Observable, tally: Tally) -> float:
    return float(np.average(checked_eigenvalues(observable, tally[0]), weights=tally[1]))


def _tally(shots: Shots) -> Tally:
    """As by `np.unique(rows, axis=0, return_counts=True)`, which is many times slower."""
    rows = np.column_stack([shots.outcomes, shots.kept])
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.r_[True, np.diff(rows, axis=0).any(axis=1)])
    return Shots(rows[starts, :-1], rows[starts, -1] > 0), np.diff(starts, append=float(len(rows)))
