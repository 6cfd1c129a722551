"""What qpn's gates share: a lazy definition, an inverse, and quick ways to write standard gates.

Angles are in turns: a phase of t turns is exp(2 pi i t). No definition has a global phase, which
OpenQASM 3 would lose.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

from qiskit.circuit import (
    CircuitInstruction,
    Clbit,
    Gate,
    IfElseOp,
    Measure,
    QuantumCircuit,
    Qubit,
)

from qpn.circuits.cost import Cost
from qpn.circuits.qiskit_internals import append, append_standard
from qpn.errors import InputError

_MEASURE = Measure()


class LazyGate(Gate):
    """A gate whose definition is built when it is first needed."""

    def __init__(self, name: str, num_qubits: int, label: str | None = None) -> None:
        super().__init__(name, num_qubits, [], label=label)

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits, name=self.name)
        self._write_definition(circuit)
        self.definition = circuit

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        raise NotImplementedError

    def cost(self) -> Cost:
        """The size of the definition, without building it."""
        raise NotImplementedError

    def inverse(self, annotated: bool = False) -> Gate:
        return _Inverse(self)


class _Inverse(LazyGate):
    def __init__(self, gate: LazyGate) -> None:
        super().__init__(f"{gate.name}_dg", gate.num_qubits)
        self._gate = gate

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        circuit.compose(self._gate.definition.inverse(), inplace=True)

    def cost(self) -> Cost:
        return self._gate.cost()

    def inverse(self, annotated: bool = False) -> Gate:
        return self._gate


def whole_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> int:
    """The value, if it is an integer from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f" from {low}" * math.isfinite(low) + f" to {high}" * math.isfinite(high)
        raise InputError(f"{name} must be a whole number{span}, not {value!r}.")
    return int(value)


def put(circuit: QuantumCircuit, name: str, *qubits: Qubit) -> None:
    """Append a standard gate that has no angle, without Qiskit's checks."""
    append_standard(circuit, name, qubits)


def turn(circuit: QuantumCircuit, name: str, turns: float, *qubits: Qubit) -> None:
    """Append a standard gate that has one angle, unless it does nothing."""
    if turns := math.remainder(turns, 1 if name in ("p", "cp") else 2):
        append_standard(circuit, name, qubits, (math.tau * turns,))


def put_each(circuit: QuantumCircuit, name: str, qubits: Iterable[Qubit]) -> None:
    for qubit in qubits:
        put(circuit, name, qubit)


def phase_each(circuit: QuantumCircuit, turns: Iterable[float], qubits: Iterable[Qubit]) -> None:
    for amount, qubit in zip(turns, qubits, strict=True):
        turn(circuit, "p", amount, qubit)


def place(circuit: QuantumCircuit, part: Gate | QuantumCircuit, qubits: Sequence[Qubit]) -> None:
    """Append a gate, or the gates of a circuit, in time that does not grow with `circuit`."""
    if isinstance(part, Gate):
        append(circuit, CircuitInstruction(part, qubits))
        return
    wire = dict(zip(part.qubits, qubits, strict=True))
    for step in part.data:
        append(circuit, step.replace(qubits=[wire[qubit] for qubit in step.qubits]))


def measure(circuit: QuantumCircuit, qubits: Iterable[Qubit], bits: Iterable[Clbit]) -> None:
    for qubit, bit in zip(qubits, bits, strict=True):
        append(circuit, CircuitInstruction(_MEASURE, (qubit,), (bit,)))


def phases_if(circuit: QuantumCircuit, bit: Clbit, phases: Mapping[Qubit, float]) -> None:
    """Feed forward: apply the phases if a measured bit is 1."""
    qubits = [qubit for qubit, turns in phases.items() if turns % 1]
    if qubits:
        body = QuantumCircuit(qubits, [bit])
        phase_each(body, (phases[qubit] for qubit in qubits), qubits)
        append(circuit, CircuitInstruction(IfElseOp((bit, True), body), qubits, (bit,)))


def cross(circuit: QuantumCircuit, carrier: Qubit, neighbour: Qubit) -> None:
    """A CX from the carrier to its neighbour and then a swap, which together are two CX gates."""
    put(circuit, "cx", neighbour, carrier)
    put(circuit, "cx", carrier, neighbour)
