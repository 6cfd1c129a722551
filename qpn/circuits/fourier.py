"""The Fourier transform: exact, approximate and semiclassical.

Step k of the transform puts a Hadamard on input bit n - 1 - k, which becomes bit k of y, and gives
each later input a phase of 2**-(distance + 1) turns with it. Written as S RX S, a Hadamard needs
its qubit only up to a parity. So the later inputs keep the parity of the last bit of y, one CX
moves them on to the next, and a pair of qubits costs one CX where a controlled phase costs two.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from qiskit.circuit import ClassicalRegister, Clbit, QuantumCircuit, QuantumRegister, Qubit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.gates import (
    LazyGate,
    cross,
    measure,
    phase_each,
    phases_if,
    place,
    put,
    turn,
    whole_number,
)
from qpn.circuits.native import BLOCK_QUBITS, Diagonal, matrix_gate, phased_swap
from qpn.errors import InputError


def _pair_turns(distance: int) -> float:
    return -(0.5 ** (distance + 1))


def error_bound(bits: int, degree: int) -> float:
    """The operator-norm error of dropping the phases of pairs further apart than `degree`."""
    return math.fsum((bits - far) * math.pi / 2**far for far in range(degree + 1, bits))


@cache
def degree_for(bits: int, error: float) -> int:
    """The least degree whose bound is within `error`."""
    return 1 + bisect_left(range(1, bits), True, key=lambda d: error_bound(bits, d) <= error)


@dataclass(frozen=True)
class Transform:
    """The transform up to a phase on each bit of y, which no measurement can see."""

    bits: int
    error: float = 0.0
    """Allowed in operator norm. The line and native styles are exact anyway."""
    dither: float = 0.0
    differences: int = 0
    """How many top bits of y may be left as their difference from the bit below."""
    probe_turns: tuple[float, ...] = ()
    """For each bit of y, a phase to apply if that bit and the probe qubit are 1."""

    def __post_init__(self) -> None:
        if not self.error >= 0:
            raise InputError("error must be 0 or more.")
        if not math.isfinite(self.dither):
            raise InputError("dither must be a finite number of bins.")

    def write(
        self,
        circuit: QuantumCircuit,
        qubits: Sequence[Qubit],
        style: Style,
        probe: Qubit | None = None,
    ) -> list[Qubit]:
        """Append the gates, and return where the bits of y are, then the probe if there is one.

        A probe starts just before `qubits` on a line. It is left with a parity of y added to it,
        which a measurement in the X basis does not see.
        """
        probes = [] if probe is None else [probe]
        if style.native:
            return self._write_native(circuit, qubits, style, probes)
        degree = self._degree(style)
        before = [0.25 + _half_sum(min(k, degree)) for k in reversed(range(self.bits))]
        phase_each(circuit, np.add(before, self.dither_turns).tolist(), qubits)
        phase_each(circuit, [sum(self.probe_turns) / 2] * len(probes), probes)
        if style.line:
            return self._write_line(circuit, [*probes, *qubits])
        return self._write_parities(circuit, [*qubits[::-1], *probes], degree)

    def write_semiclassical(
        self,
        circuit: QuantumCircuit,
        qubits: Sequence[Qubit],
        outcome: Sequence[Clbit],
        probe: Qubit | None = None,
    ) -> None:
        """Measure y a bit at a time, feeding each forward (Griffiths and Niu)."""
        phase_each(circuit, self.dither_turns, qubits)
        order, degree = qubits[::-1], degree_for(self.bits, self.error)
        for k, (qubit, bit) in enumerate(zip(order, outcome, strict=True)):
            put(circuit, "h", qubit)
            measure(circuit, [qubit], [bit])
            later = enumerate(order[k + 1 : k + 1 + degree], 1)
            phases = {other: _pair_turns(distance) for distance, other in later}
            if probe is not None:
                phases[probe] = self.probe_turns[k]
            phases_if(circuit, bit, phases)

    def cost(self, style: Style) -> Cost:
        bits, probes = self.bits, int(bool(self.probe_turns))
        pairs = _pairs(bits, self._degree(style)) + probes * bits
        decoding, each = bits - 1 - self.differences, 2 if style.line else 1
        depth = each * max(0, 2 * (bits + probes) - 3) + decoding
        if self._degree(style) < bits - 1:
            depth += bits
        return Cost(bits + probes, each * pairs + decoding, pairs + 2 * bits + probes, depth)

    def semiclassical_cost(self) -> Cost:
        pairs = _pairs(self.bits, degree_for(self.bits, self.error)) + len(self.probe_turns)
        return Cost(self.bits + bool(self.probe_turns), 0, pairs + self.bits * bool(self.dither))

    def _degree(self, style: Style) -> int:
        return self.bits if style.line else degree_for(self.bits, self.error)

    @property
    def dither_turns(self) -> list[float]:
        return [-self.dither * 0.5 ** (self.bits - j) for j in range(self.bits)]

    def _parity_turns(self, k: int, later: int) -> float:
        """The phase on the parity of bit k of y with a later qubit. The probe comes last."""
        return -(self.probe_turns[k] if later == self.bits else _pair_turns(later - k)) / 2

    def _write_parities(
        self, circuit: QuantumCircuit, order: list[Qubit], degree: int
    ) -> list[Qubit]:
        def meet(k: int, later: int) -> None:
            put(circuit, "cx", order[k], order[later])
            turn(circuit, "p", self._parity_turns(k, later), order[later])

        for k in range(self.bits):
            turn(circuit, "rx", 0.25, order[k])
            newcomer = len(order) if degree >= self.bits - 1 else k + degree
            for later in range(k + 1, min(newcomer, len(order))):
                meet(k, later)
            if 0 < k < self.bits - self.differences:
                put(circuit, "cx", order[k - 1], order[k])
            # A qubit that first comes within the degree holds no parity, so it needs y's own bit.
            if newcomer < len(order):
                meet(k, newcomer)
        return order

    def _write_line(self, circuit: QuantumCircuit, line: list[Qubit]) -> list[Qubit]:
        for k in range(self.bits):
            turn(circuit, "rx", 0.25, line[-1])
            for later, (carrier, neighbour) in enumerate(pairwise(line[k:][::-1]), k + 1):
                cross(circuit, carrier, neighbour)
                turn(circuit, "p", self._parity_turns(k, later), carrier)
        for previous, qubit in pairwise(line[: self.bits - self.differences]):
            put(circuit, "cx", previous, qubit)
        return line

    def _write_native(
        self, circuit: QuantumCircuit, qubits: Sequence[Qubit], style: Style, probes: list[Qubit]
    ) -> list[Qubit]:
        phase_each(circuit, self.dither_turns, qubits)
        place(circuit, (_native_line if style.line else _native_blocks)(self.bits), qubits)
        outputs = list(qubits if style.line else qubits[::-1])
        if not style.line:
            for qubit, turns in zip(outputs, self.probe_turns, strict=False):
                turn(circuit, "cp", turns, qubit, *probes)
            return outputs + probes
        line = probes + outputs
        for pair, turns in zip(pairwise(line), self.probe_turns, strict=False):
            place(circuit, phased_swap(turns), pair)
        return line


class FourierGate(LazyGate):
    """The quantum Fourier transform, with one CX for each pair of qubits and no swaps.

    It takes `|m>` to `sum_y exp(-2 pi i m (y + dither) / q) |y> / sqrt(q)`, with `q = 2**bits`.
    That is NumPy's orthonormal `fft`, and the inverse of Qiskit's `QFTGate`, except that m is
    little-endian and y comes out **big-endian**. The exact gate has `(bits + 2)(bits - 1)/2` CX.

    Args:
        bits: The number of qubits.
        error: Allowed in operator norm, so that no probability moves by more. Dropping the phases
            between qubits more than m apart errs by at most the sum over k > m of
            `(bits - k) pi / 2**k`. The gate takes the least m for which that is within `error`.
        dither: Moves the frequencies by so many bins.
        line: Join only neighbours, in `bits**2 - 1` CX. Then y comes out little-endian, and the
            gate is exact.
        measured: Leave out the last phases, which a measurement of y cannot see.

    Attributes:
        outputs: The qubit of each bit of y.
        degree: The m that was taken.
        error_bound: The bound that it reaches.

    Raises:
        InputError: For a width out of range, a negative error or a dither that is not finite.

    Example:
        >>> import qpn
        >>> exact, rough = qpn.circuits.FourierGate(20), qpn.circuits.FourierGate(20, error=0.1)
        >>> exact.cost().two_qubit_gates, rough.cost().two_qubit_gates
        (209, 154)
    """

    @checked
    def __init__(
        self,
        bits: int,
        *,
        error: float = 0.0,
        dither: float = 0.0,
        line: bool = False,
        measured: bool = False,
    ) -> None:
        bits = whole_number("bits", bits, 1, limits.GATE_BITS)
        super().__init__("fourier", bits)
        self._transform, self._style = Transform(bits, error, dither), Style(line=line)
        self.measured = measured
        self.degree = bits if line else degree_for(bits, error)
        self.error_bound = error_bound(bits, self.degree)
        self.outputs = list(range(bits) if line else reversed(range(bits)))

    def _write_definition(self, circuit: QuantumCircuit) -> None:
        outputs = self._transform.write(circuit, circuit.qubits, self._style)
        if not self.measured:
            partners = [min(k, self.degree) for k in reversed(range(self.num_qubits))]
            phase_each(circuit, [0.25 + _half_sum(count) for count in partners], outputs)

    def cost(self) -> Cost:
        last_phases = Cost(rotations=0 if self.measured else self.num_qubits)
        return self._transform.cost(self._style) + last_phases


@checked
def semiclassical_fourier(bits: int, *, error: float = 0.0, dither: float = 0.0) -> QuantumCircuit:
    """A measurement in the Fourier basis with no two-qubit gate (Griffiths and Niu).

    Each bit is measured in turn, and fed forward as phases on the qubits that are left.

    Args:
        bits: The number of qubits.
        error: Allows an approximation, as in `FourierGate`.
        dither: Moves the frequencies by so many bins.

    Returns:
        A circuit that measures the register `m` into the little-endian register `y`, with the
        outcomes of `FourierGate`.

    Raises:
        InputError: For a width out of range, a negative error or a dither that is not finite.

    Example:
        >>> import qpn
        >>> dict(qpn.circuits.semiclassical_fourier(3).count_ops())
        {'h': 3, 'measure': 3, 'if_else': 2}
    """
    bits = whole_number("bits", bits, 1, limits.GATE_BITS)
    circuit = QuantumCircuit(QuantumRegister(bits, "m"), ClassicalRegister(bits, "y"))
    Transform(bits, error, dither).write_semiclassical(circuit, circuit.qubits, circuit.clbits)
    return circuit


def _half_sum(partners: int) -> float:
    """Half the turns that a qubit shares with its nearest partners on one side."""
    return (0.5**partners - 1) / 4


def _pairs(bits: int, degree: int) -> int:
    degree = min(degree, bits - 1)
    return degree * bits - degree * (degree + 1) // 2


@cache
def _native_line(bits: int) -> QuantumCircuit:
    circuit = QuantumCircuit(bits)
    for k in range(bits):
        put(circuit, "h", circuit.qubits[-1])
        for distance, pair in enumerate(pairwise(circuit.qubits[k:][::-1]), 1):
            place(circuit, phased_swap(_pair_turns(distance)), pair)
    return circuit


@cache
def _native_blocks(bits: int) -> QuantumCircuit:
    """Cooley and Tukey's scheme: a small transform on each block, and twiddles between blocks."""
    circuit = QuantumCircuit(bits)
    blocks = [(low, min(BLOCK_QUBITS, bits - low)) for low in range(0, bits, BLOCK_QUBITS)]
    while blocks:
        low, width = blocks.pop()
        qubits = circuit.qubits[low : low + width]
        y = np.arange(1 << width).reshape([2] * width).T.ravel()
        place(circuit, matrix_gate(np.fft.fft(np.eye(1 << width), norm="ortho")[y]), qubits)
        for other, size in blocks:
            turns = np.outer(y, np.arange(1 << size)) * 2.0 ** (other - low - width)
            twiddles = Diagonal(np.exp(-2j * np.pi * turns))
            place(circuit, twiddles, circuit.qubits[other : other + size] + qubits)
    return circuit
