"""The filter that turns a register label into an amplitude."""

import math
from functools import cache

from qiskit.circuit import QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.circuits.cost import Cost
from qpn.circuits.gates import LazyGate, place, put, put_each, turn, whole_number
from qpn.circuits.native import fused


class LabelFilterGate(LazyGate):
    """The filter that turns a register label into an amplitude.

    It takes `|v>` to `|0>`, where v is the unit vector whose amplitude on `|h + M2>` is
    proportional to h. The A of (D.48) is proportional to `|v><v|`, so outcome 0 after this gate
    measures A. It has `2 label_bits - 3` CX, all between neighbours.

    Args:
        label_bits: The width of the label, whose little-endian qubits are the gate's.

    Raises:
        InputError: For a width out of range.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Operator
        >>> row = Operator(qpn.circuits.LabelFilterGate(2)).data[0].real
        >>> [round(float(amplitude * 6**0.5)) for amplitude in row]
        [-2, -1, 0, 1]
    """

    @checked
    def __init__(self, label_bits: int) -> None:
        super().__init__("filter", whole_number("label_bits", label_bits, 1, limits.GATE_BITS))

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        place(circuit, _preparation(self.num_qubits).inverse(), circuit.qubits)

    def cost(self) -> Cost:
        gates = max(0, 2 * self.num_qubits - 3)
        return Cost(self.num_qubits, gates, 2 * self.num_qubits - 1, gates)


@cache
def native_filter(label_bits: int) -> QuantumCircuit:
    return fused(LabelFilterGate(label_bits).definition)


def _preparation(bits: int) -> QuantumCircuit:
    """h is affine in the label's bits, so in the Hadamard basis v has at most one qubit set.

    The amplitudes there are -1 for none, and -2**j for qubit j alone.
    """
    circuit = QuantumCircuit(bits)
    qubits = circuit.qubits

    def weight_from(j: int) -> float:
        return math.sqrt((4**bits - 4**j) // 3)

    first = [-1, -1, -weight_from(1), 0] if bits > 1 else [-1, -1]
    place(circuit, amplitudes_circuit(first), qubits[:2])
    for j in range(1, bits - 1):
        # If qubit j is set, hand on the share of all later qubits: a controlled RY on |0>.
        angle = math.atan2(2**j, weight_from(j + 1)) / math.tau
        turn(circuit, "ry", angle, qubits[j + 1])
        put(circuit, "cx", qubits[j], qubits[j + 1])
        turn(circuit, "ry", -angle, qubits[j + 1])
        put(circuit, "cx", qubits[j + 1], qubits[j])
    put_each(circuit, "h", qubits)
    return circuit
