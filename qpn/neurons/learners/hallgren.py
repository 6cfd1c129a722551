"""The paper's learner on single shots: Hallgren's period finding (Theorems 6 and 10).

This is only the plan of what to measure. The estimate is always `estimate_by_coordinate` of the
shots so far.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from qpn import limits
from qpn.errors import BudgetError
from qpn.model.readouts import Readout
from qpn.model.schema import Count, Section
from qpn.model.setting import Setting
from qpn.neurons.estimators.by_coordinate import SignVotes, shift_ratios, shot_spectra
from qpn.neurons.estimators.comb import SHORT_GRID_BITS
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.pipeline import Findings, ShiftTest, find_periods
from qpn.neurons.estimators.rates import least_kept_share
from qpn.neurons.estimators.shift_test import PASS_MARK
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.learners.finish import finish
from qpn.neurons.learners.sampling import dithered_readouts
from qpn.neurons.learners.signs import sign_tests
from qpn.progress import report

# A run gives up after 13 times its first spectra. Each round waits in a device's queue again.
_ROUNDS, _GROWTH = 3, 3
# Kept shots that most often settle a period, and a sign.
_SHIFT_SHOTS, _SIGN_SHOTS = 64, 24
# Times the usual spectrum: about 270 kept shots fix a frequency to a fiftieth of a bin.
_SHORT_GRID_SHOTS = 8
# Kept shots that show a line with a 30th of the power, and then one with a 300th.
_FAINT_LINE_SHOTS = 300, 3000
# Round trips for the tests of one round, and the most times its usual shots that a test may take.
# A device's noise may leave a tenth of the contrast, which takes 100 times the shots.
_TRIPS, _MOST_EFFORT = 6, 128
# A sign with this score is wrong about once in 10,000 times, as the true margin is far from 0.
_CLEAR_SIGN = 2.5
# Fewer kept shots cannot prove a signal.
_FEW_SHOTS = 16

Requests = list[tuple[Readout, int]]


@dataclass(frozen=True)
class Allocation:
    """Copies for each coordinate's spectrum, shift test and sign, in the first round."""

    spectrum: int
    shift: int
    sign: int

    def total(self, dimension: int) -> int:
        return dimension * (self.spectrum + self.shift + self.sign) - self.sign

    def scaled(self, factor: float) -> "Allocation":
        return Allocation(
            *(int(factor * copies) for copies in (self.spectrum, self.shift, self.sign))
        )


class Options(Section):
    """The kept shots that the first round aims at, for each coordinate."""

    spectrum_shots: Annotated[Count, Field(ge=1, le=limits.COPIES)] | None = None
    shift_shots: Annotated[Count, Field(ge=0, le=limits.COPIES)] = _SHIFT_SHOTS
    sign_shots: Annotated[Count, Field(ge=1, le=limits.COPIES)] = _SIGN_SHOTS


def allocate(setting: Setting, options: Options | None = None) -> Allocation:
    """Enough for the least share of kept shots that the prior allows."""
    options = options or Options()
    # The loss sums the errors of all coordinates, so each needs more shots as d grows.
    spectrum = 32 + setting.dimension
    if setting.bits <= SHORT_GRID_BITS:
        spectrum *= _SHORT_GRID_SHOTS
    kept = Allocation(options.spectrum_shots or spectrum, options.shift_shots, options.sign_shots)
    return kept.scaled(1 / least_kept_share(setting))


def planned_copies(setting: Setting) -> int:
    """The first round, without the search for a faint fundamental that some targets need."""
    return allocate(setting).total(setting.dimension)


def learn(
    oracle: NeuronAccess,
    epsilon: float,
    rng: np.random.Generator,
    *,
    spectrum_shots: int | None = None,
    shift_shots: int = _SHIFT_SHOTS,
    sign_shots: int = _SIGN_SHOTS,
) -> Learned:
    """The paper's algorithm on single shots: continued fractions, then shift tests.

    It adds shots to a test until that is decided. If the estimate fails, it starts again with three
    times the spectra, twice at most. A short budget cuts the shift tests first. If the prior leaves
    room for a longer period, one coordinate gets up to 3,000 kept shots to look for it.

    Args:
        oracle: The learner's access to the target.
        epsilon: The loss to reach.
        rng: Draws the dithers.
        spectrum_shots: The kept shots to aim at for each coordinate's spectrum. By default 32 + d,
            and 8 times that on up to 5 bits.
        shift_shots: The same for its shift tests. 0 skips them.
        sign_shots: The same for its sign.
    """
    options = Options(spectrum_shots=spectrum_shots, shift_shots=shift_shots, sign_shots=sign_shots)
    finder = _PeriodFinder(oracle, allocate(oracle.setting, options), rng)
    return finish(oracle, epsilon, finder.estimates())


