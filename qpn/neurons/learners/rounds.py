"""Taking a quantum learner's estimates in turn, which is the loop of every classical stage."""

import itertools
from collections.abc import Iterator
from typing import Self

import numpy as np

from qpn.errors import BudgetError, TooLargeError
from qpn.model.series import Neuron
from qpn.neurons.estimators.choice import best_estimate
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.learners.access import Learned, NeuronAccess

# Early estimates can agree in missing a weak neuron, so a network must hold for more rounds.
_NETWORK_STREAK = 3


class Rounds:
    """Ever better estimates, the first from any shots on record. Each further one spends copies.

    As a context, it ends the search in good order when the budget or the backend can do no more.
    """

    def __init__(self, oracle: NeuronAccess, estimates: Iterator[Estimate]) -> None:
        self._setting = setting = oracle.setting
        inherited = best_estimate(setting, oracle.record)
        self._estimates = itertools.chain([inherited[1]] if inherited else [], estimates)
        bounds = np.full(setting.dimension, setting.weight_bound)
        self.last = self._blind = Estimate(np.zeros(setting.dimension), bounds, False)
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Estimate]:
        for estimate in self._estimates:
            self.last = estimate
            yield estimate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, TooLargeError) and self.last is not self._blind:
            self.notes.append(f"No further round could be run: {error}")
            return True
        return isinstance(error, BudgetError)

    def settled(self) -> Learned:
        """Without examples no fit can tell a wrong estimate, so go on until two in a row agree."""
        setting, earlier, streak = self._setting, self.last, 0
        with self:
            for estimate in self:
                agrees = estimate.trusted and earlier.trusted
                streak = streak + 1 if agrees and _gap(estimate, earlier) < setting.bin else 0
                earlier = estimate
                if streak == (1 if setting.neurons == 1 else _NETWORK_STREAK):
                    break
        guess = Neuron(tuple(self.last.weights), ())
        return Learned(guess, 0, tuple(self.notes), self.last, gave_up=not self.last.trusted)


def _gap(first: Estimate, second: Estimate) -> float:
    """The farthest that a neuron of either lies from the nearest of the other, up to sign."""
    own, other = (np.array([n.weights for n in each.neurons]) for each in (first, second))
    gaps = np.min([np.abs(own[:, None] - sign * other).max(axis=2) for sign in (1, -1)], axis=0)
    return float(max(gaps.min(axis=0).max(), gaps.min(axis=1).max()))
