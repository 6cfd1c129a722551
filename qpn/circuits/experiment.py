"""What a backend is asked to run: one measurement of one copy of an example state."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit

from qpn.arguments import checked_dataclass
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats


@checked_dataclass
@dataclass(frozen=True)
class Style:
    """How to write an experiment as gates. Every style has the same distribution of outcomes.

    Backends choose a style by themselves. The fields combine.

    Args:
        line: Order the qubits so that, as far as possible, gates join neighbours. The label or
            the accumulator walks past the inputs, and there is one register, `line`. It suits
            devices and matrix-product states.
        dynamic: Use mid-circuit measurement and feed-forward where they save two-qubit gates:
            transforms are semiclassical, and an accumulator is uncomputed by measurement.
        native: For a simulator: write tables as whole diagonals and small blocks as matrices. A
            neuron's circuit then needs no transpiler for Aer.

    Example:
        >>> import qpn
        >>> style = qpn.circuits.Style(dynamic=True)
        >>> qpn.circuits.fourier_circuit(qpn.example_problem(), style=style).has_control_flow_op()
        True
    """

    line: bool = False
    dynamic: bool = False
    native: bool = False


@dataclass(frozen=True)
class Preparation:
    """The first gates of several experiments, in the native style, and the way to finish each."""

    circuit: QuantumCircuit
    rest_of: Callable[[Any], QuantumCircuit]
    """From an experiment to its other gates and its measurements. Any further qubits come last."""


class Experiment(ABC):
    """A measured circuit, kept as a description until a backend needs its gates.

    A subclass gives `num_qubits`, `num_bits` and `circuit`. All else is optional, and lets a
    backend share work between experiments or emulate them.

    Example:
        >>> import qpn
        >>> from qiskit import QuantumCircuit
        >>> class Coin(qpn.circuits.Experiment):
        ...     num_qubits = num_bits = 1
        ...
        ...     def circuit(self, style=None):
        ...         circuit = QuantumCircuit(1)
        ...         circuit.h(0)
        ...         return circuit.measure_all(inplace=False)
        >>> Coin().circuit().num_clbits
        1
    """

    @property
    @abstractmethod
    def num_qubits(self) -> int:
        """The width of the circuit, known without building it."""

    @property
    @abstractmethod
    def num_bits(self) -> int:
        """The number of outcome bits. They are the first classical bits, in every style."""

    @property
    def entangled_qubits(self) -> int:
        """A bound on the number of qubits that any gate joins to another."""
        return self.num_qubits

    @property
    def bond_dimension(self) -> int:
        """About the largest bond that a matrix-product state needs, in the native line style.

        It is for choosing a method of simulation, and never for truncating a state.
        """
        return 1 << self.num_qubits // 2

    @abstractmethod
    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        """The circuit with its measurements, in a `style` or by default the plain one."""

    @property
    def template_key(self) -> Hashable | None:
        """Equal for experiments that differ only in angles, and so share one `template`.

        None if the experiment has no template.
        """
        return None

    def template(self, style: Style | None = None) -> QuantumCircuit:
        """The circuit with its angles left open, as the elements of one `ParameterVector`."""
        return self.circuit(style)

    @property
    def angles(self) -> Floats:
        """This experiment's value, in radians, for each element of that vector, in every style."""
        return np.zeros(0)

    def angles_for(self, template: QuantumCircuit) -> Floats:
        """The values of `template.parameters`, of which a transpiler may have dropped some."""
        return self.angles[[parameter.index for parameter in template.parameters]]

    def bind(self, template: QuantumCircuit) -> QuantumCircuit:
        """A copy of a template, placed or not, with this experiment's angles."""
        return template.assign_parameters(self.angles_for(template))

    def preparation_key(self, style: Style) -> Hashable | None:
        """Equal for experiments with one `preparation`, which a simulator need run only once."""
        return None

    def preparation(self, style: Style) -> Preparation:
        """The gates, in a native `style`, that all experiments of this key start with."""
        raise NotImplementedError

    @property
    def stack_key(self) -> Hashable | None:
        """Equal for small experiments that a simulator can run as one `stack`."""
        return None

    @classmethod
    def stack(cls, experiments: Sequence[Self]) -> tuple[QuantumCircuit, Sequence[Qubit]]:
        """One native circuit for 2, 4, 8, ... experiments, and the register that selects each."""
        raise NotImplementedError

    @classmethod
    def emulate(
        cls, experiments: Sequence[Self], shots: Sequence[int], rng: np.random.Generator
    ) -> list[Booleans]:
        """The outcome bits of experiments of one `emulation_group`, drawn without any gate."""
        raise InputError(f"the emulator cannot draw a {cls.__name__}. Use the backend aer.")

    def outcome_probabilities(self) -> Floats:
        """The exact probability of each outcome, where the emulator can give it."""
        raise InputError(f"the emulator has no exact probabilities for a {type(self).__name__}.")

    @property
    def emulation_group(self) -> Hashable:
        """Equal for experiments that are quicker to emulate together."""
        return id(self)

    @property
    def emulation_error(self) -> float:
        """A bound on the total variation distance between an emulated shot and an ideal one."""
        return 0.0
