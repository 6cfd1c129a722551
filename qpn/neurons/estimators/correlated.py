"""Weights from shots whose coordinates share their noise. docs/inputs.md explains it.

The search for clusters is the one for independent coordinates, on shots whose noise has been
whitened. Its result is then taken to the maximum of the true likelihood.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import linalg, optimize, stats

from qpn.model.arrays import Floats, Integers
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal
from qpn.model.setting import Setting
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.frequency import BIAS_PER_OVERLAP
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.samples import FourierSamples
from qpn.neurons.estimators.whitening import symmetric_roots

# The standard deviation of whitened noise, in bins. A peak this wide is smooth on the bins.
_WHITE_NOISE = 2.0
# Each shot is tried on the peaks that the search finds likeliest for it, if it has not ruled them
# out by this log-likelihood a coordinate.
_CANDIDATES, _RULED_OUT = 3, 4.0
# A table's peak has zeros, which wall the maximum in. Ever less of a smooth peak fills them.
_FILLINGS = (0.1, 0.005)
_MOST_STEPS, _SHARE_ROUNDS = 30, 10
# Bounds the time: the shots that are used, and those times the cost of one peak's value.
_MOST_SHOTS, _MOST_WORK = 200_000, 2**32
# The least share of shots that are taken to be random.
_LEAST_STRAYS = 1e-4
FEW_SHOTS = 8
"""Fewer kept shots cannot prove a signal, so they get the benefit of the doubt."""
# One Gaussian is independent once whitened. So past this overlap the search's word stands, as
# it alone allows for interference.
_INTERFERING = 0.005

Search = Callable[[Setting, FourierSamples], Estimate]
"""The joint estimator for independent coordinates."""


def estimate_correlated(setting: Setting, seen: FourierSamples, search: Search) -> Estimate:
    """The most likely weights under inputs that are not independent."""
    distribution, kept = setting.distribution, seen.kept_positions
    alone = replace(setting, distribution=ProductDistribution(setting.sections))
    # A register label's discarded shots wrap around, and tell more than the noise's shape does.
    if not len(kept) or setting.label_bits is not None:
        return search(alone, seen)
    noise = distribution.peak_covariance
    if noise is None:
        rough, forward = search(alone, seen), np.eye(setting.dimension)
    else:
        colour, forward = symmetric_roots(noise / _WHITE_NOISE**2)
        white = kept @ forward
        alone = _white_setting(setting, float(np.abs(white).max()))
        rough = search(alone, FourierSamples(white, np.ones(len(white), dtype=bool)))
        rough = _coloured(rough, colour * setting.bin, setting)

    kept = kept[: min(_MOST_SHOTS, _MOST_WORK // distribution.peak_work)]
    centres = np.array([neuron.weights for neuron in rough.neurons]) / setting.bin
    score = Peaks.of(alone.marginals).scorer(kept @ forward)
    fit = _Likelihood(setting, kept, centres, lambda waves: score(waves @ forward))
    for filling in _FILLINGS if noise is None else (0.0, 0.0):
        fit.climb(filling)
    return _with_fit(rough, fit, setting, len(kept) < FEW_SHOTS, seen)


def _white_setting(setting: Setting, reach: float) -> Setting:
    """Bins of 1, on registers so wide that no whitened shot wraps around."""
    bits = math.ceil(math.log2(4 * reach + 32 * _WHITE_NOISE))
    marginals = (_white_marginal(bits),) * setting.dimension
    distribution, bound = ProductDistribution(marginals), reach + _WHITE_NOISE
    return replace(setting, distribution=distribution, step=0.5**bits, weight_bound=bound)


@lru_cache
def _white_marginal(bits: int) -> DensityMarginal:
    return DensityMarginal(bits, 4 * np.pi * _WHITE_NOISE / 2**bits, stats.norm())


def _coloured(white: Estimate, back: Floats, setting: Setting) -> Estimate:
    """In units of w. The search knew no bound, so a wave beyond it is taken as a harmonic."""
    limits = setting.weight_bound + setting.bin * Peaks.of(setting.sections).widths

    def moved(neuron: Estimate) -> Estimate:
        weights = neuron.weights @ back
        order = min(setting.harmonics, max(1, math.ceil(np.max(np.abs(weights) / limits))))
        return replace(neuron, weights=weights / order, errors=np.sqrt(neuron.errors**2 @ back**2))

    waves, strays = (None if rows is None else rows @ back for rows in (white.waves, white.strays))
    others = tuple(map(moved, white.others))
    return replace(moved(white), others=others, waves=waves, strays=strays)


@dataclass
class _Pairs:
    """Shots with the peaks that they may lie on. A peak is `orders` times a neuron's centre."""

    shots: Integers
    neurons: Integers
    orders: Integers
    smooth: Floats
    """The search's own log-likelihood, over that of a random outcome."""


