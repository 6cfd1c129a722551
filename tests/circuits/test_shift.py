import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate, UnitaryGate
from qiskit.quantum_info import Pauli, Statevector, random_unitary
from support.gate_checks import alone, applied, check_cost, random_vector, reloaded

from qpn.circuits import Cost, HadamardTestGate, ShiftGate, ShiftTestGate


@given(st.integers(1, 5), st.integers(-40, 40), st.booleans(), st.booleans())
def test_a_shift_rolls_the_register_and_cleans_its_work(bits, shift, controlled, ripple):
    gate = ShiftGate(bits, shift, controlled=controlled, ripple=ripple)
    vector = random_vector(bits + controlled, np.random.default_rng(0))
    expected = vector.reshape(1 << bits, -1).copy()
    expected[:, -1] = np.roll(expected[:, -1], shift)
    np.testing.assert_allclose(applied(gate, vector)[0], expected.ravel(), atol=1e-12)
    np.testing.assert_allclose(applied(gate.inverse(), expected.ravel())[0], vector, atol=1e-12)
    check_cost(gate.cost(), alone(gate))


@pytest.mark.parametrize(("bits", "most"), [(8, 64), (16, 136)])
def test_no_controlled_ripple_shift_costs_more_than_alternating_digits(bits, most):
    shifts = [(1 << bits) // 3, *np.random.default_rng(1).integers(1 << bits, size=8).tolist()]
    gates = [ShiftGate(bits, shift, ripple=True).control() for shift in shifts]
    counts = [Cost.of(alone(gate)).two_qubit_gates for gate in gates]
    assert max(counts) == counts[0] == most


def probe_mean(circuit, vector):
    return Statevector(np.kron(vector, [1, 0])).evolve(circuit).expectation_value(Pauli("Z"), [0])


@pytest.mark.parametrize("imaginary", [False, True])
@pytest.mark.parametrize(
    "unitary", [DiagonalGate([np.exp(0.7j)] * 2), QuantumCircuit(1, global_phase=0.7)]
)
def test_a_global_phase_survives_the_control_and_export(unitary, imaginary):
    circuit = alone(HadamardTestGate(unitary, imaginary=imaginary))
    for version in (circuit, *reloaded(circuit)):
        expected = np.sin(0.7) if imaginary else np.cos(0.7)
        assert probe_mean(version, [0.6, 0.8]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gate", "unitary"),
    [
        (UnitaryGate(random_unitary(4, seed=2)), random_unitary(4, seed=2).data),
        (ShiftGate(2, 1), np.roll(np.eye(4), 1, axis=0)),
    ],
)
def test_hadamard_tests_give_both_parts_of_an_expectation(gate, unitary):
    vector = random_vector(2, np.random.default_rng(3))
    real, imaginary = HadamardTestGate(gate), HadamardTestGate(gate, imaginary=True)
    found = probe_mean(real, vector) + 1j * probe_mean(imaginary, vector)
    assert found == pytest.approx(vector.conj() @ unitary @ vector)
    check_cost(real.cost(), alone(real))


@given(st.integers(1, 5), st.integers(-40, 40))
def test_the_shift_test_gives_the_real_part(bits, shift):
    vector, gate = random_vector(bits, np.random.default_rng(4)), ShiftTestGate(bits, shift)
    assert probe_mean(gate, vector) == pytest.approx(np.vdot(vector, np.roll(vector, shift)).real)
    check_cost(gate.cost(), alone(gate))
    assert gate.cost().two_qubit_gates <= bits * (bits + 1) // 2
