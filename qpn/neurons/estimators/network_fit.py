"""From examples and some starting frequencies to a network, with error bars on its weights."""

from dataclasses import dataclass, replace

import numpy as np

from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.network import Network
from qpn.model.series import Neuron, Series
from qpn.model.setting import Setting
from qpn.neurons.estimators.grouping import Group, group_waves
from qpn.neurons.estimators.projection import EXACT, PooledExamples
from qpn.neurons.estimators.pursuit import APART, EXACT_LOSS, price, pursue
from qpn.neurons.estimators.residuals import beat_errors
from qpn.neurons.estimators.simplest import FEW_CYCLES, LARGEST_FLAW, LEEWAY
from qpn.neurons.estimators.waves import WaveFit, distances
from qpn.neurons.estimators.whitening import input_roots

# With fewer distinct examples than this for each parameter, a fit can match anything.
_EXAMPLES_A_PARAMETER = 2.5
# A wave is a multiple of another if it is within this many standard errors in every coordinate.
_TIE_ERRORS = 5.0
# An exact fit fixes even overlapping waves, unless they widen each other's errors by this factor.
_MOST_AMPLIFICATION = 300.0
# Waves that overlap by this much may be one wave's aliases, whole cycles off between clusters.
_ALIASED = 0.5
# A residual that still shows waves is no noise, and counts as this many independent examples.
_SMOOTH_COUNT = 6.0
# A jump in an activation leaves harmonics that matter up to about this order.
_HIGHEST_OVERTONE = 64
# Free waves follow a faint smooth flaw better than tied ones, by up to this share of the variance.
_FAINT_FLAW = 1e-4
# Only overlapping waves need more than a few steps, and those crawl on without end.
_LAST_STEPS = 40
# A wave of fewer cycles than this is a straight line or a parabola, with huge terms that cancel.
_DRIFT_CYCLES = 0.03
# The bends of a drift leave faint waves of up to about this many cycles.
_BEND_CYCLES = 2.0
# More overlapping neurons imitate any smooth flaw ever better, so each must gain this share of
# the variance. Their refit stops at steps that gain the second share of the loss.
_FLAW, _REFIT_GAIN = 1e-3, 0.01


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """A network, strongest neuron first, and its mean squared error on the examples."""

    network: Network
    loss: float
    steps: int
    errors: Floats
    """The standard error of each weight, with a row for each neuron."""
    slack: float
    """The mean square of terms that the examples cannot tell from 0."""
    waves: Floats
    """Every frequency that the examples showed, from which a later fit can start."""
    unresolved: Booleans
    """The neurons that overlap another so much that other weights would fit as well."""
    left_out: int
    """The neurons that the examples showed, past the number that the prior allows."""


def fit_network(
    x: Floats,
    y: Floats,
    starts: Floats,
    setting: Setting,
    *,
    leads: Floats | None = None,
    allowed: float = 0.0,
) -> NetworkFit | None:
    """The network that the examples show near some frequencies, or None if they show no wave.

    Args:
        x: Inputs, of shape (examples, dimension).
        y: Their labels.
        starts: Frequency vectors, in units of w, that are all fitted at once. They may be any
            harmonics, of either sign, and wrong ones are dropped.
        setting: Gives the prior.
        leads: Rougher guesses, which are each tried on the residual.
        allowed: Up to this loss, what may be a drift or an overtone is not taken for a neuron.
    """
    if not np.ptp(y):
        return None
    root, inverse = input_roots(setting)
    examples = PooledExamples(x if setting.distribution.is_product else x @ inverse, y)
    spreads = np.where(examples.spreads > 0, examples.spreads, 1.0)
    # To the units of `waves.py`, and back.
    forth, back = root.T * spreads, inverse.T / spreads[:, None]
    limits, harmonics = LEEWAY * setting.weight_bound * np.abs(forth).sum(axis=0), setting.harmonics
    room = int(len(examples.labels) / _EXAMPLES_A_PARAMETER / (setting.dimension + 2))
    most = min(room, most_waves(setting))
    leads = (starts if leads is None else np.vstack([starts, leads])) @ forth
    free, is_complete = pursue(
        WaveFit.of(examples, starts[:most] @ forth), leads, harmonics, limits, most
    )
    if not len(free.waves):
        return None
    # Whole cycles a step change nothing on the grid, and a search can stray that far.
    turns = np.rint(free.weights @ back * setting.step)
    free = replace(free, weights=free.weights - turns / setting.step @ forth)
    fit = _tied(free.polished(_LAST_STEPS, 0.1 / examples.count), harmonics, limits)
    fit = fit.in_double_precision() if fit.loss < EXACT_LOSS else fit
    errors, unresolved = _errors(fit, harmonics)
    errors *= 1 if is_complete else np.sqrt(examples.count / _SMOOTH_COUNT)
    report = _Report(fit, unresolved, limits)
    if not len(report.rows):
        return None
    left_out = report.simplify(setting, allowed / examples.deviation**2)
    final = report.fit
    order = np.argsort(-np.bincount(final.owners, final.powers), kind="stable")
    network, rows = _network(final, final.weights @ back, spreads, setting), report.rows[order]
    return NetworkFit(
        Network([network.neurons[k] for k in order], network.constant),
        float(np.mean((network(x) - y) ** 2)),
        final.steps,
        np.minimum(np.sqrt(errors[rows] ** 2 @ back**2), setting.weight_bound),
        (_TIE_ERRORS**2 * final.noise + EXACT_LOSS) * examples.deviation**2,
        fit.waves @ back,
        unresolved[rows],
        left_out,
    )


