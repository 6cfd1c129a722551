"""What a neuron costs on a fault-tolerant machine, at its own sizes and at the paper's."""

from dataclasses import asdict, replace
from functools import cache

from qpn.arguments import checked
from qpn.circuits.fault_tolerant.design import DEFAULT_ERROR, Design
from qpn.circuits.fault_tolerant.loaders import FINEST_INFIDELITY, shape_of, write_in_step
from qpn.circuits.fault_tolerant.lookup import count_lookup, lookup_work
from qpn.circuits.fault_tolerant.readouts import Spectrum, measure_shift, measure_spectra
from qpn.circuits.fault_tolerant.sums import count_sum
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.core.logical import FaultTolerantResources, general_notes, logical_resources
from qpn.core.physical import Hardware, require_estimator
from qpn.model.marginals import Marginal
from qpn.model.problem import Problem
from qpn.neurons.costs.estimate import PAPER_EPSILON, counted_states, describe, measured_notes
from qpn.neurons.costs.methods import method_plans
from qpn.neurons.costs.paper import PaperCircuit, flat_marginal, paper_resources
from qpn.neurons.fault_tolerant import LOADER_SHARE, StateDesigns, measure_label
from qpn.neurons.oracles.circuit import planned_measured_copies
from qpn.neurons.oracles.components import component_states
from qpn.neurons.requests import fourier_readout, shift_readout
from qpn.neurons.states import ExampleState

# The gates and the machine may each move a probability by this share of the paper's tolerance.
_TOLERANCE_SHARE = 0.1


@checked
def fault_tolerant_resources(
    problem: Problem | None = None,
    *,
    error: float = DEFAULT_ERROR,
    work_qubits: int | None = None,
    epsilon: float | None = None,
    paper: bool = False,
    hardware: Hardware | None = None,
) -> FaultTolerantResources:
    """Count logical qubits, Toffoli and T gates and depth, for each circuit and quantum method.

    Args:
        problem: By default, the built-in one.
        error: One bound, from 1e-7 to 0.1, on how far all of a circuit's approximations move any
            probability. A loader whose `inputs.infidelity` is looser than its part takes that too.
        work_qubits: The most that a circuit may use. By default, as many as save gates.
        epsilon: The loss to reach, which sets the sizes that the problem leaves out.
        paper: Also count the printed algorithm at the sizes that Theorem 5 or 9 demands, from its
            widths alone and within a tenth of the theorem's tolerance.
        hardware: Also give physical qubits and hours on it, from Microsoft's estimator. This
            needs the extra `estimator`, whose telemetry qpn turns off.

    Returns:
        The tables of `qpn resources --fault-tolerant`.

    Raises:
        InputError: For an option out of range, too few work qubits, a missing extra, or an
            estimator whose telemetry is already on.

    Example:
        >>> import qpn
        >>> problem = qpn.random_neuron(1, inputs={"bits": 3}, label={"bits": 2}, seed=1)
        >>> cost = qpn.fault_tolerant_resources(problem).circuits["state"]
        >>> cost.t_gates, cost.t_total == 4 * cost.toffoli_gates
        (0, True)
    """
    if hardware:
        require_estimator()
    problem, built, learned = counted_states(problem, epsilon)
    shown, run = (_costliest_part(state, error, work_qubits) for state in (built, learned))
    circuits = {
        "inputs": shown.inputs(),
        "state": shown.prepared(),
        "fourier": shown.measured(fourier_readout(problem)),
        "shift-test": shown.measured(shift_readout(problem)),
    }
    measured, as_they_are = cache(run.measured), planned_measured_copies(problem, epsilon)
    methods = {
        name: ([measured(readout) for readout in plan.readouts], plan.copies)
        for name, plan in method_plans(problem, as_they_are).items()
    }
    setting = problem.setting
    sizes = {"dimension": setting.dimension, "bits": setting.bits, "encoding": setting.encoding}
    notes = [
        *general_notes(hardware),
        "The copies are a first round's. A run that is not verified by then takes more.",
        *measured_notes(as_they_are),
    ]
    if built.label_gate().loads_inputs:
        notes.append("The state is the target's own circuit, and is free here if it has none.")
    loosest = 0.0 if problem.inputs.is_uniform else problem.inputs.infidelity
    if loosest > (LOADER_SHARE * error) ** 2 / setting.dimension:
        notes.append(
            f"inputs.infidelity ({loosest:g}) allows a loader more than its part of the error. "
            "It takes that, on top of the error."
        )
    title = describe(setting.dimension, setting.bits, setting.encoding, built.kind)
    found = logical_resources(
        title, {**sizes, "oracle": built.kind}, circuits, methods, hardware, notes
    )
    if not paper:
        return found
    printed = _printed(problem, float(epsilon or PAPER_EPSILON), error, work_qubits, hardware)
    return replace(found, paper=printed)


