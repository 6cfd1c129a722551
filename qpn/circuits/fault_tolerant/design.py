"""A fault-tolerant circuit, kept as a recipe until it is counted or built."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from qiskit.circuit import (
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    IfElseOp,
    QuantumCircuit,
    QuantumRegister,
    Qubit,
)

from qpn import limits, progress
from qpn.circuits.fault_tolerant.cost import LogicalCost, logical_depth
from qpn.circuits.fault_tolerant.rotations import (
    FINEST_ERROR,
    best_t_gates,
    synthesised,
    usual_t_gates,
)
from qpn.circuits.fault_tolerant.writer import T_PER_TOFFOLI, Construction, Step, Writer
from qpn.circuits.gates import measure, put, whole_number
from qpn.circuits.qiskit_internals import append
from qpn.errors import InputError, KeyFault, TooLargeError

DEFAULT_ERROR = 1e-3
_LEAST_ERROR, _MOST_ERROR = 1e-7, 0.1
# A count synthesises this many different rotations, at some 5 ms each, and builds this many gates.
_MOST_SYNTHESISED, _MOST_BUILT = 120, 30_000
# The Clifford gates that come with each, about.
_GATES_PER_TOFFOLI, _GATES_PER_T = 30, 3


def check_allowance(error: float, work_qubits: int | None) -> None:
    if not _LEAST_ERROR <= error <= _MOST_ERROR:
        message = f"must be from {_LEAST_ERROR:g} to {_MOST_ERROR:g}, not {error!r}."
        raise KeyFault({"error": message})
    if work_qubits is not None:
        whole_number("work_qubits", work_qubits, 0)


@dataclass(frozen=True, eq=False)
class Design:
    """A construction on named registers, within an error and a number of work qubits.

    The error bounds the trace distance from the exact circuit's result, and so the change in the
    probability of any set of outcomes. The registers `work` and `spent` come last.
    """

    name: str
    construction: Construction
    qubits: Mapping[str, int]
    outcomes: Mapping[str, int] = field(default_factory=dict)
    error: float = DEFAULT_ERROR
    work_qubits: int | None = None
    can_be_built: bool = True
    """Otherwise it only sketches, and all its counts are from formulas."""

    def narrowest(self) -> "Design":
        """The same with the fewest work qubits that qpn can do with."""
        return replace(self, work_qubits=self._written(0, sketch=True).work_qubits)

    def cost(self) -> LogicalCost:
        """The counts of `circuit()`. If that is small, it is built for its depth."""
        writer = self._sketch
        error, angles = _rotation_error(writer), writer.angles
        is_exact = self.can_be_built and len(angles) <= _MOST_SYNTHESISED and error >= FINEST_ERROR
        usual = usual_t_gates(error)
        lengths = {a: synthesised(a, error).t_gates if is_exact else usual for a in angles}
        rotated = sum(lengths[angle] * count for angle, count in angles.items())
        saving = writer.fitted_saving + max(0, rotated - angles.total() * best_t_gates(error))
        t_gates = writer.t_gates + round(rotated)
        t_total = t_gates + T_PER_TOFFOLI * writer.toffolis
        depth = writer.layers + round(writer.rotation_layers * max(lengths.values(), default=0))
        is_built = is_exact and self._gates <= _MOST_BUILT
        return LogicalCost(
            logical_qubits=sum(self.qubits.values()) + writer.work_qubits,
            work_qubits=writer.work_qubits,
            toffoli_gates=writer.toffolis,
            t_gates=t_gates,
            t_total=t_total,
            best_t_total=t_total - round(saving),
            rotations=angles.total() + writer.fitted_rotations,
            depth=logical_depth(self.circuit()) if is_built else depth,
            measurements=writer.measurements,
            t_is_exact=is_exact,
            depth_is_exact=is_built or not depth,
        )

    def circuit(self) -> QuantumCircuit:
        """Clifford gates, `t`, `tdg`, `ccx`, measurements and resets, some conditioned on a bit."""
        if self._gates > limits.EXPORT_GATES:
            raise TooLargeError(
                f"the fault-tolerant circuit has about {self._gates:,} gates, past the limit of "
                f"{limits.EXPORT_GATES:,}. Use fewer bits, or count it with qpn resources."
            )
        writer = self._written(self._sketch.work_limit, sketch=False)
        work = writer.work_qubits
        erased = sorted({~s[2] for s in writer.steps if s[0] == "measure" and s[2] < 0})
        qubits, bits = {**self.qubits, "work": work}, {**self.outcomes, "spent": len(erased)}
        circuit = QuantumCircuit(
            *(QuantumRegister(size, name) for name, size in qubits.items() if size),
            *(ClassicalRegister(size, name) for name, size in bits.items() if size),
            name=self.name,
        )
        numbers = [*range(sum(self.outcomes.values())), *(~qubit for qubit in erased)]
        clbits = dict(zip(numbers, circuit.clbits, strict=True))
        phase = _append(circuit, writer.steps, circuit.qubits, clbits, _rotation_error(writer))
        circuit.global_phase = math.tau * ((writer.phase + phase) % 1)
        return circuit

    @property
    def _gates(self) -> int:
        writer = self._sketch
        t_gates = writer.t_gates + writer.angles.total() * usual_t_gates(_rotation_error(writer))
        gates = _GATES_PER_TOFFOLI * writer.toffolis + _GATES_PER_T * t_gates + writer.table_gates
        return round(gates) + sum(self.qubits.values())

    @cached_property
    def _sketch(self) -> Writer:
        limit = aim = math.inf if self.work_qubits is None else self.work_qubits
        # An early part may keep qubits that a later one cannot do without. Then aim lower.
        while (writer := self._written(aim, sketch=True)).work_qubits > limit:
            if not aim:
                raise InputError(
                    f"the circuit needs at least {writer.work_qubits:,} work qubits, not "
                    f"{limit:,}. Allow that many."
                )
            aim = max(0, min(aim - (writer.work_qubits - limit), aim * 4 // 5))
        return writer

    def _written(self, work_limit: float, *, sketch: bool) -> Writer:
        writer = Writer(sum(self.qubits.values()), self.error, work_limit, sketch=sketch)
        self.construction(writer)
        writer.drop_gradient()
        return writer


def _rotation_error(writer: Writer) -> float:
    """An equal part of what is left, rounded down so that like circuits share their rotations."""
    if not writer.angles:
        return _MOST_ERROR
    return 2 ** (math.floor(2 * math.log2(writer.error_left / writer.angles.total())) / 2)


def _append(
    circuit: QuantumCircuit,
    steps: Sequence[Step],
    qubits: Sequence[Qubit],
    clbits: Mapping[int, Clbit],
    error: float,
) -> float:
    """Write the steps as gates, and give the global phase of their rotations, in turns."""
    phase = 0.0
    for name, *on in progress.track(steps, "Writing gates"):
        if name == "rotate":
            rotation = synthesised(on[1], error)
            phase += rotation.phase
            for gate in rotation.gates:
                put(circuit, gate, qubits[on[0]])
        elif name == "measure":
            measure(circuit, [qubits[on[0]]], [clbits[on[1]]])
        elif name == "reset":
            circuit.reset(qubits[on[0]])
        elif name == "if":
            outcome, gates = clbits[on[0]], on[1]
            wires = [qubits[i] for i in sorted({i for gate in gates for i in gate[1:]})]
            body = QuantumCircuit(wires, [outcome])
            for gate, *places in gates:
                put(body, gate, *(qubits[i] for i in places))
            append(circuit, CircuitInstruction(IfElseOp((outcome, True), body), wires, (outcome,)))
        else:
            put(circuit, name, *(qubits[i] for i in on))
    return phase
