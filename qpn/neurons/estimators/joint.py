"""All weights at once, from shots that transformed every coordinate. docs/joint.md derives it."""

from dataclasses import replace

import numpy as np

from qpn.arguments import checked
from qpn.model.arrays import Floats, Integers
from qpn.model.readouts import Measurements
from qpn.model.setting import Setting
from qpn.neurons.estimators.clusters import FIRST, Clusters, ClusterSearch
from qpn.neurons.estimators.correlated import FEW_SHOTS, estimate_correlated
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.frequency import (
    BIAS_PER_OVERLAP,
    Frequency,
    extend_frequency,
    find_frequency,
)
from qpn.neurons.estimators.grouping import Group, group_waves
from qpn.neurons.estimators.interference import allowing_interference
from qpn.neurons.estimators.label_flips import allowing_flips
from qpn.neurons.estimators.network_fit import most_waves
from qpn.neurons.estimators.peaks import Peaks, overlap
from qpn.neurons.estimators.samples import FourierSamples
from qpn.neurons.estimators.unknown import setting_from_shots

# The harmonics of a register label's rounding are followed this far. Later ones are too faint.
_MOST_ROUNDING_HARMONICS = 32
# Bounds the time of that fit, which has a column for each harmonic.
_MOST_EXTENDED_SHOTS = 100_000
# Bounds the time of clustering: so many kept shots, and so many more for each wave in the prior.
_CLUSTERED, _CLUSTERED_A_WAVE = 8192, 64
# A cluster lies on a multiple of another if this share of its coordinates is within so many peak
# widths over the root of its shots. The peaks' tails are heavy, so a few may be anywhere.
_AGREEING, _SLACK = 0.75, 2.0
# So many of the worst explained shots are passed on, as signs of faint neurons.
_STRAYS = 48


@checked
def estimate_jointly(setting: Setting, measurements: Measurements) -> Estimate | None:
    """The most likely weights, given Fourier shots of all coordinates at once.

    Args:
        setting: What the learner is told: `problem.setting`, or `oracle.setting`.
        measurements: Pairs of a readout and its shots. Other kinds of readout are passed over.

    Returns:
        The weights with their standard errors, or None if no readout transformed every coordinate.
        Its `neurons` lists all that the shots show, up to the prior's number.

    Example:
        >>> import qpn, numpy as np
        >>> problem = qpn.Problem(target={"weights": [0.7, 0.4], "beta": [0.6, 0.4]})
        >>> oracle = qpn.NeuronOracle(problem, "emulator", seed=1)
        >>> rng = np.random.default_rng(1)
        >>> _ = oracle.sample(qpn.dithered_readouts(oracle.setting, [0, 1], 2000, rng))
        >>> abs(qpn.estimate_jointly(oracle.setting, oracle.record).weights).round(2).tolist()
        [0.7, 0.4]
    """
    seen = FourierSamples.of_all(setting, measurements, thin=not _discarded_shots_help(setting))
    if not len(seen.kept):
        return None
    if not setting.inputs_known:
        setting = setting_from_shots(setting, seen.kept_positions)
    if setting.distribution.is_product:
        return _estimate(setting, seen)
    return estimate_correlated(setting, seen, _estimate)


def _estimate(setting: Setting, seen: FourierSamples) -> Estimate:
    """For independent coordinates."""
    peaks, kept = Peaks.of(setting.marginals), seen.kept_positions
    found = None
    if setting.neurons > 1 and len(kept):
        kept = kept[: _CLUSTERED + _CLUSTERED_A_WAVE * setting.neurons * setting.harmonics]
        found, owners = _share_out(setting, kept, peaks)
    if found is None or owners.max() < 1:
        fits, shares = [_fit(setting, seen)], np.ones(1)
    else:
        counts = np.bincount(owners[owners >= 0])
        strongest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        fits = [find_frequency(kept[owners == k], setting) for k in strongest[: setting.neurons]]
        shares = counts[strongest] / counts.sum()

    first, *others = (
        Estimate(fit.centre * setting.bin, errors * setting.bin, fit.significant, share=share)
        for fit, errors, share in zip(
            fits, _errors(setting, fits, seen), shares.tolist(), strict=False
        )
    )
    trusted = first.trusted or bool(others) or 0 < len(kept) < FEW_SHOTS
    estimate = replace(first, trusted=trusted, spectra=seen.spectra(), others=tuple(others))
    if found is None:
        return estimate
    waves = found.centres[np.argsort(-found.counts[FIRST:], kind="stable")] * setting.bin
    strays = kept[found.worst_first[:_STRAYS]] * setting.bin
    trusted = trusted or len(waves) > 0 or setting.neurons > len(kept) / FEW_SHOTS
    return replace(estimate, trusted=trusted, waves=waves if len(waves) else None, strays=strays)


