import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from support.gate_checks import alone, check_cost, matrix, reloaded

from qpn.circuits import (
    ArithmeticLabelGate,
    Cost,
    FourierGate,
    HadamardTestGate,
    LabelFilterGate,
    SeriesLabelGate,
    ShiftGate,
    ShiftTestGate,
    TableLabelGate,
)
from qpn.circuits.native import fused
from qpn.errors import InputError

GATES = [
    TableLabelGate([[0, 3], [2, 1]], 2),
    TableLabelGate([0.1, -0.7]),
    SeriesLabelGate([0.13], {-1: 0.2j, 0: -0.3, 2: 0.1}, 2),
    ArithmeticLabelGate([3], [0, 1], 2, phase_bits=2, label_bits=1, offset=1),
    LabelFilterGate(3),
    FourierGate(3, dither=0.4),
    ShiftGate(3, 3, controlled=True),
    ShiftGate(3, 5, ripple=True),
    ShiftTestGate(3, 5),
    HadamardTestGate(ShiftGate(2, 1), imaginary=True),
]


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.name)
def test_a_gate_inverts_transpiles_exports_and_draws(gate):
    circuit, expected = alone(gate), matrix(gate)
    flat = transpile(circuit, basis_gates=["cx", "rz", "sx", "x"], qubits_initially_zero=False)
    for version in (flat, *reloaded(circuit)):
        np.testing.assert_allclose(matrix(version), expected, atol=1e-7)
    np.testing.assert_allclose(matrix(gate.inverse()), expected.conj().T, atol=1e-12)
    undone = circuit.compose(circuit.inverse())
    for version in (undone, *reloaded(undone)):
        np.testing.assert_allclose(matrix(version), np.eye(len(expected)), atol=1e-7)
    assert flat.count_ops()["cx"] <= gate.cost().two_qubit_gates
    assert (gate.label or gate.name).lower() in str(circuit.draw("text")).lower()


@pytest.mark.parametrize("gate", GATES[1:3] + GATES[5:7], ids=lambda gate: gate.name)
def test_a_gate_can_be_controlled(gate):
    expected = np.kron(matrix(gate), np.diag([0, 1]))
    expected += np.kron(np.eye(1 << gate.num_qubits), np.diag([1, 0]))
    np.testing.assert_allclose(matrix(gate.control(annotated=False)), expected, atol=1e-9)


def test_a_gate_keeps_its_own_copy_of_a_table():
    values = np.array([0, 1])
    gate = TableLabelGate(values, 1)
    values[:] = 0
    assert matrix(gate)[3, 1] == pytest.approx(1)


def test_fusing_keeps_the_unitary():
    circuit = FourierGate(6).definition
    assert len(fused(circuit)) < len(circuit) / 4
    np.testing.assert_allclose(matrix(fused(circuit)), matrix(circuit), atol=1e-12)


def test_counting_by_hand():
    circuit = QuantumCircuit(4, 1)
    circuit.h(0)
    circuit.swap(0, 1)
    circuit.cz(2, 3)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.cp(0.3, 1, 2)
    assert Cost.of(circuit) == Cost(qubits=4, two_qubit_gates=6, rotations=3, depth=5)


def with_reset():
    circuit = QuantumCircuit(1)
    circuit.reset(0)
    return circuit


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: TableLabelGate([1, 2, 3], 2), "2, 4, 8"),
        (lambda: TableLabelGate([0, 4], 2), "from 0 to 3"),
        (lambda: TableLabelGate([0, 0.5], 2), "integers"),
        (lambda: TableLabelGate([0, np.nan]), "from -1 to 1"),
        (lambda: TableLabelGate(np.zeros(2**23, dtype=bool), 1), "at most 2"),
        (lambda: SeriesLabelGate([0.1], {1: 0.7, -1: 0.7}, 3), "at most 1"),
        (lambda: SeriesLabelGate([0.1], {1: np.nan}, 3), "at most 1"),
        (lambda: SeriesLabelGate([0.1], {65: 1}, 3), "harmonic"),
        (lambda: SeriesLabelGate([np.inf], {1: 1}, 3), "finite"),
        (lambda: SeriesLabelGate([0.1], {1: 1}, (3, 3)), "width"),
        (lambda: ArithmeticLabelGate([1], [0] * 8, 2, phase_bits=2, label_bits=1), "4 entries"),
        (lambda: ArithmeticLabelGate([0.5], [0, 1], 2, phase_bits=2, label_bits=1), "increment"),
        (lambda: FourierGate(0), "bits"),
        (lambda: FourierGate(3, error=-1), "error"),
        (lambda: FourierGate(3, dither=np.nan), "dither"),
        (lambda: ShiftGate(3, 1.5), "shift"),
        (lambda: HadamardTestGate(QuantumCircuit(1, 1)), "unitary"),
        (lambda: HadamardTestGate(with_reset()).definition, "reset"),
    ],
)
def test_bad_arguments_name_their_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_an_inverse_has_the_cost_and_the_inverse_that_it_should():
    gate = FourierGate(3, dither=0.4)
    inverse = gate.inverse()
    check_cost(inverse.cost(), inverse.definition)
    np.testing.assert_allclose(matrix(inverse.inverse()) @ matrix(inverse), np.eye(8), atol=1e-12)
    assert not np.allclose(matrix(inverse) @ matrix(inverse), np.eye(8))
