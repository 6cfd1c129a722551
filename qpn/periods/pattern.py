"""One repeat of a table, and the shapes that its values fold into.

Samples of a wave of period R / k repeat after R values. Folded at R they look arbitrary, and folded
at R / k they show the wave.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, optimize, special

from qpn.model.arrays import Booleans, Floats, Integers

# Lines that may be a harmonic of the wave.
_LINES = 3
# Steps that a hump must stay high, and low, to cast doubt on another fold. Any two spikes are one
# narrow hump at some fold: July and December are 0.4 steps of a wave of 2.4 months.
_DOUBTFUL_WIDTH = 0.41
# The chance that noise hides a true hump.
_MISSED_HUMP = 1e-3


@dataclass(frozen=True, eq=False)
class Pattern:
    """The mean of the values at each x mod `repeat` that has any."""

    repeat: int
    places: Integers
    values: Floats
    """Less their mean."""
    weights: Floats
    """One over the variance of each value."""

    @classmethod
    def of(cls, numbers: Floats, known: Booleans, repeat: int, variance: float) -> Self:
        """From a table whose noise has this variance."""
        places, which, counts = np.unique(
            np.flatnonzero(known) % repeat, return_inverse=True, return_counts=True
        )
        means = np.bincount(which, numbers[known]) / counts
        return cls(repeat, places, means - means.mean(), counts / variance)

    def strongest_lines(self) -> list[int]:
        """In cycles a repeat."""
        filled = np.bincount(self.places, self.values, self.repeat)
        return np.argsort(-np.abs(fft.rfft(filled)))[:_LINES].tolist()

    def order(self, cycles: int) -> Integers:
        """Of the values' phases, if the repeat holds so many cycles of a wave."""
        return np.argsort(self.places * cycles % self.repeat)

    def is_hump(self, cycles: int, width: float = 0.99) -> bool:
        """Whether that wave rises and falls once, to within the noise.

        It must stay high, and low, for `width` steps. By default it then shows in every cycle.
        """
        order = self.order(cycles)
        order = np.roll(order, -self.values[order].argmin())
        shape, weights = self.values[order], self.weights[order]
        high = np.mean(shape > (shape.max() + shape.min()) / 2)
        if min(high, 1 - high) * self.repeat / cycles < width:
            return False
        top = shape.argmax()
        rise = optimize.isotonic_regression(shape[:top], weights=weights[:top]).x
        fall = optimize.isotonic_regression(shape[top:], weights=weights[top:], increasing=False).x
        hump = np.r_[rise, fall]
        # Each value that the regression has pooled with a neighbour is one degree of freedom.
        pooled = max(1, np.count_nonzero(np.diff(hump) == 0))
        return bool(weights @ (shape - hump) ** 2 < special.chdtri(pooled, _MISSED_HUMP))

    def simpler_fold(self, cycles: int) -> int | None:
        """Another number of cycles that folds the values into a hump, where `cycles` does not."""
        if self.is_hump(cycles, width=0):
            return None
        lines = (k for k in self.strongest_lines() if math.gcd(k, self.repeat) == 1)
        return next((k for k in lines if self.is_hump(k, _DOUBTFUL_WIDTH)), None)
