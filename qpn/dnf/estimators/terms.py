"""Hypotheses that are DNFs, found by shortening the description of the examples.

A description lists the terms, then the examples that they get wrong. A variable that Fourier
shots have shown is cheap to name, and cheaper still beside those that it was shown with.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from qpn.dnf.estimators.data import Examples
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.formula import Term, satisfied, terms_text

_Bits = NDArray[np.uint64]
_Rows = frozenset[int]
"""A term, as rows of the table of literals."""

# A quarter of this width quadruples the error on a multiplexer.
_BEAM = 24
# A wider term is met by too few examples to be found, and more terms are unreadable.
_WIDEST, _MOST_TERMS = 24, 256
# Later passes mend terms that were chosen before their neighbours were known.
_PASSES = 4
# Without noise, a false example inside a term is strong evidence against it.
_FALSE_POSITIVE_BITS = 7.0
# What a variable costs more if no shot showed it.
_UNSEEN_BITS = 2.0
# Names are discounted, as an unproven term is often right. At 1, the error on 9sym doubles.
_NAME_WEIGHT = 0.8
# The least cost of a literal. Without it no branch is hopeless, and the search is 3 times slower.
_LEAST_BITS = 1.5
# With noise, the best of all terms saves this much by luck about once in a hundred searches.
_LUCK_BITS = 7.0
# Jeffreys' pseudo-count, which keeps the cost of a pair that was never seen finite.
_PAIR_PRIOR = 0.5
# Unsampled variables are searched while the examples' table has fewer cells than this.
_SEARCHED_CELLS = 2**17
# The table of pairs then takes 32 MB.
_MOST_COLUMNS = 2048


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


def fit_terms(examples: Examples, samples: Booleans) -> TermsHypothesis:
    """Add terms while they pay, then seek each one afresh beside the others, and so on.

    `samples` are Fourier samples, of shape (count, variables).
    """
    finder = TermFinder(examples, samples)
    search = _Search(examples.x[:, finder.columns], examples.labels, *finder.costs, examples.noise)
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
    found = map(finder.term, terms)
    return TermsHypothesis(
        tuple(sorted(found, key=lambda term: (len(term), np.abs(term).tolist())))
    )


class TermFinder:
    """The variables that a search for terms reads, and what each costs to name."""

    def __init__(self, examples: Examples, samples: Booleans) -> None:
        self.columns = searched_columns(examples, samples.sum(axis=0))
        self.costs = _naming_costs(samples[:, self.columns], samples.shape[1])

    def term(self, rows: _Rows) -> Term:
        literals = np.concatenate([self.columns + 1, -self.columns - 1])
        return tuple(sorted(literals[list(rows)].tolist(), key=abs))

    def rule(self, examples: Examples, value: bool) -> tuple[float, Term]:
        """The best term on which the label is `value`, and the bits that it saves."""
        x, labels = examples.x[:, self.columns], examples.labels == value
        saving, rows = _RuleSearch(x, labels, *self.costs, examples.noise).best_rule()
        return saving, self.term(rows)


def searched_columns(examples: Examples, counts: Integers) -> Integers:
    """The sampled variables, and as many others as is cheap, by their link to the label."""
    true, false = examples.x[examples.labels], examples.x[~examples.labels]
    links = np.abs(true.sum(axis=0) * len(false) - false.sum(axis=0) * len(true))
    sampled = np.count_nonzero(counts)
    count = max(sampled, _SEARCHED_CELLS // len(examples)) if sampled else len(links)
    return np.lexsort((-links, -counts))[: min(count, _MOST_COLUMNS)]


def _naming_costs(samples: Booleans, variables: int) -> tuple[Floats, Floats]:
    """The bits for each variable of a term, and those added for each pair of them.

    Variables of one term turn up in the same samples more often than chance would have it.
    """
    counts = samples.sum(axis=0)
    seen = np.flatnonzero(counts)
    single = np.full(len(counts), math.log2(2 * variables) + _UNSEEN_BITS * bool(len(seen)))
    single[seen] = math.log2(2 * len(seen) + 2)
    members = samples[:, seen].astype(float)
    chance = np.outer(counts[seen], counts[seen]) / len(samples)
    surprise = np.log2((chance + _PAIR_PRIOR) / (members.T @ members + _PAIR_PRIOR))
    pairs = np.zeros((len(counts), len(counts)))
    pairs[np.ix_(seen, seen)] = surprise
    np.fill_diagonal(pairs, 0)
    return single, pairs


def _pack(x: Booleans) -> _Bits:
    """Each column of `x`, and then each one's negation, as a row of 64-bit words."""
    literals = np.pad(np.hstack([x, ~x]).T, ((0, 0), (0, -len(x) % 64)))
    return np.ascontiguousarray(np.packbits(literals, axis=1)).view(np.uint64)


