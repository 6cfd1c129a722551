"""The gate that loads one coordinate's distribution."""

from weakref import WeakKeyDictionary

import numpy as np
from qiskit.circuit import Gate, QuantumCircuit

from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.model.marginals import Marginal

__all__ = ["LoaderGate", "amplitudes_circuit", "loader_circuit"]

_BUILT: WeakKeyDictionary[Marginal, QuantumCircuit] = WeakKeyDictionary()


class LoaderGate(Gate):
    """Takes |0> to sum_n sqrt(p_n) |n>, within the marginal's infidelity.

    It acts on `marginal.bits` little-endian qubits and needs no others.
    """

    def __init__(self, marginal: Marginal) -> None:
        super().__init__("load", marginal.bits, [])
        self.marginal = marginal

    def _define(self) -> None:
        self.definition = loader_circuit(self.marginal)


def loader_circuit(marginal: Marginal) -> QuantumCircuit:
    """The loader in standard gates. It is shared between callers, so do not change it."""
    if marginal not in _BUILT:
        if marginal.is_uniform:
            circuit = QuantumCircuit(marginal.bits)
            circuit.h(circuit.qubits)
        else:
            circuit = amplitudes_circuit(np.sqrt(marginal.probabilities))
        _BUILT[marginal] = circuit
    return _BUILT[marginal]
