"""The paper's learner on expectation values alone, in its query model (Definition 1).

This is only the plan of what to ask. The answers go through the same Algorithms 1 to 4 as
`hallgren`'s shots do, and each is trusted only to its error bar.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from qpn.core.bounds import hoeffding_shots
from qpn.model.arrays import Floats
from qpn.model.observables import Answer, FrequencyBand, InnerProduct, Observable, Reflection
from qpn.model.readouts import ShiftReadout
from qpn.model.schema import Positive, Section
from qpn.model.setting import Setting
from qpn.neurons.estimators.bands import DITHERS, BandSpectrum, whole_band
from qpn.neurons.estimators.comb import SHORT_GRID_BITS
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.pipeline import Findings, find_periods
from qpn.neurons.estimators.rates import least_kept_share
from qpn.neurons.estimators.shift_test import ratio_of_answers
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.learners.descent import finish_strictly
from qpn.neurons.learners.finish import finish
from qpn.neurons.learners.signs import SIGNLESS_BINS, sign_tests
from qpn.progress import report

# A batch at this tolerance takes about 7 million shots.
_USUAL_LEAST_TOLERANCE = 0.002
# Each step down costs its square in shots. Tests take small steps, as they start nearly settled.
_TIGHTENING, _TEST_TIGHTENING = 3, 2.2
# The first tolerances, over the root of C(0). They give about 700, 400 and 100 kept shots with any
# label. The bars that come back follow those, and are far tighter if few shots are kept.
_BAND_TOLERANCE, _SHIFT_TOLERANCE, _SIGN_TOLERANCE = 0.2, 0.17, 0.17
# Noise that leaves a tenth of the contrast needs three steps down.
_TEST_RUNGS = 4
# About 11,000 kept shots, which show a fundamental with a 300th of the power.
_FAINT_TOLERANCE = 0.05
# As shares of the spectrum: the faintest line worth looking for, and one that any signal has.
_FAINTEST_LINE, _PLAIN_LINE = 5e-4, 0.02
# Later queries need some of a budget too.
_BUDGET_SHARE = 0.6
_WHOLE = ShiftReadout(0, 0)


class _Options(Section):
    tolerance: Annotated[Positive, Field(le=1)] | None
    strict: bool


def learn(
    oracle: NeuronAccess,
    epsilon: float,
    rng: np.random.Generator,
    *,
    tolerance: float | None = None,
    strict: bool = False,
) -> Learned:
    """The paper's algorithm on queries alone. It starts with loose ones, and tightens as needed.

    The method also has the option `worst_case`, which it passes to `qpn.NeuronOracle`.

    Args:
        oracle: The learner's access to the target.
        epsilon: The loss to reach.
        rng: Unused, as the queries are not random.
        tolerance: The tightest query that it may ask. By default 0.002, or less for a wide label
            or a strict run.
        strict: Draw no example. w stays as the queries give it, and gradient descent on approximate
            gradients of the loss gives the activation (Theorems 8 and 12). Each gradient is off by
            the whole tolerance, and counts as a query.
    """
    setting, kept = oracle.setting, least_kept_share(oracle.setting)
    options = _Options(tolerance=tolerance, strict=strict)
    tolerance, strict = options.tolerance, options.strict
    if tolerance is None:
        tolerance = min(_USUAL_LEAST_TOLERANCE, kept / 20)
        if strict:
            # The loss is about d times the square of each answer's error over C(0).
            tolerance = min(tolerance, kept * math.sqrt(epsilon / setting.dimension))
    estimates = _Asker(oracle, tolerance, strict).estimates()
    if strict:
        return finish_strictly(oracle, epsilon, estimates, tolerance)
    return finish(oracle, epsilon, estimates)


def planned_copies(setting: Setting) -> int:
    """The first, loosest round, with a candidate to test for each harmonic."""
    root, family = math.sqrt(least_kept_share(setting)), whole_band(setting, 0).family
    bands = hoeffding_shots(_BAND_TOLERANCE * root, 0.01 / family, span=2)
    shifts = hoeffding_shots(_SHIFT_TOLERANCE * root, 0.01 / 2, span=2)
    signs = hoeffding_shots(_SIGN_TOLERANCE * root, 0.01 / 2, span=1)
    return setting.dimension * (bands + setting.harmonics * shifts + signs) + shifts - signs


def planned_queries(setting: Setting) -> int:
    """For each line, a bisection, about ten bins and a shift; and two queries for each sign."""
    return setting.dimension * (setting.harmonics * (setting.bits + 11) + 7) - 1


class _Asker:
    def __init__(self, oracle: NeuronAccess, least_tolerance: float, strict: bool) -> None:
        self._oracle, self._setting, self._least = oracle, oracle.setting, least_tolerance
        self._strict, self._coordinates = strict, range(oracle.setting.dimension)
        # Where an answer takes no shots, a loose one saves nothing.
        self._sampled = bool(oracle.query_cost([InnerProduct(0, 0)], 1.0))
        # A second dither doubles the shots. It is for a w that must be sharp without examples.
        is_short = oracle.setting.bits <= SHORT_GRID_BITS
        self._dithers = DITHERS if strict or is_short or not self._sampled else DITHERS[:1]
        self._spectra: dict[int, BandSpectrum] = {}
        self._tolerances = dict.fromkeys(self._coordinates, math.inf)
        self._inner_products: dict[ShiftReadout, Answer] = {}
        self._rungs: Counter[ShiftReadout] = Counter()
        self._test_share = _SHIFT_TOLERANCE

    def estimates(self) -> Iterator[Estimate]:
        ladder = self._ladder(_BAND_TOLERANCE * math.sqrt(least_kept_share(self._setting)))
        for rung, tolerance in enumerate(ladder):
            if self._oracle.remaining == 0 or not self._survey(self._coordinates, tolerance):
                return
            found, spectra = self._findings(), self._spectra.values()
            has_signal = all(spectrum.histogram.weights.any() for spectrum in spectra)
            signs = np.ones(len(found.sizes))
            if has_signal:
                found = self._test(self._look_for_faint_lines(self._test(found, only_lead=True)))
                for finer in ladder[rung + 1 : rung + 3]:
                    if found.doubtful and self._survey(found.doubtful, finer):
                        found = self._test(self._findings())
                signs = self._signs(found)
                report(found.verdicts())
            yield replace(found, has_signal=has_signal).estimate(signs)
            # It did not fit, so a period that passed may be wrong.
            self._inner_products.clear()
            self._rungs.clear()
            self._test_share /= _TEST_TIGHTENING
            enough = _FAINTEST_LINE if has_signal else _PLAIN_LINE
            is_sharp = all(spectrum.faintest_share <= enough for spectrum in spectra)
            if is_sharp and not (self._strict and has_signal):
                return

    def _ladder(self, tolerance: float, step: float = _TIGHTENING) -> list[float]:
        rungs = [max(tolerance * self._sampled, self._least)]
        while rungs[-1] > self._least:
            rungs.append(max(rungs[-1] / step, self._least))
        return rungs

    def _affordable(self, observables: Sequence[Observable], tolerance: float) -> float:
        """Loosen a tolerance until its queries take only a share of what is left of the budget."""
        remaining, cost = self._oracle.remaining, self._oracle.query_cost(observables, tolerance)
        if remaining is None:
            return tolerance
        return tolerance * math.sqrt(max(1.0, cost / (_BUDGET_SHARE * max(remaining, 1))))

    def _survey(self, coordinates: Sequence[int], tolerance: float) -> bool:
        """Start these spectra afresh, unless the budget forbids it. The first is never forbidden.

        One round trip takes the shots for all of them, which answer all later queries of bands.
        """
        coordinates = [k for k in coordinates if tolerance < self._tolerances[k]]
        bands = [
            whole_band(self._setting, k, dither) for k in coordinates for dither in self._dithers
        ]
        affordable = self._affordable([*map(Reflection, bands)], tolerance)
        if affordable > tolerance and self._spectra:
            return False
        if self._sampled:
            self._masses(affordable, bands)
        report(f"Finding quantiles of {len(coordinates)} spectra at tolerance {affordable:.2g}")
        for k in coordinates:
            ask = partial(self._masses, affordable)
            self._spectra[k] = BandSpectrum(
                self._setting, k, ask, sampled=self._sampled, dithered=len(self._dithers) > 1
            )
            self._tolerances[k] = affordable
        return True

    def _masses(self, tolerance: float, bands: Sequence[FrequencyBand]) -> list[Answer]:
        answers = self._oracle.query_all([*map(Reflection, bands)], tolerance)
        return [Answer((answer.value + 1) / 2, answer.error / 2) for answer in answers]

    def _findings(self) -> Findings:
        answers = self._inner_products
        ratios = {test: ratio_of_answers(each, answers[_WHOLE]) for test, each in answers.items()}
        return find_periods([*self._spectra.values()], ratios)

    def _root_of_kept(self, found: Findings) -> float:
        total = self._spectra[found.lead].total
        return math.sqrt(max(total.value, total.error))

    def _look_for_faint_lines(self, found: Findings) -> Findings:
        tolerance = max(self._least, _FAINT_TOLERANCE * self._root_of_kept(found))
        if found.may_be_longer and self._survey([found.lead], tolerance):
            return self._findings()
        return found

    def _test(self, found: Findings, *, only_lead: bool = False) -> Findings:
        """Ask for C(T) of each open period, and for C(0), ever more tightly."""
        ladder = self._ladder(self._test_share * self._root_of_kept(found), _TEST_TIGHTENING)
        for rung, tolerance in enumerate(ladder[:_TEST_RUNGS]):
            while tests := [
                test.readout
                for test in found.open_tests(every=self._strict)
                if self._rungs[test.readout] <= rung
                and (test.readout.coordinate == found.lead or not only_lead)
            ]:
                tests = [*dict.fromkeys(tests + [_WHOLE] * (self._rungs[_WHOLE] <= rung))]
                asked = [InnerProduct(**vars(test)) for test in tests]
                if self._affordable(asked, tolerance) > tolerance:
                    return found
                report(f"Testing periods by {len(asked)} inner products, to {tolerance:.2g}")
                answers = self._oracle.query_all(asked, tolerance)
                for test, answer in zip(tests, answers, strict=True):
                    self._inner_products[test], self._rungs[test] = answer, rung + 1
                found = self._findings()
        return found

    def _signs(self, found: Findings) -> Floats:
        signs = np.ones(len(found.sizes))
        # In a strict run, no example will mend the sign of even a small weight.
        least = 0.01 if self._strict else SIGNLESS_BINS
        undecided = sign_tests(
            self._setting, found.sizes, found.top_harmonic, None, least, found.shares
        )
        for rung, tolerance in enumerate(
            self._ladder(_SIGN_TOLERANCE * self._root_of_kept(found))[:3]
        ):
            pairs = [q for same in undecided.values() for q in (same, replace(same, sign=-1))]
            affordable = self._affordable(pairs, tolerance)
            if rung and affordable > tolerance:
                break
            answers = self._oracle.query_all(pairs, affordable)
            for k, same, opposite in zip([*undecided], answers[::2], answers[1::2], strict=True):
                signs[k] = math.copysign(1, same.value - opposite.value)
                if abs(same.value - opposite.value) > same.error + opposite.error:
                    del undecided[k]
        return signs