class _PeriodFinder:
    def __init__(self, oracle: NeuronAccess, first: Allocation, rng: np.random.Generator) -> None:
        self._oracle, self._setting, self._first, self._rng = oracle, oracle.setting, first, rng
        self._spectra = shot_spectra(self._setting, ())

    def estimates(self) -> Iterator[Estimate]:
        doubtful: list[int] = []
        for round_ in range(_ROUNDS):
            spectrum = self._first.spectrum * _GROWTH**round_
            copies = self._affordable(replace(self._first, spectrum=spectrum))
            coordinates = doubtful or range(self._setting.dimension)
            report(
                f"Fourier-sampling {len(coordinates)} register(s), {copies.spectrum:,} copies each"
            )
            found = self._look(coordinates, copies.spectrum)
            for kept in _FAINT_LINE_SHOTS:
                if found.has_signal and found.may_be_longer:
                    found = self._look_for_faint_lines(found, copies, kept)
            if found.has_signal:
                found = self._test(found, copies, again=round_ > 0 and not doubtful)
                report(found.verdicts())
            doubtful = found.doubtful if copies.shift and found.has_signal else []
            is_last = round_ == _ROUNDS - 1 or not self._can_pay(self._first)
            if is_last or not doubtful:
                yield found.estimate(SignVotes.of(self._oracle.record, found.sizes).signs)
            if is_last:
                return

    def _can_pay(self, copies: Allocation) -> bool:
        remaining = self._oracle.remaining
        return remaining is None or remaining >= copies.total(self._setting.dimension)

    def _affordable(self, copies: Allocation) -> Allocation:
        """On a short budget the shift tests give way first, as Fourier shots can stand in."""
        if not self._can_pay(copies):
            copies = replace(copies, shift=copies.shift // 3)
        if not self._can_pay(copies):
            share = (self._oracle.remaining or 0) / copies.total(self._setting.dimension)
            copies = copies.scaled(share)
        if min(copies.spectrum, copies.sign) < 1:
            raise BudgetError("too few copies for one shot of each circuit.")
        return copies

    def _findings(self) -> Findings:
        found = find_periods(self._spectra, shift_ratios(self._oracle.record))
        # A small budget cannot prove a signal, so its estimate gets the benefit of the doubt.
        if self._oracle.remaining is not None and 0 < self._spectra[found.lead].kept < _FEW_SHOTS:
            return replace(found, has_signal=True)
        return found

    def _look(self, coordinates: Sequence[int], copies: int) -> Findings:
        each = (dithered_readouts(self._setting, (k,), copies, self._rng, 3) for k in coordinates)
        self._oracle.sample([request for requests in each for request in requests])
        fresh = shot_spectra(self._setting, self._oracle.record)
        # A spectrum with no new shots keeps its fits.
        pairs = zip(self._spectra, fresh, strict=True)
        self._spectra = [old if old.copies == new.copies else new for old, new in pairs]
        return self._findings()

    def _look_for_faint_lines(self, found: Findings, copies: Allocation, kept: int) -> Findings:
        seen = self._spectra[found.lead]
        wanted = kept * seen.copies // seen.kept - seen.copies
        if self._oracle.remaining is not None:
            tests = replace(copies, spectrum=0).total(self._setting.dimension)
            wanted = min(wanted, (self._oracle.remaining - tests) // 2)
        if wanted < seen.copies:
            return found
        report(f"Looking for a faint fundamental in x{found.lead}: {wanted:,} copies")
        return self._look([found.lead], wanted)

    def _test(self, found: Findings, copies: Allocation, *, again: bool) -> Findings:
        """Shift tests and sign tests. Each round trip adds shots to those that are still open.

        With `again`, the last estimate did not fit, so even a confirmed period gets more.
        """
        kept = sum(s.kept for s in self._spectra) / sum(s.copies for s in self._spectra)
        usual = copies.scaled(min(1.0, least_kept_share(self._setting) / kept))
        spent: Counter[Readout] = Counter()
        for trip in range(_TRIPS):
            signs = self._sign_requests(found, max(1, usual.sign), spent)
            if again and not trip:
                chosen = [t for t in found.tests if t.chosen and t.prediction.can_decide]
                shifts = _shift_requests(chosen, _GROWTH * usual.shift, kept, spent)
            else:
                shifts = _shift_requests(found.open_tests(), usual.shift, kept, spent)
            requests = _within(self._oracle.remaining, signs, shifts)
            if not requests:
                break
            report(f"Testing {len(shifts)} period(s) by shifts, and {len(signs)} relative sign(s)")
            self._oracle.sample(requests)
            spent.update(dict(requests))
            found = self._findings()
        return found

    def _sign_requests(self, found: Findings, usual: int, spent: Counter[Readout]) -> Requests:
        votes = SignVotes.of(self._oracle.record, found.sizes)
        requests = []
        tests = sign_tests(
            self._setting, found.sizes, found.top_harmonic, votes.pivot, shares=found.shares
        )
        for k, test in tests.items():
            held = spent[test.readout]
            # The sign of a weight under half a bin is hard to tell, and a fit on examples mends it.
            most = usual * (_MOST_EFFORT if found.sizes[k] > self._spectra[k].width / 2 else 1)
            if votes.scores[k] < _CLEAR_SIGN and held < most:
                requests.append((test.readout, min(max(usual, held), most - held)))
        return requests


def _shift_requests(
    tests: list[ShiftTest], usual: int, kept: float, spent: Counter[Readout]
) -> Requests:
    """A wrong period fails by far, so a few shots reject it. The likely one gets what it needs."""
    requests: dict[Readout, int] = {}
    for readout, prediction, _, chosen in tests:
        # Shots that put the pass mark four standard errors below the expected contrast.
        gap = (1 - PASS_MARK) * prediction.contrast
        needed = int(16 * (1 - prediction.expected**2) / gap**2 / kept)
        first = max(usual // 3, needed) if chosen else max(usual // 4, needed // 2)
        total = max(2 * spent[readout], first)
        requests[readout] = min(total, _MOST_EFFORT * usual) - spent[readout]
    return [(readout, copies) for readout, copies in requests.items() if copies > 0]


def _within(remaining: int | None, *groups: Requests) -> Requests:
    """The requests, with later groups cut first if the budget is short."""
    requests: Requests = []
    for group in groups:
        wanted = sum(copies for _, copies in group)
        paid = wanted if remaining is None else min(wanted, remaining)
        requests += [(readout, copies * paid // wanted) for readout, copies in group]
        remaining = remaining and remaining - paid
    return [(readout, copies) for readout, copies in requests if copies]