def most_waves(setting: Setting) -> int:
    """Those that the prior allows, and room for what is beside them and must not disturb them."""
    return 2 * setting.neurons * setting.harmonics + 8


def _tied(free: WaveFit, harmonics: int, limits: Floats) -> WaveFit:
    """The waves as harmonics of few neurons, unless the examples then fit worse."""
    waves, worse = free.waves, min(3 * free.loss, _FAINT_FLAW)
    # A smooth residual can move a wave as far as if it were one example's noise.
    for slacks in _slacks(free, np.sqrt(free.examples.count)), _slacks(free), 0 * waves:
        groups = group_waves(waves, slacks + 1e-12 * np.abs(waves), harmonics, limits)
        beyond = set(range(len(waves))).difference(*(group.members for group in groups))
        groups += [Group(waves[k], np.array([k]), np.array([1])) for k in sorted(beyond)]
        fit = WaveFit(
            free.examples,
            np.array([group.weights for group in groups]),
            np.repeat(np.arange(len(groups)), [len(group.members) for group in groups]),
            np.concatenate([group.orders for group in groups]),
            free.steps,
        ).polished(_LAST_STEPS, 0.1 / free.examples.count)
        if fit.loss <= free.loss + worse + (1 + len(waves) - len(groups)) * price(free):
            break
    return fit


def _slacks(fit: WaveFit, errors: float = _TIE_ERRORS) -> Floats:
    return np.minimum(errors * fit.errors, APART / 2)


def _errors(fit: WaveFit, harmonics: int) -> tuple[Floats, Booleans]:
    """The weights' standard errors, and the neurons that are unresolved, whose errors are wide."""
    errors = fit.errors
    if _is_exact(fit):
        unresolved = fit.amplification.max(axis=1) > _MOST_AMPLIFICATION
    else:
        beats = beat_errors(fit.examples, fit.residuals, fit.carriers)
        errors = np.hypot(errors, beats * fit.amplification)
        # A harmonic that was not found may hide under another neuron's wave.
        unresolved, is_foreign = _is_slow(fit), np.arange(len(fit.weights))[:, None] != fit.owners
        is_alias = (fit.overlaps > _ALIASED) & is_foreign[fit.owners]
        unresolved[fit.owners[is_alias.any(axis=1)]] = True
        for order in range(1, harmonics + 1):
            overlaps = is_foreign & (distances(order * fit.weights, fit.waves) < APART)
            unresolved |= overlaps.any(axis=1) | (np.bincount(fit.owners, overlaps.any(axis=0)) > 0)
    either = unresolved[:, None] | unresolved
    either &= np.linalg.norm(fit.weights, axis=1) > _DRIFT_CYCLES
    for order in range(2, harmonics + 1):
        # Too rough to be tied, one neuron may yet be a harmonic of another.
        is_near = distances(fit.weights / order, fit.weights) < APART
        is_multiple = np.any(is_near & either & ~np.eye(len(either), dtype=bool), axis=1)
        errors = np.maximum(errors, is_multiple[:, None] * np.abs(fit.weights) / 3)
        unresolved = unresolved | is_multiple
    return np.maximum(errors, APART * unresolved[:, None]), unresolved


def _is_slow(fit: WaveFit) -> Booleans:
    return np.linalg.norm(fit.weights, axis=1) < FEW_CYCLES


def _is_exact(fit: WaveFit) -> bool:
    """Slow waves can match a drift, or other slow waves, to all the digits of single precision."""
    return fit.loss < (EXACT if _is_slow(fit).any() else EXACT_LOSS)


