"""Algorithms 1 to 4 of the paper, as one function of the evidence.

Continued fractions propose periods, the inner-product test decides, and a fit sharpens the winner
within a bin. The evidence may be single shots or answers to queries. See docs/paper.md.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.readouts import ShiftReadout
from qpn.neurons.estimators.comb import CONVINCING, Bracket, Comb, CoordinateSpectrum, Ratio
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.fractions import Expansion, expand, heavy_outcomes
from qpn.neurons.estimators.peaks import overlap
from qpn.neurons.estimators.shift_test import (
    PASS_MARK,
    WEAKEST_THRESHOLD,
    PeriodTrial,
    Prediction,
    Verdict,
    judge,
    predict,
    useful_shifts,
)

# A period that misses more of the lines than this loses half of its contrast or more, and fails.
# Lighter lines can slip through the test, and are looked for afterwards.
_FAINT = 0.35
# The share of its contrast that a sharper spectrum leaves a period as its threshold.
_TESTABLE = 0.7
# The share that a harmonic needs to count as seen, which is about one shot of the first round.
_CLEAR_SHARE = 0.03
# In widths of a line: frequencies nearer than this are one candidate.
_SAME = 0.4
# Lines that overlap in every coordinate interfere, which moves them. In widths, at full overlap.
_BIAS_PER_OVERLAP = 0.5
# A line's zeros give the likelihood side peaks, so its spread alone makes 95% bars that cover 94%.
_TAILS = 1.25

Ratios = Mapping[ShiftReadout, Ratio]
"""The inner-product tests so far."""


class ShiftTest(NamedTuple):
    """The circuit that suits a candidate, what it would give, and its verdict so far."""

    readout: ShiftReadout
    prediction: Prediction
    verdict: Verdict
    chosen: bool


@dataclass(frozen=True, eq=False)
class Findings:
    """Each |w_k| with its error, in bins, and what further measurements could settle."""

    spectra: Sequence[CoordinateSpectrum]
    sizes: Floats
    errors: Floats
    lead: int
    """The coordinate with the largest weight, whose lines lie furthest apart."""
    top_harmonic: int
    shares: Floats
    """Of each harmonic, in the lead's spectrum."""
    has_signal: bool
    may_be_longer: bool
    """Whether lines too faint to have been seen could still change the lead's period."""
    expansions: tuple[Expansion, ...]
    trials: tuple[PeriodTrial, ...]
    tests: tuple[ShiftTest, ...]
    """Of all candidates, but for those that are longer than a period that some evidence backs."""

    def open_tests(self, *, every: bool = False) -> list[ShiftTest]:
        """Those that more shots could decide.

        The lead's harmonics point out the others' periods, so unless `every` candidate is wanted,
        their shorter ones wait until that period has failed.
        """
        searched = {self.lead, *self.doubtful}
        return [
            test
            for test in self.tests
            if test.verdict in ("untested", "inconclusive")
            and test.prediction.can_decide
            and (every or test.chosen or test.readout.coordinate in searched)
        ]

    @property
    def doubtful(self) -> list[int]:
        """Coordinates whose chosen period failed its test, or needs a sharper spectrum for one."""
        return [
            readout.coordinate
            for readout, predicted, verdict, chosen in self.tests
            if chosen
            and (
                verdict == "rejected"
                or predicted.threshold < WEAKEST_THRESHOLD < _TESTABLE * predicted.contrast
            )
        ]

    def verdicts(self) -> str:
        counts = Counter(trial.verdict for trial in self.trials)
        return f"  Periods: {', '.join(f'{n} {name}' for name, n in counts.items()) or 'none'}"

    def estimate(self, signs: Floats) -> Estimate:
        unit = self.spectra[0].setting.bin
        return Estimate(
            signs * self.sizes * unit,
            self.errors * unit,
            self.has_signal,
            tuple(spectrum.histogram for spectrum in self.spectra),
            self.trials,
            expansions=self.expansions,
        )


