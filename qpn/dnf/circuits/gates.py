"""The biased Fourier transform, and the gate that adds a formula's value to a label."""

import math
from collections.abc import Iterable, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import CCXGate, CXGate, MCXGate, RCCXGate, XGate

from qpn.circuits.qiskit_internals import append_standard
from qpn.dnf.circuits.network import AndNetwork, Product
from qpn.errors import InputError


class BiasedFourierGate(Gate):
    """The mu-biased Fourier transform: H_mu[i] on qubit i. It is its own inverse.

    H_mu = [[p, q], [q, -p]], with p = sqrt((1 + mu) / 2) and q = sqrt((1 - mu) / 2), which is the
    Hadamard gate at mu = 0. For a variable that is true with probability t, mu = 1 - 2t.
    """

    def __init__(self, mu: Iterable[float]) -> None:
        self.mu = tuple(mu)
        if not all(-1 <= mean <= 1 for mean in self.mu):
            raise InputError("give each mu as the mean of a +1/-1 variable, from -1 to 1.")
        super().__init__("biased_fourier", len(self.mu), [], label="H\N{GREEK SMALL LETTER MU}")

    def _define(self) -> None:
        self.definition = circuit = QuantumCircuit(self.num_qubits)
        for qubit, mean in zip(circuit.qubits, self.mu, strict=True):
            append_standard(circuit, "u", [qubit], [math.acos(mean), 0, math.pi])

    def inverse(self, annotated: bool = False) -> "BiasedFourierGate":
        return BiasedFourierGate(self.mu)


class FormulaGate(Gate):
    """|x>|b>|0> to |x>|b XOR f(x)>|0>, and its own inverse.

    Its qubits are the variables, the label, then the network's work qubits. With `routed`, swaps
    carry the controls of each gate along the network's line to its target and back. Left to
    itself, Aer never swaps back, and its matrix-product state soon grows exponentially.
    """

    def __init__(self, network: AndNetwork, *, routed: bool = False) -> None:
        super().__init__("formula", network.variables + 1 + len(network.ands), [], label="f")
        self.network, self.routed = network, routed

    def _define(self) -> None:
        network, label = self.network, self.network.variables
        writer = _Writer(network, self.routed)
        steps = list(enumerate(network.ands, label + 1))
        # The cheap Toffoli gate leaves a phase that depends on x, and undoing it takes that away.
        toffoli = CCXGate() if self.routed else RCCXGate()
        for target, product in steps:
            writer.flip(target, product, toffoli)
        for product in network.outputs:
            writer.flip(label, product, _controlled_x(len(product)))
        for target, product in reversed(steps):
            writer.flip(target, product, toffoli)
        self.definition = writer.finish()

    def inverse(self, annotated: bool = False) -> "FormulaGate":
        return FormulaGate(self.network, routed=self.routed)


def _controlled_x(controls: int) -> Gate:
    return (XGate, CXGate, CCXGate)[controls]() if controls < 3 else MCXGate(controls)


class _Writer:
    """Leaves each negated control negated until it is next needed the other way."""

    def __init__(self, network: AndNetwork, routed: bool) -> None:
        self._label, self._routed = network.variables, routed
        self._circuit = QuantumCircuit(network.variables + 1 + len(network.ands))
        self._line = [*(self._qubit(wire) for wire in network.line), self._label]
        self._places = {qubit: place for place, qubit in enumerate(self._line)}
        self._negated: set[int] = set()

    def flip(self, target: int, product: Product, gate: Gate) -> None:
        qubits = [*(self._qubit(abs(k) - 1) for k in product), target]
        self._set(qubits, [*(k < 0 for k in product), False])
        swaps: list[list[int]] = []
        if self._routed:
            end, *starts = sorted((self._places[qubit] for qubit in qubits), reverse=True)
            for gap, start in enumerate(starts, 1):
                swaps += [self._line[place : place + 2] for place in range(start, end - gap)]
            qubits = self._line[end - len(starts) : end + 1]
        for pair in swaps:
            self._circuit.swap(*pair)
        self._circuit.append(gate, qubits, copy=False)
        for pair in reversed(swaps):
            self._circuit.swap(*pair)

    def finish(self) -> QuantumCircuit:
        self._set(sorted(self._negated), [False] * len(self._negated))
        return self._circuit

    def _qubit(self, wire: int) -> int:
        return wire + (wire >= self._label)

    def _set(self, qubits: Sequence[int], negations: Sequence[bool]) -> None:
        for qubit, negated in zip(qubits, negations, strict=True):
            if negated != (qubit in self._negated):
                self._circuit.x(qubit)
                self._negated ^= {qubit}
