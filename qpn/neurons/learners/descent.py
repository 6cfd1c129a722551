"""The paper's classical stage: gradient descent on the series, at fixed w (Theorems 8, 12)."""

from collections.abc import Iterator

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.series import Neuron, Series
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.regression import Fit, series_of
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.learners.rounds import Rounds
from qpn.progress import report

# The gradient is near beta - beta* (Lemma 7), so a step of this size cuts the error tenfold.
_RATE = 0.9
# Only waves that are far from orthogonal, on under a period, take this long.
_MOST_STEPS = 40
# The final check needs room between the loss and epsilon.
_GOAL = 0.5
# Above what errors in w, and the sampling of a gradient, leak into a wave that is absent.
_FAINTEST_TERM = 0.02
_NO_SIGNAL = (
    "Gave up: the answers show no periodic signal. The tolerance may be too loose, or noise may "
    "have made them random. The weights are a blind guess."
)
_TOO_ROUGH = (
    "With w from queries alone, the loss stayed near or above epsilon. Lower the tolerance, raise "
    "the budget or the bits, or leave out strict, so that examples can sharpen w."
)


def finish_strictly(
    oracle: NeuronAccess, epsilon: float, estimates: Iterator[Estimate], tolerance: float
) -> Learned:
    """Descend at each estimate's weights in turn, until the loss is well below `epsilon`."""
    setting, rounds, steps, fit = oracle.setting, Rounds(oracle, estimates), 0, None
    if not oracle.has_examples:
        return rounds.settled()
    with rounds:
        for estimate in rounds:
            earlier = fit
            fit = descend(oracle, estimate.weights, tolerance) if estimate.trusted else None
            steps += fit.steps if fit else 0
            if fit and fit.loss <= _GOAL * epsilon:
                break
            if fit and earlier and abs(fit.loss - earlier.loss) < 0.05 * earlier.loss:
                break
    estimate, notes = rounds.last, rounds.notes
    if fit is None:
        guess = Neuron(tuple(estimate.weights), (0.0,) * setting.harmonics)
        notes += [_NO_SIGNAL] + ["The budget may be too low."] * (oracle.remaining is not None)
        return Learned(guess, steps, tuple(notes), estimate, gave_up=True)
    errors = estimate.errors
    if (multiple := _hidden_multiple(oracle, fit.neuron, tolerance)) > 1:
        fit, errors = descend(oracle, estimate.weights / multiple, tolerance), errors / multiple
        steps += fit.steps
        notes.append(
            f"The answers missed a faint fundamental, so quantum_weights is {multiple} times w."
        )
    notes += [_TOO_ROUGH] * (fit.loss > epsilon)
    slack = min((2 * tolerance) ** 2 * setting.harmonics, epsilon / 20)
    return Learned(fit.neuron, steps, tuple(notes), estimate, errors=errors, slack=slack)


def descend(oracle: NeuronAccess, weights: Floats, tolerance: float) -> Fit:
    """From zero, until the gradient is within its own error. The loss is within `tolerance`."""
    harmonics = oracle.setting.harmonics
    # The constant's wave has twice the mean square of the others.
    terms, rates = np.zeros(2 * harmonics + 1), np.r_[np.full(2 * harmonics, _RATE), _RATE / 2]

    def ask(terms: Floats) -> tuple[Neuron, float, Floats]:
        neuron = Neuron.of(tuple(weights.tolist()), series_of(terms))
        return neuron, *oracle.series_gradient(neuron, tolerance)

    (neuron, loss, gradient), steps = ask(terms), 0
    while steps < _MOST_STEPS and (not steps or np.abs(gradient).max() > 2.5 * tolerance):
        trial, steps = ask(terms - rates * gradient), steps + 1
        if trial[1] > loss + 2 * tolerance:
            rates /= 2
        else:
            terms = terms - rates * gradient
            neuron, loss, gradient = trial
    report(f"Gradient descent on the series: a loss of {loss:.3g} after {steps} steps")
    return Fit(neuron, loss, steps)


def _hidden_multiple(oracle: NeuronAccess, neuron: Neuron, tolerance: float) -> int:
    """The m for which the series has terms between its own, as harmonics of w/m.

    A term's share of the spectrum is its square, so a gradient can show one that queries cannot.
    """
    setting, least = oracle.setting, _FAINTEST_TERM + 2 * tolerance
    terms, weights = np.array([neuron.beta, neuron.sines]), np.array(neuron.weights)
    top = np.flatnonzero(np.hypot(*terms) > least).max(initial=0) + 1
    # Lines under two widths apart are not independent, and prove nothing of each other.
    apart = np.max(np.abs(weights) / setting.bin / Peaks.of(setting.sections).widths)
    pulls = {1: least}
    for m in range(2, min(setting.harmonics // top, int(apart / 2)) + 1):
        spread = np.zeros_like(terms)
        spread[:, m - 1 :: m] = terms[:, : setting.harmonics // m]
        series = Series(tuple(spread[0]), tuple(spread[1]), neuron.constant)
        _, gradient = oracle.series_gradient(Neuron.of(tuple(weights / m), series), tolerance)
        # Only harmonics with no factor in common with m need the whole of it.
        own = np.gcd(np.arange(1, setting.harmonics + 1), m) == 1
        pulls[m] = np.hypot(*gradient[:-1].reshape(2, -1))[own].max()
    return max(pulls, key=pulls.__getitem__)
