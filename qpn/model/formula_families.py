"""The standard families of formulas, for experiments."""

from collections.abc import Iterable
from itertools import combinations, product
from math import comb

import numpy as np

from qpn.arguments import checked
from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.formula import Formula, Term, check_size

Seed = int | np.random.Generator | np.random.SeedSequence | None
# Past this, an exponential family is over the limit, and its size need not be worked out.
_WIDEST = 64


@checked
def random_dnf(
    terms: int, variables: int, *, widths: tuple[int, int] = (3, 5), seed: Seed = None
) -> Formula:
    """A random formula, whose terms have uniform variables and signs.

    Args:
        terms: How many to draw. One that is drawn twice is kept once.
        variables: Their number.
        widths: The fewest and the most literals in a term. Each width is uniform between them.
        seed: A number or a NumPy generator, which decides the formula.

    Returns:
        The formula.

    Raises:
        InputError: For widths that do not fit the variables, or a formula past the limits.

    Example:
        >>> import qpn
        >>> formula = qpn.random_dnf(8, 100, widths=(3, 3), seed=0)
        >>> formula.variables, [len(term) for term in formula.terms]
        (100, [3, 3, 3, 3, 3, 3, 3, 3])
    """
    if len(widths) != 2:
        raise InputError(f"widths is {widths!r}. Give the least and the greatest, such as (3, 5).")
    if terms < 0 or not 1 <= widths[0] <= widths[1] <= variables:
        raise InputError(
            f"cannot draw {terms} terms of width {widths[0]} to {widths[1]} from {variables} "
            "variables. Use widths from 1 to the number of variables."
        )
    check_size(variables, terms * widths[1])
    rng = _generator(seed)
    sizes = rng.integers(widths[0], widths[1] + 1, size=terms)
    drawn = [(1 + rng.choice(variables, k, replace=False)) * rng.choice([-1, 1], k) for k in sizes]
    return Formula(drawn, variables)


@checked
def symmetric(variables: int, counts: Iterable[int]) -> Formula:
    """True when the number of true variables is in `counts`. 9sym is symmetric(9, range(3, 7))."""
    check_size(variables)
    chosen = sorted({count for count in counts if 0 <= count <= variables})
    check_size(variables, variables * sum(comb(variables, count) for count in chosen))
    numbers = range(1, variables + 1)
    true_sets = (set(true) for count in chosen for true in combinations(numbers, count))
    return Formula(([v if v in true else -v for v in numbers] for true in true_sets), variables)


@checked
def parity_xor_majority(parity: int = 6, majority: int = 3) -> Formula:
    """The parity of the first variables, XOR the majority of the rest."""
    if parity < 1 or majority < 1 or majority % 2 == 0:
        raise InputError("use at least 1 variable for the parity, and an odd number for majority.")
    variables, half = parity + majority, majority // 2 + 1
    check_size(variables, (parity + half) * comb(majority, half) << min(parity, _WIDEST))
    terms: list[Term] = []
    for signs in product((1, -1), repeat=parity):
        start = [sign * number for number, sign in enumerate(signs, 1)]
        vote = -1 if signs.count(1) % 2 else 1
        for voters in combinations(range(parity + 1, variables + 1), half):
            terms.append((*start, *(vote * voter for voter in voters)))
    return Formula(terms, variables)


@checked
def tribes(terms: int, width: int) -> Formula:
    """An OR of terms that share no variable."""
    check_size(min(terms, width))
    check_size(terms * width)
    return Formula(np.arange(1, terms * width + 1).reshape(terms, width), terms * width)


@checked
def multiplexer(address_bits: int) -> Formula:
    """The first variables, lowest bit first, pick one of the 2^address_bits that follow."""
    check_size(address_bits)
    variables = address_bits + (1 << min(address_bits, _WIDEST))
    check_size(variables)
    terms = [
        [(k + 1) * (1 if address >> k & 1 else -1) for k in range(address_bits)] + [data]
        for address, data in enumerate(range(address_bits + 1, variables + 1))
    ]
    return Formula(terms, variables)


@checked
def embed(formula: Formula, variables: int, *, seed: Seed = None) -> Formula:
    """The same function, on variables scattered at random among more of them."""
    columns = _generator(seed).permutation(formula.padded(variables).variables)
    return formula.moved(dict(enumerate(columns[: formula.variables].tolist())), variables)


@checked
def random_probabilities(variables: int, bias: float, *, seed: Seed = None) -> Floats:
    """A random product distribution.

    Args:
        variables: Their number.
        bias: From 0 to 1. Each mu is uniform between `-bias` and `bias`.
        seed: A number or a NumPy generator, which decides the distribution.

    Returns:
        Each variable's probability of being true, `(1 - mu) / 2`.

    Raises:
        InputError: For a bias or a number of variables out of range.

    Example:
        >>> import qpn
        >>> qpn.random_probabilities(3, 0.6, seed=0).round(2).tolist()
        [0.42, 0.64, 0.78]
    """
    if not 0 <= bias <= 1:
        raise InputError(f"the bias is {bias!r}. Give a number from 0 to 1.")
    check_size(variables)
    return (1 - _generator(seed).uniform(-bias, bias, variables)) / 2


def _generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except ValueError:
        raise InputError(f"the seed is {seed!r}. Give a whole number from 0.") from None
