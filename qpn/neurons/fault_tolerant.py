"""A periodic neuron's circuits for an error-corrected machine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

from qiskit import QuantumCircuit

from qpn.arguments import checked
from qpn.circuits.fault_tolerant.design import DEFAULT_ERROR, Design, check_allowance
from qpn.circuits.fault_tolerant.loaders import write_loaders
from qpn.circuits.fault_tolerant.lowering import write_lowered
from qpn.circuits.fault_tolerant.readouts import Spectrum, measure_shift, measure_spectra
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.hadamard_test import shift_title
from qpn.circuits.inputs import as_table, factor_loader
from qpn.circuits.labels.base import LabelGate
from qpn.circuits.labels.filter import LabelFilterGate
from qpn.model.marginals import group_coordinates
from qpn.model.problem import Problem
from qpn.model.readouts import Readout, ShiftReadout
from qpn.model.schema import choose
from qpn.neurons.encoding import example_state
from qpn.neurons.requests import KINDS, fourier_readout, shift_readout
from qpn.neurons.states import ExampleState

LOADER_SHARE = 0.5
"""Of the error, where other parts follow. That costs each part one more bit at most."""


@checked
def fault_tolerant_circuit(
    problem: Problem,
    kind: str = "fourier",
    *,
    coordinates: int | Iterable[int] | None = None,
    shift: int = 1,
    dither: float = 0.0,
    error: float = DEFAULT_ERROR,
    work_qubits: int | None = None,
) -> QuantumCircuit:
    """One of a problem's circuits, in Clifford, T and Toffoli gates, measurements and resets.

    Args:
        problem: Any problem.
        kind: `inputs`, `state`, `fourier` or `shift-test`.
        coordinates: Those to transform, by default all, or the one to shift, by default 0.
        shift: In grid steps.
        dither: Moves the frequencies by so many bins.
        error: One bound, from 1e-7 to 0.1, on how far all approximations together move any
            probability. A loader whose `inputs.infidelity` is looser than its part takes that too.
        work_qubits: The most to use. By default, as many as save gates.

    Returns:
        A circuit with the registers of the ordinary one. `work` comes last, and ends in 0.

    Raises:
        InputError: For too few work qubits, or a circuit past the limit on gates.

    Example:
        >>> import qpn
        >>> problem = qpn.random_neuron(2, inputs={"bits": 4}, label={"bits": 2}, seed=1)
        >>> "ccx" in qpn.fault_tolerant_circuit(problem, "state").count_ops()
        True
    """
    kind = choose(kind, KINDS, "kind of circuit")
    designs = StateDesigns(example_state(problem), error, work_qubits)
    if kind == "fourier":
        return designs.measured(fourier_readout(problem, coordinates, dither)).circuit()
    if kind == "shift-test":
        circuit = designs.measured(readout := shift_readout(problem, shift, coordinates)).circuit()
        circuit.metadata["title"] = shift_title(readout)
        return circuit
    return (designs.inputs() if kind == "inputs" else designs.prepared()).circuit()


@dataclass(frozen=True, eq=False)
class StateDesigns:
    """The fault-tolerant circuits of one example state, which is never sliced."""

    state: ExampleState
    error: float = DEFAULT_ERROR
    work_qubits: int | None = None
    _sketches: dict[float, Writer] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_allowance(self.error, self.work_qubits)

    def inputs(self) -> Design:
        return Design(
            "inputs", lambda w: self._load(w, 1.0), self._inputs, {}, self.error, self.work_qubits
        )

    def prepared(self) -> Design:
        return Design("state", self._prepare, self._registers, {}, self.error, self.work_qubits)

    def measured(self, readout: Readout) -> Design:
        is_test, label = isinstance(readout, ShiftReadout), self._label
        widths = readout.outcome_widths
        outcomes = {"test" if is_test else f"y{k}": bits for k, bits in enumerate(widths)}
        outcomes["flag"] = len(label) * readout.filtered
        inputs = _runs(self.state.widths)

        def write(writer: Writer) -> None:
            self._prepare(writer)
            if readout.filtered:
                measure_label(writer, label, sum(widths), is_register=bool(self.state.label_bits))
            if isinstance(readout, ShiftReadout):
                measure_shift(writer, label.stop, inputs[readout.coordinate], readout.shift, 0)
                return
            spectra = [
                Spectrum(inputs[w.coordinate][w.low : w.low + w.bits], outcome, w.dither)
                for w, outcome in zip(readout.windows, _runs(widths), strict=True)
            ]
            measure_spectra(writer, spectra)

        name = "shift_test" if is_test else "fourier_sampling"
        qubits = self._registers | {"probe": int(is_test)}
        return Design(name, write, qubits, outcomes, self.error, self.work_qubits)

    @cached_property
    def _gate(self) -> LabelGate:
        return self.state.label_gate()

    @cached_property
    def _inputs(self) -> dict[str, int]:
        return {f"x{k}": bits for k, bits in enumerate(self.state.widths)}

    @property
    def _registers(self) -> dict[str, int]:
        return self._inputs | {"label": self._gate.label_bits}

    @property
    def _label(self) -> range:
        return range(self._gate.input_bits, self._gate.input_bits + self._gate.label_bits)

    def _load(self, writer: Writer, share: float) -> None:
        factors = self.state.distribution.factors
        runs = _runs([factor.bits for factor in factors])
        registers = {}
        for factor, places in group_coordinates(factors).items():
            if table := as_table(factor):
                registers[table] = [runs[k] for k in places]
                continue
            circuit, reached = factor_loader(factor)
            for k in places:
                # As for one register, an infidelity that the user set above its part is free.
                writer.error_left -= reached**0.5 * (
                    reached**0.5 <= LOADER_SHARE * writer.error_left
                )
                write_lowered(writer, circuit, runs[k])
        write_loaders(writer, registers, share)

    def _prepare(self, writer: Writer) -> None:
        """All circuits begin with this, so it is sketched once for each limit on work qubits."""
        if not writer.sketch:
            self._write_state(writer)
            return
        if writer.work_limit not in self._sketches:
            self._sketches[writer.work_limit] = writer.tried(self._write_state)
        writer.adopt(self._sketches[writer.work_limit])

    def _write_state(self, writer: Writer) -> None:
        if not self._gate.loads_inputs:
            self._load(writer, LOADER_SHARE)
        self._gate.write_fault_tolerant(writer, range(self._gate.input_bits), self._label)


def measure_label(writer: Writer, label: Sequence[int], first: int, *, is_register: bool) -> None:
    """Into the classical bits from `first` on, a register label after its filter."""
    if is_register:
        write_lowered(writer, LabelFilterGate(len(label)).definition, label)
    for outcome, qubit in enumerate(label, first):
        writer.measure(qubit, outcome)


def _runs(widths: Sequence[int]) -> list[range]:
    return [range(*ends) for ends in pairwise(accumulate(widths, initial=0))]
