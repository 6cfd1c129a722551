"""A formula's circuits for an error-corrected machine, and what they cost."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qpn.arguments import checked
from qpn.circuits.fault_tolerant.design import DEFAULT_ERROR, Design, check_allowance
from qpn.circuits.fault_tolerant.phases import ROUNDING_SHARE, write_y_rotations
from qpn.circuits.fault_tolerant.writer import ONE, ZERO, Parity, Writer, bit
from qpn.core.logical import FaultTolerantResources, general_notes, logical_resources
from qpn.core.physical import Hardware, require_estimator
from qpn.dnf.circuits.build import KINDS, with_names
from qpn.dnf.circuits.network import AndNetwork, Product, network_of
from qpn.dnf.costs import ERROR_RATE, dnf_resources
from qpn.dnf.learners.auto import FIRST_ROUND
from qpn.model.arrays import Floats
from qpn.model.formula import Formula
from qpn.model.schema import choose

# Past this, a method's hours overflow a double.
_MOST_LOG10_COPIES = 290


@checked
def fault_tolerant_dnf_circuit(
    formula: Formula,
    kind: str = "fourier",
    *,
    probabilities: ArrayLike | None = None,
    error: float = DEFAULT_ERROR,
    work_qubits: int | None = None,
) -> QuantumCircuit:
    """`dnf_circuit` in Clifford, T and Toffoli gates, measurements and resets.

    Each AND takes one Toffoli gate, and is undone by a measurement.

    Args:
        formula: From `qpn.load_dnf` or `qpn.Formula`.
        kind: `inputs`, `state`, `fourier` or `membership`.
        probabilities: That each variable is true. By default the formula's own, or else 1/2.
        error: One bound for all approximations, on the change in any probability.
        work_qubits: The most to use. They end in 0. By default, as many as help.

    Returns:
        The circuit.

    Raises:
        InputError: For too few work qubits, or a circuit past the limit on gates.

    Example:
        >>> import qpn
        >>> qpn.fault_tolerant_dnf_circuit(qpn.Formula([(1, 2, -3)])).count_ops()["ccx"]
        2
    """
    kind = choose(kind, KINDS, "kind of circuit for a formula")
    return with_names(_designs(formula, probabilities, error, work_qubits)[kind].circuit(), formula)


@checked
def fault_tolerant_dnf_resources(
    formula: Formula,
    *,
    probabilities: ArrayLike | None = None,
    error: float = DEFAULT_ERROR,
    work_qubits: int | None = None,
    epsilon: float = ERROR_RATE,
    hardware: Hardware | None = None,
) -> FaultTolerantResources:
    """Logical qubits, Toffoli and T gates and depth, for a formula's circuits and for learning it.

    Args:
        formula: From `qpn.load_dnf` or `qpn.Formula`.
        probabilities: That each variable is true. By default the formula's own, or else 1/2.
        error: One bound for all approximations, on the change in any probability.
        work_qubits: The most to use. They end in 0. By default, as many as help.
        epsilon: The error rate that the theorem's copies are for.
        hardware: Also give physical qubits and hours on it. This needs the extra `estimator`.

    Returns:
        The counts for each kind of circuit, and the totals for `auto` and for the theorem.

    Raises:
        InputError: For an option out of range, too few work qubits, or a missing extra.

    Example:
        >>> import qpn
        >>> resources = qpn.fault_tolerant_dnf_resources(qpn.Formula([(1, 2, -3)]))
        >>> resources.circuits["fourier"].t_total
        8
    """
    if hardware:
        require_estimator()
    circuits = _designs(formula, probabilities, error, work_qubits)
    theorem = dnf_resources(formula, probabilities=probabilities, epsilon=epsilon).theorem
    methods = {"auto": ([circuits["fourier"]], FIRST_ROUND)}
    notes = [*general_notes(hardware), "The copies of auto are the budget of its first round."]
    if theorem.log10_copies < _MOST_LOG10_COPIES:
        methods["theorem"] = [circuits["fourier"]], int(10**theorem.log10_copies)
    else:
        notes.append(f"The theorem asks for 1e{theorem.log10_copies:.0f} copies.")
    title = f"A formula of {len(formula.terms):,} terms on {formula.variables:,} variables"
    sizes = {"variables": formula.variables, "terms": len(formula.terms)}
    return logical_resources(title, sizes, circuits, methods, hardware, notes)


def _designs(
    formula: Formula, probabilities: ArrayLike | None, error: float, work_qubits: int | None
) -> dict[str, Design]:
    check_allowance(error, work_qubits)
    angles = 2 * np.arcsin(np.sqrt(formula.distribution(probabilities)))
    label = formula.variables

    def design(kind: str) -> Design:
        is_measured = kind in ("fourier", "membership")

        def write(writer: Writer) -> None:
            # The transform undoes the loading of a variable that the formula does not mention.
            loaded = formula.mentioned if is_measured else range(label)
            _turn(writer, angles, list(loaded))
            if kind == "membership":
                writer.each(["x", "h"], [label])
            if kind != "inputs":
                _write_formula(writer, network_of(formula))
            if is_measured:
                # H_mu is RY(-angle) and then a Z, which the measurement does not see.
                _turn(writer, -angles, list(loaded))
                writer.gate("h", label)
                for qubit in range(label + 1):
                    writer.measure(qubit, qubit)

        qubits = {"x": label, "label": int(kind != "inputs")}
        outcomes = {"a": label, "kept": 1} if is_measured else {}
        return Design(kind, write, qubits, outcomes, error, work_qubits)

    return {kind: design(kind) for kind in KINDS}


def _turn(writer: Writer, angles: Floats, qubits: list[int]) -> None:
    turned = dict(zip(qubits, angles[qubits].tolist(), strict=True))
    write_y_rotations(writer, turned, ROUNDING_SHARE * writer.error_left)


def _write_formula(writer: Writer, network: AndNetwork) -> None:
    """One Toffoli for each AND, and none to undo it."""
    wires = [bit(qubit) for qubit in range(network.variables)]

    def factors(product: Product) -> tuple[Parity, Parity]:
        literals = [wires[abs(k) - 1] ^ (ONE if k < 0 else ZERO) for k in product]
        first, second, *_ = *literals, ONE, ONE
        return first, second

    ands = []
    for product in network.ands:
        ands.append(writer.compute(*factors(product)))
        wires.append(bit(ands[-1].qubit))
    for product in network.outputs:
        writer.toffoli(*factors(product), network.variables)
    writer.erase(*ands)
