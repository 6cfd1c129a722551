"""The oracle of a neuron that is known only through copies of its state."""

from typing import Any, cast

import numpy as np

from qpn.core import inspection
from qpn.core.check import VARIANCE_SHARE, Check, clean_examples
from qpn.core.run import Run
from qpn.core.stock import KIND, Needs, Stock, check_backend
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.boxed import BoxedState
from qpn.neurons.estimators.audit import audited_errors
from qpn.neurons.estimators.rounded import cell_middles, rounded
from qpn.neurons.oracles.neuron import NeuronOracle

# What the built-in learners ask for when their labels are not exact, and more for each term.
_TRAINING_EXAMPLES, _TRAINING_EXAMPLES_A_TERM = 3000, 60
# The labels' variance, before any is seen: that of two equal harmonics.
_USUAL_VARIANCE = 0.25
# A hypothesis with a few misses needs this many times the examples of one with none.
_CHECK_SLACK = 1.5
# A learner may spend all that is left in one batch, so its examples must be measured first.
_BUDGET_SHARE = 0.75
# Copies that only show whether the state is the one described, and their most of a budget.
_INSPECTED, _INSPECTED_SHARE = 1024, 8
# Draws from the stated distribution, in all coordinates together, that copies are compared with.
_REFERENCE_VALUES, _FEWEST_REFERENCES = 1 << 16, 4096


