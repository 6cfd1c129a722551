"""Example states and their outcome distributions, computed from the definitions in NumPy."""

import numpy as np
from qiskit.quantum_info import Statevector

from qpn.model.distributions import ProductDistribution
from qpn.model.labels import filter_vector
from qpn.model.marginals import DensityMarginal, TabulatedMarginal
from qpn.model.readouts import ShiftReadout
from qpn.neurons.states import ArithmeticState, NetworkState, SeriesState, TableState

KINDS = ("register table", "amplitude table", "series", "network", "arithmetic")


def random_state(kind, rng, widths=(3, 2), label_bits=2, phase_bits=4, table_bits=3):
    marginals = tuple(
        TabulatedMarginal(rng.uniform(0.1, 1, 1 << bits), 1e-14)
        if k % 2 == 0
        else DensityMarginal(bits)
        for k, bits in enumerate(widths)
    )
    shape = [1 << bits for bits in widths]
    if kind == "register table":
        return TableState(
            ProductDistribution(marginals), rng.integers(1 << label_bits, size=shape), label_bits
        )
    if kind == "amplitude table":
        return TableState(ProductDistribution(marginals), rng.uniform(-1, 1, shape), None)
    if kind == "series":
        terms = {-2: 0.2 - 0.1j, -1: -0.25, 1: -0.25, 2: 0.2 + 0.1j}
        return SeriesState(
            ProductDistribution(marginals), rng.uniform(-0.2, 0.2, len(widths)), terms
        )
    if kind == "network":
        frequencies, terms = rng.uniform(-0.4, 0.4, (3, len(widths))), [0.3 + 0.2j, -0.35, 0.1j]
        return NetworkState(ProductDistribution(marginals), frequencies, np.array(terms))
    *increments, offset = rng.integers(1 << phase_bits, size=len(widths) + 1).tolist()
    lookup = rng.integers(1 << label_bits, size=1 << table_bits)
    return ArithmeticState(
        ProductDistribution(marginals), tuple(increments), offset, phase_bits, lookup, label_bits
    )


def labels(state):
    """The label at each grid point, with an axis for each coordinate."""
    sizes = np.array([marginal.size for marginal in state.marginals])
    grid = np.moveaxis(np.indices(sizes), 0, -1)
    if isinstance(state, TableState):
        return state.values
    if isinstance(state, ArithmeticState):
        return state.rounded_labels(grid)
    if isinstance(state, NetworkState):
        phases = 2 * np.pi * (grid - sizes // 2) @ state.frequencies.T
        return np.cos(phases) @ state.terms.real - np.sin(phases) @ state.terms.imag
    phases = (grid - sizes // 2) @ state.frequencies
    return sum(c * np.exp(2j * np.pi * h * phases) for h, c in state.coefficients.items())


def input_amplitudes(state):
    amplitudes = np.ones(())
    for marginal in state.marginals:
        amplitudes = np.multiply.outer(amplitudes, np.sqrt(marginal.probabilities))
    return amplitudes


def kept_amplitudes(state):
    """The inputs' amplitudes where the label, filtered if it is a register, reads 0."""
    kept = (
        labels(state)
        if state.label_bits is None
        else filter_vector(state.label_bits)[labels(state)]
    )
    return input_amplitudes(state) * kept


def expected_distribution(state, readout):
    """The chance of each kept outcome, indexed by the outcome bits as one number."""
    if isinstance(readout, ShiftReadout):
        kept = kept_amplitudes(state)
        shifted = np.roll(kept, readout.shift, readout.coordinate)
        size = kept.shape[readout.coordinate]
        came_round = np.indices(kept.shape)[readout.coordinate] < readout.shift % size
        shifted = np.where(came_round, readout.wrap * shifted, shifted)
        return np.array([np.sum(np.abs(kept + sign * shifted) ** 2) / 4 for sign in (1, -1)])
    if readout.filtered:
        branches = kept_amplitudes(state)[..., None]
    else:
        branches = input_amplitudes(state)[..., None] * np.eye(1 << state.label_bits)[labels(state)]
    windows = {window.coordinate: window for window in readout.windows}
    shape = []
    for k, marginal in enumerate(state.marginals):
        low, bits = (windows[k].low, windows[k].bits) if k in windows else (0, 0)
        shape += [marginal.size >> low + bits, 1 << bits, 1 << low]
    branches = branches.reshape(*shape, -1)
    axes = [3 * window.coordinate + 1 for window in readout.windows]
    for axis, window in zip(axes, readout.windows, strict=True):
        m = np.arange(1 << window.bits)
        waves = np.exp(-2j * np.pi * np.outer(m + window.dither, m) / m.size) / np.sqrt(m.size)
        branches = np.moveaxis(np.tensordot(waves, branches, (1, axis)), 0, axis)
    chances = np.moveaxis(np.abs(branches) ** 2, axes[::-1], range(len(axes)))
    return chances.sum(axis=tuple(range(len(axes), chances.ndim))).ravel()


def exact_distribution(circuit, num_bits):
    """The distribution of the first classical bits, following every mid-circuit outcome."""
    chances = np.zeros(1 << num_bits)
    for vector, bits, late in branches(circuit):
        outcomes = np.full(len(vector), bits)
        for qubit, bit in late:
            outcomes |= (np.arange(len(vector)) >> qubit & 1) << bit
        np.add.at(chances, outcomes % len(chances), np.abs(vector) ** 2)
    return chances


def branches(circuit, start=None):
    """Each run's unnormalised state and classical bits, and the measurements left to the end."""
    steps = [
        (
            step.operation,
            [circuit.find_bit(qubit).index for qubit in step.qubits],
            [circuit.find_bit(bit).index for bit in step.clbits],
        )
        for step in circuit.data
    ]
    indices = np.arange(1 << circuit.num_qubits)
    runs, late = [(Statevector(indices == 0 if start is None else start), 0)], []
    for place, (operation, qubits, clbits) in enumerate(steps):
        if operation.name == "if_else":
            bit, value = operation.condition
            index, body = circuit.find_bit(bit).index, operation.blocks[0]
            gates = [
                (s.operation, [qubits[body.find_bit(q).index] for q in s.qubits]) for s in body
            ]
            for gate, targets in gates:
                runs = [
                    (v.evolve(gate, targets) if b >> index & 1 == value else v, b) for v, b in runs
                ]
        elif operation.name not in ("measure", "reset"):
            runs = [(vector.evolve(operation, qubits), bits) for vector, bits in runs]
        elif clbits and not any(qubits[0] in q or clbits[0] in c for _, q, c in steps[place + 1 :]):
            late.append((qubits[0], clbits[0]))
        else:
            split = []
            for vector, bits in runs:
                for value in (0, 1):
                    part = vector.data * (indices >> qubits[0] & 1 == value)
                    if np.linalg.norm(part) > 1e-12 and clbits:
                        split.append(
                            (Statevector(part), bits & ~(1 << clbits[0]) | value << clbits[0])
                        )
                    elif np.linalg.norm(part) > 1e-12:
                        split.append((Statevector(part[indices ^ value << qubits[0]]), bits))
            runs = split
    return [(vector.data, bits, late) for vector, bits in runs]
