"""A label read from a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from qiskit.circuit import Parameter, QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.fault_tolerant.labels import write_amplitude_table
from qpn.circuits.fault_tolerant.lookup import write_lookup
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.gates import place, put_each, whole_number
from qpn.circuits.labels.base import PLAIN, LabelGate, Wires
from qpn.circuits.multiplexer import append_walk, free_start_terms, gray_code, walsh_coefficients
from qpn.circuits.native import Diagonal
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Floats, Integers


class TableLabelGate(LabelGate):
    """Either kind of label, read from a table.

    A register label takes `|n>|0>` to `|n>|values[n]>`. An amplitude label is one qubit, left in
    `g|0> + sqrt(1 - g**2)|1>` for `g = values[n]`. The qubits are n_0, n_1, ... and the label,
    each little-endian. A label qubit costs less than one CX for each entry.

    Args:
        values: An array with an axis for each coordinate, of 2, 4, 8, ... entries each.
        label_bits: The width of a register label, whose values are whole numbers from 0. Without
            it the values are amplitudes, from -1 to 1.
        tidy: False may leave the label in another basis, for one that is traced out.

    Raises:
        InputError: For a table of another shape, too large, or with values out of range.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Statevector
        >>> gate = qpn.circuits.TableLabelGate([0, 3, 1, 2], label_bits=2)
        >>> f"{Statevector.from_int(1, 16).evolve(gate).probabilities().argmax():04b}"
        '1101'
    """

    @checked
    def __init__(
        self, values: ArrayLike, label_bits: int | None = None, *, tidy: bool = True
    ) -> None:
        if label_bits is not None:
            label_bits = whole_number("label_bits", label_bits, 1, limits.LABEL_BITS)
        self.values = _checked(np.asarray(values), label_bits).flatten(order="F")
        self.is_register, self.tidy = label_bits is not None, tidy
        super().__init__("table_label", self.values.size.bit_length() - 1, label_bits or 1)

    def write(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        if style.native:
            self._write_diagonals(circuit, wires)
            return wires
        for target, (masks, angles) in zip(wires.label, self._walks(), strict=True):
            append_walk(circuit, "y", masks, angles, wires.inputs, target, start=int(masks[0]))
        return wires

    @property
    def angles(self) -> Floats:
        """The RY angles of a walk through every parity, for one label qubit after another."""
        order = gray_code(self.input_bits)[::-1]
        angles = np.array([self._series(bit)[order] for bit in range(self.label_bits)])
        angles[:, 0] += np.pi / 2
        return angles.ravel()

    def write_open(
        self, circuit: QuantumCircuit, wires: Wires, angles: Sequence[Parameter]
    ) -> None:
        """Append that walk with parameters for `angles`. It serves every table of this size."""
        masks = gray_code(self.input_bits)[::-1]
        for target, own in zip(wires.label, np.reshape(angles, (-1, len(masks))), strict=True):
            append_walk(circuit, "y", masks, own, wires.inputs, target, start=int(masks[0]))

    def write_fault_tolerant(
        self, writer: Writer, inputs: Sequence[int], label: Sequence[int]
    ) -> None:
        if self.is_register:
            write_lookup(writer, self.values, inputs, label)
        else:
            write_amplitude_table(writer, self.values, inputs, label[0])

    def cost(self, style: Style = PLAIN) -> Cost:
        total = Cost(self.num_qubits)
        for masks, _ in self._walks():
            gates = int(np.bitwise_count(masks ^ np.append(masks[1:], 0)).sum())
            total += Cost(0, gates, len(masks), gates)
        return total

    def _walks(self) -> Iterator[tuple[Integers, Floats]]:
        """For each label qubit, the parities to visit and the RY angle at each."""
        for bit in range(self.label_bits):
            masks, angles = free_start_terms(self._series(bit))
            angles[0] += np.pi / 2
            yield masks, angles

    def _series(self, bit: int) -> Floats:
        cosines = 1 - (self.values >> bit & 1) if self.is_register else self.values
        # A quarter turn takes |0> to |+>, which holds every parity: the first one is free.
        return walsh_coefficients(2 * np.arccos(cosines) - np.pi / 2)

    def _write_diagonals(self, circuit: QuantumCircuit, wires: Wires) -> None:
        put_each(circuit, "h", wires.label)
        # Label qubits that share a diagonal save passes over the state, but each doubles its size.
        group = max(1, min(max(2, self.label_bits // 2 - 1), limits.TABLE_BITS - self.input_bits))
        for low in range(0, self.label_bits, group):
            targets = wires.label[low : low + group]
            if self.is_register:
                shared = np.arange(1 << len(targets))[:, None] & self.values >> low
                entries = np.where(np.bitwise_count(shared) & 1, -1, 1)
            else:
                entries = np.exp(np.outer([1j, -1j], np.arccos(self.values)))
            place(circuit, Diagonal(entries), [*wires.inputs, *targets])
        if self.tidy:
            put_each(circuit, "h", wires.label)


def _checked(values: NDArray[Any], label_bits: int | None) -> NDArray[Any]:
    if values.size < 2 or values.size.bit_count() != 1:
        raise InputError(f"a table has 2, 4, 8, ... values along an axis, not {values.shape}.")
    if values.size > 1 << limits.TARGET_TABLE_BITS:
        raise TooLargeError(
            f"a table has at most 2^{limits.TARGET_TABLE_BITS} values, not {values.size:,}. Use "
            "ArithmeticLabelGate or SeriesLabelGate."
        )
    if label_bits is None:
        if values.dtype.kind not in "biuf" or not np.all(np.abs(values) <= 1):
            raise InputError("amplitudes must be real, from -1 to 1. For integers give label_bits.")
        return values.astype(float, copy=False)
    if values.dtype.kind not in "biu" or values.min() < 0 or int(values.max()) >> label_bits:
        raise InputError(f"{label_bits} label bits hold integers from 0 to {2**label_bits - 1}.")
    return values.astype(np.int64, copy=False)
