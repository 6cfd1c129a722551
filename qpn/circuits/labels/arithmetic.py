"""A register label computed by arithmetic: accumulate w.x, look the label up, uncompute."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister, Qubit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.fault_tolerant.labels import write_arithmetic_label
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.fourier import Transform
from qpn.circuits.gates import measure, phase_each, phases_if, place, put_each, whole_number
from qpn.circuits.labels.base import PLAIN, LabelGate, Wires, coordinate_widths
from qpn.circuits.labels.coupling import Coupling, by_differences, coupling_cost
from qpn.circuits.labels.table import TableLabelGate
from qpn.errors import InputError
from qpn.model.arrays import Integers


class ArithmeticLabelGate(LabelGate):
    """A register label by arithmetic: add w.x up, look the label up, and undo the sum.

    It takes `|n>|0>|0>` to `|n>|lookup[top bits of s]>|0>`, where `s = offset + increments . n`
    modulo `2**phase_bits`. The qubits are n_0, n_1, ..., the label and the work qubits that hold
    s, each little-endian. The additions are phases on s in the Fourier basis.

    With N input qubits, p phase bits, L label bits and a table of `2**t` entries, it has at most
    `2 (p + 1) N + p (p + 3) + L 2**t` CX.

    Args:
        increments: A whole number for each coordinate.
        lookup: The labels, 2, 4, 8, ... of them, which the top bits of s address.
        bits: The width of every coordinate, or of each.
        phase_bits: The width of s.
        label_bits: The width of the label.
        offset: The sum at n = 0.
        uniform: A promise that the inputs are in `|+>`, which saves a CX on each.
        tidy: False leaves the work qubits disentangled, but not in `|0>`.

    Raises:
        InputError: For a width out of range, or a table that the sum or the label cannot hold.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Statevector
        >>> gate = qpn.circuits.ArithmeticLabelGate([3], [0, 1], 2, phase_bits=3, label_bits=1)
        >>> state = Statevector.from_int(2, 2**gate.num_qubits).evolve(gate)  # s = 6
        >>> f"{state.probabilities().argmax():06b}"  # Work, label and n.
        '000110'
    """

    @checked
    def __init__(
        self,
        increments: Sequence[int],
        lookup: ArrayLike,
        bits: int | Sequence[int],
        *,
        phase_bits: int,
        label_bits: int,
        offset: int = 0,
        uniform: bool = False,
        tidy: bool = True,
    ) -> None:
        phase_bits = whole_number("phase_bits", phase_bits, 1, limits.PHASE_BITS)
        label_bits = whole_number("label_bits", label_bits, 1, limits.LABEL_BITS)
        self._modulus = 1 << phase_bits
        self.increments = [whole_number("an increment", n) % self._modulus for n in increments]
        self.offset = whole_number("offset", offset) % self._modulus
        self.widths = coordinate_widths(bits, len(self.increments))
        self._table = TableLabelGate(lookup, label_bits)
        if self._table.input_bits > phase_bits:
            raise InputError(f"{phase_bits} phase bits address at most {self._modulus} entries.")
        self.uniform, self.tidy = uniform, tidy
        super().__init__("arithmetic_label", sum(self.widths), label_bits, phase_bits)

    def measured_circuit(self) -> QuantumCircuit:
        """The same map as a circuit that uncomputes by measurement, with half the additions."""
        circuit = QuantumCircuit(
            *(QuantumRegister(bits, f"x{k}") for k, bits in enumerate(self.widths)),
            QuantumRegister(self.label_bits, "label"),
            QuantumRegister(self.work_bits, "work"),
        )
        self.write(circuit, self.wires(circuit.qubits), Style(dynamic=True))
        return circuit

    def wires(self, qubits: Sequence[Qubit], style: Style = PLAIN) -> Wires:
        if not style.line:
            return super().wires(qubits)
        start, end = self.work_bits, self.work_bits + self.input_bits
        return Wires(qubits[start:end], qubits[end:], qubits[:start])

    def write(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        put_each(circuit, "h", wires.work)
        inputs, work = self._coupling.write(circuit, wires.inputs, wires.work, style, self.uniform)

        transform = QuantumCircuit(work)
        total = self._transform(style).write(transform, work, style)
        place(circuit, transform, work)
        address = total[self.work_bits - self._table.input_bits :]
        self._lookup(style).write(circuit, Wires(address, wires.label), style)
        place(circuit, transform.inverse(), work)

        if style.dynamic:
            self._uncompute_by_measurement(circuit, inputs, work)
            return Wires(inputs, wires.label, work)
        additions = QuantumCircuit([*wires.work, *wires.inputs])
        self._coupling.write(additions, wires.inputs, wires.work, style, uniform=False)
        place(circuit, additions.inverse(), additions.qubits)
        if self.tidy:
            put_each(circuit, "h", wires.work)
        return wires

    def write_fault_tolerant(
        self, writer: Writer, inputs: Sequence[int], label: Sequence[int]
    ) -> None:
        pairs = zip(self.increments, self.widths, strict=True)
        weights = (increment << place for increment, bits in pairs for place in range(bits))
        terms = dict(zip(inputs, weights, strict=True))
        values = self._table.values
        write_arithmetic_label(writer, terms, self.offset, self.work_bits, values, label)

    def cost(self, style: Style = PLAIN) -> Cost:
        reach = np.concatenate(
            [
                np.maximum(0, self.work_bits - self._trailing_zeros(increment) - np.arange(bits))
                for increment, bits in zip(self.increments, self.widths, strict=True)
            ]
        )
        lookup = self._lookup(style).cost()
        return _cost(reach, self._transform(style), lookup, style, self.uniform).on(self.num_qubits)

    def _trailing_zeros(self, number: int) -> int:
        return (number & -number).bit_length() - 1 if number else self.work_bits

    @cached_property
    def _coupling(self) -> Coupling:
        """Takes |n> sum_a |a> to |n> sum_a exp(2 pi i s a / 2**phase_bits) |a>."""

        def turns(number: int, count: int) -> list[float]:
            return [(number << i) % self._modulus / self._modulus for i in range(count)]

        # Input bit j and accumulator bit i meet at an angle that depends on i + j alone.
        rows = [
            np.lib.stride_tricks.sliding_window_view(
                turns(increment, bits + self.work_bits - 1), self.work_bits
            )
            for increment, bits in zip(self.increments, self.widths, strict=True)
        ]
        offset = np.array(turns(self.offset, self.work_bits))
        return Coupling(np.concatenate(rows), np.zeros(self.input_bits), offset)

    def _transform(self, style: Style) -> Transform:
        """Leaves the address as differences of its bits: the table is reordered instead."""
        whole = Transform(self.work_bits)
        return whole if style.native else replace(whole, differences=self._table.input_bits - 1)

    def _lookup(self, style: Style) -> TableLabelGate:
        if style.native:
            return self._table
        return TableLabelGate(by_differences(self._table.values), self.label_bits)

    def _uncompute_by_measurement(
        self, circuit: QuantumCircuit, inputs: Sequence[Qubit], work: Sequence[Qubit]
    ) -> None:
        """Outcome a leaves the phase s a / 2**phase_bits, which is one phase an input qubit."""
        if self.tidy:
            phase_each(circuit, -self._coupling.hub_turns, work)
        outcome = ClassicalRegister(self.work_bits, "spent")
        circuit.add_register(outcome)
        measure(circuit, work, outcome)
        for bit, column in zip(outcome, (-self._coupling.pairs.T).tolist(), strict=True):
            phases_if(circuit, bit, dict(zip(inputs, column, strict=True)))
        if self.tidy:
            circuit.reset(work)


def arithmetic_label_bound(
    dimension: int,
    bits: int,
    *,
    phase_bits: int,
    table_bits: int,
    label_bits: int,
    uniform: bool = False,
    dynamic: bool = False,
) -> Cost:
    """The most that the gate costs at these sizes: that of odd increments and a dense table."""
    reach = np.tile(np.maximum(0, phase_bits - np.arange(bits)), dimension)
    gates = label_bits * (2**table_bits - 1)
    lookup = Cost(0, gates, gates + label_bits, gates)
    transform = Transform(phase_bits, differences=table_bits - 1)
    total = _cost(reach, transform, lookup, Style(dynamic=dynamic), uniform)
    return total.on(dimension * bits + label_bits + phase_bits)


def _cost(reach: Integers, transform: Transform, lookup: Cost, style: Style, uniform: bool) -> Cost:
    total = coupling_cost(reach, transform.bits, style, uniform)
    total += transform.cost(style) + lookup + transform.cost(style)
    if style.dynamic:
        return total + Cost(rotations=int(reach.sum()) + transform.bits)
    return total + coupling_cost(reach, transform.bits, style, uniform=False)