def _costliest_part(state: ExampleState, error: float, work_qubits: int | None) -> StateDesigns:
    """Each copy of a wide mixture holds one of its components."""
    parts = [StateDesigns(part, error, work_qubits) for _, part in component_states(state)]
    return max(parts, key=lambda part: part.inputs().cost().t_total) if parts[1:] else parts[0]


def _printed(
    problem: Problem, epsilon: float, error: float, work: int | None, hardware: Hardware | None
) -> FaultTolerantResources:
    paper, setting = paper_resources(problem, epsilon), problem.setting
    sizes, error = paper.sizes, min(error, _TOLERANCE_SHARE * paper.sizes.tolerance)
    circuits = {}
    marginal = None if problem.inputs.is_uniform else flat_marginal(paper.circuits["fourier"].bits)
    for name, widths in paper.circuits.items():
        design = wide_design(setting.dimension, widths, marginal, is_test=name == "shift-test")
        circuits[name] = replace(design, error=error, work_qubits=work)
    notes = [
        f"These circuits are too large to build. They are counted from their widths, for odd "
        f"increments and a dense table, within {_TOLERANCE_SHARE:g} of the tolerance of "
        f"{sizes.tolerance:.2g}. qpn resources --paper lists the theorem's sizes and constants.",
        *[
            f"The loaders are fitted no finer than an infidelity of {FINEST_INFIDELITY:g}, the "
            "limit of doubles, so their share may be too low."
        ]
        * (not problem.inputs.is_uniform),
    ]
    fourier = paper.circuits["fourier"]
    title = (
        f"The printed algorithm at the sizes of Theorem {sizes.theorem}: {fourier.bits} bits a "
        f"coordinate, {fourier.label_bits} label bits"
    )
    methods = {"printed": (list(circuits.values()), paper.copies)}
    return logical_resources(title, asdict(sizes), circuits, methods, hardware, notes)


def wide_design(
    dimension: int, widths: PaperCircuit, marginal: Marginal | None, *, is_test: bool
) -> Design:
    """Fourier sampling or a shift test of one coordinate, to be counted from sizes alone.

    `marginal` is that of each coordinate's top bits, or None for uniform inputs.
    """
    bits, inputs = widths.bits, dimension * widths.bits
    label = range(inputs, inputs + widths.label_bits)

    def write(writer: Writer) -> None:
        if marginal is not None:
            part = (LOADER_SHARE * writer.error_left) ** 2 / dimension
            writer.error_left *= 1 - LOADER_SHARE
            rows = [range(end - marginal.bits, end) for end in range(bits, inputs + 1, bits)]
            write_in_step(writer, [(shape_of(marginal, part), rows)])
        reaches = [max(0, widths.phase_bits - place) for place in range(bits)] * dimension
        table = widths.table_bits, widths.label_bits
        spare = lookup_work(*table, writer.room - widths.phase_bits)
        with count_sum(writer, reaches, widths.phase_bits, spare=spare):
            count_lookup(writer, *table)
        measure_label(writer, label, 0, is_register=True)
        if is_test:
            measure_shift(writer, label.stop, range(bits), 1, 0)
        else:
            measure_spectra(writer, [Spectrum(range(bits), range(bits))])

    qubits = {"inputs": inputs, "label": len(label), "probe": int(is_test)}
    return Design("printed", write, qubits, can_be_built=False)
