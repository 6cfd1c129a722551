"""Gradient search in the model of Theorem 1: noisy gradients of the true loss, and no examples."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qpn.errors import BudgetError
from qpn.model.arrays import Floats
from qpn.model.series import Neuron, Series
from qpn.neurons.estimators.population import loss_and_gradient
from qpn.neurons.estimators.regression import Fit, pack, unpack
from qpn.neurons.estimators.simplest import MOST_LEFT
from qpn.neurons.learners.access import GradientAccess, Learned
from qpn.neurons.rivals.gradient.ascent import GAVE_UP, climb, random_starts
from qpn.progress import track

_DESCENT_STEPS = 100
# A climb that ends on a weaker wave has found no peak.
_PROMISING_AMPLITUDE = 0.1
# The wave that a climb finds may be any of this many lowest harmonics.
_DIVISORS = 4
# A longer period can imitate a shorter one, so it must cut the loss by this factor.
_CLEAR_GAIN = 0.5
# A loss below this share of the variance leaves nothing for a longer period to explain.
_NOTHING_LEFT = 1e-6


def search_with_queries(
    oracle: GradientAccess, epsilon: float, restarts: int, noise: float, rng: np.random.Generator
) -> Learned:
    """The best neuron found, with the number of gradients asked for."""
    search = _Search(oracle, noise)
    goal = min(epsilon / 2, MOST_LEFT * search.variance)
    with suppress(BudgetError):
        for _ in track(range(restarts), "starts"):
            search.run_from(random_starts(1, search.reach, rng))
            if search.best.loss <= goal:
                break
    notes = (GAVE_UP,) if search.best.loss > epsilon else ()
    return Learned(search.best.neuron, search.queries, notes)


class _Search:
    def __init__(self, oracle: GradientAccess, noise: float) -> None:
        self._oracle, self._noise, self._setting = oracle, noise, oracle.setting
        setting = oracle.setting
        self._radians = 2 * np.pi * setting.deviations.clip(min=setting.step / 2)
        self.reach = setting.weight_bound * self._radians
        self.queries = 0
        blank = np.zeros(setting.dimension + 2 * setting.harmonics + 1)
        square, gradient = self._ask(unpack(blank, setting.harmonics))
        blank[-1] = -gradient[-1] / 2
        self._mean = unpack(blank, setting.harmonics)
        self.variance = square - blank[-1] ** 2
        self.best = Fit(self._mean, self.variance, 0)
        self._term = 1 + 0j
        """beta + i sine of the best single wave, at the frequency last asked about."""

    def run_from(self, start: Floats) -> None:
        wave = climb(self._uphill, start)[0] / self._radians
        if abs(self._term) < _PROMISING_AMPLITUDE + 2 * self._noise:
            return
        harmonics, dimension = self._setting.harmonics, self._setting.dimension
        floor = _NOTHING_LEFT * self.variance + self._noise
        chosen = None
        for divisor in range(1, min(harmonics, _DIVISORS) + 1):
            parameters = pack(self._mean)
            parameters[:dimension] = wave / divisor
            parameters[dimension + divisor - 1 : -1 : harmonics] = self._term.real, self._term.imag
            fit = self._descend(parameters)
            if chosen is None or max(fit.loss, 0) + floor < _CLEAR_GAIN * chosen.loss:
                chosen = replace(fit, neuron=self._without_idle_terms(fit.neuron))
                self.best = min(self.best, chosen, key=lambda fit: fit.loss)
            if _CLEAR_GAIN * chosen.loss <= floor:
                return

    def _without_idle_terms(self, neuron: Neuron) -> Neuron:
        """The shortest period that loses only terms which are next to 0."""
        series, harmonics = neuron.series, self._setting.harmonics
        terms = np.array([series.beta, series.sines])
        chance = terms.size * self._noise**2 + _NOTHING_LEFT * self.variance
        for multiple in range(harmonics, 1, -1):
            weights, kept = multiple * np.array(neuron.weights), np.zeros(terms.shape)
            kept[:, : harmonics // multiple] = terms[:, multiple - 1 :: multiple]
            lost = (np.sum(terms**2) - np.sum(kept**2)) / 2
            if lost <= chance and np.abs(weights).max() <= self._setting.weight_bound:
                return unpack(np.r_[weights, kept.ravel(), series.constant], harmonics)
        return neuron

    def _ask(self, neuron: Neuron) -> tuple[float, Floats]:
        answer = self._oracle.exact_gradient(neuron, self._noise)
        self.queries += 1
        return answer

    def _uphill(self, positions: Floats) -> Floats:
        """Ask about a wave of amplitude 1, and take out the part that is known without asking."""
        lag, weights = np.angle(self._term), tuple(positions[0] / self._radians)
        probe = Neuron.of(weights, Series((np.cos(lag),), (np.sin(lag),)))
        pull = loss_and_gradient(self._setting, self._mean, probe)[1] - self._ask(probe)[1]
        self._term = complex(*pull[-3:-1])
        return pull[None, :-3] / self._radians

    def _descend(self, parameters: Floats) -> Fit:
        """Gradient descent on all parameters, scaled by the curvature at a minimum."""
        harmonics, dimension = self._setting.harmonics, self._setting.dimension
        rates, bound = np.full(len(parameters), 0.4), self._setting.weight_bound
        losses = []
        for step in range(_DESCENT_STEPS):
            neuron = unpack(parameters, harmonics)
            loss, gradient = self._ask(neuron)
            losses.append(loss)
            slope = sum(abs(h * c) ** 2 for h, c in neuron.series.exponentials.items())
            rates[:dimension] = 0.3 / (self._radians**2 * max(slope, 0.1))
            # Shrinking steps average the noise out, and so does a mean over the last losses.
            parameters = parameters - min(1, 2 - 2 * step / _DESCENT_STEPS) * rates * gradient
            parameters[:dimension] = parameters[:dimension].clip(-bound, bound)
        return Fit(neuron, float(np.mean(losses[-_DESCENT_STEPS // 10 :])), 0)
