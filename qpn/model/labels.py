"""The register label: rounding (D.25), and the filter that the observable of (D.48) applies."""

import numpy as np

from qpn.model.arrays import Floats, Integers

# Keeps a value that lies exactly on a level, such as cos(3 pi / 2), from being rounded past it.
_ROUND_OFF = 1e-9


def register_values(labels: Floats, label_bits: int) -> Integers:
    """h + M2, where h = clip(floor(M2 g), -M2, M2 - 1) and M2 = 2**(label_bits - 1)."""
    levels = 1 << (label_bits - 1)
    rounded = np.floor(levels * labels + _ROUND_OFF).astype(np.int64)
    return np.clip(rounded, -levels, levels - 1) + levels


def filter_norm(label_bits: int) -> int:
    """The sum of h^2 over the label's levels. The A of (D.48) has this norm over M2^2."""
    levels = 1 << (label_bits - 1)
    return levels * (2 * levels**2 + 1) // 3


def filter_vector(label_bits: int) -> Floats:
    """The unit vector v with v_h proportional to h, by register value.

    A is proportional to |v><v|. Undoing the preparation of v and keeping outcome 0 leaves the
    inputs with amplitude sqrt(D(x)) h(x) / sqrt(filter_norm): an amplitude label.
    """
    levels = 1 << (label_bits - 1)
    return np.arange(-levels, levels) / np.sqrt(filter_norm(label_bits))
