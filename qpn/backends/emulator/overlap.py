"""Bounds on how much the peaks of different harmonics interfere.

If the state is sum_h |wave h>|v_h>, leaving out all interference moves the outcome distribution,
in total variation, by at most the sum over differences j > 0 of R(j) B(j). Here
R(j) = sum_h |v_h| |v_(h+j)|, and B(j) is the product of the windows' overlaps.
"""

import math

import numpy as np

from qpn.backends.emulator.accumulator import Words
from qpn.backends.emulator.kernels import Kernel
from qpn.backends.emulator.plan import Plan
from qpn.backends.emulator.spectra import shared_kernels
from qpn.model.arrays import Floats, Integers

_ENTRIES_AT_ONCE = 1 << 12
_RESONANCES = 1 << 17
_WINDOWS_SEARCHED = 6


def overlaps(plan: Plan, differences: Integers | Words, weights: Floats, enough: float) -> float:
    """A bound on the weighted sum of B over `differences`.

    Each window multiplies a term by at most 1, so a term is set aside once it is small beside
    `enough`.
    """
    accumulator, settled = plan.label.accumulator, 0.0
    small = enough / (2 * len(differences) + 1)
    for kernel, windows in shared_kernels(plan)[0]:
        windows = windows[plan.steps[windows] != 0]
        while windows.size and differences.size:
            some, windows = np.split(windows, [1 + _ENTRIES_AT_ONCE // len(differences)])
            turns = accumulator.turns(accumulator.times(differences[:, None], plan.steps[some]))
            weights = weights * kernel.overlaps(np.minimum(turns, 1 - turns) * kernel.size).prod(1)
            large = weights > small
            settled += weights[~large].sum()
            differences, weights = differences[large], weights[large]
    return float(settled + weights.sum())


def interference(plan: Plan, period: int, decay: float, enough: float) -> float:
    """A bound on the sum of R B for very many harmonics, given that |v_h| <= decay / |h|.

    It is the better of a bound for few wide windows and one for many narrow ones.
    """
    unit = (1 << plan.label.accumulator.bits) // period
    steps = [
        (kernel, int(step) // unit)
        for kernel, windows in shared_kernels(plan)[0]
        for step in plan.steps[windows]
        if step
    ]
    # Steps with few factors of 2 come first, since they tell the most harmonics apart.
    steps = sorted(steps, key=lambda pair: math.gcd(pair[1], period))[:_WINDOWS_SEARCHED]
    bound = _by_spacing(steps, period, decay)
    if bound > enough and len(steps) > 1 and period < 1 << 63:
        bound = min(bound, _by_resonances(plan, steps, period, decay, enough))
    return bound


def _pair_weights(differences: Floats, decay: float) -> Floats:
    """A bound on R, which falls as the difference grows."""
    return (2 * decay + 8 * decay**2 * (1 + np.log(differences))) / differences


def _octaves(period: int) -> Floats:
    return 2.0 ** np.arange(period.bit_length() - 1)


def _by_spacing(steps: list[tuple[Kernel, int]], period: int, decay: float) -> float:
    """In one window, the first n multiples of a step keep a least distance from each other."""
    starts = _octaves(period)
    sums = starts.copy()
    for kernel, step in steps:
        for octave, start in enumerate(starts):
            last = min(2 << octave, period // 2)
            if spacing := _least_distance(step, period, last) * kernel.size / period:
                sums[octave] = min(sums[octave], 2 * kernel.reach * (1 + math.log(start)) / spacing)
    return float(_pair_weights(starts, decay) @ sums)


def _least_distance(step: int, period: int, last: int) -> int:
    """How near step * j comes to a multiple of `period`, for 0 < j <= last, by Euclid's method."""
    earlier, multiple, before, distance = 0, 1, period, step
    while distance and (following := earlier + before // distance * multiple) <= last:
        earlier, multiple, before, distance = multiple, following, distance, before % distance
    return distance


def _by_resonances(
    plan: Plan, steps: list[tuple[Kernel, int]], period: int, decay: float, enough: float
) -> float:
    """List the differences that come close in some window. All others are far in every window."""
    starts = _octaves(period)
    far, near = float(_pair_weights(starts, decay) @ starts), 0.0
    for kernel, step in steps:
        repeats = math.gcd(step, period)
        if far < enough / 4 or repeats > _RESONANCES:
            break
        cycle, count = period // repeats, _RESONANCES // repeats
        inverse = pow(step // repeats, -1, cycle)
        firsts = np.arange(count, dtype=np.uint64) * np.uint64(inverse) % np.uint64(cycle)
        found = (firsts.astype(np.int64)[:, None] + cycle * np.arange(repeats)).ravel()[1:]
        found = np.minimum(found, period - found)
        weights = _pair_weights(found.astype(float), decay)
        near += overlaps(plan, found, weights, enough / (2 * len(steps)))
        far *= min(1.0, kernel.reach * period / (_RESONANCES * kernel.size))
    return near + far
