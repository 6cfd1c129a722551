"""The fault-tolerant form of a gate or a circuit of your own."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Instruction

from qpn.arguments import checked
from qpn.circuits.fault_tolerant.design import DEFAULT_ERROR, Design, check_allowance
from qpn.circuits.fault_tolerant.lowering import write_lowered
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.labels.base import LabelGate
from qpn.errors import InputError


@checked
def to_fault_tolerant(
    given: Any, *, error: float = DEFAULT_ERROR, work_qubits: int | None = None
) -> QuantumCircuit:
    """A gate or a circuit of your own in Clifford, T and Toffoli gates, measurements and resets.

    Args:
        given: A label gate, which gets its own construction on the registers `inputs` and `label`.
            Or any other gate or unitary circuit, whose qubits become the register `q`.
        error: A bound on the trace distance from the exact result, for any input. From 1e-7 to 0.1.
        work_qubits: The most that the register `work` may have. By default, as many as save gates.

    Returns:
        The circuit. Its register `work` comes last, and starts and ends in 0.

    Raises:
        InputError: For a circuit that measures or has free parameters, or too few work qubits.

    Example:
        >>> import qpn
        >>> from qiskit.circuit.library import CCZGate
        >>> qpn.to_fault_tolerant(CCZGate()).count_ops()["ccx"]
        1
    """
    check_allowance(error, work_qubits)
    return design_of(given, error, work_qubits).circuit()


def design_of(given: Any, error: float = DEFAULT_ERROR, work_qubits: int | None = None) -> Design:
    if not isinstance(given, Instruction | QuantumCircuit):
        raise InputError(f"give a Qiskit gate or circuit, not a {type(given).__name__}.")
    is_label = isinstance(given, LabelGate)
    registers = {"q": given.num_qubits}
    if is_label:
        registers = {"inputs": given.input_bits, "label": given.label_bits}
    qubits = range(sum(registers.values()))

    def write(writer: Writer) -> None:
        if is_label:
            inputs = given.input_bits
            given.write_fault_tolerant(writer, qubits[:inputs], qubits[inputs:])
        else:
            whole = QuantumCircuit(given.num_qubits, given.num_clbits).compose(given)
            write_lowered(writer, whole, qubits)

    return Design(given.name, write, registers, {}, error, work_qubits)
