from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from support.gate_checks import alone, applied, check_cost, matrix, random_vector
from support.neuron_states import branches

from qpn.circuits import (
    ArithmeticLabelGate,
    Cost,
    LabelFilterGate,
    SeriesLabelGate,
    TableLabelGate,
)
from qpn.circuits.labels.arithmetic import arithmetic_label_bound
from qpn.model.labels import filter_vector

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def inputs_for(bits, uniform, rng):
    return np.full(1 << bits, 2 ** (-bits / 2)) if uniform else random_vector(bits, rng)


def labelled(vector, values, rows):
    expected = np.zeros((rows, len(vector)), dtype=complex)
    expected[values, np.arange(len(vector))] = vector
    return expected


@given(seeds, st.integers(1, 3))
def test_a_register_table_writes_each_value_with_no_phase(rng, label_bits):
    values, vector = rng.integers(1 << label_bits, size=(4, 2)), random_vector(3, rng)
    gate = TableLabelGate(values, label_bits)
    expected = labelled(vector, values.T.ravel(), 1 << label_bits)
    np.testing.assert_allclose(applied(gate, vector), expected, atol=1e-12)
    check_cost(gate.cost(), alone(gate))
    assert gate.cost().two_qubit_gates <= label_bits * 7


@pytest.mark.parametrize("values", [[1, -1, 0.3, -0.5], [0, 0, 0, 0], [1, 1, 1, 1]])
def test_an_amplitude_table_keeps_signs(values):
    vector = random_vector(2, np.random.default_rng(0))
    expected = vector * np.array([values, np.sqrt(1 - np.square(values))])
    np.testing.assert_allclose(applied(TableLabelGate(values), vector), expected, atol=1e-12)


