"""The paper's learner on expectation values alone, in its query model (Definition 1).

This is only the plan of what to ask. The answers go through the same Algorithms 1 to 4 as
`hallgren`'s shots do, and each is trusted only to its error bar.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qpn.core.bounds import hoeffding_shots
from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.observables import Answer, FrequencyBand, InnerProduct, Observable, Reflection
from qpn.model.setting import Setting
from qpn.neurons.estimators.bands import DITHERS, BandSpectrum, whole_band
from qpn.neurons.estimators.comb import SHORT_GRID_BITS, Ratio
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.pipeline import Findings, find_periods
from qpn.neurons.estimators.rates import least_kept_share
from qpn.neurons.estimators.shift_test import ratio_of_answers
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.learners.descent import finish_strictly
from qpn.neurons.learners.finish import finish
from qpn.neurons.learners.signs import sign_tests
from qpn.progress import report

# A batch at this tolerance takes about 7 million shots.
_USUAL_LEAST_TOLERANCE = 0.002
# Each step down costs its square in shots. Tests take small steps, as they start nearly settled.
_TIGHTENING, _TEST_TIGHTENING = 3, 1.6
# The first tolerances, over the root of C(0). They give about 700, 400 and 100 kept shots with any
# label. The bars that come back follow those, and are far tighter if few shots are kept.
_BAND_TOLERANCE, _SHIFT_TOLERANCE, _SIGN_TOLERANCE = 0.2, 0.17, 0.17
# A test stops at this many steps down. Noise that leaves a tenth of the contrast needs five.
_TEST_RUNGS = 6
# As shares of the spectrum: the faintest line worth looking for, and one that any signal has.
_FAINTEST_LINE, _PLAIN_LINE = 5e-4, 0.02
# Later queries need some of a budget too.
_BUDGET_SHARE = 0.6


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
    if str(strict).lower() not in ("true", "false", "1", "0"):
        raise InputError(f"strict: must be true or false, but is {strict!r}.")
    strict = str(strict).lower() in ("true", "1")
    if tolerance is None:
        tolerance = min(_USUAL_LEAST_TOLERANCE, kept / 20)
        if strict:
            # The loss is about d times the square of each answer's error over C(0).
            tolerance = min(tolerance, kept * math.sqrt(epsilon / setting.dimension))
    if not (isinstance(tolerance, int | float) and 0 < tolerance <= 1):
        raise InputError(f"tolerance: must be above 0 and at most 1, but is {tolerance!r}.")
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
        self._inner_products: dict[InnerProduct, tuple[float, Answer]] = {}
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
                found = self._test(self._look_for_faint_lines(self._test(found)))
                for finer in ladder[rung + 1 : rung + 3]:
                    if found.doubtful and self._survey(found.doubtful, finer):
                        found = self._test(self._findings())
                signs = self._signs(found)
                report(found.verdicts())
            yield replace(found, has_signal=has_signal).estimate(signs)
            # It did not fit, so a period that passed may be wrong.
            self._inner_products.clear()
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
        answers = {test: answer for test, (_, answer) in self._inner_products.items()}
        whole = answers.pop(InnerProduct(0, 0), None)
        ratios: dict[tuple[int, int], Ratio] = {
            (test.coordinate, test.shift): ratio_of_answers(answer, whole)
            for test, answer in answers.items()
            if whole
        }
        return find_periods([*self._spectra.values()], ratios)

    def _root_of_kept(self, found: Findings) -> float:
        total = self._spectra[found.lead].total
        return math.sqrt(max(total.value, total.error))

    def _look_for_faint_lines(self, found: Findings) -> Findings:
        for tolerance in self._ladder(self._tolerances[found.lead])[1:]:
            is_sharp = self._spectra[found.lead].faintest_share <= _FAINTEST_LINE
            if is_sharp or not found.may_be_longer or not self._survey([found.lead], tolerance):
                break
            found = self._findings()
        return found

    def _test(self, found: Findings) -> Findings:
        """Ask for C(T) of each open period, and for C(0), ever more tightly."""
        ladder = self._ladder(self._test_share * self._root_of_kept(found), _TEST_TIGHTENING)[
            :_TEST_RUNGS
        ]

        def next_tolerance(test: InnerProduct) -> float:
            held, _ = self._inner_products.get(test, (math.inf, None))
            return next((rung for rung in ladder if rung < held), 0.0)

        while True:
            tests = {InnerProduct(t.coordinate, t.shift): None for t in found.open_trials}
            tolerance = max(map(next_tolerance, tests), default=0.0)
            asked = [test for test in tests if next_tolerance(test) == tolerance]
            asked += [InnerProduct(0, 0)] * (next_tolerance(InnerProduct(0, 0)) >= tolerance)
            if not tolerance or self._affordable(asked, tolerance) > tolerance:
                return found
            report(f"Testing periods by {len(asked)} inner products at tolerance {tolerance:.2g}")
            answers = self._oracle.query_all(asked, tolerance)
            self._inner_products |= {t: (tolerance, a) for t, a in zip(asked, answers, strict=True)}
            found = self._findings()

    def _signs(self, found: Findings) -> Floats:
        signs = np.ones(len(found.sizes))
        # No example will mend the sign of even a small weight.
        least = {"least": 0.01} if self._strict else {}
        undecided = sign_tests(self._setting, found.sizes, found.top_harmonic, None, **least)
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
