"""Copies of a formula's state in which each input's label is flipped with probability eta.

Averaged over the flips, the shots with label 0 are as without noise. Those with label 1 come from
a mixture: of the clean state, with weight (1 - 2 eta)^2, and else of fully dephased inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qpn.circuits.experiment import Experiment, Style
from qpn.dnf.circuits.gates import BiasedFourierGate
from qpn.model.arrays import Booleans, Floats
from qpn.model.product import dephased_rates, draw_inputs, stray_rates


@dataclass(frozen=True, eq=False)
class ScrambledExperiment(Experiment):
    """One branch of a copy whose labels are all random. Its bits are those of a `DnfExperiment`."""

    probabilities: Floats
    basis: Floats
    label: bool
    """With label 1, each input is dephased by copying it to a qubit that is never read."""

    @property
    def num_qubits(self) -> int:
        return len(self.basis) * (1 + self.label) + 1

    @property
    def num_bits(self) -> int:
        return len(self.basis) + 1

    @property
    def bond_dimension(self) -> int:
        return 2

    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        line, step = QuantumRegister(self.num_qubits, "line"), 1 + self.label
        outcomes = ClassicalRegister(len(self.basis), "a"), ClassicalRegister(1, "kept")
        circuit = QuantumCircuit(line, *outcomes, name="scrambled")
        for k, chance in enumerate(self.probabilities):
            circuit.ry(2 * np.arcsin(np.sqrt(chance)), step * k)
            if self.label:
                circuit.cx(step * k, step * k + 1)
        circuit.append(BiasedFourierGate(1 - 2 * self.basis), line[:-1:step], copy=False)
        if self.label:
            circuit.x(line[-1])
        circuit.measure(line[::step], circuit.clbits)
        circuit.qpn_source = (self, style or Style())
        return circuit

    @classmethod
    def emulate(
        cls, experiments: Sequence[Self], shots: Sequence[int], rng: np.random.Generator
    ) -> list[Booleans]:
        def rates(one: Self) -> Floats:
            of_inputs = dephased_rates if one.label else stray_rates
            return np.append(of_inputs(one.probabilities, one.basis), one.label)

        return [draw_inputs(rates(one), n, rng) for one, n in zip(experiments, shots, strict=True)]