@settings(max_examples=60)
@given(
    seeds,
    st.sets(st.integers(-6, 6), min_size=1, max_size=8),
    st.sampled_from([1, 0.6]),
    st.booleans(),
)
def test_a_series_is_the_amplitude_of_label_zero(rng, harmonics, norm, uniform):
    terms = rng.normal(size=len(harmonics)) + 1j * rng.normal(size=len(harmonics))
    terms = dict(zip(harmonics, norm * terms / np.abs(terms).sum(), strict=True))
    frequencies, vector = rng.uniform(-1, 1, 2), inputs_for(3, uniform, rng)
    gate = SeriesLabelGate(frequencies, terms, (2, 1), uniform=uniform)
    phases = frequencies @ [np.arange(8) % 4 - 2, np.arange(8) // 4 - 1]
    g = sum(term * np.exp(2j * np.pi * h * phases) for h, term in terms.items())
    result = applied(gate, vector)
    np.testing.assert_allclose(result[0], vector * g, atol=1e-12)
    listed, amplitudes = gate.outcome_series()
    waves = np.exp(2j * np.pi * np.outer(listed, phases))
    np.testing.assert_allclose(result, vector * (amplitudes @ waves), atol=1e-12)
    check_cost(gate.cost(), alone(gate))


def cosines(beta):
    return {sign * j: b / 2 for j, b in beta.items() for sign in (1, -1)}


def test_sixty_four_harmonics_take_seven_qubits():
    beta = dict(
        enumerate(np.random.default_rng(0).dirichlet(np.ones(64)) * (-1) ** np.arange(64), 1)
    )
    gate = SeriesLabelGate([0.0123], cosines(beta), 2)
    g = sum(b * np.cos(2 * np.pi * j * 0.0123 * (np.arange(4) - 2)) for j, b in beta.items())
    assert gate.label_bits == 7
    np.testing.assert_allclose(applied(gate, np.full(4, 0.5))[0], g / 2, atol=1e-12)


@pytest.mark.parametrize(
    ("harmonics", "qubits"),
    [([5], 1), ([1, 2], 2), ([3, 40], 2), ([1, 2, 64], 3), ([1, 2, 3, 4], 3), ([1, 3, 5, 7], 3)],
)
def test_missing_harmonics_take_no_qubits(harmonics, qubits):
    terms = cosines(dict.fromkeys(harmonics, 1 / len(harmonics)))
    assert SeriesLabelGate([0.001], terms, 4).label_bits == qubits


def test_an_empty_series_never_reads_zero():
    np.testing.assert_allclose(applied(SeriesLabelGate([0.1], {}, 1), [0.6, 0.8])[0], 0, atol=1e-12)


def test_the_phase_stays_exact_on_a_hundred_bits():
    frequency, n = 0.3 * 2.0**-60, 0xDEADBEEF_CAFEF00D_12345678_9
    gate = SeriesLabelGate([frequency], cosines({1: 1}), 100)
    circuit = QuantumCircuit(101)
    circuit.x([j for j in range(100) if n >> j & 1])
    circuit.compose(gate.definition, inplace=True)
    circuit.save_probabilities([100])
    result = AerSimulator(method="matrix_product_state").run(circuit, shots=1).result()
    g = np.cos(2 * np.pi * float(Fraction(frequency) * (n - 2**99) % 1))
    assert result.data()["probabilities"][0] == pytest.approx(g**2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("uniform", "most"), [(False, 195), (True, 131)])
def test_the_amplitude_label_at_eight_coordinates_of_eight_bits(seed, uniform, most):
    rng = np.random.default_rng(seed)
    beta = dict(enumerate(rng.dirichlet([1, 1]) * rng.choice([-1, 1], 2), 1))
    gate = SeriesLabelGate(rng.uniform(-1, 1, 8) / 16, cosines(beta), 8, uniform=uniform)
    assert Cost.of(alone(gate)).two_qubit_gates <= most


def random_arithmetic(rng, phase_bits, table_bits, uniform):
    *increments, offset = rng.integers(-20, 20, size=3).tolist()
    lookup = rng.integers(4, size=1 << table_bits)
    sizes = {"phase_bits": phase_bits, "label_bits": 2}
    gate = ArithmeticLabelGate(increments, lookup, 2, offset=offset, uniform=uniform, **sizes)
    total = (offset + np.dot(increments, [np.arange(16) % 4, np.arange(16) // 4])) % 2**phase_bits
    vector = inputs_for(4, uniform, rng)
    return gate, vector, labelled(vector, lookup[total >> phase_bits - table_bits], 4 << phase_bits)


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_arithmetic_labels_and_cleans_up_in_both_forms(rng, phase_bits, table_bits, uniform):
    gate, vector, expected = random_arithmetic(
        rng, phase_bits, min(table_bits, phase_bits), uniform
    )
    np.testing.assert_allclose(applied(gate, vector), expected, atol=1e-12)
    check_cost(gate.cost(), alone(gate))
    runs = branches(gate.measured_circuit(), np.pad(vector, (0, expected.size - 16)))
    assert len(runs) == 1 << phase_bits
    for state, _, _ in runs:
        np.testing.assert_allclose(state * 2 ** (phase_bits / 2), expected.ravel(), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_register_label_at_eight_coordinates_of_eight_bits(seed):
    rng, sizes = np.random.default_rng(seed), {"phase_bits": 12, "label_bits": 4}
    gate = ArithmeticLabelGate(
        rng.integers(4096, size=8) | 1, rng.integers(16, size=64), 8, **sizes
    )
    for dynamic, circuit, most in (False, alone(gate), 1634), (True, gate.measured_circuit(), 1015):
        bound = arithmetic_label_bound(8, 8, table_bits=6, dynamic=dynamic, **sizes)
        counted = Cost.of(circuit)
        assert most - 20 <= counted.two_qubit_gates <= bound.two_qubit_gates == most
        assert counted.rotations <= bound.rotations and counted.depth <= bound.depth


@pytest.mark.parametrize("bits", range(1, 8))
def test_the_filter_takes_its_vector_to_zero(bits):
    gate = LabelFilterGate(bits)
    np.testing.assert_allclose(matrix(gate)[0], filter_vector(bits), atol=1e-12)
    check_cost(gate.cost(), alone(gate))


def test_a_wide_filter_is_linear_in_size():
    assert Cost.of(alone(LabelFilterGate(32))).two_qubit_gates == 61
