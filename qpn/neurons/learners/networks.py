"""What the classical stage adds where the prior allows several neurons."""

from dataclasses import replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.network import Network
from qpn.model.setting import Setting
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.network_fit import NetworkFit
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.waves import distances

# A neuron matters if it holds this share of what the average neuron holds.
MATTERS = 0.1
# Error bars put a fitted weight at most this many of them from the shots' estimate.
_COVERED = 4.0


def matched_estimate(network: Network, estimate: Estimate, setting: Setting) -> Estimate:
    """For each neuron, the nearest of the things that the shots alone showed.

    That is a neuron of the estimate, or else a cluster or a single shot. Shots that missed a
    fundamental show a multiple of it, which is divided out. It is `trusted` if it is a neuron
    of the estimate, with every weight within a peak's width.
    """
    widths, seen = setting.bin * Peaks.of(setting.sections).widths, estimate.neurons
    centres = np.vstack([[each.weights for each in seen], *estimate.starts])
    errors = np.vstack([[each.errors for each in seen], np.tile(widths, (len(centres), 1))])
    matches = []
    for weights in network.weights:
        orders = np.rint(centres @ weights / (weights @ weights or 1))
        orders = np.copysign(np.abs(orders).clip(1, setting.harmonics), orders)[:, None]
        gaps = np.abs(centres / orders - weights)
        misses = np.log1p((gaps / widths) ** 2).sum(axis=1)
        best = misses[: len(seen)].argmin()
        best = best if np.all(gaps[best] < 2 * widths) else misses.argmin()
        bars = np.maximum(errors[best] / abs(orders[best]), gaps[best] / _COVERED)
        is_shown = bool(best < len(seen)) and all(gaps[best] < widths)
        matches.append(Estimate(centres[best] / orders[best], bars, is_shown))
    return replace(matches[0], others=tuple(matches[1:]), spectra=estimate.spectra)


def shots_show_all(fit: NetworkFit, estimate: Estimate, setting: Setting) -> bool:
    """Whether the shots alone give every neuron that matters, and that they could resolve."""
    shares, matched = fit.network.shares, matched_estimate(fit.network, estimate, setting)
    is_due = (shares > MATTERS / len(shares)) & ~fit.unresolved
    return all(match.trusted for match, due in zip(matched.neurons, is_due, strict=True) if due)


def starting_waves(estimate: Estimate, known: Floats, setting: Setting) -> Floats:
    """The waves of an earlier fit, and then the clusters that are none of them."""
    widths = setting.bin * Peaks.of(setting.sections).widths
    waves = estimate.starts[0]
    gaps = distances(waves / widths, known / widths).min(axis=1, initial=np.inf)
    return np.vstack([known, waves[gaps**2 >= setting.dimension]])


def network_notes(fit: NetworkFit, setting: Setting) -> list[str]:
    notes = []
    if fit.left_out:
        notes.append(
            f"The examples show {fit.left_out} more neuron(s) than prior.neurons = "
            f"{setting.neurons} allows. Raise it."
        )
    if count := int(fit.unresolved.sum()):
        notes.append(
            f"{count} neuron(s) lie within about a peak's width of another, or of 0. Other "
            "weights, or another number of neurons, would fit as well, and one near 0 may be a "
            "drift. Wider inputs part them."
        )
    return notes
