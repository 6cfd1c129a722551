"""The only door to a formula."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qpn.backends.base import Backend, Request
from qpn.circuits.gates import whole_number
from qpn.core.check import Check, Examiner
from qpn.core.oracle import Oracle
from qpn.core.run import Run
from qpn.dnf.circuits.experiment import DnfExperiment
from qpn.dnf.circuits.noise import ScrambledExperiment
from qpn.dnf.estimators.data import Evidence, Examples, FourierShots, Hypothesis
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats
from qpn.model.formula import Formula, as_assignments, satisfied
from qpn.model.formula_diagram import is_constant
from qpn.model.product import as_probabilities, draw_inputs

_CHECK_CELLS_AT_ONCE = 2**24
# A second label is sought in this many examples, or in this many bits of a wide formula.
_PATIENT_EXAMPLES, _PATIENT_CELLS = 2**18, 2**27
# Below this, nearly all that a learner sees is the false that stands in for unspecified values.
_LEAST_SPECIFIED = 0.1
_SHARE_EXAMPLES = 4096


def specified_share(formula: Formula, probabilities: Floats) -> float:
    """About how often an input is specified. Refuses a formula that is mostly unspecified."""
    if not formula.is_partial:
        return 1.0
    x = draw_inputs(probabilities, _SHARE_EXAMPLES, np.random.default_rng(0))
    share = float(formula.specifies(x).mean())
    if share < _LEAST_SPECIFIED:
        raise InputError(
            f"the formula is mostly unspecified: its file gives the value of about {share:.1%} of "
            "the inputs, and a quantum example holds them all. Complete the table, as by "
            "minimising it with Espresso, or write '.type f' to make all other inputs false."
        )
    return share


def biased_readout(basis: list[float], shots: int, circuits: int = 1) -> dict[str, Any]:
    """A batch's one readout, as a run folder holds it."""
    return {"kind": "biased-fourier", "basis": basis, "shots": shots, "circuits": circuits}


class SamplingOracle(Oracle):
    """Hands out Fourier shots and examples of a formula, from one budget for both."""

    noise, membership = 0.0, False

    def __init__(
        self,
        probabilities: Floats,
        backend: Backend,
        *,
        seed: int | None = None,
        budget: int | None = None,
        hide_probabilities: bool = False,
    ) -> None:
        super().__init__(backend, seed=seed, budget=budget)
        self.variables = len(probabilities)
        self.probabilities = None if hide_probabilities else probabilities.copy()
        self.notes: list[str] = []
        """What the result should say of the oracle."""
        self._probabilities = probabilities
        self._sampled: dict[bytes, FourierShots] = {}
        """By the basis of the transform, the latest last."""
        self._drawn = Examples(np.zeros((0, self.variables), bool), np.zeros(0, bool), self.noise)

    def open(self, run: Run, epsilon: float | None) -> None:
        """Take any shots that are needed before a learner starts."""

    @property
    def true_probabilities(self) -> Floats:
        return self._probabilities

    @property
    def evidence(self) -> Evidence:
        """All examples so far, and all shots in the latest basis, a resumed run's included."""
        if self._sampled:
            basis, shots = next(reversed(self._sampled.items()))
            return Evidence(shots, self._drawn, np.frombuffer(basis))
        means = self._drawn.x.sum(axis=0) / max(len(self._drawn), 1)
        nothing = FourierShots.from_bits(np.zeros((0, self.variables + 1), bool))
        told = self.probabilities
        return Evidence(nothing, self._drawn, means if told is None else told)

    def sample(self, basis: Floats, copies: int) -> FourierShots:
        """Fourier-sample, with the transform built for the probabilities in `basis`."""
        bits = np.zeros((0, self.variables + 1), bool)
        basis = as_probabilities(basis, self.variables)
        if whole_number("copies", copies, 0):
            requests = self._requests(basis, copies)
            readout = biased_readout(basis.tolist(), int(copies), len(requests))
            bits = np.concatenate(self._run(requests, [readout]))
            if len(requests) > 1:  # A shot's place must not tell whether noise reached it.
                bits = self._preparation_rng.permutation(bits)
            self._remember(readout, bits)
        return FourierShots.from_bits(bits)

    def draw_examples(self, count: int) -> Examples:
        self._afford(whole_number("count", count, 0))
        examples = self._examples(count)
        self.examples += len(examples)
        self._drawn += examples
        return examples

    def labels_at(self, x: Booleans) -> Booleans:
        raise InputError("copies of a state answer no membership query. Give a formula.")

    @abstractmethod
    def epsilons(self, given: float | None) -> list[float]:
        """The error rate to verify on all inputs, then on a partial formula's specified ones."""

    def learner_goal(self, epsilons: list[float]) -> float:
        """The error rate that meets all `epsilons`."""
        return epsilons[0]

    @abstractmethod
    def check(self, hypothesis: Hypothesis, epsilons: list[float]) -> list[Check]:
        """The final check for each of `epsilons`, on examples that no learner sees."""

    @abstractmethod
    def _requests(self, basis: Floats, copies: int) -> list[Request]: ...

    @abstractmethod
    def _examples(self, count: int) -> Examples: ...

    def _remember(self, readout: dict[str, Any], bits: Booleans) -> None:
        if "basis" in readout:
            basis, shots = np.array(readout["basis"], float).tobytes(), FourierShots.from_bits(bits)
            earlier = self._sampled.pop(basis, None)
            self._sampled[basis] = shots if earlier is None else earlier + shots
            self.queries += len(bits) * self.membership


