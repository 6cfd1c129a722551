"""The cyclic shift of a register, which is the S of (D.49)."""

from itertools import pairwise
from typing import Any

from qiskit.circuit import Gate, QuantumCircuit, Qubit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.circuits.fourier import FourierGate
from qpn.circuits.gates import LazyGate, phase_each, place, put, turn, whole_number
from qpn.circuits.labels.table import TableLabelGate
from qpn.model.bits import moved_bits


def shift_turns(bits: int, shift: int) -> tuple[float, ...]:
    """In the Fourier basis a shift is a phase on each bit of y."""
    return tuple(-((shift << k) % (1 << bits) / (1 << bits)) for k in range(bits))


class ShiftGate(LazyGate):
    """The cyclic shift, which takes `|n>` to `|n + shift mod 2**bits>`.

    The qubits are any control, then n little-endian, then any work qubits, which start and end in
    `|0>`. By default it is a phase between two Fourier transforms, in at most
    `(bits + 2)(bits - 1)` CX and `2 bits` more for a control.

    Args:
        bits: The width of n.
        shift: Any whole number.
        controlled: Shift only if a first qubit is 1.
        ripple: Add by a chain of carries, in at most `9 bits - 8` CX.

    Attributes:
        work_bits: 0, or with `ripple` up to `bits - 1`.

    Raises:
        InputError: For a width out of range.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Statevector
        >>> state = Statevector.from_int(6, 8).evolve(qpn.circuits.ShiftGate(3, 5))
        >>> int(state.probabilities().argmax())
        3
    """

    @checked
    def __init__(
        self, bits: int, shift: int, *, controlled: bool = False, ripple: bool = False
    ) -> None:
        self.bits = whole_number("bits", bits, 1, limits.GATE_BITS)
        self.shift = whole_number("shift", shift) % (1 << self.bits)
        self.controlled, self.ripple = bool(controlled), ripple
        self._moved = moved_bits(self.bits, self.shift)
        self._odd_shift = self.shift >> self.bits - self._moved
        self.work_bits = max(0, self._moved - 1) if ripple else 0
        name = "c_shift" if controlled else "shift"
        label = f"{'controlled ' * self.controlled}shift, T = {shift}"
        super().__init__(name, self.controlled + self.bits + self.work_bits, label)

    def inverse(self, annotated: bool = False) -> "ShiftGate":
        return ShiftGate(self.bits, -self.shift, controlled=self.controlled, ripple=self.ripple)

    def control(
        self,
        num_ctrl_qubits: int = 1,
        label: str | None = None,
        ctrl_state: int | str | None = None,
        annotated: Any = None,
    ) -> Gate:
        if self.controlled or num_ctrl_qubits != 1 or ctrl_state not in (None, 1, "1"):
            return super().control(num_ctrl_qubits, label, ctrl_state, bool(annotated))
        gate = ShiftGate(self.bits, self.shift, controlled=True, ripple=self.ripple)
        gate.label = label or gate.label
        return gate

    def cost(self) -> Cost:
        moved = self._moved
        if not moved:
            return Cost(self.num_qubits)
        if not self.ripple:
            transform, gates = FourierGate(moved, measured=True).cost(), 2 * moved * self.controlled
            phases = Cost(self.num_qubits, gates, moved + gates // 2 + self.controlled, gates)
            return transform + phases + transform
        carries = moved - 1
        if self.controlled:
            gates = 6 * carries + moved + 2 * sum(a != b for a, b in pairwise(self._digits))
        else:
            gates = 7 * carries - 4 * bool(carries)
        return Cost(self.num_qubits, gates, 8 * carries, gates)

    @property
    def _digits(self) -> list[int]:
        return [self._odd_shift >> i & 1 for i in range(self._moved)]

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        end = self.controlled + self.bits
        control, qubits = circuit.qubits[: self.controlled], circuit.qubits[end - self._moved : end]
        if qubits and self.ripple:
            self._write_ripple(circuit, control, qubits, circuit.qubits[end:])
        elif qubits:
            self._write_phases(circuit, control, qubits)

    def _write_phases(
        self, circuit: QuantumCircuit, control: list[Qubit], qubits: list[Qubit]
    ) -> None:
        transform = FourierGate(len(qubits), measured=True)
        turns = shift_turns(len(qubits), self._odd_shift)
        place(circuit, transform, qubits)
        if control:
            turn(circuit, "p", sum(turns) / 2, *control)
            for amount, qubit in zip(turns, qubits[::-1], strict=True):
                turn(circuit, "p", amount / 2, qubit)
                put(circuit, "cx", *control, qubit)
                turn(circuit, "p", -amount / 2, qubit)
                put(circuit, "cx", *control, qubit)
        else:
            phase_each(circuit, turns, qubits[::-1])
        place(circuit, transform.inverse(), qubits)

    def _write_ripple(
        self, circuit: QuantumCircuit, control: list[Qubit], qubits: list[Qubit], work: list[Qubit]
    ) -> None:
        """Work qubit i says whether bit i + 1 flips.

        Under a digit 0 of the shift, a bit flips if there is a carry, and a 1 passes that on.
        Under a digit 1, it flips if the control is on and there is no carry, and a 0 passes that
        on. Where the digit changes, the control turns one question into the other.
        """
        flips = [control, *([qubit] for qubit in work)]
        flip = "cx" if control else "x"
        carries = []
        for i, (digit, next_digit) in enumerate(pairwise(self._digits)):
            carry = QuantumCircuit([*control, qubits[i], *(flips[i] if i else []), work[i]])
            passing = [0, 0] * len(flips[i]) + [digit, 1 - digit]
            place(carry, TableLabelGate(passing, 1).definition, [qubits[i], *flips[i], work[i]])
            if digit != next_digit:
                put(carry, flip, *control, work[i])
            place(circuit, carry, carry.qubits)
            carries.append(carry)
        for i, carry in reversed(list(enumerate(carries))):
            put(circuit, "cx", work[i], qubits[i + 1])
            place(circuit, carry.inverse(), carry.qubits)
        put(circuit, flip, *control, qubits[0])
