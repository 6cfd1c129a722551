"""What learning a formula takes: the circuit's size, and the copies that the theorem asks for."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpn.arguments import checked
from qpn.circuits.cost import Cost
from qpn.core.options import Goal
from qpn.dnf.circuits.build import dnf_circuit
from qpn.dnf.estimators.spectrum import boundedness, ekm_log_copies, theorem_degree
from qpn.model.formula import Formula
from qpn.printing import Fields, Part, Report

ERROR_RATE = FAILURE = 0.05
_LARGEST_EXPONENT = 308


@dataclass(frozen=True)
class DnfTheorem:
    """The parameters of Feldman's learner with quantum EKM. docs/dnf.md gives the constants."""

    epsilon: float
    delta: float
    c: float
    """Every |mu| is at most 1 - c."""
    degree: int
    log10_accuracy: float
    """Of gamma, to which each coefficient is needed."""
    log10_copies: float

    @property
    def copies(self) -> float | None:
        """None if a double cannot hold it."""
        return 10**self.log10_copies if self.log10_copies < _LARGEST_EXPONENT else None


@dataclass(frozen=True)
class DnfResources(Report):
    """The size of a formula, of its Fourier-sampling circuit and of the theorem's demands."""

    variables: int
    terms: int
    circuit: Cost
    theorem: DnfTheorem

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"theorem": asdict(self.theorem) | {"copies": self.theorem.copies}}

    def _parts(self) -> list[Part]:
        cost, theorem = self.circuit, self.theorem
        circuit = (
            f"{cost.qubits:,} qubits, {cost.two_qubit_gates:,} two-qubit gates in "
            f"{cost.depth:,} layers, before routing"
        )
        copies = (
            f"{_power_text(theorem.log10_copies)} copies, for coefficients of degree "
            f"{theorem.degree:,} or less to within {_power_text(theorem.log10_accuracy)}"
        )
        constants = (
            f"(epsilon {theorem.epsilon:g}, delta {theorem.delta:g}, c {theorem.c:.3g}; the "
            "constants are qpn's reconstruction)"
        )
        practice = "qpn dnf takes a budget instead, and checks its result"
        rows = [("circuit", circuit), ("theorem", copies), ("", constants), ("practice", practice)]
        return [Fields(f"A formula of {self.terms:,} terms on {self.variables:,} variables", rows)]


def dnf_theorem(terms: int, c: float, epsilon: float, delta: float = FAILURE) -> DnfTheorem:
    """The copies that guarantee error `epsilon` on any DNF of this many terms."""
    terms, share = max(terms, 1), epsilon / 9
    degree = theorem_degree(terms, c, epsilon)
    log_weight = np.logaddexp(math.log(2 * terms) + degree / 2 * math.log(2 - c), 0)
    log_accuracy = math.log(share) - float(log_weight)
    logs = log_accuracy / math.log(10), ekm_log_copies(log_accuracy, delta) / math.log(10)
    return DnfTheorem(epsilon, delta, c, degree, *logs)


@checked
def dnf_resources(
    formula: Formula, *, probabilities: ArrayLike | None = None, epsilon: float = ERROR_RATE
) -> DnfResources:
    """The cost of one Fourier sample, and the copies that the paper's theorem asks for.

    Nothing is run. The theorem's constants are qpn's reconstruction, at delta = 0.05.

    Args:
        formula: From `qpn.load_dnf` or `qpn.Formula`.
        probabilities: That each variable is true: one number, or one for each. By default the
            formula's own, or else 1/2.
        epsilon: The error rate that the theorem's copies are for.

    Returns:
        An object with `summary()`, `to_dict()`, the numbers of `variables` and `terms`, the
        `circuit` as a `qpn.circuits.Cost`, and the `theorem`. That has `epsilon`, `delta`, `c`,
        `degree`, `log10_accuracy`, `log10_copies` and `copies` (None past a double's range).

    Raises:
        InputError: For bad probabilities, or an epsilon out of range.

    Example:
        >>> import qpn
        >>> resources = qpn.dnf_resources(qpn.Formula([(1, -2)]))
        >>> resources.circuit.qubits, resources.theorem.degree
        (3, 7)
    """
    Goal(epsilon=epsilon)
    chances = formula.distribution(probabilities)
    return DnfResources(
        formula.variables,
        len(formula.terms),
        Cost.of(dnf_circuit(formula, probabilities=chances)),
        dnf_theorem(len(formula.terms), boundedness(chances), epsilon),
    )


def _power_text(exponent: float) -> str:
    whole = math.floor(exponent - math.log10(0.995))
    return f"{10 ** (exponent - whole):.1f}e{whole}"
