"""The oracle of a periodic-neuron problem."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from qpn.arguments import checked
from qpn.backends.registry import BackendLike
from qpn.core.check import Check, Examiner
from qpn.core.run import Run
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.frame import Frame
from qpn.model.labels import register_values
from qpn.model.network import Network
from qpn.model.observables import Answer, Observable
from qpn.model.problem import Problem
from qpn.model.readouts import Readout
from qpn.model.series import Neuron
from qpn.neurons.emulation.choice import sampling_error
from qpn.neurons.emulation.exact import outcome_probabilities
from qpn.neurons.encoding import GridTarget, example_state
from qpn.neurons.estimators.aliases import phase_drift
from qpn.neurons.estimators.audit import audited_errors
from qpn.neurons.estimators.population import loss_and_gradient
from qpn.neurons.estimators.regression import pack, squared_error
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.oracles.components import component_parts, component_states
from qpn.neurons.oracles.noisy import NoisyCopies
from qpn.neurons.oracles.queries import ShotAnswers, WorstCaseAnswers, moves
from qpn.neurons.oracles.slicing import (
    Part,
    fits_whole,
    is_worth_slicing,
    neuron_values,
    slices,
    was_sliced,
)
from qpn.neurons.oracles.states import StateOracle
from qpn.neurons.states import ExampleState

_CHUNK_VALUES = 1 << 22
# Examples, and more for each weight, on which the check measures the errors of a learner's weights.
_AUDIT_EXAMPLES, _AUDIT_EXAMPLES_A_WEIGHT = 2000, 8
# A gradient that has no closed form is a mean over this many examples, good to about 0.005.
_GRADIENT_EXAMPLES = 1 << 16


class NeuronOracle(StateOracle):
    """Gives Fourier samples, statistical queries and classical examples, and counts all three.

    Args:
        problem: Its target stays inside the oracle.
        backend: Where the circuits run.
        seed: The same seed gives the same answers.
        budget: The most copies that may be spent.
        failure_probability: The chance that a batch of shots puts any query's answer outside its
            error bar.
        worst_case: "up", "down" or "random". Queries are then answered without shots, by the
            exact expectation moved that way by the whole tolerance. With the register label, this
            needs at most 20 input bits in all.
        classical: Count examples and queries against the budget, in place of copies.
        standard: Give examples and gradients in the units of the state: x less the grid's origin,
            and g less the label's offset, over its unit. `frame` converts a result back.

    Attributes:
        setting: All that a learner is told of the problem.
        copies: The example states consumed, discarded shots included.
        queries: The statistical, gradient and membership queries answered.
        examples: The classical examples handed out.

    Raises:
        InputError: For a bad argument. A request past the budget raises `BudgetError`.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.example_problem(), "emulator", seed=1)
        >>> [shots] = oracle.sample([(qpn.FourierReadout((qpn.Window(0, bits=8),)), 100)])
        >>> x, y = oracle.draw_examples(10)
        >>> oracle.copies, oracle.examples
        (100, 10)
        >>> oracle.query(qpn.InnerProduct(coordinate=0, shift=22), tolerance=0.05).error <= 0.05
        True
    """

    @checked
    def __init__(
        self,
        problem: Problem,
        backend: BackendLike = "aer",
        *,
        seed: int | None = None,
        budget: int | None = None,
        failure_probability: float = 0.01,
        worst_case: str | None = None,
        classical: bool = False,
        standard: bool = False,
    ) -> None:
        super().__init__(example_state(problem), backend, seed=seed, budget=budget)
        if not 0 < failure_probability < 1:
            raise InputError("failure_probability must lie between 0 and 1.")
        self._target = GridTarget(problem)
        self.setting = replace(problem.setting, origin=(0.0,)) if standard else problem.setting
        self.frame = self._target.frame if standard else Frame(np.zeros(self.setting.dimension))
        """From the problem's units to those of the examples."""
        self.worst_case = worst_case
        self.sliced = False
        """Whether some inputs were drawn classically, so that a circuit held only the rest."""
        self.used_whole_state = False
        """Whether any circuit held the whole state, and so any approximation that is in it."""
        self.emulation_error = 0.0
        """A bound on how far, in total variation, any emulated shot was from an ideal one."""
        self._components = [(1.0, self._state)]
        if not problem.target.black_box:
            self._components = component_states(self._state)
        self.is_mixed = len(self._components) > 1
        """Whether each copy holds one component of a mixture."""
        self._problem, self._classical = problem, classical
        self.noisy = NoisyCopies(problem, self._state, self._target, self._preparation_rng)
        patience = max(_AUDIT_EXAMPLES, _CHUNK_VALUES // 16 // self.setting.dimension)
        self._examiner = Examiner(self._fresh_examples, binary=False, patience=patience)
        self._answers: ShotAnswers | WorstCaseAnswers = ShotAnswers(
            self._measure, failure_probability
        )
        if worst_case is not None:
            self._answers = WorstCaseAnswers(self._probabilities, worst_case, self._preparation_rng)

    def open(self, run: Run, epsilon: float | None) -> None:
        """Take any shots that are needed before a learner starts."""

    @property
    def rounding_loss(self) -> float:
        """About the most that rounded labels add to a right neuron's loss on the examples."""
        return 0.0

    @property
    def remaining(self) -> int | None:
        if self._classical and self.budget is not None:
            return self.budget - self.examples - self.queries
        return super().remaining

    @checked
    def query(self, observable: Observable, tolerance: float) -> Answer:
        """Estimate an observable's mean to within `tolerance`.

        It takes the shots that Hoeffding's inequality demands. The answer has a `value`, and as its
        `error` Chernoff's bar, which is never wider than the tolerance. That covers shot noise
        alone: a device's bias comes on top.
        """
        return self.query_all([observable], tolerance)[0]

    @checked
    def query_all(self, observables: Sequence[Observable], tolerance: float) -> list[Answer]:
        """An answer for each observable, as from `query`, in at most one round trip.

        One batch answers a whole family, such as all bands of a window. The failure probability is
        split over the family, so it holds for queries that depend on earlier answers.
        """
        if not 0 < tolerance < math.inf:
            raise InputError(f"tolerance must be positive, not {tolerance}.")
        answers = self._answers.answer(observables, tolerance)
        self.queries += len(observables)
        return answers

    def query_cost(self, observables: Sequence[Observable], tolerance: float) -> int:
        """The copies that `query_all` would spend."""
        return sum(self._answers.shots_needed(observables, tolerance).values())

    @checked
    def draw_examples(self, count: int) -> tuple[Floats, Floats]:
        """Classical examples: x of shape (count, dimension), and g(x)."""
        if self._classical:
            self._afford(count)
        self.examples += count
        return self._gather(count, self._example_rng)

    def labels_at(self, x: Floats) -> Floats:
        """Membership queries: the labels of chosen grid points, each with fresh noise."""
        registers = self.setting.registers(x)
        if self._classical:
            self._afford(len(registers))
        self.queries += len(registers)
        return self.frame.labels(self._noisy_labels(registers, self._example_rng))

    def exact_gradient(self, neuron: Neuron, noise: float = 0.0) -> tuple[float, Floats]:
        """The true loss of `neuron` and its gradient, each entry with Gaussian noise."""
        target = self._problem.target.single_neuron
        if target is None:
            raise InputError("exact gradients need a periodic neuron as the target. Sample them.")
        if self._classical:
            self._afford(1)
        self.queries += 1
        loss, gradient = loss_and_gradient(
            self.setting, self.frame.to_standard(target.neuron), neuron
        )
        errors = self._example_rng.normal(0, noise, len(gradient) + 1)
        return loss + errors[0], gradient + errors[1:]

    def series_gradient(self, neuron: Neuron, tolerance: float) -> tuple[float, Floats]:
        """The loss of `neuron`, and its gradient in beta, the sines and the constant.

        It is the classical access of Theorems 8 and 12, and counts as one query. Each number is off
        by the whole `tolerance`, the way of `worst_case` or else at random.
        """
        target, setting = self._problem.target.single_neuron, self.setting
        if target and target.series and setting.distribution.is_product:
            truth = self.frame.to_standard(target.neuron)
            loss, gradient = loss_and_gradient(setting, truth, neuron)
        else:
            loss, gradient = squared_error(pack(neuron), *self._unseen_examples, len(neuron.beta))
        self.queries += 1
        exact = np.r_[loss, gradient[setting.dimension :]]
        moved = exact + tolerance * moves(
            self.worst_case or "random", len(exact), self._example_rng
        )
        return float(moved[0]), moved[1:]

    @cached_property
    def _unseen_examples(self) -> tuple[Floats, Floats]:
        """They stay in the oracle, so they count with the check's and not with the learner's."""
        x, y = self.draw_examples(_GRADIENT_EXAMPLES)
        self.examples, self.check_examples = self.examples - len(y), self.check_examples + len(y)
        return x, y

    def default_epsilon(self) -> float:
        """A share of the labels' variance, from examples that no learner sees."""
        return self._examiner.default_epsilon()

    def check(
        self, hypothesis: Neuron | Network, epsilon: float, *, gave_up: bool = False
    ) -> Check:
        """The final check of a hypothesis in the problem's units, on fresh examples."""
        low, high = self._target.range
        least, most = Network.of(hypothesis).range(self._problem.setting.phase_range)
        reach = max(high - least, most - low) + self._problem.label.errors.largest
        return self._examiner.check(
            hypothesis, epsilon, reach=reach, gave_up=gave_up, seen_to_vary=low < high
        )

    def audit(self, network: Network) -> Floats:
        """For a learner without errors: how far its weights are from a fit to fresh examples."""
        waves = max(len(network.neurons), len(network.waves[1]) * (len(network.neurons) > 1))
        count = _AUDIT_EXAMPLES + _AUDIT_EXAMPLES_A_WEIGHT * self.setting.dimension * waves
        self.check_examples += count
        return audited_errors(*self._gather(count, self._check_rng), network, self.setting)

    def alias_doubts(self, network: Network) -> Floats:
        """What clustered inputs add to the errors of weights that fit them."""
        if not self.setting.distribution.may_be_clustered:
            return np.zeros(network.weights.shape)
        count = _AUDIT_EXAMPLES + _AUDIT_EXAMPLES_A_WEIGHT * self.setting.dimension
        self.check_examples += count
        return phase_drift(*self._gather(count, self._check_rng), network, self.setting).doubts

    def _fresh_examples(self, count: int) -> Iterator[tuple[Floats, Floats]]:
        self.check_examples += count
        for registers, labels in self._draw(count, self._check_rng):
            yield self._problem.setting.points(registers), labels

    def _gather(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        x, y, start = np.empty((count, self.setting.dimension)), np.empty(count), 0
        for registers, labels in self._draw(count, rng):
            rows = slice(start, start := start + len(labels))
            x[rows], y[rows] = self.setting.points(registers), self.frame.labels(labels)
        return x, y

    def _draw(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Integers, Floats]]:
        """Examples in chunks, which bounds the memory that the steps in between take."""
        for size in np.diff([*range(0, count, _CHUNK_VALUES // self.setting.dimension), count]):
            registers = self.setting.distribution.draw(size, rng)
            yield registers, self._noisy_labels(registers, rng)

    def _noisy_labels(self, registers: Integers, rng: np.random.Generator) -> Floats:
        return self._target(registers) + self._problem.label.errors.draw(len(registers), rng)

    def _remember(self, readout: dict[str, Any], bits: Booleans) -> None:
        self.sliced |= was_sliced(readout, self.setting) or self.is_mixed
        super()._remember(readout, bits)

    def _split(self, readout: Readout, shots: int) -> list[Part]:
        if self._problem.label.noise and not self.is_mixed:
            self.sliced |= self.noisy.is_sliced(readout)
            if self.noisy.holds_whole_state(readout):
                self._note_whole(readout, self._state)
            return self.noisy.parts(readout, shots)
        # Whoever sets phase_bits wants the arithmetic circuit, wherever it can serve as it is.
        shed_work, rng = not self._problem.label.phase_bits, self._preparation_rng
        is_smaller = is_worth_slicing(self._state, readout, to_shed_work=shed_work)
        if is_smaller and not fits_whole(self._state, self._backend):
            self.sliced = True
            return slices(self._state, self._tables, readout, shots, rng)
        self.sliced |= self.is_mixed
        return component_parts(self._components, partial(self._whole, readout), shots, rng)

    def _whole(self, readout: Readout, state: ExampleState, shots: int) -> list[Part]:
        self._note_whole(readout, state)
        if self._problem.label.noise:
            noisy = NoisyCopies(self._problem, state, self._target, self._preparation_rng)
            return noisy.parts(readout, shots)
        return [(NeuronExperiment(state, readout), np.arange(shots))]

    def _note_whole(self, readout: Readout, state: ExampleState) -> None:
        self.used_whole_state = True
        if self._backend.emulated:
            self.emulation_error = max(self.emulation_error, sampling_error(state, readout))

    def _tables(self, corners: Integers, offsets: Integers) -> Integers:
        """A slice is small enough for a table, so it is exact unless phase_bits was set."""
        target, bits = self._problem.target.single_neuron, self.setting.label_bits or 1
        if self._problem.label.phase_bits:
            rounded = self._state.rounded_labels(corners[:, None] + offsets)
            if rounded is not None:
                self.used_whole_state = True
                return rounded
        if target is None or target.series is None:
            return register_values(self._target.held(corners[:, None] + offsets), bits)
        held = self._target.frame.to_standard(target.neuron)
        return register_values(neuron_values(held, self.setting, corners, offsets), bits)

    def _probabilities(self, readout: Readout) -> Floats:
        self._check(readout)
        if self._problem.label.noise:
            raise InputError("label.noise: worst-case answers are for clean labels. Remove it.")
        self.used_whole_state = True
        return outcome_probabilities(self._state, readout)
