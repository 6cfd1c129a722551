"""The classical stage of every quantum learner: from a quantum estimate of w to a neuron."""

from collections.abc import Iterator

import numpy as np

from qpn.analysis.peaks import Peaks
from qpn.analysis.regression import Fit, descend_series, fit_series, refine
from qpn.errors import BudgetError, TooLargeError
from qpn.learners.access import Estimate, Learned, NeuronAccess
from qpn.model.arrays import Floats
from qpn.model.series import Neuron
from qpn.progress import report

_EXACT = 1e-9
_NO_SIGNAL = (
    "Gave up: the shots show no periodic signal. They may be too few, or noise may have made "
    "them random. The weights are a blind guess."
)


def finish(
    oracle: NeuronAccess, epsilon: float, estimates: Iterator[Estimate], *, patience: int = 1
) -> Learned:
    """Fit a neuron to each estimate in turn, until one reaches `epsilon` on the examples.

    A learner yields ever better estimates, and spends more copies only when asked for the next.
    The search also ends once `patience` estimates in a row have found the wave and gained nothing.
    """
    fitter, notes = _Fitter(oracle), []
    dimension = oracle.setting.dimension
    blind = Estimate(np.zeros(dimension), np.full(dimension, oracle.setting.weight_bound), False)
    estimate, fit, stalls = blind, None, 0
    try:
        for estimate in estimates:
            earlier, fit = fit, fitter.fit(estimate) if estimate.trusted else None
            has_stalled = (
                fit and earlier and fitter.explains(fit) and fit.loss > 0.95 * earlier.loss
            )
            stalls = stalls + 1 if has_stalled else 0
            if stalls == patience or (fit and fit.loss <= epsilon):
                break
    except BudgetError:
        pass
    except TooLargeError as error:
        if estimate is blind:
            raise
        notes.append(f"No further round could be run: {error}")
    if fit is None:
        notes.append(_NO_SIGNAL)
        fit = fitter.fit_series_only(estimate.weights)
    elif fit.loss > epsilon and fitter.explains(fit):
        notes.append(
            "The best neuron near the quantum estimate leaves a residual. The target may have "
            "more harmonics than the prior allows, carry noise, or be no periodic neuron."
        )
    if fitter.divisor > 1:
        notes.append(
            f"The shots missed a faint fundamental, so quantum_weights is {fitter.divisor} times w."
        )
    if fit.loss > epsilon and oracle.remaining is not None:
        notes.append("The budget of copies may be too low. Raise it, or leave it out.")
    return Learned(fit.neuron, fitter.steps, tuple(notes), estimate)


class _Fitter:
    """Holds the training examples, which all attempts share."""

    def __init__(self, oracle: NeuronAccess) -> None:
        setting = oracle.setting
        self.steps = 0
        self.divisor = 1
        """The latest fit started from the quantum estimate over this."""
        self._oracle, self._harmonics = oracle, setting.harmonics
        self._parameters = setting.dimension + 2 * setting.harmonics + 1
        self._reach = setting.bin * np.maximum(1, Peaks.of(setting.marginals).widths)
        self._x, self._y = np.empty((0, setting.dimension)), np.empty(0)

    def fit(self, estimate: Estimate) -> Fit:
        """The best neuron within a peak's width of the estimate, or of it over a small integer."""
        self._hold(96 + 4 * self._parameters)
        start, self.divisor = estimate.weights, 1
        best = self._refine(start, self._descend(start))
        # A weak first harmonic makes a multiple of w look like w.
        seed = np.array(best.neuron.weights) if self.explains(best) else start
        for divisor in range(2, self._harmonics + 1):
            if best.loss > _EXACT and self._promises(seed / divisor, best):
                rival = self._refine(estimate.weights / divisor, self._descend(seed / divisor))
                if rival.loss < 0.8 * best.loss:
                    start, best, self.divisor = estimate.weights / divisor, rival, divisor
        if best.loss > _EXACT and self.explains(best):
            # A residual acts as noise on the fit, which only more examples average out.
            self._hold(min(3000 + 60 * self._parameters, 3000 + 2**24 // len(start)))
            best = self._refine(start, best.neuron)
        best = self._without_needless_terms(start, best)
        report(f"Classical fit on {len(self._y):,} examples: loss {best.loss:.3g}")
        return best

    def fit_series_only(self, weights: Floats) -> Fit:
        self._hold(96 + 8 * self._harmonics)
        neuron = self._descend(weights)
        return Fit(neuron, self._loss(neuron), 0)

    def explains(self, fit: Fit) -> bool:
        """Whether a fit has found the wave, however much else it leaves unexplained."""
        overfit = 3 * self._parameters / len(self._y)
        return bool(fit.loss < max(0.05, 0.9 - overfit) * np.var(self._y))

    def _hold(self, count: int) -> None:
        if count > len(self._y):
            x, y = self._oracle.draw_examples(count - len(self._y))
            if len(self._y):
                x, y = np.concatenate([self._x, x]), np.concatenate([self._y, y])
            self._x, self._y = x, y

    def _loss(self, neuron: Neuron) -> float:
        return float(np.mean((neuron(self._x) - self._y) ** 2))

    def _promises(self, weights: Floats, best: Fit) -> bool:
        series = fit_series(self._x @ weights, self._y, self._harmonics)
        to_beat = best.loss if self.explains(best) else np.var(self._y)
        return bool(self._loss(Neuron(tuple(weights), series)) < 0.9 * to_beat)

    def _descend(self, weights: Floats) -> Neuron:
        series, steps = descend_series(self._x @ weights, self._y, self._harmonics)
        self.steps += steps
        return Neuron(tuple(weights.tolist()), series)

    def _refine(self, start: Floats, neuron: Neuron, *, cosines_only: bool = False) -> Fit:
        limits = start - self._reach, start + self._reach
        fit = refine(self._x, self._y, neuron, limits, cosines_only=cosines_only)
        self.steps += fit.steps
        return fit

    def _without_needless_terms(self, start: Floats, fit: Fit) -> Fit:
        """Prefer the paper's form, with cosines alone, unless the examples speak against it."""
        if not self.explains(fit) and fit.loss > _EXACT:
            return fit
        plain = self._refine(start, fit.neuron, cosines_only=True)
        allowance = 1 + 4 * (self._harmonics + 1) / len(self._y)
        return plain if plain.loss <= fit.loss * allowance + _EXACT else fit
