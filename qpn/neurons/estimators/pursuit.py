"""The plane waves in some examples: fit them all, drop the idle ones, and look in the residual.

The units are those of `waves.py`. The loss is flat away from a wave, so only starts that are
near one find it: a cluster of shots, a single shot, or a relative of a wave already found.
"""

import numpy as np

from qpn.model.arrays import Floats
from qpn.neurons.estimators.waves import (
    LONGEST_MOVE,
    ROUND_OFF,
    WaveFit,
    cosines_and_sines,
    distances,
)

EXACT_LOSS = 100 * ROUND_OFF
APART = 0.3
"""Waves that are closer than this, in cycles, overlap by over a sixth: about a bin."""
# A wave must gain the first number of times what one parameter gains by chance, and the second
# more for each weight. That is the best of 30 places a coordinate, once in a million fits.
_PRICE, _PRICE_A_WEIGHT = 30.0, 7.0
# A round's fit need not settle, as the next goes on from it.
_STEPS, _LEAST_GAIN = 25, 0.03
# Each round takes waves down to this share of the best one's gain, and so none of its side lobes.
_WEAKEST_TAKEN = 0.1
# Half of the starts that are left drop out after every second step.
_CLIMBING_STEPS, _STARTS_AT_ONCE = 7, 64
# Where a wave's neighbours are looked for along each coordinate. A side lobe is 0.4 from its peak.
_SCAN = (0.4, 0.8, 1.2)
# A wave is taken as each of these harmonics, to find the others of its neuron.
_LIKELY_ORDERS = 3
# With up to this many weights, a round that finds nothing costs only milliseconds.
_SMALL_FIT = 64
# Bounds the time spent on a target that is no sum of waves.
_MOST_ROUNDS = 40


def price(fit: WaveFit) -> float:
    """The fall in the loss that shows a wave to be there."""
    return (_PRICE + _PRICE_A_WEIGHT * fit.weights.shape[1]) * fit.noise + EXACT_LOSS


def pursue(
    fit: WaveFit, leads: Floats, harmonics: int, limits: Floats, most: int
) -> tuple[WaveFit, bool]:
    """The waves that the examples show, and whether nothing more shows in the residual.

    Args:
        fit: Free waves to start from.
        leads: More frequencies that may be near a wave.
        harmonics: The most that a neuron has.
        limits: A bound on the size of each weight.
        most: The search ends at this many waves.
    """
    fit = _settled(fit)
    for _ in range(_MOST_ROUNDS):
        if fit.loss < EXACT_LOSS:
            return fit, True
        # One coordinate that is a bin off puts a lead on a zero of its wave's peak.
        lost = leads[distances(leads, fit.waves).min(axis=1, initial=np.inf) > APART]
        nearby = _scanned(fit, np.vstack([fit.waves, lost]))
        found = _best_waves(
            fit, np.vstack([leads, nearby, _relatives(fit.waves, harmonics, limits)])
        )
        if not len(found) or len(fit.waves) >= most:
            return fit, not len(found)
        waves = np.vstack([fit.waves, found])[:most]
        grown = _settled(WaveFit.of(fit.examples, waves, fit.steps))
        if grown.loss > fit.loss - price(grown):
            return fit, True
        fit = grown
    return fit, False


def _settled(fit: WaveFit) -> WaveFit:
    """At a minimum, with no wave that the others could stand in for."""
    while True:
        fit = fit.polished(_STEPS, _LEAST_GAIN)
        fewer = _without_idle(fit) or _with_a_pair_merged(fit)
        if fewer is None:
            return fit
        fit = fewer


def _without_idle(fit: WaveFit) -> WaveFit | None:
    """Drop waves one by one, as each of two equal ones is idle only while the other stays."""
    inverse, terms, count = fit.inverse.copy(), fit.terms.copy(), len(fit.waves)
    pairs, least = np.arange(2 * count).reshape(2, -1).T, price(fit)
    while len(pairs):
        blocks, own = inverse[pairs[:, :, None], pairs[:, None]], terms[pairs][..., None]
        gains = np.sum(own * (np.linalg.pinv(blocks) @ own), axis=(1, 2))
        if gains.min() > least:
            break
        pair, pairs = pairs[gains.argmin()], np.delete(pairs, gains.argmin(), axis=0)
        shift = inverse[:, pair] @ np.linalg.pinv(blocks[gains.argmin()])
        terms, inverse = terms - shift @ terms[pair], inverse - shift @ inverse[pair]
    return None if len(pairs) == count else fit.only(pairs[:, 0])


