"""Whether what a fit leaves is noise. If it is not, more examples do not average it out."""

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from qpn.model.arrays import Complexes, Floats
from qpn.neurons.estimators.projection import PooledExamples

# So many examples are compared with their nearest neighbours.
_NEIGHBOURS = 512
# Noise passes for a second wave this seldom.
_CHANCE = 1e-4
# A very close wave pulls in proportion to its distance, and leaves only the square of that. With
# this factor, four errors cover the pull of one that has a quarter of the neuron's size.
_CLOSE_BEAT = 0.04


def follows_neighbours(examples: PooledExamples, residuals: Floats) -> bool:
    """Whether nearby examples' residuals agree, by three standard deviations."""
    if not examples.is_dense:
        return False
    rows = np.argsort(-examples.shares, kind="stable")[:_NEIGHBOURS]
    distances = cdist(examples.standard[rows], examples.standard)
    distances[np.arange(len(rows)), rows] = np.inf
    products = residuals[rows] * residuals[distances.argmin(axis=1)]
    # Two examples are often each other's nearest, which doubles the variance.
    return bool(products.sum() > 3 * np.sqrt(2 * products @ products))


def beat_errors(examples: PooledExamples, residuals: Floats, carriers: Complexes) -> Floats:
    """How far a second wave beside each neuron may have pulled its weights, times their spreads.

    Two waves within a peak's width beat, so that their size and phase vary slowly with x. A fit
    takes the phase's slope for a part of w, and leaves the other first and second powers of x.
    Those are of about the same size, so they stand for the slope's error.

    Args:
        examples: Those of the fit.
        residuals: What it leaves, times `examples.roots`.
        carriers: For each neuron, a column of `sum_h h c_h exp(2 pi i h w.x)` over h > 0, times
            `examples.roots`. The neuron is the real part of that sum without the factors h.
    """
    errors = np.zeros((carriers.shape[1], examples.x.shape[1]))
    if not examples.is_dense:
        return errors
    inputs = examples.standard
    values, axes = np.linalg.eigh(inputs.T * examples.shares @ inputs)
    whitener = axes[:, values > 1e-10] / np.sqrt(values[values > 1e-10])
    powers = np.c_[np.ones(len(inputs)), inputs @ whitener]
    count, lengths = powers.shape[1], np.sum(powers**2, axis=1)
    freedom, squares = count * (count + 1) - 2, lengths**2 - 2 * lengths + count
    for row, carrier in zip(errors, carriers.T, strict=True):
        size = float(np.linalg.norm(carrier)) + 1e-100
        beats = residuals * carrier / size
        found = sum(
            np.sum((powers.T * part @ powers - part.sum() * np.eye(count)) ** 2)
            for part in (beats.real, beats.imag)
        )
        by_chance = np.abs(beats) ** 2 @ squares
        if found * freedom > by_chance * special.chdtri(freedom, _CHANCE):
            beat = np.sqrt(2 * min(found - by_chance, residuals @ residuals)) / size
            radians = np.sqrt(beat * (beat + _CLOSE_BEAT))
            row[:] = radians / (2 * np.pi) * np.linalg.norm(whitener, axis=1)
    return errors
