"""Hadamard tests: of any unitary, and of the cyclic shift with nothing to spare."""

from qiskit import transpile
from qiskit.circuit import Gate, QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.fourier import Transform
from qpn.circuits.gates import LazyGate, place, put, whole_number
from qpn.circuits.shift import ShiftGate, shift_turns
from qpn.errors import InputError
from qpn.model.bits import moved_bits
from qpn.model.readouts import ShiftReadout


class HadamardTestGate(LazyGate):
    """The Hadamard test of any unitary U.

    After it, a probe that started in `|0>` has `<Z> = Re <U>`. The qubits are the probe and then
    those of U. It costs what the controlled U does.

    Args:
        unitary: A gate or a circuit, whose global phase counts.
        imaginary: Give `Im <U>` instead.

    Raises:
        InputError: If `unitary` has classical bits, or an instruction that is no gate.

    Example:
        >>> import qpn
        >>> from qiskit.circuit.library import HGate
        >>> from qiskit.quantum_info import Statevector
        >>> zero, one = Statevector(qpn.circuits.HadamardTestGate(HGate())).probabilities([0])
        >>> print(f"{zero - one:.4f}")
        0.7071
    """

    @checked
    def __init__(self, unitary: Gate | QuantumCircuit, *, imaginary: bool = False) -> None:
        if unitary.num_clbits:
            raise InputError("a Hadamard test needs a unitary. Remove its classical bits.")
        self.unitary, self.imaginary = unitary.copy(), imaginary
        tested = getattr(unitary, "label", None) or unitary.name
        super().__init__("hadamard_test", 1 + unitary.num_qubits, f"test of {tested}")

    def cost(self) -> Cost:
        """In closed form for a shift. Any other unitary is decomposed and counted."""
        shift = self._controlled_shift()
        return shift.cost() if shift else Cost.of(self.definition)

    def _controlled_shift(self) -> ShiftGate | None:
        is_shift = isinstance(self.unitary, ShiftGate) and not self.unitary.controlled
        return self.unitary.control() if is_shift else None

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        circuit.h(0)
        if shift := self._controlled_shift():
            place(circuit, shift, circuit.qubits)
        else:
            self._write_controlled(circuit)
        if self.imaginary:
            circuit.sdg(0)
        circuit.h(0)

    def _write_controlled(self, circuit: QuantumCircuit) -> None:
        whole = QuantumCircuit(self.unitary.num_qubits).compose(self.unitary)
        gates = transpile(
            whole, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False
        )
        # Under a control the global phase is a real gate, which no export can then drop.
        circuit.p(gates.global_phase, 0)
        for step in gates.data:
            qubits = [1 + gates.find_bit(qubit).index for qubit in step.qubits]
            if step.name == "u":
                circuit.cu(*step.params, 0, 0, *qubits)
            elif step.name == "cx":
                circuit.ccx(0, *qubits)
            elif step.name != "barrier":
                raise InputError(f"a Hadamard test needs a unitary. Remove its {step.name}.")


def shift_title(readout: ShiftReadout) -> str:
    return f"Shift test of x{readout.coordinate}, T = {readout.shift}"


def shift_transform(bits: int, shift: int) -> Transform:
    """The transform of a register, with the phases that a probe picks up from its shift."""
    return Transform(bits, differences=bits - 1, probe_turns=shift_turns(bits, shift))


class ShiftTestGate(LazyGate):
    """The Hadamard test of a cyclic shift S, for a register that is not needed afterwards.

    After it, a probe that started in `|0>` has `<Z> = Re <S>`. The qubits are the probe and then
    the little-endian register. Unlike a `HadamardTestGate` it leaves the register in a Fourier
    basis, so it has at most `bits (bits + 1)/2` CX.

    Args:
        bits: The width of the register.
        shift: What S adds to it, modulo `2**bits`.

    Raises:
        InputError: For a width out of range.

    Example:
        >>> import qpn
        >>> qpn.circuits.ShiftTestGate(8, 11).cost().two_qubit_gates
        36
    """

    @checked
    def __init__(self, bits: int, shift: int) -> None:
        bits = whole_number("bits", bits, 1, limits.GATE_BITS)
        self.shift = whole_number("shift", shift) % (1 << bits)
        self._moved = moved_bits(bits, self.shift)
        self._transform = shift_transform(self._moved, self.shift >> bits - self._moved)
        super().__init__("shift_test", 1 + bits, f"shift test, T = {shift}")

    def cost(self) -> Cost:
        return (self._transform.cost(Style()) if self._moved else Cost()).on(self.num_qubits)

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        if self._moved:
            probe = circuit.qubits[0]
            put(circuit, "h", probe)
            self._transform.write(circuit, circuit.qubits[-self._moved :], Style(), probe)
            put(circuit, "h", probe)
