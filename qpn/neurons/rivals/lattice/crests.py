"""The attack on crests. Where the label is near its largest, w.x + b is near a whole number.

With a Gaussian prior on w, those whole numbers n have the covariance I + ratio^2 X X^T, in units of
their error. So they are an unusually short vector of the integers, under that matrix's inverse.
Troughs join in with a b of their own. At a crest of a sum, every neuron is near a crest.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from qpn.model.arrays import Floats
from qpn.neurons.rivals.lattice.sieve import basis_from, reduced, short_vectors

# More examples make the true vector stand out more, and the lattice harder to reduce.
_ROWS_A_WEIGHT, _SPARE_ROWS = 2.2, 28
# Sharp crests need no sieve, and so few spare rows, which halves the time of LLL.
_SPARE_UNSIEVED = 12
# The sieve finds the vector if the lattice's volume, for each dimension, is about the first number
# at the second size. That falls by the third factor with each further dimension.
_REACH, _REACH_SIZE, _REACH_FALL = 0.25, 36, 1.0125
# The size of w is tried in steps of this factor. One that is off by half a step loses a tenth.
_SIZE_STEP, _MOST_SIZES = 4.0, 4
# The fewest cycles in a standard deviation of w.x that need a lattice.
_FEWEST_CYCLES = 2.0
# Scales the basis to whole numbers, with rounding errors far below its shortest vectors.
_RESOLUTION, _LARGEST_RATIO = 2.0**12, 1e7


def rows_wanted(dimension: int, *, sieved: bool = True) -> int:
    return round(_ROWS_A_WEIGHT * dimension + (_SPARE_ROWS if sieved else _SPARE_UNSIEVED))


def crest_waves(
    groups: Sequence[Floats], largest: float, widths: Sequence[int], rng: np.random.Generator
) -> Iterator[Floats]:
    """Batches of candidates for a frequency that has nearly one phase within each group.

    Args:
        groups: Inputs, with about unit spread in each coordinate.
        largest: The root mean square of a weight, if it is as large as the prior allows.
        widths: Those of the sieves to run in turn. Each starts from the basis that the last left.
        rng: For the sieves.
    """
    points = np.vstack([group - group.mean(axis=0) for group in groups])
    (count, dimension), sizes = points.shape, [len(group) for group in groups]
    owners = np.repeat(np.arange(len(groups)), sizes)
    centring = np.eye(count) - (owners[:, None] == owners) / np.array(sizes)[owners]
    left, spreads, right = np.linalg.svd(points, full_matrices=False)
    # The first example of each group is given the number 0, which fixes its b.
    free = np.flatnonzero(np.diff(owners, prepend=-1) == 0)
    numbers, ratios = np.eye(len(free)), _ratios(len(free), dimension, largest)
    for width in widths:
        # The largest ratio suits the sharpest crests, the only ones that LLL solves by itself.
        for ratio in ratios if width else ratios[-1:]:
            gains = ratio * spreads
            root = centring - left * (1 - 1 / np.hypot(1, gains)) @ left.T
            whole = np.rint(_RESOLUTION * ratio * math.sqrt(count) * root[free])
            basis = reduced((numbers @ whole).astype(np.int64)).astype(float)
            numbers = np.rint(basis @ np.linalg.pinv(whole))
            found = short_vectors(basis, width, rng)
            candidates = np.vstack([found @ numbers, numbers])
            yield candidates @ left[free] * (ratio * gains / (1 + gains**2)) @ right
            numbers = basis_from(found) @ numbers


def _ratios(rank: int, dimension: int, largest: float) -> Floats:
    """For each likely size of a weight, its ratio to the largest error that can be overcome."""
    smallest = min(largest, _FEWEST_CYCLES / math.sqrt(dimension))
    count = min(_MOST_SIZES, 1 + round(math.log(largest / smallest, _SIZE_STEP)))
    sizes, share = np.geomspace(largest, smallest, count)[::-1], min(dimension / rank, 0.9)
    volume = _REACH * _REACH_FALL ** (_REACH_SIZE - rank)
    errors = (volume / (sizes * math.sqrt(rank)) ** share) ** (1 / (1 - share))
    return np.clip(sizes / errors, 1, _LARGEST_RATIO)
