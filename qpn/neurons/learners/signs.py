"""Relative signs of the weights. One coordinate's spectrum gives only |w_k|.

Two coordinates transformed in one shot share its harmonic, so their outcomes have equal signs if
their weights do. A few bits of each are enough, which keeps these circuits small.
"""

import math
from dataclasses import replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.observables import SignProduct
from qpn.model.readouts import Window
from qpn.model.setting import Setting

# In cycles per step of a window. At 1/2 a frequency would alias to the other sign.
_HIGHEST_FREQUENCY = 0.36
# In bins. The wrong sign moves a smaller weight by less than a fit on examples can mend.
SIGNLESS_BINS = 0.15
# A window is wide enough once the right sign leads the wrong one by this share of its outcomes.
_CLEAR_MARGIN = 0.75


def sign_tests(
    setting: Setting,
    sizes: Floats,
    top_harmonic: int,
    pivot: int | None = None,
    least: float = SIGNLESS_BINS,
    shares: Floats | None = None,
) -> dict[int, SignProduct]:
    """For each other weight above `least`, a projector on "same sign as the pivot".

    `sizes` holds each |w_k| in bins. By default the pivot is the largest. The harmonics' `shares`
    may allow narrower windows.
    """
    pivot = int(np.argmax(sizes)) if pivot is None else pivot
    others = [k for k in np.flatnonzero(sizes > least).tolist() if k != pivot]
    windows = {
        k: _window(setting, k, max(least, float(sizes[k])), top_harmonic) for k in (pivot, *others)
    }
    if shares is not None:
        windows = {k: _narrowed(w, sizes[k] / setting.size, shares) for k, w in windows.items()}
    return {k: SignProduct((windows[pivot], windows[k]), 1) for k in others}


def _window(setting: Setting, coordinate: int, size: float, top_harmonic: int) -> Window:
    """Bits on which the fundamental is as fast as it can be before a harmonic aliases.

    They span about one of its cycles. Each further bit would double a slice's gates twice over.
    """
    low = math.floor(math.log2(_HIGHEST_FREQUENCY * setting.size / (top_harmonic * size)))
    # Two bits show the side of one line near 1/4. Several lines, or one near 1/2, need finer bins.
    bits = 2 if top_harmonic == 1 and low >= 0 else 2 + max(2, top_harmonic.bit_length())
    bits = min(setting.bits, bits)
    return Window(coordinate, bits, low=min(max(low, 0), setting.bits - bits))


def _narrowed(window: Window, frequency: float, shares: Floats) -> Window:
    """The fewest of its bits that still show the sign of this comb, in cycles per grid step."""
    frequencies = frequency * np.arange(1, len(shares) + 1)
    for bits in range(2, window.bits):
        lows, steps = (
            np.arange(window.low, window.low + window.bits - bits + 1),
            np.arange(1 << bits),
        )
        waves = np.exp(2j * np.pi * np.multiply.outer(np.outer(2.0**lows, frequencies), steps))
        sides = np.sign(len(steps) / 2 - steps) * (steps > 0)
        margins = np.abs(np.fft.fft(waves, norm="forward")) ** 2 @ sides @ shares
        if margins.max() >= _CLEAR_MARGIN * shares.sum():
            return replace(window, bits=bits, low=int(lows[margins.argmax()]))
    return window
