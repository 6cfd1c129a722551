"""A formula's circuits, for drawing, export and use elsewhere."""

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qpn.arguments import checked
from qpn.circuits.experiment import Style
from qpn.dnf.circuits.experiment import DnfExperiment, inputs_circuit, state_circuit
from qpn.model.formula import Formula
from qpn.model.schema import choose

KINDS = ("inputs", "state", "fourier", "membership")


@checked
def dnf_circuit(
    formula: Formula, kind: str = "fourier", *, probabilities: ArrayLike | None = None
) -> QuantumCircuit:
    """One of a formula's circuits. Qubit i of the register `x` is variable i + 1.

    The kinds:

    - `inputs` prepares the sum of `sqrt(D(x)) |x>`.
    - `state` prepares the sum of `sqrt(D(x)) |x>|f(x)>`, with the register `work` back at 0.
    - `fourier` adds H_mu on each input and H on the label, and measures. The label reads 1 half of
      the time, and the inputs then read the set a with probability `fhat(a)^2`.
    - `membership` does the same from a membership oracle, so that no shot fails.

    Args:
        formula: From `qpn.load_dnf` or `qpn.Formula`.
        kind: One of the four above.
        probabilities: That each variable is true: one number, or one for each. By default the
            formula's own, or else 1/2.

    Returns:
        The circuit, made of named gates.

    Raises:
        InputError: For an unknown kind, or bad probabilities.

    Example:
        >>> import qpn
        >>> circuit = qpn.dnf_circuit(qpn.Formula([(1, -2)]), "state", probabilities=0.3)
        >>> [(register.name, register.size) for register in circuit.qregs]
        [('x', 2), ('label', 1)]
    """
    kind = choose(kind, KINDS, "kind of circuit for a formula")
    chances = formula.distribution(probabilities)
    if kind == "inputs":
        circuit = inputs_circuit(chances)
    elif kind == "state":
        circuit = state_circuit(formula, chances, Style())
    else:
        circuit = DnfExperiment(formula, chances, chances, kind == "membership").circuit()
    return with_names(circuit, formula)


def with_names(circuit: QuantumCircuit, formula: Formula) -> QuantumCircuit:
    """For drawings."""
    circuit.metadata["qubit_names"] = {"x": list(formula.names)}
    return circuit
