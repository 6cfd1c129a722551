"""Candidate periods of a table of values. They come from shots alone."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from qpn.analysis.bounds import hoeffding_error
from qpn.analysis.fractions import hallgren_centres, integer_period_candidates
from qpn.analysis.frequency import Frequency, find_frequency
from qpn.learners.access import Sampling
from qpn.learners.sampling import DITHER_STEPS, Sightings, sight
from qpn.model.readouts import FourierReadout, Window

_INTEGER_SHOTS = (256, 4096)
_REAL_SHOTS = (512, 8192)
_CANDIDATES = 16


def integer_periods(oracle: Sampling, longest: int) -> Iterator[list[int]]:
    """Propositions 1 and 4: candidates from a few shots and then, if asked again, from many."""
    setting = oracle.setting
    readout = FourierReadout((Window(0, setting.bits),), filtered=False)
    amplitudes = np.sqrt(setting.marginals[0].probabilities)
    # What C(T)/C(0) would be if T were a period, leaving out what wraps around the grid.
    power = np.abs(np.fft.rfft(amplitudes, 2 * setting.size)) ** 2
    if_period = np.fft.irfft(power)[: longest + 1]
    counts = np.zeros(setting.size, dtype=np.int64)
    for shots in _INTEGER_SHOTS:
        outcomes = oracle.sample([(readout, shots)])[0].outcomes[:, 0]
        counts += np.bincount(outcomes, minlength=setting.size)
        # The shift is diagonal in the Fourier basis, so these shots estimate C(T) for every T.
        measured = np.fft.rfft(counts).real[: longest + 1] / counts.sum()
        noise = hoeffding_error(int(counts.sum()), 0.001 / longest, span=2)
        supported = (measured > noise) & (measured > 0.5 * if_period - noise)
        seen = Counter({y: int(counts[y]) for y in np.flatnonzero(counts).tolist()})
        by_fractions = integer_period_candidates(seen, setting.size, longest)
        # Fractions need size >= period^2. Longer periods show as peaks of C(T).
        by_ratio = 1 + np.argsort(-(measured / (if_period + noise))[1:], kind="stable")
        ranked = [*by_fractions[:_CANDIDATES], *by_ratio[:_CANDIDATES].tolist()]
        yield [period for period in dict.fromkeys(ranked) if supported[period]]


def real_frequencies(oracle: Sampling, rng: np.random.Generator) -> Iterator[Frequency]:
    """Theorems 4 and 10: the fundamental from a few shots and then, if asked again, from many."""
    setting, seen = oracle.setting, Sightings.none(1)
    for shots in _REAL_SHOTS:
        seen += sight(oracle, [((0,), shots)], rng, settings=4)[0]
        positions = seen.kept_positions
        starts = hallgren_centres(positions[:, 0], DITHER_STEPS, setting.size, setting.harmonics)
        fit = find_frequency(positions, setting, 0, starts=starts)
        if fit.significant:
            yield fit
