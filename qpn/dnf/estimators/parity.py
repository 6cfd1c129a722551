"""Hypotheses that are parities, by Gaussian elimination over GF(2) on many subsets of examples.

Under noise, a random subset is sometimes free of flips (Prange's decoder). Without it, a formula
may be one parity where a variable is true, or two agree, and another elsewhere. A majority of three
is such a formula.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, ClassVar

import numpy as np

from qpn.dnf.estimators.data import Examples
from qpn.model.arrays import Booleans, Integers

# Equations past the unknowns. A wrong solution meets them all once in 2 to this power.
_SPARE = 24
# The word operations of all eliminations together, for each unit of effort. They take a second.
_MOST_WORK = 2**30
# Under noise, so many subsets are tried that about this number are clean.
_CLEAN_SUBSETS = 8
_SYSTEMS_AT_ONCE = 256
# Solutions are judged on this many examples for each equation of a system.
_JUDGES = 8


@dataclass(frozen=True)
class ParityHypothesis:
    """`when_odd` where `condition` is true, and else `when_even`.

    Each is an XOR of variables numbered from 1, in which 0 stands for the constant true.
    """

    when_even: tuple[int, ...]
    when_odd: tuple[int, ...] = ()
    condition: tuple[int, ...] = ()
    kind: ClassVar[str] = "parity"

    def predict(self, x: Booleans) -> Booleans:
        def value(numbers: tuple[int, ...]) -> Booleans:
            columns = [n - 1 for n in numbers if n]
            return np.logical_xor.reduce(x[:, columns], axis=1) ^ (0 in numbers)

        return np.where(value(self.condition), value(self.when_odd), value(self.when_even))

    def text(self, names: Sequence[str]) -> str:
        def write(numbers: tuple[int, ...]) -> str:
            members = " ^ ".join(names[n - 1] for n in numbers if n)
            return "~" * (0 in numbers) + members if members else str(0 in numbers)

        parts = map(write, (self.condition, self.when_odd, self.when_even))
        return f"ITE({', '.join(parts)})" if self.condition else write(self.when_even)

    def to_dict(self) -> dict[str, Any]:
        return {name: list(numbers) for name, numbers in vars(self).items()}


def fit_parity(examples: Examples, columns: Integers, effort: int = 1) -> ParityHypothesis | None:
    """A parity of `columns`, or one for each value of a condition, if the examples show that."""
    equations = len(columns) + 1 + _SPARE
    most = effort * _MOST_WORK // (equations * (len(columns) + 1) * (len(columns) // 64 + 1))
    if not len(columns) or len(examples) < equations or not most:
        return None
    examples, rng = examples[: _JUDGES * equations], np.random.default_rng(0)
    rows = np.column_stack([np.ones(len(examples), bool), examples.x[:, columns], examples.labels])
    numbers, noise = np.append(0, columns + 1), examples.noise

    def named(solution: Booleans) -> tuple[int, ...]:
        return tuple(sorted(numbers[solution].tolist()))

    clean_chance = max((1 - noise) ** len(numbers), 1e-100)
    tries = min(most, math.ceil(_CLEAN_SUBSETS / clean_chance)) if noise else 1
    everywhere = np.broadcast_to(True, (tries, len(rows)))
    if found := _search(rows, everywhere, equations, noise, rng):
        return ParityHypothesis(named(found[1]))
    places = range(1, len(numbers))
    conditions = [*zip(places), *islice(combinations(places, 2), most)]
    for start in range(0, 0 if noise else len(conditions), _SYSTEMS_AT_ONCE):
        batch = conditions[start : start + _SYSTEMS_AT_ONCE]
        odd = np.array([np.logical_xor.reduce(rows[:, list(each)], axis=1) for each in batch])
        found = _search(rows, ~odd, equations, noise, rng)
        if found and (other := _search(rows, odd[found[0], None], equations, noise, rng)):
            condition = tuple(numbers[list(batch[found[0]])].tolist())
            return ParityHypothesis(named(found[1]), named(other[1]), condition)
    return None


def _search(
    rows: Booleans, subsets: Booleans, equations: int, noise: float, rng: np.random.Generator
) -> tuple[int, Booleans] | None:
    """The subset in which a parity fits best, as well as noise allows, and that parity."""
    padded = np.pad(rows, ((0, 1), (0, -rows.shape[1] % 64)))
    words = np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view("<u8")
    inputs, labels = rows[:, :-1].T.astype(np.float32), rows[:, -1]
    for start in range(0, len(subsets), _SYSTEMS_AT_ONCE):
        members = subsets[start : start + _SYSTEMS_AT_ONCE]
        priorities = rng.random(members.shape, np.float32) - members
        chosen = np.argpartition(priorities, equations - 1, axis=1)[:, :equations]
        chosen[~np.take_along_axis(members, chosen, axis=1)] = -1  # The row of zeros.
        solutions = _solve(words.T[:, chosen], len(inputs))
        wrong = ((solutions @ inputs).astype(np.int32) & 1 != labels) & members
        sizes, errors = members.sum(axis=1), wrong.sum(axis=1)
        allowed = noise * sizes + 4 * np.sqrt(noise * sizes)
        fits = (errors <= np.minimum(allowed, (0.5 + noise) * sizes / 2)) & (sizes >= equations)
        if fits.any():
            best = int(np.argmin(np.where(fits, errors, len(rows))))
            return start + best, solutions[best]
    return None


def _solve(systems: np.ndarray, unknowns: int) -> Booleans:
    """Eliminate in all systems at once. The axes are the word, the system and the equation."""
    systems = np.ascontiguousarray(systems)
    each, is_free = np.arange(systems.shape[1]), np.ones(systems.shape[1:], bool)
    pivots, has_pivot = np.zeros((2, len(each), unknowns), np.int64)

    def column(k: int) -> Booleans:
        return systems[k // 64] & np.uint64(1 << k % 64) != 0

    for k in range(unknowns):
        holds = column(k)
        pivots[:, k] = pivot = np.argmax(holds & is_free, axis=1)
        has_pivot[:, k] = found = holds[each, pivot] & is_free[each, pivot]
        is_free[each, pivot] &= ~found
        holds[each, pivot] = False
        live = systems[k // 64 :]
        live ^= holds * (live[:, each, pivot] * found)[..., None]
    return np.take_along_axis(column(unknowns), pivots, axis=1) & (has_pivot == 1)