def _discarded_shots_help(setting: Setting) -> bool:
    """A register label depends on g alone, so one neuron's discarded shots are harmonics of w too.

    In one dimension those high harmonics alias onto each other.
    """
    return setting.label_bits is not None and setting.dimension > 1 and setting.neurons == 1


def _share_out(setting: Setting, kept: Floats, peaks: Peaks) -> tuple[Clusters, Integers]:
    """The clusters of the shots, and for each shot the number of its neuron, or -1."""
    search = ClusterSearch(kept, peaks)
    found = search.find(most_waves(setting))
    counts = found.counts[FIRST:]
    slacks = _SLACK * peaks.widths / np.sqrt(counts[:, None].clip(1))
    limits = setting.weight_bound / setting.bin + 2 * peaks.widths
    groups = group_waves(found.centres, slacks, setting.harmonics, limits, agreeing=_AGREEING)
    owners = np.full(len(found.counts), -1)
    for number, group in enumerate(groups):
        owners[FIRST + group.members] = number
    # A harmonic that is too faint for a cluster of its own may still have a shot or two.
    faint = [
        (number, order * _fundamental(group, found))
        for number, group in enumerate(groups)
        for order in sorted({*range(1, setting.harmonics + 1)} - {*group.orders})
    ]
    centres = np.vstack([found.centres, *(centre for _, centre in faint)])
    places = search.assign(centres, np.pad(found.counts, (0, len(faint)))).places
    return found, np.array([*owners, *(number for number, _ in faint)])[places]


def _fundamental(group: Group, found: Clusters) -> Floats:
    """From the cluster that tells it best."""
    best = np.argmax(found.counts[FIRST + group.members] * group.orders**2)
    return found.centres[group.members[best]] / group.orders[best]


def _errors(setting: Setting, fits: list[Frequency], seen: FourierSamples) -> list[Floats]:
    """Each neuron's own, widened where its peak overlaps that of its nearest neighbour."""
    errors = [fit.errors_for(seen, setting.marginals) for fit in fits]
    centres, widths = np.array([fit.centre for fit in fits]), Peaks.of(setting.marginals).widths
    for k, centre in enumerate(centres if len(fits) > 1 else ()):
        others = np.delete(centres, k, axis=0)
        gaps = np.vstack([centre - others, centre + others])
        nearest = gaps[np.linalg.norm(gaps / widths, axis=1).argmin()]
        errors[k] = np.hypot(
            errors[k], BIAS_PER_OVERLAP * widths * overlap(setting.marginals, nearest)
        )
    return errors


def _fit(setting: Setting, seen: FourierSamples) -> Frequency:
    fit = find_frequency(seen.kept_positions, setting)
    if _discarded_shots_help(setting) and fit.significant:
        harmonics = max(_MOST_ROUNDING_HARMONICS, setting.harmonics)
        positions = seen.positions[:_MOST_EXTENDED_SHOTS]
        extended = extend_frequency(positions, setting.marginals, fit, harmonics)
        return min(extended, fit, key=lambda candidate: candidate.errors.mean())
    if setting.label_bits is not None:
        return fit
    # Only the amplitude label is a short series, whose choice of harmonic walks past the inputs.
    fit = allowing_interference(seen.kept_positions, setting, fit)
    return allowing_flips(seen.kept_positions, setting, fit)