class DnfOracle(SamplingOracle):
    """The oracle of a known formula. Its check is against the formula itself, and is free.

    Args:
        noise: The chance that each label is flipped, in every example and in every copy.
        membership: Whether shots come from the membership circuit, at one query each.
    """

    def __init__(
        self,
        formula: Formula,
        probabilities: Floats,
        backend: Backend,
        *,
        noise: float = 0.0,
        membership: bool = False,
        **options: Any,
    ) -> None:
        self.noise, self.membership = noise, membership
        super().__init__(probabilities, backend, **options)
        self._formula, self._specified_share = formula, specified_share(formula, probabilities)
        self._chosen = 0
        if noise:
            self.notes.append(
                f"Each label was flipped with probability {noise:g}. The loss is against the "
                "formula itself. The spectrum's error bounds do not cover noise."
            )
        if membership:
            self.notes.append("Each shot was a membership query, which tells more than a copy.")

    @property
    def remaining(self) -> int | None:
        spent = self.copies + self.examples + self._chosen
        return None if self.budget is None else max(0, self.budget - spent)

    def labels_at(self, x: Booleans) -> Booleans:
        """Classical membership queries, each with fresh noise."""
        x = as_assignments(x, self.variables)
        self._afford(len(x))
        self.queries, self._chosen = self.queries + len(x), self._chosen + len(x)
        return self._labels(x)

    def _requests(self, basis: Floats, copies: int) -> list[Request]:
        lost, kept = 1 - (1 - 2 * self.noise) ** 2, 1.0 if self.membership else 0.5
        shots = self._preparation_rng.multinomial(
            copies, [lost * kept, lost * (1 - kept), 1 - lost]
        )
        experiments = (
            *(ScrambledExperiment(self._probabilities, basis, label) for label in (True, False)),
            DnfExperiment(self._formula, self._probabilities, basis, self.membership),
        )
        return [Request(each, n) for each, n in zip(experiments, shots.tolist(), strict=True) if n]

    def _examples(self, count: int) -> Examples:
        x = draw_inputs(self._probabilities, count, self._example_rng)
        return Examples(x, self._labels(x), self.noise)

    def _labels(self, x: Booleans) -> Booleans:
        flips = self._preparation_rng.random(len(x)) < self.noise
        return satisfied(self._formula.terms, x) ^ flips

    def epsilons(self, given: float | None) -> list[float]:
        # Labels alone decide it, so the variables that the formula never reads need not be drawn.
        formula, columns = self._formula.compacted()
        judges = self._judges(formula, self._probabilities[columns])
        return [given or judge.default_epsilon() for judge in judges]

    def learner_goal(self, epsilons: list[float]) -> float:
        """Every mistake may be on a specified input."""
        return min(epsilons[0], epsilons[-1] * self._specified_share)

    def check(self, hypothesis: Hypothesis, epsilons: list[float]) -> list[Check]:
        pairs = zip(self._judges(self._formula, self._probabilities), epsilons, strict=True)
        overall, *specified = (judge.check(hypothesis.predict, goal) for judge, goal in pairs)
        # A label can be too rare for any sample, so only the formula can say that it has one.
        if overall.looks_constant and not is_constant(self._formula, self._probabilities):
            overall = replace(overall, looks_constant=False)
        return [overall, *specified]

    def _judges(self, formula: Formula, probabilities: Floats) -> Iterator[Examiner]:
        patience = min(_PATIENT_EXAMPLES, _PATIENT_CELLS // formula.variables)
        for only_specified in (False, True)[: 1 + formula.is_partial]:
            draw = partial(self._draw_for_check, formula, probabilities, only_specified)
            yield Examiner(draw, binary=True, patience=patience)

    def _draw_for_check(
        self, formula: Formula, probabilities: Floats, only_specified: bool, count: int
    ) -> Iterator[tuple[Booleans, Booleans]]:
        self.check_examples += count
        while count:
            # Drawing spare inputs saves going round many times for the last few specified ones.
            size = round(2 * count / self._specified_share) if only_specified else count
            size = min(size, _CHECK_CELLS_AT_ONCE // formula.variables)
            x = draw_inputs(probabilities, size, self._check_rng)
            if only_specified:
                x = x[formula.specifies(x)][:count]
            count -= len(x)
            yield x, satisfied(formula.terms, x)