@dataclass(frozen=True, eq=False)
class _Candidate:
    comb: Comb
    outcomes: tuple[float, float]
    convergent: tuple[int, int]
    multiple: float = 1
    prediction: Prediction = field(default_factory=Prediction)
    ratio: Ratio = field(default_factory=Ratio)
    is_tested: bool = False
    planned: Prediction = field(default_factory=Prediction)
    """For its shift circuit. Until that has run, `prediction` is for the spectrum's own ratio."""

    @property
    def verdict(self) -> Verdict:
        """By the test or, without one, by the same inner product as the spectrum gives it."""
        return judge(self.prediction, self.ratio) if self.prediction.shift else "untested"

    @property
    def rank(self) -> tuple[bool, bool, float, float]:
        """Step 5: the least period that passes. If none does, the one that comes nearest."""
        verdict = self.verdict
        if not self.prediction.can_decide:
            nearness = PASS_MARK / 2
        elif verdict == "confirmed" or self.ratio == Ratio():
            nearness = PASS_MARK
        else:
            nearness = (self.ratio.value - self.prediction.baseline) / self.prediction.contrast
        return verdict == "confirmed", verdict != "rejected", nearness, self.comb.centre


def find_periods(spectra: Sequence[CoordinateSpectrum], ratios: Ratios) -> Findings:
    """The size of each weight, from each coordinate's spectrum and the tests so far."""
    searches = [_Search(spectrum, ratios) for spectrum in spectra]
    # The flat floor is noise. A wrong candidate would count the lines that it misses as floor.
    cleanest = [max(c.comb.clean_share for c in s.candidates) for s in searches if s.candidates]
    setting = spectra[0].setting
    slowest = [min((c.comb.centre for c in s.candidates), default=0.0) for s in searches]
    bias = _BIAS_PER_OVERLAP * overlap(setting.sections, np.array(slowest))
    for search in searches:
        search.verify(float(np.mean(cleanest or [1.0])), bias)
    lead = int(np.argmax([search.typical_size for search in searches]))
    first, may_be_longer = searches[lead].settle_alone()
    combs = [first if k == lead else s.settle_like(first) for k, s in enumerate(searches)]

    sizes, errors = np.array([(comb.centre, comb.error) for comb in combs]).T
    widths = np.array([spectrum.width for spectrum in spectra])
    errors = np.hypot(
        _TAILS * errors, _BIAS_PER_OVERLAP * overlap(setting.sections, sizes) * widths
    )
    allowed = sizes.clip(max=setting.weight_bound / setting.bin)
    unseen = [not spectrum.histogram.weights.any() for spectrum in spectra]
    return Findings(
        spectra,
        allowed,
        np.where(unseen, setting.weight_bound / setting.bin, np.hypot(errors, sizes - allowed)),
        lead,
        first.harmonics(_CLEAR_SHARE)[-1],
        first.shares[1:-1],
        spectra[lead].shows_signal(first),
        may_be_longer,
        tuple(expansion for search in searches for expansion in search.expansions),
        tuple(trial for search in searches for trial in search.trials()),
        tuple(test for search in searches for test in search.tests()),
    )


