"""From a fit that has found a wave to the simplest weights that fit, with their error bars.

A wave at the frequency f may be any harmonic of w, and a longer period can always imitate a
shorter one. So each reading is fitted, and pays for its terms. docs/methods.md has the rules.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.series import Neuron, Series
from qpn.model.setting import Setting
from qpn.neurons.estimators.projection import (
    EXACT,
    Drift,
    PooledExamples,
    Projection,
    input_keys,
    polish,
    project,
    standard_errors,
)
from qpn.neurons.estimators.regression import Fit, series_of
from qpn.neurons.estimators.residuals import beat_errors, follows_neighbours
from qpn.neurons.estimators.waves import cosines_and_sines

# A wave leaves less than the first share of the variance. With few distinct inputs it must leave
# less, as each term gains up to this many inputs' share by chance, but the last share always does.
_FAINTEST_WAVE, _GAIN_BY_CHANCE, _SURELY_A_WAVE = 0.9, 3.0, 0.05
# However loose epsilon is, a search goes on from a fit that leaves more than this share.
MOST_LEFT = 0.5
# What a term must add to twice the log-likelihood. Chance gives a pair this once in 3,000 fits.
_PRICE = 8.0
# A fit within this of the best, in the same units, is not ruled out: four standard errors.
_PLAUSIBLE = 16.0
# The error bars put the farthest plausible fit this many of them away.
_RIVAL_ERRORS = 2.5
# Under this standard deviation of the phase, in cycles, the harmonics overlap and the loss has
# many minima along w. It is then read at these multiples of the largest w allowed there.
FEW_CYCLES = 0.45
_SCAN, _SCAN_MINIMA, _SCAN_HARMONICS = np.geomspace(0.02, 1, 36), 2, 4
# Waves that are not there, as multiples of the strongest one. What they gain shows how much of
# the residual is smooth. Chance alone lets them gain up to the factor below.
_DECOYS, _DECOY_CHANCE = (np.arange(12) + 0.37) / 8, 1.5
# The smoothest residual still counts as this many examples.
_LEAST_COUNT = 6.0
# A residual worth this many times fewer examples than it has is smooth, and no noise.
_SMOOTH = 4.0
# On few cycles, more terms imitate any smooth flaw ever better. So where a smooth residual shows a
# flaw, a fit gains nothing by leaving less than the first share of the variance, and is not ruled
# out by leaving the second.
_FLAW, LARGEST_FLAW = 1e-3, 0.06
# Examples that could miss a fundamental with this share of the variance do not rule one out.
_HIDDEN = 0.003
# In cycles. Readings of one wave differ by less.
_MOVED = 0.1
# A drift that takes more than this share of the variance from the wave is standing in for it.
_LARGEST_DRIFT = 0.1
# From this dimension, a drift is looked for before each reading is fitted with one.
_MANY_DRIFT_TERMS = 16
# A start that loses this much more of the variance than the best lacks a strong harmonic.
_FAR_BEHIND = 0.3
# A fit may pass the prior's bound by this factor, so that weights on the bound are free.
LEEWAY = 1.05


@dataclass(frozen=True, eq=False)
class Reading(Fit):
    """The simplest neuron that fits."""

    errors: Floats
    """The standard error of each weight. It is the prior's bound where nothing fixes the weight."""
    slack: float
    """The mean square of terms that the examples cannot tell from 0."""


def unresolved(fit: Fit, setting: Setting) -> Reading:
    """A fit that claims nothing about the weights."""
    errors = np.full(setting.dimension, setting.weight_bound)
    return Reading(fit.neuron, fit.loss, fit.steps, errors, 0.0)


def constant_neuron(value: float, setting: Setting) -> Neuron:
    """The neuron that has no wave."""
    nothing = (0.0,) * setting.harmonics
    return Neuron.of((0.0,) * setting.dimension, Series(nothing, nothing, value))


def gaps(weights: Floats, others: Floats) -> Floats:
    """How far apart each two weights are, given that w and -w are the same neuron."""
    return min((np.abs(weights - sign * others) for sign in (1, -1)), key=np.linalg.norm)