class _Likelihood:
    """Of shots, in the neurons' centres and the shares of their harmonics."""

    def __init__(
        self,
        setting: Setting,
        positions: Floats,
        centres: Floats,
        score: Callable[[Floats], Floats],
    ) -> None:
        self._distribution, self._size = setting.distribution, setting.size
        self._positions, self.centres = positions, centres
        top = setting.harmonics
        neurons = np.append(np.repeat(np.arange(len(centres)), 2 * top), 0)
        orders = np.append(np.tile([*range(-top, 0), *range(1, top + 1)], len(centres)), 0)
        scores = score(orders[:, None] * centres[neurons])
        best = np.argsort(-scores, axis=1)[:, :_CANDIDATES]
        scores = np.take_along_axis(scores, best, axis=1)
        shots, ranks = np.nonzero(scores >= scores[:, :1] - _RULED_OUT * setting.dimension)
        peaks = best[shots, ranks]
        self._pairs = pairs = _Pairs(shots, neurons[peaks], orders[peaks], scores[shots, ranks])
        self._firsts = np.flatnonzero(ranks == 0)
        # A harmonic and its mirror image have one share.
        self._kinds = pairs.neurons * (top + 1) + np.abs(pairs.orders)
        self._shares, self._strays = np.full(self._kinds.max() + 1, 1 / len(orders)), 0.01
        self.chances, self.evidence = (ranks == 0).astype(float), 0.0
        self._pulls = np.zeros((len(shots), setting.dimension))
        information = (4 * np.pi / setting.size) ** 2 * self._distribution.coherent_covariance
        self._whitener = linalg.inv(linalg.cholesky(information + 1e-12 * np.eye(len(information))))

    @property
    def counts(self) -> Floats:
        """For each neuron, the expected sum of h^2 over its shots."""
        pairs = self._pairs
        squares = self.chances * pairs.orders**2
        return np.bincount(pairs.neurons, squares, len(self.centres)).astype(float)

    def climb(self, filling: float) -> None:
        """Fit the shares, and then the centres, in steps of about a standard error."""
        logs = self._peaks(self.centres, filling)
        for _ in range(_SHARE_ROUNDS):
            self._weigh(logs)
            halves = np.where(self._pairs.orders, 0.5, 1.0) / len(self._positions)
            self._shares = np.bincount(self._kinds, self.chances * halves) + 1e-9
            self._strays = max(_LEAST_STRAYS, 1 - self.chances.sum() / len(self._positions))
        start, units = self.centres, 1 / np.sqrt(self.counts.clip(1))[:, None]

        def cost(moves: Floats) -> tuple[float, Floats]:
            self.centres = start + units * moves.reshape(start.shape) @ self._whitener.T
            self._weigh(self._peaks(self.centres, filling))
            slopes, pairs = np.zeros(start.shape), self._pairs
            np.add.at(slopes, pairs.neurons, (self.chances * pairs.orders)[:, None] * self._pulls)
            return -self.evidence, (units * slopes @ self._whitener).ravel()

        options = {"maxfun": _MOST_STEPS, "gtol": 0.02, "ftol": 0}
        zeros = np.zeros(start.size)
        cost(optimize.minimize(cost, zeros, jac=True, method="L-BFGS-B", options=options).x)

    def _peaks(self, centres: Floats, filling: float) -> Floats:
        pairs = self._pairs
        offsets = self._positions[pairs.shots] - pairs.orders[:, None] * centres[pairs.neurons]
        offsets -= self._size * np.rint(offsets / self._size)
        sharp, self._pulls = self._distribution.peak(offsets)
        logs = sharp + offsets.shape[1] * math.log(self._size)
        if not filling:
            return logs
        filled = np.logaddexp(logs, pairs.smooth + math.log(filling))
        self._pulls *= np.exp(logs - filled)[:, None]
        return filled

    def _weigh(self, logs: Floats) -> None:
        logs = logs + np.log(self._shares[self._kinds])
        totals = np.logaddexp(np.logaddexp.reduceat(logs, self._firsts), math.log(self._strays))
        self.chances, self.evidence = np.exp(logs - totals[self._pairs.shots]), float(totals.sum())

    @property
    def errors(self) -> Floats:
        """In bins: the bound, widened as far as the shots pull harder or softer than it assumes."""
        pulls = self._pulls @ self._whitener
        # One imagined shot that pulls as assumed steadies the ratio when there are few.
        ratio = (self.chances @ np.mean(pulls**2, axis=1) + 1) / (self.chances.sum() + 1)
        widths = np.linalg.norm(self._whitener, axis=1) * math.sqrt(max(ratio, 1 / ratio))
        return widths / np.sqrt(self.counts.clip(1))[:, None]

    def overlaps(self) -> Floats:
        """How much each neuron's harmonics interfere with each other, or with another neuron."""
        gaps = self.centres[:, None] - np.vstack([self.centres, -self.centres])
        gaps[np.arange(len(gaps)), np.arange(len(gaps))] = self.centres
        overlaps = self._distribution.overlaps(gaps.reshape(-1, gaps.shape[-1]))
        return overlaps.reshape(len(gaps), -1).max(axis=1)


def _with_fit(
    rough: Estimate, fit: _Likelihood, setting: Setting, is_few: bool, seen: FourierSamples
) -> Estimate:
    widths, bound = Peaks.of(setting.sections).widths, setting.weight_bound
    errors = setting.bin * np.hypot(fit.errors, BIAS_PER_OVERLAP * widths * fit.overlaps()[:, None])
    weights = setting.bin * fit.centres
    if setting.distribution.gaussian and not rough.others and fit.overlaps()[0] > _INTERFERING:
        weights, errors = rough.weights[None], rough.errors[None]
    allowed = weights.clip(-bound, bound)
    errors = np.hypot(errors, weights - allowed)
    first, *others = (
        replace(neuron, weights=row, errors=bars)
        for neuron, row, bars in zip(rough.neurons, allowed, errors, strict=True)
    )
    # Whitening hides how wide the registers are, and so how likely a random outcome is.
    by_chance = np.log(2 * setting.size / widths).clip(0).sum() + setting.harmonics + 8
    is_signal = is_few or setting.distribution.peak_covariance is None or fit.evidence > by_chance
    trusted = rough.trusted and bool(is_signal or others)
    return replace(first, trusted=trusted, others=tuple(others), spectra=seen.spectra())
