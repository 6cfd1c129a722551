from dataclasses import replace

import numpy as np
import pytest
from qiskit import transpile
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from support.gate_checks import check_cost
from support.neuron_states import KINDS, exact_distribution, expected_distribution, random_state

from qpn.circuits import Cost, NeuronExperiment, Style
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.states import SeriesState

STYLES = [
    Style(line, dynamic, native)
    for line in (False, True)
    for dynamic in (False, True)
    for native in (False, True)
]
READOUTS = [
    FourierReadout((Window(1, 2, dither=0.3), Window(0, 3, dither=-0.7))),
    FourierReadout((Window(0, 2, low=1),)),
    ShiftReadout(0, 3),
    ShiftReadout(1, -2),
    ShiftReadout(0, -2, wrap=-1),
    ShiftReadout(0, 8),
]


def small_state(kind, uniform=False):
    state = random_state(kind, np.random.default_rng(1), phase_bits=3, table_bits=2)
    if uniform:
        return replace(
            state, distribution=ProductDistribution((DensityMarginal(3), DensityMarginal(2)))
        )
    return state


def series(dimension, bits, beta=(0.6, 0.4), seed=0):
    terms = {sign * j: b / 2 for j, b in enumerate(beta, 1) for sign in (1, -1)}
    frequencies = np.random.default_rng(seed).uniform(-1, 1, dimension) / 8
    state = SeriesState(
        ProductDistribution((DensityMarginal(bits),) * dimension), frequencies, terms
    )
    return NeuronExperiment(state, FourierReadout(tuple(Window(k, bits) for k in range(dimension))))


@pytest.mark.parametrize("uniform", [False, True])
@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_style_has_the_defined_distribution_and_its_stated_cost(kind, readout, uniform):
    experiment = NeuronExperiment(small_state(kind, uniform), readout)
    expected = expected_distribution(experiment.state, readout)
    plain = exact_distribution(experiment.circuit(), experiment.num_bits)
    np.testing.assert_allclose(plain[: len(expected)], expected, atol=1e-10)
    for style in STYLES:
        circuit = experiment.circuit(style)
        np.testing.assert_allclose(
            exact_distribution(circuit, experiment.num_bits), plain, atol=1e-10
        )
        assert circuit.num_qubits == experiment.num_qubits
        if not style.native:
            check_cost(experiment.cost(style), circuit)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["register table", "arithmetic"])
def test_an_unfiltered_label_is_traced_out(kind, style):
    readout = FourierReadout((Window(0, 3),), filtered=False)
    experiment = NeuronExperiment(small_state(kind), readout)
    assert experiment.num_bits == 3
    found = exact_distribution(experiment.circuit(style), 3)
    np.testing.assert_allclose(found, expected_distribution(experiment.state, readout), atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "readout", [FourierReadout((Window(0, 6, dither=0.2),)), ShiftReadout(0, 5)]
)
@pytest.mark.parametrize("line", [False, True])
def test_aer_runs_the_native_style_as_it_is(kind, readout, line):
    state = random_state(kind, np.random.default_rng(2), (6, 1), phase_bits=3)
    circuit = NeuronExperiment(state, readout).circuit(Style(line=line, native=True))
    measured = {step.clbits[0]: step.qubits[0] for step in circuit.data if step.name == "measure"}
    qubits = [measured[bit] for bit in circuit.clbits]
    circuit.remove_final_measurements()
    circuit.save_probabilities(qubits)
    simulator = AerSimulator(method="matrix_product_state" if line else "statevector")
    found = simulator.run(circuit, shots=1).result().data()["probabilities"]
    expected = expected_distribution(state, readout)
    np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-7)


def test_a_wide_label_shares_its_diagonals():
    state = random_state("register table", np.random.default_rng(3), (3,), label_bits=7)
    experiment = NeuronExperiment(state, FourierReadout((Window(0, 3),)))
    circuit = experiment.circuit(Style(native=True))
    assert circuit.count_ops()["diagonal"] == 4
    found = exact_distribution(circuit, experiment.num_bits)
    np.testing.assert_allclose(
        found[:8], expected_distribution(state, experiment.readout), atol=1e-12
    )


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_approximate_transform_moves_the_outcomes_within_its_error(dynamic):
    exact, style = series(1, 7), Style(dynamic=dynamic)
    rough = replace(exact, fourier_error=0.3)
    first, second = (exact_distribution(e.circuit(style), e.num_bits) for e in (exact, rough))
    assert 1e-4 < np.abs(first - second).sum() / 2 <= 0.3
    check_cost(rough.cost(style), rough.circuit(style))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("dynamic", "most"), [(False, 178), (True, 82)])
def test_a_line_needs_no_routing(seed, dynamic, most):
    circuit = series(4, 5, seed=seed).circuit(Style(line=True, dynamic=dynamic))
    routed = transpile(
        circuit,
        basis_gates=["cz", "rz", "sx", "x", "if_else"],
        coupling_map=CouplingMap.from_line(22),
        initial_layout=range(22),
        routing_method="none",
        optimization_level=1,
    )
    assert routed.count_ops()["cz"] <= Cost.of(circuit).two_qubit_gates == most


@pytest.mark.parametrize(("dimension", "bits"), [(6, 6), (3, 14)])
def test_the_bond_dimension_is_near_what_aer_needs(dimension, bits):
    experiment = series(dimension, bits)
    circuit = experiment.circuit(Style(line=True, native=True))
    circuit.remove_final_measurements()
    circuit.save_matrix_product_state()
    result = AerSimulator(method="matrix_product_state").run(circuit, shots=1).result()
    needed = max(map(len, result.data()["matrix_product_state"][1]))
    assert needed <= experiment.bond_dimension <= 2 * needed


def test_the_formula_holds_at_a_thousand_coordinates():
    experiment = series(1000, 3)
    check_cost(experiment.cost(), experiment.circuit())


def test_outcome_registers_come_first_and_decode():
    experiment = NeuronExperiment(small_state("arithmetic"), READOUTS[0])
    names = [register.name for register in experiment.circuit(Style(dynamic=True)).cregs]
    assert names == ["y0", "y1", "flag", "spent"]
    shots = experiment.readout.decode(
        np.array([[0, 1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0, 1]], dtype=bool)
    )
    assert shots.outcomes.tolist() == [[2, 3], [1, 4]]
    assert shots.kept.tolist() == [True, False]
