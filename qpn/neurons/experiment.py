"""One readout of one copy of a periodic neuron's example state."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from qiskit.circuit import (
    ClassicalRegister,
    Parameter,
    ParameterVector,
    QuantumCircuit,
    QuantumRegister,
    Qubit,
)

from qpn.arguments import checked_dataclass
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Experiment, Preparation, Style
from qpn.circuits.fourier import FourierGate, Transform
from qpn.circuits.gates import measure, place, put, turn
from qpn.circuits.hadamard_test import ShiftTestGate, shift_transform
from qpn.circuits.labels.base import LabelGate, Wires
from qpn.circuits.labels.filter import LabelFilterGate, native_filter
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats
from qpn.model.bits import moved_bits
from qpn.model.marginals import DensityMarginal, Marginal
from qpn.model.readouts import Readout, ShiftReadout, Window
from qpn.neurons.emulation.choice import draw_shots, sampling_error
from qpn.neurons.emulation.exact import outcome_probabilities
from qpn.neurons.emulation.windows import layout_of
from qpn.neurons.preparation import (
    by_coordinate,
    labelled_cost,
    state_registers,
    write_state,
)
from qpn.neurons.states import ExampleState

# Where the bond of one harmonic levels off as a register widens, at Aer's rounding of 1e-16: for
# uniform inputs, and for the densities tried, of which Cauchy's is the highest.
_UNIFORM_BOND, _SMOOTH_BOND = 10, 24

Angles = Sequence[Parameter]


@checked_dataclass
@dataclass(frozen=True, eq=False)
class NeuronExperiment(Experiment):
    """One readout of one copy of an example state, which builds its circuit in any `Style`.

    Its outcome bits are, little-endian: each window's y or the test bit, then the label. Their
    registers are `y0`, `y1`, ... or `test`, and then `flag`. The qubits are those of the state and
    then a shift test's `probe`. The line style has one register, `line`, as they move.

    Args:
        state: As from `qpn.example_state`.
        readout: A `qpn.FourierReadout` or a `qpn.ShiftReadout`.
        fourier_error: How far each window's transform may be from the exact one, in operator norm.

    Example:
        >>> import qpn
        >>> state = qpn.example_state(qpn.device_problem())
        >>> experiment = qpn.circuits.NeuronExperiment(state, qpn.ShiftReadout(0, 11))
        >>> experiment.num_qubits, [register.name for register in experiment.circuit().cregs]
        (13, ['test', 'flag'])
    """

    state: ExampleState
    readout: Readout
    fourier_error: float = 0.0

    @property
    def num_qubits(self) -> int:
        return self._label.num_qubits + isinstance(self.readout, ShiftReadout)

    @property
    def num_bits(self) -> int:
        return sum(self.readout.outcome_widths) + self._label.label_bits * self.readout.filtered

    @property
    def bond_dimension(self) -> int:
        is_test = isinstance(self.readout, ShiftReadout)
        each = max(_plane_wave_bond(marginal, is_test) for marginal in set(self.state.marginals))
        bond = self.state.bond_dimension(each) or super().bond_dimension
        return min(max(bond, 1 << (self.state.label_bits or 0)), super().bond_dimension)

    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        circuit = self._build(style := style or Style())
        # The emulator's sampler reads a circuit's structure from this.
        circuit.qpn_source = self, style
        return circuit

    @property
    def template_key(self) -> Hashable | None:
        """A dithered readout leaves its dither open."""
        return (self.state, self._open_readout) if self._dithered else None

    @property
    def _open_readout(self) -> Hashable:
        windows = tuple(replace(window, dither=0.0) for window in self._dithered)
        return windows or self.readout, self.readout.filtered, self.fourier_error

    def template(self, style: Style | None = None) -> QuantumCircuit:
        return self._build(style or Style(), list(ParameterVector("angle", len(self.angles))))

    @property
    def angles(self) -> Floats:
        """A phase for each qubit of each window."""
        turns = (Transform(w.bits, dither=w.dither).dither_turns for w in self._dithered)
        return 2 * np.pi * np.array([*chain.from_iterable(turns)])

    @property
    def _dithered(self) -> tuple[Window, ...]:
        """All windows, if any has a dither."""
        windows = () if isinstance(self.readout, ShiftReadout) else self.readout.windows
        return windows if any(window.dither for window in windows) else ()

    def _build(self, style: Style, angles: Angles = ()) -> QuantumCircuit:
        readout = self.readout
        if style.line and isinstance(readout, ShiftReadout) and (k := readout.coordinate):
            # Renumbering the coordinates puts the probe next to the one that it shifts.
            order = [k, *range(k), *range(k + 1, len(self.state.marginals))]
            if state := self.state.reordered(order):
                return NeuronExperiment(state, replace(readout, coordinate=0))._build(style)
        circuit = self._empty_circuit(style)
        qubits, in_state = circuit.qubits, len(angles) - sum(w.bits for w in self._dithered)
        if isinstance(readout, ShiftReadout):
            qubits = qubits[1:] if style.line else qubits[:-1]
        wires = self._write_state(circuit, qubits, style, angles[:in_state])
        return self._write_readout(circuit, wires, style, angles[in_state:])

    def _write_state(
        self, circuit: QuantumCircuit, qubits: Sequence[Qubit], style: Style, angles: Angles = ()
    ) -> Wires:
        """The state, and its label's filter."""
        wires = write_state(circuit, self.state.distribution, self._label, qubits, style)
        return self._write_filter(circuit, wires, style)

    def _write_filter(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        if self.readout.filtered and (bits := self.state.label_bits):
            gate = native_filter(bits) if style.native else LabelFilterGate(bits)
            place(circuit, gate, wires.label)
        return wires

    def _write_readout(
        self, circuit: QuantumCircuit, wires: Wires, style: Style, angles: Angles = ()
    ) -> QuantumCircuit:
        readout, outcomes = self.readout, circuit.cregs[: len(self.readout.outcome_widths)]
        inputs, phases = by_coordinate(self.state.marginals, wires.inputs), iter(angles)
        if isinstance(readout, ShiftReadout):
            probe = circuit.qubits[0 if style.line else -1]
            probe = _write_shift_test(circuit, probe, inputs[readout.coordinate], readout, style)
            measure(circuit, [probe], outcomes[0])
        else:
            for window, outcome in zip(readout.windows, outcomes, strict=True):
                part = inputs[window.coordinate][window.low : window.low + window.bits]
                for qubit, phase in zip(part, phases, strict=False):
                    circuit.p(phase, qubit)
                fixed = replace(window, dither=0.0) if angles else window
                self._write_window(circuit, part, fixed, outcome, style)
        if readout.filtered:
            measure(circuit, wires.label, circuit.cregs[len(outcomes)])
        return circuit

    def preparation_key(self, style: Style) -> Hashable | None:
        # On a line, a shift test puts the coordinates in an order of its own.
        if not self.state.is_unitary or (style.line and isinstance(self.readout, ShiftReadout)):
            return None
        return id(self.state), self.readout.filtered, style

    def preparation(self, style: Style) -> Preparation:
        probes = isinstance(self.readout, ShiftReadout)
        registers = self._empty_circuit(style).qregs
        circuit = QuantumCircuit(*registers[: len(registers) - probes])
        wires = self._write_state(circuit, circuit.qubits, style)
        return Preparation(
            circuit, lambda each: each._write_readout(each._empty_circuit(style), wires, style)
        )

    def cost(self, style: Style | None = None) -> Cost:
        """The size of the circuit, unbuilt. The native style counts as its standard gates."""
        style, readout = replace(style or Style(), native=False), self.readout
        if isinstance(readout, ShiftReadout):
            bits = self.state.marginals[readout.coordinate].bits
            transforms = Counter(_shift_transforms(bits, readout, style))
        else:
            # Dither changes angles alone, so windows of one width cost the same.
            error = self.fourier_error
            transforms = Counter(Transform(w.bits, error, bool(w.dither)) for w in readout.windows)
        readings = []
        for transform, count in transforms.items():
            each = transform.semiclassical_cost() if style.dynamic else transform.cost(style)
            readings += [each] * count
        if self.readout.filtered and self.state.label_bits:
            readings.append(LabelFilterGate(self.state.label_bits).cost())
        if isinstance(readout, ShiftReadout) and readout.wrap < 0:
            readings.append(Cost(rotations=1))
        state = labelled_cost(self.state.distribution, self._label, style)
        return (state + Cost.side_by_side(readings)).on(self.num_qubits)

    @classmethod
    def emulate(
        cls, experiments: Sequence[Self], shots: Sequence[int], rng: np.random.Generator
    ) -> list[Booleans]:
        first, readouts = experiments[0], [experiment._exact_readout for experiment in experiments]
        return draw_shots(first.state, readouts, shots, first.num_bits, rng)

    def outcome_probabilities(self) -> Floats:
        return outcome_probabilities(self.state, self._exact_readout)

    @property
    def _exact_readout(self) -> Readout:
        if self.fourier_error:
            raise InputError(
                "the emulator cannot draw an approximate Fourier transform. Build the circuit "
                "with error=0, or run it on Aer."
            )
        return self.readout

    @property
    def emulation_group(self) -> Hashable:
        """Experiments that differ only in their dither are drawn together."""
        if isinstance(self.readout, ShiftReadout):
            return self.state, self.readout
        return self.state, layout_of(self.readout), self.readout.filtered

    @property
    def emulation_error(self) -> float:
        return sampling_error(self.state, self.readout)

    @cached_property
    def _label(self) -> LabelGate:
        return self.state.label_gate(keep_label=self.readout.filtered, keep_work=False)

    def _empty_circuit(self, style: Style) -> QuantumCircuit:
        is_test = isinstance(self.readout, ShiftReadout)
        if style.line:
            registers = [QuantumRegister(self.num_qubits, "line")]
        else:
            registers = state_registers(self.state.marginals, self._label)
            registers += [QuantumRegister(1, "probe")] if is_test else []
        for k, bits in enumerate(self.readout.outcome_widths):
            registers.append(ClassicalRegister(bits, "test" if is_test else f"y{k}"))
        if self.readout.filtered:
            registers.append(ClassicalRegister(self._label.label_bits, "flag"))
        return QuantumCircuit(*registers, name="shift_test" if is_test else "fourier_sampling")

    def _write_window(
        self,
        circuit: QuantumCircuit,
        qubits: Sequence[Qubit],
        window: Window,
        outcome: ClassicalRegister,
        style: Style,
    ) -> None:
        error, dither = self.fourier_error, window.dither
        if style.dynamic:
            Transform(window.bits, error, dither).write_semiclassical(circuit, qubits, outcome)
        elif style.native:
            outputs = Transform(window.bits, error, dither).write(circuit, qubits, style)
            measure(circuit, outputs, outcome)
        else:
            gate = FourierGate(
                window.bits, error=error, dither=dither, line=style.line, measured=True
            )
            place(circuit, gate, qubits)
            measure(circuit, [qubits[index] for index in gate.outputs], outcome)


def _plane_wave_bond(marginal: Marginal, is_test: bool) -> int:
    """The bond within one coordinate, for one harmonic."""
    exact = 1 << (marginal.bits + is_test) // 2
    if marginal.is_uniform:
        return min(exact, _UNIFORM_BOND)
    return min(exact, _SMOOTH_BOND << is_test) if isinstance(marginal, DensityMarginal) else exact


def _shift_transforms(bits: int, readout: ShiftReadout, style: Style) -> list[Transform]:
    """The transform of the bits that move, if any. On a line the probe has to pass them all."""
    moved = moved_bits(bits, readout.shift)
    if not moved:
        return []
    if style.line and not style.dynamic:
        moved = bits
    transform = shift_transform(moved, readout.shift >> bits - moved)
    # With half a bin of dither, every plane wave changes its sign on the way round the grid.
    return [replace(transform, dither=0.5 * (readout.wrap < 0))]


def _write_shift_test(
    circuit: QuantumCircuit,
    probe: Qubit,
    qubits: Sequence[Qubit],
    readout: ShiftReadout,
    style: Style,
) -> Qubit:
    """Leave the test's outcome on a qubit, and return that qubit."""
    shift, size = int(readout.shift), 1 << len(qubits)
    if style == Style() and readout.wrap > 0:
        place(circuit, ShiftTestGate(len(qubits), shift), [probe, *qubits])
        return probe
    for transform in _shift_transforms(len(qubits), readout, style):
        put(circuit, "h", probe)
        turn(circuit, "p", -transform.dither * (shift % size) / size, probe)
        if style.dynamic:
            scratch = ClassicalRegister(transform.bits, "frequency")
            circuit.add_register(scratch)
            transform.write_semiclassical(circuit, qubits[-transform.bits :], scratch, probe)
        else:
            probe = transform.write(circuit, qubits[-transform.bits :], style, probe)[-1]
        put(circuit, "h", probe)
    return probe