def has_found_wave(fit: Fit, x: Floats, y: Floats) -> bool:
    """Whether a fit explains more than its terms could of noise, however much it leaves."""
    terms = x.shape[1] + 2 * len(fit.neuron.series.beta) + 1
    by_chance = _GAIN_BY_CHANCE * terms / len(np.unique(input_keys(x)))
    return bool(np.ptp(y) and fit.loss < max(_SURELY_A_WAVE, _FAINTEST_WAVE - by_chance) * y.var())


def simplest(x: Floats, y: Floats, weights: Floats, setting: Setting) -> Reading:
    """The simplest neuron that fits the examples, given weights of which a harmonic is in them."""
    if not np.ptp(y):
        return unresolved(Fit(constant_neuron(float(y[0]), setting), 0.0, 0), setting)
    examples = PooledExamples(x, y)
    search = _Search(examples, setting, weights)
    chosen = search.choose()
    if search.has_left_its_wave(chosen):
        search = _Search(examples, setting, chosen.weights)
        chosen = search.choose()
    full = project(examples, chosen.weights, setting.harmonics)
    count = max(examples.count, 1.0)
    plain = _shortest(full, count)
    terms = np.zeros((2, setting.harmonics))
    terms[:, : plain.harmonics] = plain.terms[:-1].reshape(2, -1)
    series = series_of(np.append(terms, plain.terms[-1]))
    series = series.rescaled(-examples.mean / examples.deviation, 1 / examples.deviation)
    phase = -float(examples.centre @ chosen.weights)
    neuron = Neuron.of(chosen.weights, series.advanced(phase))
    slack = (_PRICE * (setting.harmonics + 1) * plain.loss / count + 100 * EXACT) * y.var()
    loss = float(np.mean((neuron(x) - y) ** 2))
    return Reading(neuron, loss, search.steps, search.errors(chosen), float(slack))