def _with_a_pair_merged(fit: WaveFit) -> WaveFit | None:
    """Two waves on either side of a true one both seem needed, until one may move."""
    gaps = fit.gaps + np.diag(np.full(len(fit.waves), np.inf))
    if gaps.min(initial=np.inf) > APART:
        return None
    weaker = min(np.unravel_index(gaps.argmin(), gaps.shape), key=lambda wave: fit.powers[wave])
    merged = fit.only(np.arange(len(gaps)) != weaker).polished(_STEPS, _LEAST_GAIN)
    return merged if merged.loss < fit.loss + price(fit) else None


def _relatives(waves: Floats, harmonics: int, limits: Floats) -> Floats:
    orders = range(1, harmonics + 1)
    ratios = {h / j for j in orders for h in (orders if j <= _LIKELY_ORDERS else [1])} - {1.0}
    relatives = np.multiply.outer(sorted(ratios), waves).reshape(-1, len(limits))
    return relatives[np.all(np.abs(relatives) <= harmonics * limits, axis=1)]


def _scanned(fit: WaveFit, waves: Floats) -> Floats:
    """Each frequency, moved along one coordinate to where the residual's spectrum is highest."""
    inputs = fit.examples.standard
    cosines, sines = cosines_and_sines(inputs @ waves.T)
    residuals = (fit.residuals * fit.examples.roots).astype(np.float32)
    beats = (cosines - 1j * sines).T * residuals
    sizes = []
    for offset in _SCAN:
        even, odd = (beats @ part for part in cosines_and_sines(offset * inputs))
        sizes += [np.abs(even - 1j * odd), np.abs(even + 1j * odd)]
    steps, coordinates = np.divmod(np.hstack(sizes).argmax(axis=1), waves.shape[1])
    along = waves.copy()
    along[np.arange(len(waves)), coordinates] += np.outer(_SCAN, [1, -1]).ravel()[steps]
    return along


def _best_waves(fit: WaveFit, starts: Floats) -> Floats:
    """The distinct peaks of the residual's spectrum that are reached from `starts`, best first."""
    if not len(starts):
        return starts
    examples = fit.examples
    residuals = fit.residuals * examples.roots / np.sqrt(fit.loss)
    moments = (residuals[:, None] * np.c_[np.ones(len(residuals)), examples.standard]).T
    moments = moments.astype(np.float32)
    for step in range(_CLIMBING_STEPS):
        parts = np.array_split(starts, 1 + len(starts) // _STARTS_AT_ONCE)
        sums = [[moments @ c for c in cosines_and_sines(examples.standard @ p.T)] for p in parts]
        cosines, sines = np.concatenate(sums, axis=2).astype(float)
        powers = cosines[0] ** 2 + sines[0] ** 2 + 1e-30
        # Newton's step, if the peak is a Gaussian.
        moves = ((sines[0] * cosines[1:] - cosines[0] * sines[1:]) / (2 * np.pi * powers)).T
        moves /= np.maximum(1, np.linalg.norm(moves, axis=1, keepdims=True) / LONGEST_MOVE)
        best = np.argsort(-powers)[: max(_STARTS_AT_ONCE, len(starts) // (1 + step % 2))]
        starts, gains = (starts + moves)[best], 2 * powers[best] * fit.loss
    # A new wave gains more once the others make room for it, so a small fit tries its best one.
    least = min(price(fit) / 2, gains[0] if fit.weights.size <= _SMALL_FIT else np.inf)
    starts = starts[gains >= max(least, _WEAKEST_TAKEN * gains[0])]
    is_repeat = np.tril(distances(starts, starts) < 2 * APART, -1).any(axis=1)
    return starts[~is_repeat]
