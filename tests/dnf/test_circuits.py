import numpy as np
import pytest
from hypothesis import given
from qiskit import qasm3, qpy
from qiskit.quantum_info import Operator, Statevector
from support.experiments import draw
from support.fit import as_numbers, fit
from support.formulas import coefficients, formulas, outcome_chances, rows_of, truth, weights
from support.neuron_states import exact_distribution

from qpn.backends.emulator.sampler import EmulatorSampler
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.export import export_circuit
from qpn.dnf.circuits import experiment as experiments
from qpn.dnf.circuits.build import dnf_circuit
from qpn.dnf.circuits.experiment import DnfExperiment
from qpn.dnf.circuits.gates import BiasedFourierGate
from qpn.dnf.circuits.network import cubes_of, network_of
from qpn.model import formula_families as families
from qpn.model.formula import Formula
from qpn.model.product import characters

STYLES = [Style(), Style(line=True), Style(native=True), Style(line=True, native=True)]
OVERLAPPING = Formula([(1, -2), (3, 5), (-1, 4, -5)], 6)
MIXED = families.parity_xor_majority(2, 3)


def biases(formula):
    return np.linspace(0.15, 0.7, formula.variables)


def test_the_transform_maps_weighted_characters_to_their_sets():
    probabilities, rows = np.array([0.2, 0.5, 0.9]), rows_of(3) == 1
    gate = BiasedFourierGate(1 - 2 * probabilities)
    expected = characters(rows, rows, probabilities).T * np.sqrt(weights(probabilities))
    np.testing.assert_allclose(Operator(gate).data, expected, atol=1e-12)
    np.testing.assert_allclose(Operator(gate.inverse()).data @ expected, np.eye(8), atol=1e-12)
    np.testing.assert_allclose(Operator(BiasedFourierGate([0])).data * 2**0.5, [[1, 1], [1, -1]])


@given(formulas())
def test_the_example_state_leaves_its_work_qubits_clean(formula):
    state = Statevector(dnf_circuit(formula, "state", probabilities=biases(formula))).data
    expected, size = np.zeros(len(state)), 2**formula.variables
    expected[np.arange(size) + size * truth(formula)] = np.sqrt(weights(biases(formula)))
    np.testing.assert_allclose(state, expected, atol=1e-12)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("membership", [False, True])
@pytest.mark.parametrize("formula", [OVERLAPPING, MIXED, Formula([], 2), Formula([(), (1,)], 2)])
def test_sets_come_with_their_squared_coefficients(formula, membership, style):
    chances, size = biases(formula), 2**formula.variables
    experiment = DnfExperiment(formula, chances, chances, membership)
    circuit = experiment.circuit(style)
    found, kept = exact_distribution(circuit, experiment.num_bits), 1 if membership else 0.5
    np.testing.assert_allclose(found[size:], kept * coefficients(formula, chances) ** 2, atol=1e-12)
    assert found[0] == pytest.approx(1 - kept)
    assert circuit.num_qubits <= experiment.num_qubits


def test_a_table_serves_where_products_are_many(monkeypatch):
    monkeypatch.setattr(experiments, "_FEW_CUBES", 0)
    chances = biases(OVERLAPPING)
    circuit = DnfExperiment(OVERLAPPING, chances, chances).circuit(Style(native=True))
    assert "diagonal" in circuit.count_ops()
    expected = outcome_chances(OVERLAPPING, chances, chances)
    np.testing.assert_allclose(exact_distribution(circuit, 7), expected, atol=1e-12)


@given(formulas(8, 10))
def test_the_products_add_up_to_the_formula(formula):
    rows = rows_of(formula.variables)
    total = sum(Formula([cube], formula.variables).evaluate(rows) for cube in cubes_of(formula))
    assert (total % 2 == truth(formula)).all()


@given(formulas(6, 4))
def test_the_bond_dimension_bounds_every_cut_of_the_line(formula):
    experiment = DnfExperiment(formula, biases(formula), biases(formula))
    state = Statevector(experiment.circuit(Style(line=True)).remove_final_measurements(False))
    cuts = (state.data.reshape(-1, 2**cut) for cut in range(state.num_qubits))
    assert max(np.linalg.matrix_rank(cut, tol=1e-9) for cut in cuts) <= experiment.bond_dimension


@pytest.mark.parametrize(
    ("formula", "gates"), [(families.parity_xor_majority(), 24), (families.tribes(20, 5), 594)]
)
def test_gate_counts(formula, gates):
    assert Cost.of(dnf_circuit(formula)).two_qubit_gates == gates
    assert network_of(formula).two_qubit_gates == gates


@pytest.mark.parametrize("name", ["c.qpy", "c.qasm"])
def test_exported_circuits_give_the_same_outcomes(tmp_path, name):
    chances = biases(OVERLAPPING)
    export_circuit(dnf_circuit(OVERLAPPING, probabilities=chances), tmp_path / name)
    with (tmp_path / name).open("rb") as stream:
        loaded = qpy.load(stream)[0] if name == "c.qpy" else qasm3.loads(stream.read().decode())
    expected = outcome_chances(OVERLAPPING, chances, chances)
    np.testing.assert_allclose(exact_distribution(loaded, 7), expected, atol=1e-9)


@given(formulas(7, 8))
def test_the_emulator_is_exact_with_any_basis(formula):
    rng = np.random.default_rng(len(formula.terms))
    chances = rng.choice([0, 0.1, 0.3, 0.5, 0.8, 1], formula.variables)
    basis = np.where(rng.random(formula.variables) < 0.7, chances, 0.4)
    membership = formula.variables % 2 == 0
    bits = draw(DnfExperiment(formula, chances, basis, membership), 5000, rng)
    assert fit(as_numbers(bits), outcome_chances(formula, chances, basis, membership)) > 1e-4


def test_the_emulators_sampler_takes_these_circuits():
    chances = biases(MIXED)
    circuit = dnf_circuit(MIXED, probabilities=chances)
    data = EmulatorSampler(seed=0).run([circuit], shots=4000).result()[0].data
    outcomes = data.a.array[:, 0] + 32 * data.kept.array[:, 0]
    assert fit(outcomes, outcome_chances(MIXED, chances, chances)) > 1e-3
