"""The gate that loads one coordinate's distribution."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from qiskit.circuit import Gate, QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.circuits.loading.mps import amplitude_mps
from qpn.circuits.loading.staircase import disentanglers, preparing_circuit
from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.marginals import Marginal, TabulatedMarginal

_EXACT_TABLE_BITS = 8
_WIDEST_USEFUL_BOND = 64
# The shares of the infidelity that go to reading the density and to shortening the circuit. The
# rest is left for a transpiler, which rounds small angles away.
_MPS_SHARE, _CIRCUIT_SHARE = 1e-4, 0.9


_Loader = tuple[QuantumCircuit, float]
"""The gates, and the infidelity that they reach."""
_BUILT: WeakKeyDictionary[Marginal, _Loader] = WeakKeyDictionary()


class LoaderGate(Gate):
    """Takes `|0>` to `sum_n sqrt(p(n)) |n>`, for one coordinate's distribution p.

    It acts on `marginal.bits` little-endian qubits and needs no others. Its definition holds only
    H, RY, CX and CZ gates, and no global phase. Its size follows from the shape of p and the
    infidelity allowed, and hardly from the number of bits.

    Args:
        marginal: The distribution on its grid, with the `infidelity` allowed: one of
            `problem.setting.marginals`, or a `qpn.model.marginals.DensityMarginal`.

    Raises:
        InputError: When the gate is first built, if the density is too rough for that infidelity.

    Example:
        >>> import qpn
        >>> gate = qpn.circuits.LoaderGate(qpn.example_problem().setting.marginals[0])
        >>> gate.num_qubits, gate.infidelity <= 1e-8
        (8, True)
    """

    @checked
    def __init__(self, marginal: Marginal) -> None:
        super().__init__("load", marginal.bits, [])
        self.marginal = marginal

    def _define(self) -> None:
        self.definition = loader_circuit(self.marginal)

    @property
    def infidelity(self) -> float:
        """A bound on the infidelity reached, found by running the gates on the state."""
        return _loader(self.marginal)[1]


def loader_circuit(marginal: Marginal) -> QuantumCircuit:
    """The loader in standard gates. It is shared between callers, so do not change it."""
    return _loader(marginal)[0]


def fitted_loader(probabilities: Floats, infidelity: float) -> QuantumCircuit | None:
    """The staircase for a table, or None where the exact tree of rotations is no larger."""
    loader = _staircase(TabulatedMarginal(probabilities), infidelity, fit=True)
    return None if loader is None else loader[0]


def _loader(marginal: Marginal) -> _Loader:
    if marginal not in _BUILT:
        _BUILT[marginal] = loader_within(marginal, marginal.infidelity)
    return _BUILT[marginal]


def loader_within(marginal: Marginal, infidelity: float) -> _Loader:
    """A loader for any infidelity, which is not kept."""
    if marginal.is_uniform:
        circuit = QuantumCircuit(marginal.bits)
        circuit.h(circuit.qubits)
        return circuit, 0.0
    # A table may serve a single shot, so no time goes on fitting it.
    is_table = isinstance(marginal, TabulatedMarginal)
    if not is_table or marginal.bits > _EXACT_TABLE_BITS:
        staircase = _staircase(marginal, infidelity, fit=not (is_table or marginal.quick))
        if staircase is not None:
            return staircase
    return amplitudes_circuit(np.sqrt(marginal.probabilities)), 0.0


def _staircase(marginal: Marginal, infidelity: float, *, fit: bool) -> _Loader | None:
    """The approximate loader, or None where the exact tree of rotations is no larger."""
    state = amplitude_mps(marginal, _MPS_SHARE * infidelity)
    has_tree = marginal.bits <= limits.TABLE_BITS
    if has_tree and max(len(tensor) for tensor in state.tensors) > _WIDEST_USEFUL_BOND:
        return None
    # Angles between states add, and each squared sine is an infidelity.
    room = math.sqrt(infidelity) - math.sqrt(state.error)
    if room < math.sqrt(infidelity) / 2:
        raise InputError(
            f"inputs.infidelity: on {marginal.bits} bits this density is too rough, or computed "
            f"too coarsely, for {infidelity:g}. Allow {8 * state.error:.0e} or more, or "
            f"use at most {limits.TABLE_BITS} bits."
        )
    layers = list(disentanglers(state.tensors, _CIRCUIT_SHARE * room**2, fit=fit))
    circuit = preparing_circuit(layers)
    reached = (math.sqrt(sum(layer.loss for layer in layers)) + math.sqrt(state.error)) ** 2
    if reached > infidelity:
        return None
    if has_tree and circuit.num_nonlocal_gates() >= marginal.size - marginal.bits - 1:
        return None
    return circuit, reached
