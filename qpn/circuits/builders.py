"""A problem's circuits, ready to draw, transpile, export or build on."""

from collections.abc import Iterable

from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qpn.arguments import checked
from qpn.circuits.experiment import Style
from qpn.circuits.hadamard_test import shift_title
from qpn.model.problem import Problem
from qpn.neurons.encoding import example_state
from qpn.neurons.experiment import NeuronExperiment as NeuronExperiment
from qpn.neurons.inner_product import shift_observable
from qpn.neurons.preparation import state_registers, write_inputs, write_state
from qpn.neurons.requests import fourier_readout, shift_readout


@checked
def inputs_circuit(problem: Problem) -> QuantumCircuit:
    """The circuit that prepares the inputs alone, `sum_x sqrt(D(x)) |x>`.

    Args:
        problem: Gives the distribution D and its grid.

    Returns:
        A circuit on the little-endian registers `x0`, `x1`, ... Each holds `k + 2**(bits - 1)`
        for the point `x = origin + step * k`.

    Raises:
        InputError: If no loader reaches `inputs.infidelity` on this grid.

    Example:
        >>> import qpn
        >>> circuit = qpn.circuits.inputs_circuit(qpn.example_problem())
        >>> [(register.name, register.size) for register in circuit.qregs]
        [('x0', 8), ('x1', 8)]
    """
    marginals = problem.setting.marginals
    circuit = QuantumCircuit(*state_registers(marginals), name="inputs")
    write_inputs(circuit, problem.setting.distribution, circuit.qubits, Style())
    return circuit


@checked
def state_circuit(problem: Problem, *, dynamic: bool = False) -> QuantumCircuit:
    """The circuit that prepares one example state.

    A register label has amplitude `sqrt(D(x))` on `|x>|h(x) + M2>`, where h is g rounded to steps
    of 1/M2. An amplitude label has amplitude `sqrt(D(x)) g(x)` on `|x>|0>`.

    Args:
        problem: Gives the inputs, the target g and the kind of label.
        dynamic: Let an arithmetic oracle uncompute by measurement, into the register `spent`.

    Returns:
        A circuit on the little-endian registers `x0`, `x1`, ..., `label` and, for an arithmetic
        oracle, `work`, which ends in 0.

    Raises:
        InputError: If the target has no circuit at these sizes.

    Example:
        >>> import qpn
        >>> circuit = qpn.circuits.state_circuit(qpn.example_problem())
        >>> [(register.name, register.size) for register in circuit.qregs]
        [('x0', 8), ('x1', 8), ('label', 3)]
    """
    state = example_state(problem)
    gate = state.label_gate()
    circuit = QuantumCircuit(*state_registers(state.marginals, gate), name="state")
    write_state(circuit, state.distribution, gate, circuit.qubits, Style(dynamic=dynamic))
    return circuit


@checked
def fourier_circuit(
    problem: Problem,
    coordinates: int | Iterable[int] | None = None,
    *,
    dither: float = 0.0,
    filtered: bool = True,
    error: float = 0.0,
    style: Style | None = None,
) -> QuantumCircuit:
    """The circuit that takes one Fourier sample of an example state.

    Harmonic j of a weight w peaks at `y + dither = j w step 2**bits`, modulo `2**bits`. A shot
    counts only if the register `flag`, which is the label after any filter, reads 0.

    Args:
        problem: Gives the state.
        coordinates: Those to transform and measure. By default all.
        dither: Moves the frequencies by so many bins.
        filtered: False traces the label out, and leaves no `flag`.
        error: Allows approximate transforms, which together move the outcomes by at most this
            total variation distance. The line and native styles are exact unless `dynamic`.
        style: How to write the gates. It never changes the distribution of the outcomes.

    Returns:
        The state's circuit, measured into `y0`, `y1`, ... and `flag`. Any mid-circuit outcomes
        come last, and can be ignored.

    Raises:
        InputError: For a coordinate that is repeated or does not exist, or a negative error.

    Example:
        >>> import qpn
        >>> circuit = qpn.circuits.fourier_circuit(qpn.example_problem(), coordinates=1)
        >>> [(register.name, register.size) for register in circuit.cregs]
        [('y0', 8), ('flag', 3)]
    """
    readout = fourier_readout(problem, coordinates, dither, filtered)
    each = error / len(readout.windows)
    return NeuronExperiment(example_state(problem), readout, each).circuit(style)


@checked
def shift_test_circuit(
    problem: Problem, shift: int = 1, coordinate: int = 0, *, style: Style | None = None
) -> QuantumCircuit:
    """The Hadamard test of a cyclic shift of one coordinate, which verifies a period (D.49).

    Score a shot as `(-1)**test` if `flag` reads 0, and else as 0. The mean score is the
    expectation of `inner_product_operator`.

    Args:
        problem: Gives the state.
        shift: The T to test, in grid steps.
        coordinate: The one to shift.
        style: How to write the gates. It never changes the distribution of the outcomes.

    Returns:
        The state's circuit with one more qubit, `probe`, measured into `test` and `flag`.

    Raises:
        InputError: For a coordinate that does not exist.

    Example:
        >>> import qpn
        >>> circuit = qpn.circuits.shift_test_circuit(qpn.example_problem(), shift=22)
        >>> circuit.num_qubits, [register.name for register in circuit.cregs]
        (20, ['test', 'flag'])
    """
    readout = shift_readout(problem, shift, coordinate)
    circuit = NeuronExperiment(example_state(problem), readout).circuit(style)
    circuit.metadata["title"] = shift_title(readout)
    return circuit


@checked
def inner_product_operator(problem: Problem, shift: int = 1, coordinate: int = 0) -> SparsePauliOp:
    """The observable that verifies a period, for an Estimator on `state_circuit(problem)`.

    It is `A / |A|` times `(S + S†) / 2`, for the cyclic shift S. Its expectation is
    `sum_x a(x) a(x + shift)`, where `a = sqrt(D) g` for the amplitude label. For the register
    label, `a = sqrt(D) h / sqrt(sum of h**2 over the levels)`.

    Args:
        problem: Gives the state.
        shift: The T to test, in grid steps.
        coordinate: The one to shift.

    Returns:
        The operator, on all of the state's qubits.

    Raises:
        TooLargeError: If it has too many Pauli terms. They grow exponentially with the bits,
            where `shift_test_circuit` does not.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Statevector
        >>> cosine = {"weights": [1.0], "beta": [1.0]}
        >>> problem = qpn.Problem(target=cosine, inputs={"bits": 5, "step": 1 / 8})
        >>> state = Statevector(qpn.circuits.state_circuit(problem))
        >>> operator = qpn.circuits.inner_product_operator(problem, shift=8)  # One period.
        >>> print(f"{state.expectation_value(operator).real:.3f}")
        0.500
    """
    readout = shift_readout(problem, shift, coordinate)
    return shift_observable(example_state(problem), readout)