class _Search:
    """One coordinate's way through the algorithms."""

    def __init__(self, spectrum: CoordinateSpectrum, ratios: Ratios) -> None:
        self._spectrum, self._ratios, self._width = spectrum, ratios, spectrum.width
        self._setting, self._visibility, self._bias = spectrum.setting, 1.0, 0.0
        self._chosen: _Candidate | None = None
        # Noise makes false lines. Past the prior's last harmonic, only the strongest may be true.
        last = self._setting.harmonics * self._setting.weight_bound / self._setting.bin
        outcomes = heavy_outcomes(spectrum.histogram, self._width)
        outcomes[1:] = [outcome for outcome in outcomes[1:] if outcome <= last + self._width]
        self.expansions = expand(spectrum.coordinate, outcomes)
        self.candidates = self._propose()

    @property
    def typical_size(self) -> float:
        """The mean size on the lines of the fullest comb. No test changes it."""
        if not self.candidates:
            return 0.0
        comb = max((each.comb for each in self.candidates), key=lambda comb: comb.clean_share)
        return comb.centre * float(np.arange(len(comb.shares) - 1) @ comb.shares[:-1])

    def verify(self, visibility: float, bias: float) -> None:
        self._visibility, self._bias = visibility, bias * self._width
        self.candidates = [*map(self._verified, self.candidates)]

    def settle_alone(self) -> tuple[Comb, bool]:
        """The winner, or a longer period that faint lines or the prior demand; and if in doubt."""
        spectrum, setting = self._spectrum, self._setting
        if not self.candidates:
            return spectrum.fit([Bracket(0.0, self._width)], fine=True)[0], False
        winner = self._winner
        won = self._sharpened(winner.comb)
        # Its strongest line may be any later harmonic of the true period.
        orders = range(won.strongest, setting.harmonics + 1)
        multiples = [Fraction(order, won.strongest) for order in orders]
        fits = spectrum.fit([Bracket(won.centre / m, won.centre / m) for m in multiples], fine=True)
        fastest = setting.weight_bound / setting.bin + min(
            3 * (won.error + self._bias), self._width
        )
        allowed = {
            m: fit
            for m, fit in zip(multiples, fits, strict=True)
            if fit.centre <= fastest and _share_missed(fit, m) <= _FAINT
        } or {Fraction(1): won}
        # A longer period fits whatever a shorter one does, so it must earn its place.
        best = max(allowed, key=lambda m: allowed[m].evidence - CONVINCING * math.log2(m))
        rivals = sum(fit.evidence > allowed[best].evidence - CONVINCING for fit in allowed.values())
        comb = won if best == 1 else self._sharpened(allowed[best], float(best))
        self._choose(comb, winner, float(best))
        return comb, rivals > 1

    def settle_like(self, lead: Comb) -> Comb:
        """All coordinates have the same harmonics, so the lead tells which a winner's line is."""
        parents = self.candidates
        if parents and self._winner.verdict == "confirmed":
            parents = [self._winner]
        options = [
            (parent, order / parent.comb.strongest)
            for parent in parents
            for order in sorted({parent.comb.strongest, *lead.harmonics(_CLEAR_SHARE)})
        ]
        brackets = [self._around(parent.comb.centre / m, m) for parent, m in options]
        shares = lead.shares + _CLEAR_SHARE / len(lead.shares)
        shares /= shares.sum()
        # A line within a bin of 0 gives no outcome to expand.
        fits = self._spectrum.fit([*brackets, Bracket(0.0, 1.5 * self._width)], shares)
        best = int(np.argmax([fit.evidence for fit in fits]))
        parent, multiple = options[best] if best < len(options) else (None, 1.0)
        centre, reach = fits[best].centre, self._width / 2 / max(1.0, multiple)
        near = Bracket(max(0.0, centre - reach), centre + reach)
        [comb] = self._spectrum.fit([near], shares, fine=True)
        self._choose(comb, parent, multiple)
        return comb

    def trials(self) -> list[PeriodTrial]:
        return [
            PeriodTrial(
                coordinate=self._spectrum.coordinate,
                period=self._setting.size / each.comb.centre,
                outcomes=each.outcomes,
                convergent=each.convergent,
                multiple=each.multiple,
                ratio=each.ratio.value,
                ratio_low=each.ratio.low,
                ratio_high=each.ratio.high,
                **vars(each.prediction),
                verdict=each.verdict if each.is_tested else "untested",
                chosen=each is self._chosen,
            )
            for each in sorted(self.candidates, key=lambda each: -each.comb.centre)
        ]

    def tests(self) -> list[ShiftTest]:
        chosen = self._chosen
        is_backed = chosen and chosen.ratio != Ratio() and chosen.verdict != "rejected"
        slowest = chosen.comb.centre if chosen and is_backed else 0.0
        return [
            ShiftTest(
                ShiftReadout(self._spectrum.coordinate, each.planned.shift, each.planned.wrap),
                each.planned,
                each.verdict if each.is_tested else "untested",
                each is self._chosen,
            )
            for each in self.candidates
            if each.comb.centre >= slowest
        ]

    @property
    def _winner(self) -> _Candidate:
        return max(self.candidates, key=lambda candidate: candidate.rank)

    def _propose(self) -> list[_Candidate]:
        """Step 4: a convergent k/l of b/c proposes the frequency b/k, if the prior allows k."""
        proposals = [
            (convergent, expansion.outcomes)
            for expansion in self.expansions
            for convergent in expansion.convergents
            if convergent[0] <= self._setting.harmonics
        ]
        candidates: list[_Candidate] = []
        # A higher harmonic gives the same frequency more exactly.
        for convergent, outcomes in sorted(proposals, reverse=True):
            centre = outcomes[0] / convergent[0]
            if not self._match(candidates, centre):
                [comb] = self._spectrum.fit([self._around(centre, convergent[0])])
                if not self._match(candidates, comb.centre):
                    candidates.append(_Candidate(comb, outcomes, convergent))
        return candidates

    def _verified(self, candidate: _Candidate) -> _Candidate:
        """Algorithms 2 and 4, on the best shift that has been measured."""
        spectrum, k = self._spectrum, self._spectrum.coordinate
        shifts = useful_shifts(spectrum.marginal, candidate.comb, self._visibility)
        tests = [ShiftReadout(k, shift, wrap) for shift, wrap in shifts]
        if not tests:
            return candidate
        comb = replace(candidate.comb, error=math.hypot(candidate.comb.error, self._bias))

        def at(shift: int, wrap: float) -> Prediction:
            return predict(spectrum.marginal, comb, shift, self._visibility, spectrum.doubt, wrap)

        measured = (each for each in tests if each in self._ratios)
        strong = (each for each in tests if at(each.shift, each.wrap).can_decide)
        test = next(chain(measured, strong, tests))
        is_tested, planned = test in self._ratios, at(test.shift, test.wrap)
        ratio = self._ratios[test] if is_tested else spectrum.ratio(test.shift)
        prediction = planned if ratio.wrap is None else at(test.shift, ratio.wrap)
        return replace(
            candidate, prediction=prediction, ratio=ratio, is_tested=is_tested, planned=planned
        )

    def _choose(self, comb: Comb, parent: _Candidate | None, multiple: float) -> None:
        if known := self._match(self.candidates, comb.centre):
            self.candidates.remove(known)
            self._chosen = replace(known, comb=comb)
        elif parent:
            longer = _Candidate(comb, parent.outcomes, parent.convergent, multiple)
            self._chosen = self._verified(longer)
        self.candidates += [self._chosen] if self._chosen else []

    def _match(self, candidates: list[_Candidate], centre: float) -> _Candidate | None:
        nearest = min(candidates, key=lambda each: abs(each.comb.centre - centre), default=None)
        return (
            nearest if nearest and abs(nearest.comb.centre - centre) < _SAME * self._width else None
        )

    def _around(self, centre: float, order: float) -> Bracket:
        """Within a bin for the harmonic `order`, and short of half or twice the frequency."""
        reach = self._width / order
        return Bracket(max(centre - reach, centre / 1.5), min(centre + reach, centre * 1.5))

    def _sharpened(self, comb: Comb, order: float = 1) -> Comb:
        return self._spectrum.fit([self._around(comb.centre, 2 * order)], fine=True)[0]


def _share_missed(comb: Comb, multiple: Fraction) -> float:
    """The share of the lines that a period shorter by this factor would miss."""
    lines, step = comb.shares[1:-1], multiple.numerator
    return float(1 - lines[step - 1 :: step].sum() / max(lines.sum(), 1e-300))
