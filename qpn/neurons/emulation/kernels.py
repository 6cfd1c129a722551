"""The line shape: where one plane wave lands when one window is Fourier-transformed.

A wave that peaks `fraction` of a bin above a whole bin, with |fraction| <= 1/2, lands `offset`
bins above that bin with the amplitude sum_m sqrt(D(m) / q) exp(2 pi i m (fraction - offset) / q).
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from qpn.model.arrays import Complexes, Floats, Integers
from qpn.neurons.emulation.drawing import chunks, draw_indices, power

# The first term left out is (pi / 2)**18 / 18!, or 5e-13.
_TAYLOR_TERMS = 18
_ENVELOPE_CELLS = 8


class Kernel(ABC):
    size: int

    @property
    @abstractmethod
    def reach(self) -> float:
        """Waves t bins apart overlap by at most reach / t. The overlap is sum_y |a(y)| |a'(y)|."""

    @abstractmethod
    def draw(self, fractions: Floats, rng: np.random.Generator) -> Integers:
        """An offset, modulo `size`, for each of a flat array of fractions."""

    @abstractmethod
    def amplitudes(self, offsets: Integers, fractions: Floats) -> Complexes:
        """For two arrays of the same shape."""

    def overlaps(self, distances: Floats) -> Floats:
        """Bounds on the overlap of two waves, from 0 to size / 2 bins apart."""
        return self.reach / np.maximum(distances, self.reach)

    def signed(self, offsets: Integers) -> Integers:
        return (offsets + self.size // 2 & self.size - 1) - self.size // 2


class UniformKernel(Kernel):
    """The Dirichlet kernel. Its cost does not depend on the size."""

    def __init__(self, bits: int) -> None:
        self.size = 1 << bits

    @property
    def reach(self) -> float:
        """Lebesgue's constant, which also bounds sum_y |a(y)|."""
        return 1 + 2 / math.pi * math.log(self.size)

    def draw(self, fractions: Floats, rng: np.random.Generator) -> Integers:
        # The distribution is sinc(offset - fraction)**2 on all integers, wrapped around.
        chance, centre = rng.random(len(fractions)), np.sinc(fractions) ** 2
        offsets = np.zeros(len(fractions), dtype=np.int64)
        pending = np.flatnonzero(chance >= centre)
        for side in (1, -1):
            beside = fractions[pending]
            offsets[pending] = side
            chance[pending] -= centre[pending] * (beside / (side - beside)) ** 2
            pending = pending[chance[pending] >= centre[pending]]
        while pending.size:
            # A density of 1 / t**2 gives the cell around t the mass 1 / (t**2 - 1/4).
            beside, (place, chance) = fractions[pending], rng.random((2, pending.size))
            inverse = place / (1.5 - beside) - (1 - place) / (1.5 + beside)
            far = np.rint(1 / np.copysign(np.maximum(abs(inverse), 1e-18), inverse) + beside)
            offsets[pending] = far
            pending = pending[chance * (far - beside) ** 2 < 0.25]
        return offsets

    def amplitudes(self, offsets: Integers, fractions: Floats) -> Complexes:
        fractions = np.where(abs(fractions) < 1e-100, 1e-100, fractions)
        angles = np.pi / self.size * (fractions - self.signed(offsets))
        sizes = np.sin(np.pi * fractions) / (self.size * np.sin(angles))
        return sizes * np.exp(1j * (np.pi * fractions - angles))

    def overlaps(self, distances: Floats) -> Floats:
        # From 1 / (sin a sin b) = (cot a - cot b) / sin(b - a).
        chords = self.size / 2 * np.sin(np.pi / self.size * distances)
        return self.reach / np.maximum(chords, self.reach)


class DenseKernel(Kernel):
    """Any amplitudes `roots`. One set of FFTs gives each offset's Taylor series in the fraction."""

    def __init__(self, roots: Floats) -> None:
        self.size, roots = len(roots), roots / np.linalg.norm(roots)
        self._variation = abs(np.diff(roots, prepend=0, append=0)).sum() * math.sqrt(self.size)
        self.roots = roots

    @cached_property
    def reach(self) -> float:
        return self.reach_with(np.ones(self.size))

    def reach_with(self, spreads: Floats) -> float:
        """The reach, if spreading each offset multiplies its share of sum_y |a(y)| by `spreads`.

        Summation by parts gives |a| <= variation / (4 s) at s bins from a peak, and every outcome
        is at least t / 2 from one of the two.
        """
        return float(self._variation * (self._envelope @ spreads))

    @cached_property
    def _envelope(self) -> Floats:
        """For each offset, a bound on |amplitude| at every fraction."""
        centres = (np.arange(_ENVELOPE_CELLS) + 0.5) / _ENVELOPE_CELLS - 0.5
        orders = np.arange(_TAYLOR_TERMS)
        peaks = abs(centres[:, None] ** orders @ _taylor_series(self)).max(axis=0)
        slopes = orders * 0.5 ** (orders - 1.0) @ abs(_taylor_series(self))
        return peaks + slopes / (2 * _ENVELOPE_CELLS)

    def _centred_amplitudes(self, offsets: Integers, fractions: Floats) -> Complexes:
        values = np.zeros(len(offsets), dtype=complex)
        for part in chunks(len(offsets), 8):
            sums, places, beside = values[part], offsets[part], fractions[part].astype(complex)
            for terms in _taylor_series(self)[::-1]:
                sums *= beside
                sums += terms.take(places)
        return values

    def draw(self, fractions: Floats, rng: np.random.Generator) -> Integers:
        offsets, pending = np.empty(len(fractions), dtype=np.int64), np.arange(len(fractions))
        ceilings = self._envelope**2
        while pending.size:
            # The last few draws get several tries each, which saves rounds.
            tries = np.repeat(pending, 1 + 64 // pending.size)
            proposed = draw_indices(ceilings, tries.size, rng)
            weights = power(self._centred_amplitudes(proposed, fractions[tries]))
            good = rng.random(tries.size) * ceilings[proposed] < weights
            offsets[tries[good]] = proposed[good]
            pending = pending[~good.reshape(pending.size, -1).any(axis=1)]
        return offsets

    def amplitudes(self, offsets: Integers, fractions: Floats) -> Complexes:
        centred = self._centred_amplitudes(offsets.ravel() & self.size - 1, fractions.ravel())
        return centred.reshape(offsets.shape) * np.exp(1j * np.pi * fractions)

    def overlaps(self, distances: Floats) -> Floats:
        below = distances.astype(np.int64)
        bounds = np.maximum(self._correlation[below], self._correlation[(below + 1) % self.size])
        return np.minimum(bounds, super().overlaps(distances))

    @cached_property
    def _correlation(self) -> Floats:
        return autocorrelation(self._envelope)


class SteppedKernel(Kernel):
    """Amplitudes `roots` on the top bits of a window, and uniform ones on `low_bits` below."""

    def __init__(self, roots: Floats, low_bits: int) -> None:
        self._high, self._low = DenseKernel(roots), UniformKernel(low_bits)
        self.size = self._high.size * self._low.size

    @cached_property
    def reach(self) -> float:
        fractions = (abs(self._high.signed(np.arange(self._high.size))) + 0.5) / self._high.size
        return self._high.reach_with(1 + self._low.reach * np.sin(np.pi * fractions))

    def draw(self, fractions: Floats, rng: np.random.Generator) -> Integers:
        # The top bits of the input decide the low bits of the outcome.
        near = self._high.signed(self._high.draw(fractions, rng))
        far = self._low.signed(self._low.draw((fractions - near) / self._high.size, rng))
        return near + far * self._high.size

    def amplitudes(self, offsets: Integers, fractions: Floats) -> Complexes:
        near = self._high.signed(offsets)
        far = (offsets - near) // self._high.size
        low = self._low.amplitudes(far, (fractions - near) / self._high.size)
        return self._high.amplitudes(near, fractions) * low


@lru_cache(maxsize=2)
def _taylor_series(kernel: DenseKernel) -> Complexes:
    """By order and offset. Kernels do not hold it, since each coordinate may have its own."""
    places = 2j * np.pi * (np.arange(kernel.size) / kernel.size - 0.5)
    terms = places / np.arange(_TAYLOR_TERMS).clip(1)[:, None]
    terms[0] = kernel.roots
    return fft.fft(terms.cumprod(axis=0, out=terms), norm="ortho", overwrite_x=True)


def autocorrelation(values: Floats) -> Floats:
    """sum_j values[j] values[j + lag], cyclically, rounded up past the FFT's round-off."""
    return fft.irfft(power(fft.rfft(values)), len(values)) + 1e-14 * (values @ values)
