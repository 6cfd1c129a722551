"""The weights one coordinate at a time, as in the paper: each size by itself, then the signs."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from qpn.arguments import checked
from qpn.model.arrays import Floats
from qpn.model.observables import SignProduct
from qpn.model.readouts import Measurements, ShiftReadout, Shots
from qpn.model.setting import Setting
from qpn.neurons.estimators.comb import ShotSpectrum
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.pipeline import Ratios, find_periods
from qpn.neurons.estimators.samples import FourierSamples, filtered_fourier
from qpn.neurons.estimators.shift_test import ratio_of_shots


@checked
def estimate_by_coordinate(setting: Setting, measurements: Measurements) -> Estimate | None:
    """The weights by the paper's Algorithms 1 to 4: continued fractions, then the shift test.

    Args:
        setting: What the learner is told: `problem.setting`, or `oracle.setting`.
        measurements: Pairs of a readout and its shots. Where no shift circuit tested a period, the
            Fourier shots give the same inner product. Signs come from readouts that transformed
            two coordinates or more, and are positive where there are none.

    Returns:
        The weights with their standard errors, or None if a coordinate was never transformed.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.example_problem(), "emulator", seed=1)
        >>> _ = oracle.sample([(qpn.FourierReadout((qpn.Window(k, 8),)), 900) for k in (0, 1)])
        >>> qpn.estimate_by_coordinate(oracle.setting, oracle.record).weights.round(1).tolist()
        [0.7, 0.4]
    """
    spectra = shot_spectra(setting, measurements)
    if not all(spectrum.copies for spectrum in spectra):
        return None
    found = find_periods(spectra, shift_ratios(measurements))
    return found.estimate(SignVotes.of(measurements, found.sizes).signs)


def shot_spectra(setting: Setting, measurements: Measurements) -> list[ShotSpectrum]:
    samples = FourierSamples.of_each(setting, measurements)
    return [ShotSpectrum(setting, k, seen) for k, seen in enumerate(samples)]


def shift_ratios(measurements: Measurements) -> Ratios:
    """C(T)/C(0) from all shots of each shift circuit."""
    counts: dict[ShiftReadout, Floats] = defaultdict(lambda: np.zeros(2))
    for readout, shots in measurements:
        if isinstance(readout, ShiftReadout):
            zeros = np.sum(shots.outcomes[shots.kept] == 0)
            counts[readout] += zeros, shots.kept.sum()
    return {test: ratio_of_shots(*map(int, both)) for test, both in counts.items()}


@dataclass(frozen=True, eq=False)
class SignVotes:
    """For each coordinate, the shots in which its outcome had the pivot's sign, and the other."""

    pivot: int
    """The largest of the coordinates that were most often read beside others."""
    same: Floats
    opposite: Floats

    @classmethod
    def of(cls, measurements: Measurements, sizes: Floats) -> "SignVotes":
        shared = [pair for pair in filtered_fourier(measurements) if len(pair[0].windows) > 1]
        counts = Counter(k for readout, _ in shared for k in readout.coordinates)
        pivot = max(range(len(sizes)), key=lambda k: (counts[k], sizes[k]))
        votes = np.zeros((2, len(sizes)))
        for readout, shots in (pair for pair in shared if pivot in pair[0].coordinates):
            first = readout.coordinates.index(pivot)
            for place, window in enumerate(readout.windows):
                both = Shots(shots.outcomes[:, [first, place]], shots.kept)
                tests = (SignProduct((readout.windows[first], window), sign) for sign in (1, -1))
                votes[:, window.coordinate] += [test.eigenvalues(both).sum() for test in tests]
        return cls(pivot, *votes)

    @property
    def signs(self) -> Floats:
        return np.where(self.opposite > self.same, -1.0, 1.0)

    @property
    def scores(self) -> Floats:
        """Each margin, in standard deviations of a fair coin's."""
        return np.abs(self.same - self.opposite) / np.sqrt(np.maximum(1, self.same + self.opposite))
