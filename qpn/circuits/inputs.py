"""The gates that load several coordinates together."""

from typing import Any
from weakref import WeakKeyDictionary

from qiskit.circuit import Gate, QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.gates import place, whole_number
from qpn.circuits.gaussian import gaussian_circuit, least_infidelity
from qpn.circuits.loader import LoaderGate, loader_circuit
from qpn.errors import KeyFault
from qpn.model.grid import MOST_DERIVED_BITS, choose_grid
from qpn.model.inputs import Inputs
from qpn.model.marginals import Marginal, TabulatedMarginal

_BUILT: WeakKeyDictionary[Marginal, tuple[QuantumCircuit, float]] = WeakKeyDictionary()
_TABLES: WeakKeyDictionary[Marginal, Marginal | None] = WeakKeyDictionary()


class InputsGate(Gate):
    """Takes `|0>` to `sum_x sqrt(D(x)) |x>`, for any distribution that a problem can have.

    Its qubits are a little-endian register for each coordinate in turn, and it needs no others. A
    register holds `k + 2**(bits - 1)` for the point `x = origin + step * k`.

    Args:
        dimension: The number of coordinates.
        inputs: The keywords of `qpn.Inputs`. Those of the grid are derived if they are left out.
            For a joint distribution, `infidelity` is that of the whole state.

    Attributes:
        grid: Its `bits`, `step` and `origin`.

    Raises:
        InputError: For a bad key, or an infidelity that the grid does not allow.

    Example:
        >>> import qpn
        >>> gate = qpn.circuits.InputsGate(2, covariance=[[4, 2.8], [2.8, 4]], infidelity=1e-4)
        >>> gate.grid.bits, gate.infidelity <= 1e-4
        (5, True)
    """

    @checked
    def __init__(self, dimension: int, **inputs: Any) -> None:
        dimension = whole_number("dimension", dimension, 1, limits.DIMENSION)
        checked = Inputs(**inputs).for_dimension(dimension)
        # No wave has to be resolved, so only a distribution that has no width gets a usual step.
        has_width = checked.table is None and bool(checked.scale or not checked.is_uniform)
        self.grid = choose_grid(checked, dimension, 1e100 if has_width else 1, MOST_DERIVED_BITS)
        self._factors = checked.on_grid(self.grid).factors
        super().__init__("inputs", dimension * self.grid.bits, [])

    def _define(self) -> None:
        circuit, start = QuantumCircuit(self.num_qubits), 0
        for factor in self._factors:
            place(circuit, factor_loader(factor)[0], circuit.qubits[start : start + factor.bits])
            start += factor.bits
        self.definition = circuit

    @property
    def infidelity(self) -> float:
        """A bound on the infidelity reached, by all coordinates together."""
        return sum(factor_loader(factor)[1] for factor in self._factors)


class FactorGate(LoaderGate):
    """The loader of one of a distribution's factors, which may be several coordinates."""

    def _define(self) -> None:
        self.definition = factor_loader(self.marginal)[0]

    @property
    def infidelity(self) -> float:
        return factor_loader(self.marginal)[1]


def factor_loader(factor: Marginal) -> tuple[QuantumCircuit, float]:
    """The loader in standard gates, and its infidelity. It is shared, so do not change it."""
    if (table := as_table(factor)) is not None:
        return loader_circuit(table), LoaderGate(table).infidelity
    if factor not in _BUILT:
        assert factor.conditionals is not None
        bits = factor.bits // len(factor.conditionals.means)
        _BUILT[factor] = gaussian_circuit(factor.conditionals, bits, factor.infidelity)
    return _BUILT[factor]


def as_table(factor: Marginal) -> Marginal | None:
    """The factor as one register, unless it can be loaded a coordinate at a time."""
    if factor.conditionals is None:
        return factor
    if factor not in _TABLES:
        least = least_infidelity(factor.conditionals, factor.bits // len(factor.conditionals.means))
        if least > factor.infidelity and factor.bits > limits.TABLE_BITS:
            message = (
                f"on this grid the Gaussian's loader cannot reach {factor.infidelity:g}, as the "
                f"grid's ends or its step cut it. Allow {min(1.1 * least, 1):.1e} or more, use "
                "more bits, or leave bits and step out to have them derived."
            )
            raise KeyFault({"inputs.infidelity": message})
        is_table = least > factor.infidelity
        _TABLES[factor] = (
            TabulatedMarginal(factor.probabilities, factor.infidelity) if is_table else None
        )
    return _TABLES[factor]
