"""Checks of a loader that share no code with it."""

import numpy as np
from qiskit.quantum_info import Statevector
from scipy import special


def dense_infidelity(circuit, distribution):
    """Against the density on the integer grid, as a squared distance so that 1e-14 shows."""
    half = 2 ** (circuit.num_qubits - 1)
    target = np.sqrt(special.softmax(distribution.logpdf(np.arange(-half, half))))
    state = Statevector(circuit).data
    return np.sum(np.abs(state - np.vdot(target, state) * target) ** 2)


def amplitudes_at(circuit, values):
    """Amplitudes of a staircase of any width: each qubit is read after its last gate."""
    gates, latest = [], {}
    for time, gate in enumerate(circuit.data):
        qubits = [circuit.find_bit(qubit).index for qubit in gate.qubits]
        # A rotation moves up to its qubit's previous gate, so that few qubits are live at once.
        when = latest.get(qubits[0], time) if len(qubits) == 1 else time
        latest.update(dict.fromkeys(qubits, when))
        gates.append((when, time, gate, qubits))
    _, _, gates, places = zip(*sorted(gates), strict=True)
    last = {qubit: time for time, qubits in enumerate(places) for qubit in qubits}
    state, live = np.ones(len(values)), []
    for time, (gate, qubits) in enumerate(zip(gates, places, strict=True)):
        for qubit in set(qubits) - set(live):
            state = np.stack([state, 0 * state], axis=-1)
            live.append(qubit)
        assert len(live) < 10
        axes = [1 + live.index(qubit) for qubit in reversed(qubits)]
        ends = range(-len(axes), 0)
        moved = np.moveaxis(state, axes, ends)
        turned = moved.reshape(-1, 2 ** len(axes)) @ gate.matrix.real.T
        state = np.moveaxis(turned.reshape(moved.shape), ends, axes)
        for qubit in (qubit for qubit in qubits if last[qubit] == time):
            bits = [value >> qubit & 1 for value in values]
            state = np.moveaxis(state, 1 + live.index(qubit), 1)[np.arange(len(values)), bits]
            live.remove(qubit)
    idle = sum(1 << qubit for qubit in range(circuit.num_qubits) if qubit not in last)
    return state * [not value & idle for value in values]


def sampled_infidelity(circuit, distribution, draws=4000):
    """The squared distance from a density that is smooth on the grid, by importance sampling."""
    rng, half = np.random.default_rng(0), 2 ** (circuit.num_qubits - 1)
    low, high = distribution.cdf([-float(half), float(half)])
    points = distribution.ppf(rng.uniform(low, high, draws))
    # Random digits fill the places below a double's precision.
    values = [int(np.rint(x)) + int(rng.integers(max(1, int(abs(x)) >> 52))) + half for x in points]
    target = np.sqrt(distribution.pdf([float(value - half) for value in values]) / (high - low))
    return np.mean((amplitudes_at(circuit, values) / target - 1) ** 2)
