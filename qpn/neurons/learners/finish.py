"""The classical stage of every quantum learner: from a quantum estimate to a hypothesis."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.network import Network
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.aliases import local_weights, phase_drift
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.network_fit import NetworkFit, fit_network
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.regression import Fit, descend_series
from qpn.neurons.estimators.simplest import (
    FEW_CYCLES,
    MOST_LEFT,
    Reading,
    has_found_wave,
    simplest,
    unresolved,
)
from qpn.neurons.estimators.whitening import refine_within
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.learners.networks import (
    MATTERS,
    matched_estimate,
    network_notes,
    shots_show_all,
    starting_waves,
)
from qpn.neurons.learners.rounds import Rounds
from qpn.progress import report

# A residual above this share of the variance is worth more examples.
_NEARLY_EXACT = 1e-12
# A fit that leaves more than this share of the last one's loss has gained nothing.
_NO_GAIN = 0.95
# A network aims at this share of epsilon, as the final check is slow to pass a loss just under it.
_MARGIN = 0.6
# Examples for each parameter of a network, and for each of one that leaves a residual.
_FEW_A_PARAMETER, _MANY_A_PARAMETER = 4, 10
# Each step toward the right weights takes off most of their error.
_MOST_ALIASES = 6
_NO_SIGNAL = (
    "Gave up: the shots show no periodic signal. They may be too few, noise may have made them "
    "random, or w may lie beyond prior.weight_bound. The weights are a blind guess."
)
_NO_WAVE = (
    "Gave up: no neuron near the quantum estimate fits the examples. The shots may be too few, "
    "or w may lie beyond prior.weight_bound."
)
_RESIDUAL = (
    "The best neuron near the quantum estimate leaves a residual. The target may have more "
    "harmonics than the prior allows, carry noise or a drift, or be no periodic neuron. For a "
    "sum of several, raise prior.neurons."
)
_MISSED = "The shots missed a faint fundamental, so quantum_weights is {} times w."
_NETWORK_RESIDUAL = (
    "The network leaves a residual. The shots may be too few for its fainter neurons, or the "
    "target may pass the prior, carry noise or a drift, or be no sum of periodic neurons."
)


def finish(
    oracle: NeuronAccess, epsilon: float, estimates: Iterator[Estimate], *, patience: int = 1
) -> Learned:
    """Fit a hypothesis to each estimate in turn, until one reaches `epsilon` on the examples.

    A learner yields ever better estimates, and spends more copies only when asked for the next.
    The search also ends once `patience` estimates in a row have found the wave and gained nothing.
    Any shots that the oracle already has on record give the first estimate.
    """
    setting, fitter, rounds = oracle.setting, _Fitter(oracle, epsilon), Rounds(oracle, estimates)
    if not oracle.has_examples:
        return rounds.settled()
    fit, stalls = None, 0
    with rounds:
        for estimate in rounds:
            earlier, fit = fit, fitter.fit(estimate) if estimate.trusted else None
            stalls = stalls + 1 if fit and earlier and fitter.has_stalled(fit, earlier) else 0
            if stalls == patience or (fit and fitter.suffices(fit, estimate, stalls)):
                break
    estimate, notes = rounds.last, rounds.notes
    if fit and not fitter.explains(fit) and not fitter.is_constant:
        # The labels' noise, and not the shots, may be what hides the wave.
        fitter.hold_many()
        fit = fitter.fit(estimate)
    if isinstance(fit, NetworkFit):
        notes += [_NETWORK_RESIDUAL] * (not (fitter.is_whole(fit) or fit.left_out))
        return Learned.of(
            fit.network,
            gradient_steps=fitter.steps,
            notes=(*notes, *network_notes(fit, setting)),
            estimate=matched_estimate(fit.network, estimate, setting),
            errors=fit.errors,
            slack=fit.slack,
        )
    gave_up = fit is None or not fitter.explains(fit)
    if gave_up:
        notes.append(_NO_SIGNAL if fit is None else _NO_WAVE)
    fit = fit or fitter.fit_series_only(estimate.weights)
    if fitter.is_constant:
        notes, gave_up = [], False
    elif not gave_up:
        notes += [_RESIDUAL] * (fit.loss > epsilon) + _missed_fundamental(estimate, fit, setting)
    elif oracle.remaining is not None:
        notes.append("The budget of copies may be too low. Raise it, or leave it out.")
    return Learned(fit.neuron, fitter.steps, tuple(notes), estimate, gave_up, fit.errors, fit.slack)


def _missed_fundamental(estimate: Estimate, fit: Reading, setting: Setting) -> list[str]:
    """Blame the shots only where they could resolve w, and read one harmonic as a lower one."""
    widths = setting.bin * Peaks.of(setting.sections).widths
    found, seen = np.array(fit.neuron.weights) / widths, estimate.weights / widths
    if np.abs(found).max() < 1 or (fit.errors > widths / 4).any():
        return []
    ratio = float(seen @ found / (found @ found))
    for order in range(1, setting.harmonics):
        multiple = Fraction(round(ratio * order), order)
        if np.abs(seen - float(multiple) * found).max() <= 1:
            return [_MISSED.format(abs(multiple))] * (abs(multiple) > 1)
    return []


class _Fitter:
    """Holds the training examples, which all attempts share."""

    def __init__(self, oracle: NeuronAccess, epsilon: float) -> None:
        self._oracle, self._setting, self._epsilon = oracle, oracle.setting, epsilon
        setting = oracle.setting
        self.steps = 0
        self._parameters = setting.dimension + 2 * setting.harmonics + 1
        self._reach = setting.bin * np.maximum(1, Peaks.of(setting.sections).widths)
        self._x, self._y = np.empty((0, setting.dimension)), np.empty(0)
        self._waves = self._x

    @property
    def is_constant(self) -> bool:
        return not np.ptp(self._y)

    def fit(self, estimate: Estimate) -> Reading | NetworkFit:
        """One neuron, unless the prior allows more and the examples demand them."""
        best: Reading | NetworkFit | None = None
        if not estimate.others:
            best = self._fit_neuron(estimate.weights)
        if best is None or (self._setting.neurons > 1 and not self._is_exact(best)):
            best = self._fit_network(estimate)
        if self._setting.distribution.may_be_clustered:
            best = self._without_alias(best)
        report(f"Classical fit on {len(self._y):,} examples: {self._left(best):.3g} unexplained")
        return best

    def suffices(self, fit: Reading | NetworkFit, estimate: Estimate, stalls: int) -> bool:
        """Whether more shots would be wasted. A network must leave out no neuron that matters."""
        variance = float(self._y.var())
        if fit.loss > min(self._epsilon, MOST_LEFT * variance):
            return False
        if self._setting.neurons == 1 or self.is_constant:
            return True
        if not isinstance(fit, NetworkFit):
            return stalls > 0 or fit.loss <= _MARGIN * self._epsilon
        is_whole = self.is_whole(fit) and fit.loss <= _MARGIN * self._epsilon
        return stalls > 1 or (is_whole and shots_show_all(fit, estimate, self._setting))

    def is_whole(self, fit: NetworkFit) -> bool:
        """Whether it meets epsilon, and leaves no room for a further neuron that matters."""
        count = len(fit.network.neurons)
        is_full = count == self._setting.neurons or self._left(fit) <= MATTERS / count
        return is_full and fit.loss <= self._epsilon

    def has_stalled(self, fit: Reading | NetworkFit, earlier: Reading | NetworkFit) -> bool:
        """Whether a fit gained nothing, though the shots would have shown any further neuron."""
        setting = self._setting
        if not self.explains(fit) or (
            fit.loss < _NO_GAIN * earlier.loss and not self._is_exact(earlier)
        ):
            return False
        free = setting.neurons - (len(fit.network.neurons) if isinstance(fit, NetworkFit) else 1)
        kept = sum(int(shots.kept.sum()) for _, shots in self._oracle.record)
        return fit.loss <= self._epsilon or kept * self._left(fit) >= free * setting.dimension / 4

    def _without_alias(self, fit: Reading | NetworkFit) -> Reading | NetworkFit:
        """Follow the drift within the inputs' clusters, for as long as the fit gains by it."""
        for _ in range(_MOST_ALIASES):
            is_enough = fit.loss <= self._epsilon
            is_unresolved = isinstance(fit, NetworkFit) and fit.unresolved.all()
            if self._is_exact(fit) or not self.explains(fit) or (is_unresolved and is_enough):
                break
            network = fit.network if isinstance(fit, NetworkFit) else Network.of(fit.neuron)
            moves = phase_drift(self._x, self._y, network, self._setting).moves
            if not moves.any():
                break
            moved = network.weights + moves
            if isinstance(fit, NetworkFit):
                owners, orders = np.nonzero(network.terms)
                self._waves, waves = self._waves[:0], moved[owners] * (orders[:, None] + 1)
                retry = self._fit_network(Estimate(moved[0], moves[0], waves=waves))
            else:
                retry = self._fit_neuron(moved[0])
                if not self._is_exact(retry):
                    local = local_weights(self._x, self._y, moved[0], self._setting)
                    retry = min(retry, self._fit_neuron(local), key=lambda each: each.loss)
            if retry.loss >= fit.loss:
                break
            fit = retry
        return fit

    def _is_exact(self, fit: Reading | NetworkFit) -> bool:
        return self.is_constant or fit.loss <= _NEARLY_EXACT * self._y.var()

    def _fit_network(self, estimate: Estimate) -> Reading | NetworkFit:
        setting, fit = self._setting, None
        starts = starting_waves(estimate, self._waves, setting)
        self._hold(96 + _FEW_A_PARAMETER * len(starts) * (setting.dimension + 2))
        leads, allowed, held = np.vstack(estimate.starts), _MARGIN * self._epsilon, 0
        while len(self._y) > held and not (fit and self._is_exact(fit)):
            held = len(self._y)
            fit = fit_network(self._x, self._y, starts, setting, leads=leads, allowed=allowed)
            if fit:
                self.steps, self._waves, starts = self.steps + fit.steps, fit.waves, fit.waves
            wanted = 3000 + _MANY_A_PARAMETER * len(starts) * (setting.dimension + 2)
            if wanted > 1.5 * held and not (fit and self._is_exact(fit)):
                self._hold(wanted)
        if fit is None:
            return self._fit_neuron(estimate.weights)
        is_one = len(fit.network.neurons) == 1
        if not (is_one or fit.unresolved[0]):
            return fit
        # On few cycles, one neuron and a drift can pass for several.
        one = self._fit_neuron(fit.network.weights[0])
        if fit.unresolved[0] and not self._is_exact(one):
            one = replace(one, errors=np.maximum(one.errors, fit.errors[0]))
        is_enough = one.loss <= allowed and not self._is_exact(fit)
        return one if is_one or is_enough or _NO_GAIN * one.loss <= fit.loss else fit

    def _fit_neuron(self, start: Floats) -> Reading:
        """The simplest neuron that has a harmonic within a peak's width of `start`."""
        self._hold(96 + 4 * self._parameters)
        near = refine_within(self._x, self._y, self._descend(start), self._reach, self._setting)
        self.steps += near.steps
        best = unresolved(near, self._setting)
        is_near_zero = self._setting.cycles(start) < FEW_CYCLES
        if self.explains(near) or is_near_zero or self.is_constant:
            best = self._simplest(near)
            if not self._is_exact(best) and self.explains(best):
                self.hold_many()
                best = self._simplest(best)
        return best

    def fit_series_only(self, weights: Floats) -> Reading:
        self._hold(96 + 8 * self._setting.harmonics)
        neuron = self._descend(weights)
        fit = Fit(neuron, float(np.mean((neuron(self._x) - self._y) ** 2)), 0)
        return self._simplest(fit) if self.is_constant else unresolved(fit, self._setting)

    def explains(self, fit: Fit | NetworkFit) -> bool:
        return isinstance(fit, NetworkFit) or has_found_wave(fit, self._x, self._y)

    def _left(self, fit: Fit | NetworkFit) -> float:
        return 1.0 if self.is_constant else fit.loss / float(self._y.var())

    def hold_many(self) -> None:
        """A residual acts as noise on the fit, which only more examples average out."""
        self._hold(3000 + min(60 * self._parameters, 2**24 // self._setting.dimension))

    def _hold(self, count: int) -> None:
        if count > len(self._y):
            x, y = self._oracle.draw_examples(count - len(self._y))
            if len(self._y):
                x, y = np.concatenate([self._x, x]), np.concatenate([self._y, y])
            self._x, self._y = x, y

    def _descend(self, weights: Floats) -> Neuron:
        series, steps = descend_series(self._x @ weights, self._y, self._setting.harmonics)
        self.steps += steps
        return Neuron.of(weights, series)

    def _simplest(self, fit: Fit) -> Reading:
        reading = simplest(self._x, self._y, np.array(fit.neuron.weights), self._setting)
        self.steps += reading.steps
        return reading
