"""Hypotheses that are DNFs, found by shortening the description of the examples.

A description lists the terms, then the examples that they get wrong. A variable that Fourier
shots have shown is cheap to name, and any other costs as much as one in all the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from qpn.analysis.dnf.data import Examples
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.formula import Term, satisfied, terms_text

_Bits = NDArray[np.uint64]
_Rows = frozenset[int]
"""A term, as rows of the table of literals."""

_BEAM = 24
_WIDEST = 24
_MOST_TERMS = 256
_PASSES = 4
_FALSE_POSITIVE_BITS = 7.0
_UNSEEN_BITS = 2.0
# Naming a term is discounted, since an unproven term costs little and is often right.
_NAME_WEIGHT = 0.6
_SEARCHED_CELLS = 2**19


@dataclass(frozen=True)
class TermsHypothesis:
    """True where some term is."""

    terms: tuple[Term, ...]
    kind: ClassVar[str] = "terms"

    def predict(self, x: Booleans) -> Booleans:
        return satisfied(self.terms, x)

    def text(self, names: Sequence[str]) -> str:
        return terms_text(self.terms, names)

    def to_dict(self) -> dict[str, Any]:
        return {"terms": [list(term) for term in self.terms]}


def fit_terms(examples: Examples, seen: Booleans) -> TermsHypothesis:
    """Add terms while they pay, then seek each one afresh beside the others, and so on."""
    columns = _searched_columns(examples, seen)
    shown = seen.sum()
    name_bits = np.where(
        seen[columns],
        math.log2(2 * shown + 2),
        math.log2(2 * len(seen)) + _UNSEEN_BITS * (shown > 0),
    )
    search = _Search(examples.x[:, columns], examples.labels, name_bits)
    terms: list[_Rows] = []
    for _ in range(_PASSES):
        before = list(terms)
        while len(terms) < _MOST_TERMS and (term := search.best_term(terms)) is not None:
            terms.append(term)
        for old in list(terms):
            terms.remove(old)
            if (term := search.best_term(terms, rival=old)) is not None:
                terms.append(term)
        if terms == before:
            break
    literals = np.concatenate([columns + 1, -columns - 1])
    found = (tuple(sorted(literals[list(term)].tolist(), key=abs)) for term in terms)
    return TermsHypothesis(
        tuple(sorted(found, key=lambda term: (len(term), np.abs(term).tolist())))
    )


def _searched_columns(examples: Examples, seen: Booleans) -> Integers:
    """The seen variables, and as many of the others as is cheap, by their link to the label."""
    true, false = examples.x[examples.labels], examples.x[~examples.labels]
    links = np.abs(true.sum(axis=0) * len(false) - false.sum(axis=0) * len(true))
    return np.lexsort((-links, ~seen))[: max(seen.sum(), _SEARCHED_CELLS // len(examples), 1)]


def _pack(x: Booleans) -> _Bits:
    """Each column of `x`, and then each one's negation, as a row of 64-bit words."""
    literals = np.pad(np.hstack([x, ~x]).T, ((0, 0), (0, -len(x) % 64)))
    return np.ascontiguousarray(np.packbits(literals, axis=1)).view(np.uint64)


def _count(bits: _Bits) -> Integers:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


class _Search:
    """Beam search for one term. A set of examples is a row of words: true ones, then false."""

    def __init__(self, x: Booleans, labels: Booleans, name_bits: Floats) -> None:
        true = _pack(x[labels])
        self._split = true.shape[1]
        self._literals = np.hstack([true, _pack(x[~labels])])
        self._everything = self._literals[0] | self._literals[x.shape[1]]
        self._name_bits = _NAME_WEIGHT * np.tile(name_bits, 2)
        self._log_factorials = special.gammaln(np.arange(1, len(x) + _WIDEST + 2)) / math.log(2)

    def best_term(self, others: Sequence[_Rows], rival: _Rows | None = None) -> _Rows | None:
        """The term that saves the most bits beside `others`, if any saves some."""
        left = self._everything
        for other in others:
            left = left & ~self._cover(other)
        totals = self._tally(left)
        found = [self._prune(term, left) for term in (rival, self._beam(left)) if term is not None]
        saving, term = max(found, key=lambda pair: pair[0])
        return term if saving > 0 and totals[0] > 0 else None

    def _cover(self, term: _Rows) -> _Bits:
        return self._everything & np.bitwise_and.reduce(self._literals[list(term)], axis=0)

    def _tally(self, bits: _Bits) -> tuple[Integers, Integers]:
        return _count(bits[..., : self._split]), _count(bits[..., self._split :])

    def _listing(self, true: Integers, false: Integers) -> Floats:
        """The bits that say which examples of a group are true."""
        table = self._log_factorials
        return table[true + false] - table[true] - table[false]

    def _explained(self, left: _Bits, true: Integers, false: Integers) -> Floats:
        """By how much the listing of `left` shrinks when these examples leave it."""
        all_true, all_false = self._tally(left)
        rest = self._listing(all_true - true, all_false - false)
        # Were the rest mostly true, a short listing would be no merit: they are all errors.
        rest = np.maximum(rest, all_true - true)
        return np.maximum(self._listing(all_true, all_false), all_true) - rest

    def _saving(self, term: _Rows, left: _Bits) -> float:
        true, false = self._tally(self._cover(term) & left)
        name = self._name_bits[list(term)].sum() - _NAME_WEIGHT * self._log_factorials[len(term)]
        return float(self._explained(left, true, false) - _FALSE_POSITIVE_BITS * false - name)

    def _prune(self, term: _Rows, left: _Bits) -> tuple[float, _Rows]:
        best = self._saving(term, left), term
        for row in sorted(term):
            shorter = best[1] - {row}
            if (saving := self._saving(shorter, left)) > best[0]:
                best = saving, shorter
        return best

    def _beam(self, left: _Bits) -> _Rows:
        beam, covers, names = [frozenset[int]()], left[None], np.zeros(1)
        best_saving, best = self._saving(beam[0], left), beam[0]
        all_true, all_false = self._tally(left)
        for width in range(1, _WIDEST + 1):
            true, false = self._tally(covers[:, None] & self._literals)
            named = names[:, None] + self._name_bits - _NAME_WEIGHT * math.log2(width)
            explained = self._explained(left, true, false) - named
            narrower = false < self._tally(covers)[1][:, None]
            savings = np.where(narrower, explained - _FALSE_POSITIVE_BITS * false, -np.inf)
            parent, row = np.unravel_index(np.argmax(savings), savings.shape)
            if savings[parent, row] > best_saving:
                best_saving, best = savings[parent, row], beam[parent] | {int(row)}
            # An unfinished term is worth what it tells about the labels, if a finished one
            # could still beat the best.
            hopeful = self._explained(left, true, 0 * false) - named > max(best_saving, 0)
            richer = true * all_false >= false * all_true
            worth = np.where(
                richer, explained - self._listing(true, false), -named - len(left) * 64
            )
            open_ends = np.flatnonzero(narrower & hopeful & (false > 0))
            ranked = open_ends[np.argsort(-worth.ravel()[open_ends], kind="stable")[: 4 * _BEAM]]
            grown = {
                beam[k // len(self._literals)] | {int(k) % len(self._literals)}: k for k in ranked
            }
            if not grown:
                break
            beam = list(grown)[:_BEAM]
            parents, rows = np.divmod([grown[term] for term in beam], len(self._literals))
            covers, names = covers[parents] & self._literals[rows], named[parents, rows]
        return best