class CircuitOracle(NeuronOracle):
    """Examples come from the target's function or, without one, from measuring a register label.

    Call `open` before a learner starts.
    """

    def __init__(self, problem: Problem, *arguments: Any, **options: Any) -> None:
        for key in ("noise", "phase_bits", "table_bits"):
            if getattr(problem.label, key):
                raise InputError(f"label.{key}: qpn does not build this state. Remove the key.")
        if options.get("worst_case"):
            raise InputError("worst_case: exact answers need a known target. Leave it out.")
        super().__init__(problem, *arguments, **options)
        self._box, self._is_closed = cast(BoxedState, self._state).box, False
        check_backend(self._box, self._backend)
        has_function = getattr(problem.target.black_box, "function", None) is not None
        self.rounding_bits = None if has_function else self.setting.label_bits
        """The width of the register that examples are read from, if they are."""
        self.has_examples = has_function or self.rounding_bits is not None
        self.stock = Stock(self._box, self._measure_copies, self._allowance, self._decode)
        self.state_notes: list[str] = []
        self.training: list[tuple[Floats, Floats]] = []
        """The measured examples that the learner drew, with labels as the state holds them."""

    def open(self, run: Run, epsilon: float | None) -> None:
        """Measure the first copies, and refuse a state that is not the one described."""
        self._is_closed, setting = run.is_closed, self.setting
        if self.rounding_bits:
            self.stock.open(_needs(setting, (epsilon or 0) / self._target.frame.unit**2))
        elif not self._classical:
            self.stock.fill(min(_INSPECTED, (self.budget or 1 << 62) // _INSPECTED_SHARE))
        if len(self.stock.rows):
            self._inspect(*np.hsplit(self.stock.rows, [self._box.state_bits]))

    def _inspect(self, rows: Booleans, work: Booleans) -> None:
        setting, names = self._problem.setting, list(self._box.sizes)[:-1]
        self.state_notes = inspection.work_notes(work)
        # A function is tried on draws from [inputs], so those must be right whatever the prior.
        if self._problem.prior.inputs != "unknown" or (
            self.has_examples and not self.rounding_bits
        ):
            count = max(_FEWEST_REFERENCES, _REFERENCE_VALUES // setting.dimension)
            drawn = setting.distribution.draw(count, np.random.default_rng(0))
            self.state_notes += inspection.input_notes(self._inputs(rows), drawn, names, "[inputs]")
        if setting.label_bits:
            self.state_notes += inspection.label_notes(rows, setting.label_bits)

    @property
    def rounding_loss(self) -> float:
        return (self._cell * self._target.frame.unit) ** 2 / 8

    @property
    def remaining(self) -> int | None:
        if self._classical and self.rounding_bits and self.budget is not None:
            return (self._allowance() or 0) + self.stock.spare
        return super().remaining

    def draw_examples(self, count: int) -> tuple[Floats, Floats]:
        """Measured examples may be fewer than `count`, if the budget has no more."""
        if not self.has_examples:
            raise InputError(
                "an amplitude label gives no examples. Give the target a function, or use a "
                "method that needs none."
            )
        if not self.rounding_bits:
            return super().draw_examples(count)
        registers, held = self.stock.for_learner(count)
        self.examples += len(held)
        self.training.append((self.setting.points(registers), self.frame.labels(held)))
        return self.training[-1]

    def default_epsilon(self) -> float:
        if self.rounding_bits:
            return self.stock.default_epsilon(binary=False)
        return super().default_epsilon() if self.has_examples else VARIANCE_SHARE / 2

    def check(
        self, hypothesis: Neuron | Network, epsilon: float, *, gave_up: bool = False
    ) -> Check:
        """With measured labels, it is the hypothesis as the register rounds it that is checked."""
        if not (bits := self.rounding_bits):
            return super().check(hypothesis, epsilon, gave_up=gave_up)
        frame = self._target.frame

        def predict(registers: Integers) -> Floats:
            held = frame.labels(hypothesis(self._problem.setting.points(registers)))
            return frame.offset + frame.unit * rounded(held, bits)

        reach = (2 - self._cell) * frame.unit
        check = self.stock.check(predict, epsilon, binary=False, reach=reach, gave_up=gave_up)
        self.check_examples += self.stock.checked
        return check

    def audit(self, network: Network) -> Floats:
        """It needs no fresh copies, so it reads all that were measured."""
        if not self.rounding_bits:
            return super().audit(network)
        registers, labels = self._decode(self.stock.rows)
        x, y = self.setting.points(registers), self.frame.labels(labels)
        return audited_errors(x, y, network, self.setting)

    def labels_at(self, x: Floats) -> Floats:
        if self.rounding_bits or not self.has_examples:
            raise InputError("copies of a state answer no membership query. Give a function too.")
        return super().labels_at(x)

    def exact_gradient(self, neuron: Neuron, noise: float = 0.0) -> tuple[float, Floats]:
        raise InputError("exact gradients need a known target, and not a circuit. Sample them.")

    def _remember(self, readout: dict[str, Any], bits: Booleans) -> None:
        if readout["kind"] == KIND:
            self._count_as_measured(len(bits))
            self.stock.add(bits)
        else:
            super()._remember(readout, bits)

    @property
    def _cell(self) -> float:
        return 2.0 ** (1 - self.rounding_bits) if self.rounding_bits else 0.0

    def _allowance(self) -> int | None:
        if self._is_closed:
            return 0
        return None if self.budget is None else self.budget - self.copies - self.measured_copies

    def _inputs(self, rows: Booleans) -> Integers:
        dimension, bits = self.setting.dimension, self.setting.bits
        return _numbers(rows[:, : dimension * bits].reshape(len(rows), dimension, bits))

    def _decode(self, rows: Booleans) -> tuple[Integers, Floats]:
        """Register values, and labels in the problem's units."""
        bits, end, frame = self.rounding_bits or 1, self._box.state_bits, self._target.frame
        held = cell_middles(_numbers(rows[:, end - bits : end]), bits)
        return self._inputs(rows), frame.offset + frame.unit * held


def planned_measured_copies(problem: Problem, epsilon: float | None) -> int:
    """Those that a quantum method's run measures as they are at its start, without a budget."""
    if not (box := problem.target.black_box):
        return 0
    if box.function is not None or not problem.setting.label_bits:
        return _INSPECTED
    return _needs(problem.setting, (epsilon or 0) / (problem.label.unit or 1) ** 2).first_batch


def _needs(setting: Setting, goal: float) -> Needs:
    """For examples that are read from a register label. A goal of 0 means the default."""
    terms = setting.neurons * (setting.dimension + 2 * setting.harmonics) + 1
    reach = 2 - 2.0 ** (1 - (setting.label_bits or 1))
    check = int(_CHECK_SLACK * clean_examples(reach**2, goal or VARIANCE_SHARE * _USUAL_VARIANCE))
    return Needs(_TRAINING_EXAMPLES + _TRAINING_EXAMPLES_A_TERM * terms, check, _BUDGET_SHARE)


def _numbers(bits: Booleans) -> Integers:
    return bits @ (1 << np.arange(bits.shape[-1]))
