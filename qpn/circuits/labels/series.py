"""The amplitude label of a Fourier series, as a linear combination of unitaries."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit, Qubit
from qiskit.quantum_info import Operator

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.fault_tolerant.labels import write_harmonic
from qpn.circuits.fault_tolerant.lowering import write_lowered
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.gates import place, turn, whole_number
from qpn.circuits.labels.base import PLAIN, LabelGate, Wires, coordinate_widths
from qpn.circuits.labels.coupling import (
    Coupling,
    by_differences,
    coupling_cost,
    reaches,
    takes_differences,
)
from qpn.circuits.multiplexer import append_multiplexed
from qpn.errors import InputError
from qpn.model.arrays import Complexes, Floats, Integers

_ROUND_OFF = 1e-12


class WaveLabelGate(LabelGate):
    """A sum of plane waves as the amplitude of the label 0.

    The label's first qubits, the hub, choose a wave. The inputs take its phase, and the choice is
    undone. If the terms' sizes sum to a `norm` below 1, one more qubit, which meets no other,
    scales them.
    """

    frequencies: Floats

    def __init__(
        self,
        name: str,
        widths: tuple[int, ...],
        hub_bits: int,
        norm: float,
        *,
        uniform: bool,
        tidy: bool,
    ) -> None:
        if not norm <= 1 + 1e-9:
            raise InputError(f"sum |c_h| is {norm:g}. Scale the coefficients to at most 1.")
        if not np.isfinite(self.frequencies).all():
            raise InputError("the frequencies must be finite.")
        self.widths, self.hub_bits, self.norm = widths, hub_bits, norm
        self.uniform, self.tidy = uniform, tidy
        super().__init__(name, sum(widths), hub_bits + (norm < 1 - _ROUND_OFF))

    def wires(self, qubits: Sequence[Qubit], style: Style = PLAIN) -> Wires:
        if not style.line:
            return super().wires(qubits)
        start, end = self.hub_bits, self.hub_bits + self.input_bits
        return Wires(qubits[start:end], [*qubits[:start], *qubits[end:]])

    def write(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        hub, scale = wires.label[: self.hub_bits], wires.label[self.hub_bits :]
        place(circuit, self._choice(style), hub)
        inputs, hub = self._coupling.write(circuit, wires.inputs, hub, style, self.uniform)
        place(circuit, self._ending(), [*hub, *scale])
        return Wires(inputs, [*hub, *scale])

    def cost(self, style: Style = PLAIN) -> Cost:
        return (
            Cost.of(self._choice(style))
            + coupling_cost(reaches(self._coupling.pairs), self.hub_bits, style, self.uniform)
            + Cost.of(self._ending())
        ).on(self.num_qubits)

    def write_fault_tolerant(
        self, writer: Writer, inputs: Sequence[int], label: Sequence[int]
    ) -> None:
        hub = label[: self.hub_bits]
        # The native style chooses in plain bits, and not in their differences.
        write_lowered(writer, self._choice(Style(native=True)), hub)
        self._write_phases(writer, inputs, hub)
        write_lowered(writer, self._ending(), label)

    def _write_phases(self, writer: Writer, inputs: Sequence[int], hub: Sequence[int]) -> None:
        """The coupling's phase, on a fault-tolerant machine."""
        raise NotImplementedError

    @cached_property
    def _coupling(self) -> Coupling:
        raise NotImplementedError

    def _choice(self, style: Style) -> QuantumCircuit:
        raise NotImplementedError

    def _undo_choice(self, circuit: QuantumCircuit) -> float:
        """Append those gates, and return the global phase, in turns, that is still missing."""
        raise NotImplementedError

    def _ending(self) -> QuantumCircuit:
        circuit = QuantumCircuit(self.label_bits)
        if not self.tidy:
            return circuit
        common = self._undo_choice(circuit)
        # P and RZ differ by a global phase, which these two gates hold for every export format.
        turn(circuit, "p", 2 * common, circuit.qubits[0])
        turn(circuit, "rz", -2 * common, circuit.qubits[0])
        if self.label_bits > self.hub_bits:
            turn(circuit, "ry", math.acos(self.norm) / math.pi, circuit.qubits[-1])
        return circuit


def bit_turns(frequencies: Floats, widths: Sequence[int]) -> Floats:
    """What each input bit adds to f . n, modulo 1. Doubling a float loses nothing."""
    places = np.arange(sum(widths)) - np.repeat(np.cumsum(widths) - widths, widths)
    return np.fmod(np.ldexp(np.repeat(np.fmod(frequencies, 1), widths, axis=-1), places), 1)


