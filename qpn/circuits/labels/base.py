"""What the gates that attach a label have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit, Qubit

from qpn import limits
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.fault_tolerant.lowering import write_lowered
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.gates import LazyGate, whole_number
from qpn.errors import InputError

PLAIN = Style()


@dataclass(frozen=True)
class Wires:
    """Where an example state's qubits are. The inputs are x0, then x1, ..., each little-endian."""

    inputs: Sequence[Qubit]
    label: Sequence[Qubit]
    work: Sequence[Qubit] = ()


class LabelGate(LazyGate):
    """The base of the gates that attach a label to the inputs.

    Its qubits are the inputs, the label and any work qubits, in that order. The last two must
    start in `|0>`. A subclass gives `write` and `cost`.

    Args:
        name: The gate's name.
        input_bits: The qubits of all coordinates together.
        label_bits: The label's qubits.
        work_bits: Any others.

    Example:
        >>> import qpn
        >>> gate = qpn.example_state(qpn.example_problem()).label_gate()
        >>> isinstance(gate, qpn.circuits.LabelGate), gate.input_bits, gate.label_bits
        (True, 16, 3)
    """

    loads_inputs = False
    """Whether it prepares the inputs too, so that no loader goes before it."""

    def __init__(self, name: str, input_bits: int, label_bits: int, work_bits: int = 0) -> None:
        super().__init__(name, input_bits + label_bits + work_bits)
        self.input_bits, self.label_bits, self.work_bits = input_bits, label_bits, work_bits

    def write(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        """Append the gates to `circuit` on `wires`, in a `style`. Return where the qubits end."""
        raise NotImplementedError

    def cost(self, style: Style = PLAIN) -> Cost:
        """The size of what `write` appends in a `style`, without building it."""
        raise NotImplementedError

    def write_fault_tolerant(
        self, writer: Writer, inputs: Sequence[int], label: Sequence[int]
    ) -> None:
        """The same map for an error-corrected machine. By default, its own gates, lowered."""
        # Nothing here shows that its work qubits end in |0>, so they are never used again.
        work = [writer.take() for _ in range(self.work_bits)]
        write_lowered(writer, self.definition, [*inputs, *label, *work])

    def wires(self, qubits: Sequence[Qubit], style: Style = PLAIN) -> Wires:
        """The part that each of a row of qubits has at the start."""
        end = self.input_bits + self.label_bits
        return Wires(qubits[: self.input_bits], qubits[self.input_bits : end], qubits[end:])

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        self.write(circuit, self.wires(circuit.qubits), PLAIN)


def coordinate_widths(bits: int | Sequence[int], coordinates: int) -> tuple[int, ...]:
    """The width of each coordinate, from one width for all or one for each."""
    widths = tuple(bits) if isinstance(bits, Sequence) else (bits,) * coordinates
    if not coordinates or len(widths) != coordinates:
        raise InputError(f"give at least one coordinate, and one width or {coordinates} in bits.")
    checked = {bits: whole_number("bits", bits, 1, limits.COORDINATE_BITS) for bits in set(widths)}
    return tuple(map(checked.__getitem__, widths))
