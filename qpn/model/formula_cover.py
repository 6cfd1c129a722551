"""From a truth table to a short DNF."""

import numpy as np

from qpn.model.arrays import Booleans
from qpn.model.formula import Term, check_size


def prime_cover(table: Booleans) -> list[Term]:
    """Prime terms of which none is idle, for 2^n values with x1 changing slowest.

    This is Minato and Morreale's recursion, on bit masks.
    """
    variables, terms, literals = len(table).bit_length() - 1, list[Term](), 0

    def cover(must: int, may: int, number: int, prefix: Term) -> int:
        """Add terms that meet all of `must` and stay within `may`. Returns what they meet."""
        nonlocal literals
        size = 1 << variables - number + 1
        if not must:
            return 0
        if may == (1 << size) - 1:
            terms.append(prefix)
            check_size(variables, literals := literals + len(prefix))
            return may
        half = size // 2
        (must_1, must_0), (may_1, may_0) = ((n >> half, n & (1 << half) - 1) for n in (must, may))
        met_0 = cover(must_0 & ~may_1, may_0, number + 1, (*prefix, -number))
        met_1 = cover(must_1 & ~may_0, may_1, number + 1, (*prefix, number))
        both = cover(must_0 & ~met_0 | must_1 & ~met_1, may_0 & may_1, number + 1, prefix)
        return (met_1 | both) << half | met_0 | both

    mask = int.from_bytes(np.packbits(table, bitorder="little").tobytes(), "little")
    cover(mask, mask, 1, ())
    return terms
