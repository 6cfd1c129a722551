"""Biased Fourier sampling of one copy of a formula's example state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qpn import limits
from qpn.circuits.experiment import Experiment, Style
from qpn.circuits.native import Diagonal
from qpn.circuits.qiskit_internals import append_standard
from qpn.dnf.circuits.gates import BiasedFourierGate, FormulaGate
from qpn.dnf.circuits.network import cubes_of, network_of, truth_table
from qpn.dnf.emulation import draw_dnf
from qpn.model.arrays import Booleans, Floats
from qpn.model.formula import Formula

# Past this many products, Aer applies one table sooner.
_FEW_CUBES = 2048


def inputs_circuit(probabilities: Floats) -> QuantumCircuit:
    """The sum over x of sqrt(D(x)) |x>."""
    circuit = QuantumCircuit(QuantumRegister(len(probabilities), "x"), name="inputs")
    for qubit, angle in zip(circuit.qubits, 2 * np.arcsin(np.sqrt(probabilities)), strict=True):
        append_standard(circuit, "ry", [qubit], [angle])
    return circuit


def state_circuit(
    formula: Formula, probabilities: Floats, style: Style, *, kickback: bool = False
) -> QuantumCircuit:
    """The sum over x of sqrt(D(x)) |x>|f(x)>|0>, on the registers x, label and work.

    With `kickback` the label starts in |->, so that f becomes a sign. That takes a membership
    oracle: an example oracle hands out its state finished.
    """
    network, cubes = network_of(formula), cubes_of(formula)
    is_vector = style.native and not style.line and _needs_no_work(formula)
    if is_vector:
        network = replace(network, ands=(), outputs=cubes or ())
    x, label = QuantumRegister(network.variables, "x"), QuantumRegister(1, "label")
    work = QuantumRegister(len(network.ands), "work")
    circuit = QuantumCircuit(name="state")
    if style.line:
        wires, used = [*x, *work], set(network.line)
        lone = [qubit for wire, qubit in enumerate(wires) if wire not in used]
        circuit.add_bits([*(wires[wire] for wire in network.line), *label, *lone])
    circuit.add_register(x, label, *[work] * bool(network.ands))
    circuit.compose(inputs_circuit(probabilities), x, inplace=True)
    if kickback:
        circuit.x(label)
        circuit.h(label)
    if is_vector and _has_table(formula) and (cubes is None or len(cubes) > _FEW_CUBES):
        signs = 1 - 2 * truth_table(formula).ravel(order="F")
        circuit.h(label)
        phases = Diagonal(np.concatenate([np.ones_like(signs), signs]).astype(complex))
        circuit.append(phases, [*(x[column] for column in formula.mentioned), *label], copy=False)
        circuit.h(label)
    else:
        gate = FormulaGate(network, routed=style.line and style.native)
        circuit.append(gate, [*x, *label, *work], copy=False)
    return circuit


def _has_table(formula: Formula) -> bool:
    return len(formula.mentioned) <= limits.TABLE_BITS


def _needs_no_work(formula: Formula) -> bool:
    """Whether a state vector can do without work qubits, by a table or an XOR of products."""
    return _has_table(formula) or cubes_of(formula) is not None


@dataclass(frozen=True, eq=False)
class DnfExperiment(Experiment):
    """Its outcome bits are the set a, one bit for each variable, then the label.

    With the right `basis`, label 1 has probability 1/2, and a then has probability fhat(a)^2.
    From a membership oracle the label is always 1.
    """

    formula: Formula
    probabilities: Floats
    basis: Floats
    """The probabilities that the transform is built for."""
    membership: bool = False

    @property
    def num_qubits(self) -> int:
        return self.num_bits + len(network_of(self.formula).ands)

    @property
    def num_bits(self) -> int:
        return self.formula.variables + 1

    @property
    def entangled_qubits(self) -> int:
        """As a state vector holds them."""
        if _needs_no_work(self.formula):
            return len(self.formula.mentioned) + 1
        return len(network_of(self.formula).line) + 1

    @property
    def bond_dimension(self) -> int:
        return 1 << network_of(self.formula).crossing_wires

    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        style = style or Style()
        circuit = state_circuit(self.formula, self.probabilities, style, kickback=self.membership)
        circuit.name = "membership" if self.membership else "fourier"
        x, label = circuit.qregs[:2]
        circuit.append(BiasedFourierGate(1 - 2 * self.basis), x, copy=False)
        circuit.h(label)
        circuit.add_register(ClassicalRegister(len(x), "a"), ClassicalRegister(1, "kept"))
        circuit.measure([*x, *label], circuit.clbits)
        circuit.qpn_source = (self, style)  # How the emulator's sampler knows the circuit.
        return circuit

    @classmethod
    def emulate(
        cls, experiments: Sequence[Self], shots: Sequence[int], rng: np.random.Generator
    ) -> list[Booleans]:
        return [
            draw_dnf(
                one.formula, one.probabilities, one.basis, 1 if one.membership else 0.5, n, rng
            )
            for one, n in zip(experiments, shots, strict=True)
        ]