def _count(bits: _Bits) -> Integers:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


class _Search:
    """Beam search for one term. A set of examples is a row of words: true ones, then false."""

    def __init__(
        self, x: Booleans, labels: Booleans, name_bits: Floats, pair_bits: Floats, noise: float
    ) -> None:
        true = _pack(x[labels])
        self._split = true.shape[1]
        self._literals = np.hstack([true, _pack(x[~labels])])
        self._everything = self._literals[0] | self._literals[x.shape[1]]
        self._name_bits = _NAME_WEIGHT * np.tile(name_bits, 2)
        self._pair_bits = _NAME_WEIGHT * pair_bits
        # The rarer false examples are, the more each one says against a term.
        odds = (labels.sum() + 1) / (len(labels) - labels.sum() + 1)
        self._false_bits, self._true_bits = _FALSE_POSITIVE_BITS * max(odds, 1), 0.0
        self._is_noisy = noise > 2**-_FALSE_POSITIVE_BITS
        if self._is_noisy:
            self._false_bits, self._true_bits = -math.log2(noise), -math.log2(1 - noise)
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

    def _inside(self, true: Integers, false: Integers) -> Floats:
        """The bits that say which examples of a finished term are false."""
        return self._false_bits * false + self._true_bits * true

    def _saving(self, term: _Rows, left: _Bits) -> float:
        true, false = self._tally(self._cover(term) & left)
        rows = list(term)
        columns = np.array(rows, int) % len(self._pair_bits)
        name = self._name_bits[rows].sum() + self._pair_bits[columns][:, columns].sum() / 2
        name = max(name - _NAME_WEIGHT * self._log_factorials[len(term)], _LEAST_BITS * len(term))
        if self._is_noisy:
            # At a discount, a long term would pay for itself by listing flipped labels.
            full = self._name_bits[rows].sum() / _NAME_WEIGHT - self._log_factorials[len(term)]
            name = max(name, full + _LUCK_BITS)
        return float(self._explained(left, true, false) - self._inside(true, false) - name)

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
            columns = np.array([list(term) for term in beam], int) % len(self._pair_bits)
            named += np.tile(self._pair_bits[columns].sum(axis=1), 2)
            charged = np.maximum(named, _LEAST_BITS * width)
            explained = self._explained(left, true, false) - charged
            narrower = false < self._tally(covers)[1][:, None]
            savings = np.where(narrower, explained - self._inside(true, false), -np.inf)
            parent, row = np.unravel_index(np.argmax(savings), savings.shape)
            if savings[parent, row] > best_saving:
                best_saving, best = savings[parent, row], beam[parent] | {int(row)}
            # An unfinished term is worth what it tells about the labels, if a finished one
            # could still beat the best.
            hopeful = self._explained(left, true, 0 * false) - charged > max(best_saving, 0)
            richer = true * all_false >= false * all_true
            worth = explained - self._listing(true, false)
            open_ends = np.nonzero(narrower & hopeful & richer & (false > 0))
            ranked = np.transpose(open_ends)[np.argsort(-worth[open_ends], kind="stable")]
            grown = {beam[k] | {new}: (k, new) for k, new in ranked[: 4 * _BEAM].tolist()}
            if not grown:
                break
            beam = list(grown)[:_BEAM]
            parents, rows = np.transpose([grown[term] for term in beam])
            covers, names = covers[parents] & self._literals[rows], named[parents, rows]
        return best


class _RuleSearch(_Search):
    """What a rule leaves may be mostly true, as later rules can give either value."""

    def best_rule(self) -> tuple[float, _Rows]:
        return self._prune(self._beam(self._everything), self._everything)

    def _explained(self, left: _Bits, true: Integers, false: Integers) -> Floats:
        all_true, all_false = self._tally(left)
        rest = self._listing(all_true - true, all_false - false)
        return self._listing(all_true, all_false) - rest