class SeriesLabelGate(WaveLabelGate):
    """The amplitude label of a Fourier series, exact for any real weights and with no work qubit.

    It takes `|n>|0>` to `g(n) |n>|0>` plus other labels, for `g = sum_h c_h exp(2 pi i h f . k)`
    and `k = n - 2**(bits - 1)`. The qubits are n_0, n_1, ..., each little-endian, and the label.

    The label chooses h with amplitude `sqrt(|c_h|)`, the inputs take the phase of that harmonic,
    and the choice is undone. D cosines take at most `1 + ceil(log2 D)` label qubits. A constant
    may take one more, and so do terms whose sizes sum to less than 1. With N input qubits and L
    label qubits, it has at most `(L + 1) N + 2**(L + 2)` CX.

    Args:
        frequencies: The f of each coordinate, in cycles a grid step.
        coefficients: The c_h by h, whose sizes sum to at most 1.
        bits: The width of every coordinate, or of each.
        uniform: A promise that the inputs are in `|+>`, which saves a CX on each.
        tidy: False does not undo the choice, for a label that is traced out.

    Raises:
        InputError: For coefficients that are too large, or a width or a harmonic out of range.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Operator
        >>> gate = qpn.circuits.SeriesLabelGate([1 / 6], {-1: 0.5, 1: 0.5}, bits=2)  # A cosine.
        >>> Operator(gate).data.diagonal()[:4].real.round(2).tolist()
        [-0.5, 0.5, 1.0, 0.5]
    """

    @checked
    def __init__(
        self,
        frequencies: ArrayLike,
        coefficients: Mapping[int, complex],
        bits: int | Sequence[int],
        *,
        uniform: bool = False,
        tidy: bool = True,
    ) -> None:
        self.frequencies = np.array(frequencies, dtype=float).ravel()
        widths = coordinate_widths(bits, len(self.frequencies))
        self.coefficients = {
            whole_number("a harmonic", h, -limits.HARMONICS, limits.HARMONICS): complex(term)
            for h, term in coefficients.items()
            if term
        }
        norm = sum(map(abs, self.coefficients.values()))
        self.coefficients = self.coefficients or {0: 1}
        self._steps = _harmonic_steps(tuple(sorted(self.coefficients)))
        super().__init__("series_label", widths, len(self._steps), norm, uniform=uniform, tidy=tidy)

    def _write_phases(self, writer: Writer, inputs: Sequence[int], hub: Sequence[int]) -> None:
        turns = dict(zip(inputs, self._bit_turns.tolist(), strict=True))
        steps = dict(zip(hub, self._steps, strict=True))
        write_harmonic(writer, turns, self._centre, steps, min(self.coefficients))

    def outcome_series(self) -> tuple[Integers, Complexes]:
        """Harmonics h and a matrix: label j has amplitude sum_i matrix[j, i] e(h[i] f . k)."""
        sizes, lowest = self._terms[0], min(self.coefficients)
        used = np.flatnonzero(sizes)
        chosen = np.sign(sizes) * np.sqrt(np.abs(sizes) / np.abs(sizes).sum())
        ending = Operator(self._ending()).data * np.exp(-2j * np.pi * lowest * self._centre)
        return lowest + np.array(_subset_sums(self._steps))[used], ending[:, used] * chosen[used]

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """For each value of the label, c_h as a signed size and a phase within a quarter turn."""
        offsets = _subset_sums(self._steps)
        terms = np.zeros(len(offsets), dtype=complex)
        lowest = min(self.coefficients)
        for harmonic, term in self.coefficients.items():
            terms[offsets.index(harmonic - lowest)] = term
        signs = np.where(terms.real < 0, -1, 1)
        return signs * np.abs(terms), np.angle(signs * terms + 0j)

    @cached_property
    def _bit_turns(self) -> Floats:
        return bit_turns(self.frequencies, self.widths)

    @property
    def _centre(self) -> float:
        """f . (k - n), which is minus the turns of each coordinate's top bit."""
        return -math.fsum(self._bit_turns[np.cumsum(self.widths) - 1]) % 1

    @cached_property
    def _coupling(self) -> Coupling:
        steps = np.array(self._steps)
        pairs = np.fmod(np.outer(self._bit_turns, steps), 1)
        return Coupling(pairs, min(self.coefficients) * self._bit_turns, self._centre * steps)

    def _choice(self, style: Style) -> QuantumCircuit:
        sizes, _ = self._terms
        amplitudes = np.sign(sizes) * np.sqrt(np.abs(sizes))
        if takes_differences(style, self.uniform):
            amplitudes = by_differences(amplitudes)
        return amplitudes_circuit(amplitudes)

    def _undo_choice(self, circuit: QuantumCircuit) -> float:
        """Each harmonic gets its phase first."""
        (sizes, phases), hub = self._terms, circuit.qubits[: self.hub_bits]
        for i, target in enumerate(hub):
            append_multiplexed(circuit, "z", phases[1::2] - phases[0::2], hub[i + 1 :], target)
            phases = (phases[1::2] + phases[0::2]) / 2
        place(circuit, amplitudes_circuit(np.sqrt(np.abs(sizes))).inverse(), hub)
        return phases[0] / math.tau + min(self.coefficients) * self._centre


@lru_cache(maxsize=256)
def _harmonic_steps(harmonics: tuple[int, ...]) -> tuple[int, ...]:
    """Few numbers such that each of the sorted harmonics is the lowest plus a sum of some of them.

    Each is one label qubit. For h = -2, -1, 1, 2 they are 1 and 3.
    """
    low, high = [h for h in harmonics if h <= 0], [h for h in harmonics if h > 0]
    candidates = [_doublings([h - harmonics[0] for h in harmonics]) or (0,)]
    if low and high:
        jump = high[0] - low[0]
        within = [h - low[0] for h in low] + [h - high[0] for h in high]
        gaps = [b - a for a, b in pairwise(low)]
        candidates += [(*_doublings(within), jump), (*gaps, jump)]
    offsets = {h - harmonics[0] for h in harmonics}
    return next(s for s in sorted(candidates, key=len) if offsets <= set(_subset_sums(s)))


def _doublings(offsets: list[int]) -> tuple[int, ...]:
    unit = math.gcd(*offsets) or 1
    return tuple(unit << i for i in range((max(offsets) // unit).bit_length()))


def _subset_sums(steps: tuple[int, ...]) -> list[int]:
    sums = [0]
    for step in steps:
        sums += [total + step for total in sums]
    return sums
