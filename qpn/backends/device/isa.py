"""Checking a circuit against a device's instruction set. IBM's client sends anything."""

import math
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qpn.backends.device.line import is_dead
from qpn.circuits.gates import turn
from qpn.circuits.qiskit_internals import append, append_standard
from qpn.errors import BackendError


def with_open_angles_in_rz(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same up to a global phase, which the transpiler would build from every open angle."""
    if not circuit.num_parameters:
        return circuit
    written = circuit.copy_empty_like()
    for step in circuit.data:
        if step.name not in ("p", "ry") or not step.is_parameterized():
            append(written, step)
            continue
        quarter = 0.25 * (step.name == "ry")
        turn(written, "rx", quarter, *step.qubits)
        append_standard(written, "rz", step.qubits, step.params)
        turn(written, "rx", -quarter, *step.qubits)
    return written


def check_isa(circuit: QuantumCircuit, target: Target, places: Sequence[int] = ()) -> None:
    """Refuse a foreign gate, an uncoupled or dead pair, or an angle that is out of range."""
    place = dict(zip(circuit.qubits, places or range(circuit.num_qubits), strict=True))
    seen = set()
    for step in circuit.data:
        name, qubits = step.name, tuple(place[qubit] for qubit in step.qubits)
        if name == "rzz" and not 0 <= float(step.params[0]) <= math.pi / 2:
            raise _refusal(f"rzz has the angle {step.params[0]:.3g}, outside 0 to pi/2")
        if step.is_control_flow():
            for block in step.operation.blocks:
                check_isa(block, target, qubits)
        if name == "barrier" or (name, qubits) in seen:
            continue
        if not target.instruction_supported(name, qubits):
            raise _refusal(f"it has no {name} on the qubits {qubits}")
        if len(qubits) == 2 and not step.is_control_flow() and is_dead(target, name, qubits):
            raise _refusal(f"its coupler {qubits} is dead")
        seen.add((name, qubits))


def _refusal(cause: str) -> BackendError:
    return BackendError(
        f"a circuit does not fit the device: {cause}. Nothing was sent. Try another device."
    )