class _Report:
    """Which neurons of a whole fit to report.

    Those that are resolved keep the whole fit's weights, at which nothing left out has pulled.
    """

    def __init__(self, whole: WaveFit, unresolved: Booleans, limits: Floats) -> None:
        self._whole, self._unresolved, self._limits = whole, unresolved, limits
        is_kept = np.all(np.abs(whole.weights) <= limits, axis=1)
        if not _is_slow(whole)[is_kept].all():
            is_kept &= ~unresolved | (np.linalg.norm(whole.weights, axis=1) > _DRIFT_CYCLES)
        self.rows, self.fit = np.flatnonzero(is_kept), whole.only(is_kept[whole.owners])

    def simplify(self, setting: Setting, allowed: float) -> int:
        """Drop what is in doubt and not needed, and what the prior has no room for. Count those."""
        whole, left_out = self._whole, 0
        if _is_exact(whole) and len(whole.weights) == len(self.rows) <= setting.neurons:
            return 0
        is_slow = _is_slow(whole) & (~self._unresolved).any()
        is_bend = np.bincount(whole.owners, whole.powers) < _FLAW
        is_bend &= np.linalg.norm(whole.weights, axis=1) < _BEND_CYCLES
        is_extra = self._is_overtone() | is_slow | is_bend
        doubtful = is_extra | self._unresolved
        if is_bend.any() and is_extra[self._unresolved].all():
            self._drop_drift((is_slow | is_bend)[self.rows])
        self.fit = self._refitted(self.fit, self.rows)
        while len(self.rows) > 1:
            is_over = len(self.rows) > setting.neurons
            places = np.flatnonzero(doubtful[self.rows])
            if is_over and not (len(places) and self._drop(places, allowed)):
                self._drop(np.arange(len(self.rows)), np.inf)
                left_out += 1
            elif not is_over and not (
                self._drop(np.flatnonzero(is_extra[self.rows]), allowed)
                or self._drop(places, min(allowed, whole.loss + _FLAW))
            ):
                break
        if self.fit.loss > allowed and self._unresolved[self.rows].any():
            self._add_harmonics(setting.harmonics, allowed)
        return left_out

    def _drop_drift(self, is_drift: Booleans) -> None:
        """Slow waves that come with bends are no neurons, even if the loss needs them."""
        rest = self.fit.only(~is_drift[self.fit.owners])
        if not is_drift.all() and rest.loss <= self._whole.loss + LARGEST_FLAW:
            self.fit, self.rows = rest, self.rows[~is_drift]

    def _drop(self, places: Integers, allowed: float) -> bool:
        """Drop the least needed of these neurons, if the rest then stay within a loss."""
        if not len(places):
            return False
        place = min(places.tolist(), key=self.fit.gain)
        rows = np.delete(self.rows, place)
        fit = self._refitted(self.fit.only(self.fit.owners != place), rows)
        if fit.loss <= allowed:
            self.fit, self.rows = fit, rows
        return fit.loss <= allowed

    def _add_harmonics(self, harmonics: int, allowed: float) -> None:
        """Overlapping waves were not told apart, so let the unresolved neurons have them all."""
        present = np.zeros((len(self.rows), harmonics), dtype=bool)
        present[self.fit.owners, self.fit.orders - 1] = present[self._unresolved[self.rows]] = True
        owners, orders = np.nonzero(present)
        fit = self._refitted(replace(self.fit, owners=owners, orders=orders + 1), self.rows)
        self.fit = fit if fit.loss <= allowed else self.fit

    def _refitted(self, fit: WaveFit, rows: Integers) -> WaveFit:
        is_free = self._unresolved[rows, None]
        low, high = (np.where(is_free, sign * self._limits, fit.weights) for sign in (-1, 1))
        return fit.polished(_LAST_STEPS * bool(is_free.any()), _REFIT_GAIN, (low, high))

    def _is_overtone(self) -> Booleans:
        """The neurons that are a harmonic of a stronger one, past those that the prior allows."""
        whole, slacks = self._whole, _slacks(self._whole)
        powers, found = np.bincount(whole.owners, whole.powers), np.zeros(len(slacks), dtype=bool)
        for k in self.rows:
            first, bases = np.argmax(whole.owners == k), whole.weights
            wave = whole.waves[first]
            orders = np.rint(bases @ wave / (np.sum(bases**2, axis=1) + 1e-100))[:, None]
            slack = slacks[k] * whole.orders[first] + np.abs(orders) * slacks
            is_base = np.all(np.abs(wave - orders * bases) <= slack, axis=1) & (powers > powers[k])
            found[k] = np.any(
                is_base & ~self._unresolved & (abs(orders[:, 0]) <= _HIGHEST_OVERTONE)
            )
        return found


def _network(fit: WaveFit, weights: Floats, spreads: Floats, setting: Setting) -> Network:
    """In the examples' units. Weights past the bound become harmonics, if the prior has room."""
    examples, owners = fit.examples, fit.owners
    excess = np.abs(weights).max(axis=1) / (LEEWAY * setting.weight_bound)
    divisors = np.ceil(excess - 1e-9).clip(1).astype(np.int64)
    divisors[owners[divisors[owners] * fit.orders > setting.harmonics]] = 1
    terms = np.zeros((2, len(weights), setting.harmonics))
    terms[:, owners, divisors[owners] * fit.orders - 1] = fit.terms[:-1].reshape(2, -1)
    phases = -fit.weights @ (examples.centre / spreads) / divisors
    neurons = [
        Neuron.of(w, Series(tuple(beta), tuple(sines)).advanced(phase))
        for w, phase, beta, sines in zip(
            weights / divisors[:, None], phases, *examples.deviation * terms, strict=True
        )
    ]
    return Network(neurons, examples.mean + examples.deviation * fit.terms[-1])