class _Search:
    """Every reading of a wave that is worth comparing."""

    def __init__(self, examples: PooledExamples, setting: Setting, weights: Floats) -> None:
        self.steps = 0
        self._examples, self._harmonics = examples, setting.harmonics
        self._bound, self._limit = setting.weight_bound, LEEWAY * setting.weight_bound
        self._distribution = setting.distribution
        self._scanned: list[Projection] = []
        self._fits: list[Projection] = []
        first = self._first(weights.clip(-self._limit, self._limit))
        self._wave = first.weights * (1 + first.sizes.argmax())
        self._is_short = self._has_few_cycles(first)
        for drift in Drift if examples.is_dense else [Drift.NONE]:
            self._add_readings(first, drift)
            best = min(self._fits, key=lambda fit: fit.loss)
            if not self._is_short and (best.loss < 2 * EXACT or _has_no_drift(best)):
                break
        self._count = self._independent_count(best)

    def choose(self) -> Projection:
        """The reading with the best likelihood, once it has paid for its terms."""
        alone = {fit: self._loss_without_drift(fit) for fit in self._fits}
        fits = [fit for fit in alone if alone[fit] <= min(alone.values()) + _LARGEST_DRIFT]
        return min(fits, key=lambda fit: self._cost(fit, alone[fit]))

    def has_left_its_wave(self, fit: Projection) -> bool:
        """Whether a reading slid onto another wave, whose readings were then not tried."""
        wave = fit.weights * (1 + fit.sizes.argmax())
        moved = min(self._examples.cycles(wave - sign * self._wave) for sign in (1, -1))
        return bool(moved > _MOVED and self._examples.cycles(wave) > FEW_CYCLES)

    def errors(self, chosen: Projection) -> Floats:
        """From the curvature of the loss, widened to cover every other reading that fits."""
        examples, weights = self._examples, chosen.weights
        is_short = self._has_few_cycles(chosen)
        drift = Drift.CURVED if is_short else max(chosen.drift, Drift.LINEAR)
        drift = drift if examples.is_dense else Drift.NONE
        widest = project(examples, weights, self._harmonics, drift)
        errors = standard_errors(widest)
        count = self._independent_count(chosen)
        errors *= math.sqrt(max(1.0, examples.count / count))
        errors *= 1.0 if examples.is_dense else self._distribution.collinearity
        if widest.loss > 2 * EXACT:
            beats = beat_errors(examples, widest.residuals, widest.carrier[:, None])[0]
            errors = np.hypot(errors, beats / examples.spreads.clip(1e-100))
        worst = chosen.loss * math.exp(_PLAUSIBLE / count) + LARGEST_FLAW * (
            is_short and self._is_flawed
        )
        for rival in self._fits + self._scanned:
            if rival.loss <= worst and not self._only_adds_idle_terms(rival, chosen):
                errors = np.maximum(errors, gaps(weights, rival.weights) / _RIVAL_ERRORS)
        # An exact fit that leaves w any room has only met rounding, as its multiples may too.
        is_rounding = is_short and chosen.loss < 2 * EXACT and not self._is_sharp(chosen)
        if is_rounding or np.abs(weights).max() >= self._limit:
            errors = np.maximum(errors, np.abs(weights))
        return np.minimum(errors, self._bound)

    def _polished(self, fit: Projection) -> Projection:
        fit, steps = polish(fit, self._limit)
        self.steps += steps
        return fit

    def _first(self, weights: Floats) -> Projection:
        """On a part of a period the start may be 0, so try the labels' slope and bend as well."""
        examples, starts = self._examples, [weights]
        if examples.is_dense and examples.cycles(weights) < FEW_CYCLES and examples.spreads.any():
            inputs = examples.standard * examples.roots[:, None]
            bends, axes = np.linalg.eigh((examples.standard.T * examples.labels) @ inputs)
            for direction in (examples.labels @ inputs, axes[:, np.abs(bends).argmax()]):
                start = direction / np.where(examples.spreads > 0, examples.spreads, np.inf)
                if start.any():
                    starts.append(self._longest(start) / 4)
        fits = (self._polished(project(examples, start, self._harmonics)) for start in starts)
        return min(fits, key=lambda fit: fit.loss)

    def _longest(self, weights: Floats) -> Floats:
        """The largest multiple of `weights` that the prior allows and that has few cycles."""
        by_cycles = self._examples.cycles(weights) / (2 * FEW_CYCLES)
        return weights / max(by_cycles, np.abs(weights).max() / self._bound)

    def _add_readings(self, first: Projection, drift: Drift) -> None:
        examples, top = self._examples, self._harmonics
        readings = [first.weights]
        readings += [
            self._wave / order for order in range(1, top + 1) if order != 1 + first.sizes.argmax()
        ]
        starts = [
            project(examples, w, top, drift) for w in readings if np.abs(w).max() <= self._limit
        ]
        best = min((start.loss for start in starts), default=0.0)
        starts = [start for start in starts if start.loss <= best + _FAR_BEHIND] or [first]
        if self._is_short and first.weights.any():
            starts += self._scan(first.weights, drift)
        for start in starts:
            fit = self._polished(start)
            self._fits.append(fit)
            shorter = _shortest(fit, self._independent_count(fit))
            if shorter is not fit:
                self._fits.append(self._polished(shorter))

    def _scan(self, weights: Floats, drift: Drift) -> Iterator[Projection]:
        """The deepest minima along `weights`, for each length of the series."""
        multiples = _SCAN[:, None] * self._longest(weights)
        for harmonics in sorted({*range(1, _SCAN_HARMONICS), self._harmonics}):
            if harmonics <= self._harmonics:
                fits = [project(self._examples, w, harmonics, drift) for w in multiples]
                losses = np.array([np.inf, *(fit.loss for fit in fits), np.inf])
                dips = np.flatnonzero((losses[1:-1] <= losses[:-2]) & (losses[1:-1] <= losses[2:]))
                yield from (fits[k] for k in dips[np.argsort(losses[1:][dips])][:_SCAN_MINIMA])
                self._scanned += fits if harmonics == self._harmonics else []

    @cached_property
    def _is_flawed(self) -> bool:
        """Whether the target is seen to be more than a neuron, a slope and noise."""
        if any(fit.loss < 2 * EXACT for fit in self._fits if fit.drift < Drift.CURVED):
            return False
        best = min((fit for fit in self._fits if not fit.drift), key=lambda fit: fit.loss)
        count = self._spare_count(best)
        is_too_few = count < _SMOOTH * _LEAST_COUNT
        # No drift could explain most of what is noise.
        gain = best.loss / min(fit.loss for fit in self._fits)
        is_smooth = max(self._smooth_share(best) * count, gain) > _SMOOTH
        return is_too_few or is_smooth or follows_neighbours(self._examples, best.residuals)

    def _has_few_cycles(self, fit: Projection) -> bool:
        return self._examples.cycles(fit.weights) < FEW_CYCLES

    @cached_property
    def _decoys(self) -> Floats:
        turns = np.outer(self._examples.phases(self._wave), _DECOYS)
        return self._examples.roots[:, None] * np.hstack(cosines_and_sines(turns))

    def _smooth_share(self, fit: Projection) -> float:
        """The share of the residual that a term which is not there can explain."""
        decoys = fit.beyond(self._decoys)
        gains = (fit.residuals @ decoys) ** 2 / (np.einsum("ij,ij->j", decoys, decoys) + 1e-28)
        return float(gains.mean()) / fit.loss / _DECOY_CHANCE + 1e-100

    def _spare_count(self, fit: Projection) -> float:
        used = (fit.basis.shape[1] + len(fit.weights)) / len(self._examples.labels)
        return self._examples.count * (1 - used)

    def _independent_count(self, fit: Projection) -> float:
        """How many independent examples the residual is worth: fewer, the smoother it is."""
        return max(_LEAST_COUNT, min(self._spare_count(fit), 1 / self._smooth_share(fit)))

    def _loss_without_drift(self, fit: Projection) -> float:
        return project(self._examples, fit.weights, self._harmonics).loss if fit.drift else fit.loss

    def _cost(self, fit: Projection, loss_without_drift: float) -> float:
        """Huge terms that cancel, and weights past the prior's bound, count against a reading."""
        terms = 2 * fit.harmonics + fit.drift * min(len(fit.weights), 2)
        terms += 3 * self._harmonics * (np.abs(fit.weights).max() > 1.005 * self._bound)
        size = 2 * math.log1p(float(np.linalg.norm(fit.sizes)))
        is_imitating = self._has_few_cycles(fit) and self._is_flawed
        loss = loss_without_drift + _FLAW if is_imitating else fit.loss
        return self._count * math.log(loss) + _PRICE * terms + size

    def _only_adds_idle_terms(self, rival: Projection, chosen: Projection) -> bool:
        """Whether a rival is the chosen wave over a longer period, and clearly nothing more."""
        examples, added = self._examples, 2 * (rival.harmonics - chosen.harmonics)
        if added <= 0 or examples.cycles(rival.weights) > 0.9 * examples.cycles(chosen.weights):
            return False
        if self._has_few_cycles(chosen):
            return chosen.loss < 2 * EXACT and self._is_sharp(chosen)
        if _PLAUSIBLE * chosen.loss / examples.count > _HIDDEN:
            return False
        gain = self._count * math.log(chosen.loss / rival.loss)
        if rival.drift < chosen.drift:  # Its further terms may do the drift's work.
            return gain < -_PRICE / 2
        return rival.drift > chosen.drift or gain < _PRICE + 2 * added

    def _is_sharp(self, fit: Projection) -> bool:
        """Whether a longer series would still leave the weights no room."""
        drift = Drift.CURVED if self._examples.is_dense else Drift.NONE
        errors = standard_errors(project(self._examples, fit.weights, self._harmonics, drift))
        return bool(np.linalg.norm(errors) < 1e-3 * np.linalg.norm(fit.weights))


def _has_no_drift(fit: Projection) -> bool:
    """Whether a drift's many terms gain no more than chance would, by three standard deviations.

    With few terms, fitting the drift costs less than it could matter.
    """
    examples = fit.examples
    if fit.drift or not examples.is_dense or len(fit.weights) < _MANY_DRIFT_TERMS:
        return False
    curved = project(examples, fit.weights, fit.harmonics, Drift.CURVED)
    added = curved.basis.shape[1] - fit.basis.shape[1]
    gain = examples.count * (1 - curved.loss / fit.loss)
    return gain < added + 3 * math.sqrt(2 * added)


def _shortest(fit: Projection, count: float) -> Projection:
    """The fit without the top harmonics that do not pay for themselves."""
    best = fit
    for harmonics in range(fit.harmonics - 1, 0, -1):
        shorter = project(fit.examples, fit.weights, harmonics, fit.drift)
        excess = count * math.log(shorter.loss / best.loss)
        if excess <= 2 * _PRICE * (best.harmonics - harmonics):
            best = shorter
        elif excess > 2 * _PRICE * best.harmonics:
            break
    return best
