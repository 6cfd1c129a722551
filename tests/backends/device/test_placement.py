from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import QFTGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, Statevector, partial_trace, state_fidelity
from qiskit.transpiler import CouplingMap, InstructionProperties, Target
from support.experiments import batch, ghz, measured, needs_clifft, numbers

from qpn.backends.device.fan_out import route_on_tree
from qpn.backends.device.isa import check_isa, with_open_angles_in_rz
from qpn.backends.device.line import Costs, best_line, working_part
from qpn.backends.device.parities import with_parities, without_last_cx
from qpn.backends.device.placement import Device
from qpn.backends.registry import open_backend
from qpn.backends.snapshot import load_snapshot
from qpn.errors import BackendError, TooLargeError
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal
from qpn.model.readouts import FourierReadout, Window
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.states import SeriesState


def fourier(dimension, bits, dither=0.3):
    marginals = (DensityMarginal(bits),) * dimension
    terms = {-2: 0.2, -1: 0.3, 1: 0.3, 2: 0.2}
    state = SeriesState(
        ProductDistribution(marginals),
        np.random.default_rng(0).uniform(-0.2, 0.2, dimension),
        terms,
    )
    windows = tuple(Window(k, bits, dither=dither) for k in range(dimension))
    return NeuronExperiment(state, FourierReadout(windows))


def ring(size, errors):
    target = GenericBackendV2(size, coupling_map=CouplingMap.from_ring(size), seed=1).target
    for pair, error in errors.items():
        for qubits in pair, pair[::-1]:
            target.update_instruction_properties("cx", qubits, InstructionProperties(1e-7, error))
    return target


@pytest.mark.parametrize(("dynamic", "most"), [(False, 162), (True, 82)])
def test_two_qubit_gates_of_the_fourier_circuit_on_boston(dynamic, most):
    target = load_snapshot("fake_boston").target
    placed = Device("boston", target, dynamic).place(fourier(4, 5))
    assert placed.circuit.count_ops()["cz"] == placed.two_qubit_gates <= most
    assert (placed.qubits, placed.circuit.has_control_flow_op()) == (22, dynamic)
    check_isa(placed.circuit, target)


@pytest.mark.parametrize(("seconds", "pays"), [(1e-7, True), (1e-4, False)])
def test_mid_circuit_measurement_is_used_only_where_it_pays(seconds, pays):
    line = CouplingMap.from_line(7)
    target = GenericBackendV2(7, coupling_map=line, control_flow=True, seed=1).target
    for qubit in range(7):
        properties = InstructionProperties(seconds, 0.005)
        target.update_instruction_properties("measure", (qubit,), properties)
    assert Device("line", target).place(fourier(1, 5)).circuit.has_control_flow_op() == pays


def test_the_line_avoids_bad_and_dead_couplers():
    assert best_line(Costs.of(ring(6, {(1, 2): 0.2}), 10, 0), 6) in (
        [2, 3, 4, 5, 0, 1],
        [1, 0, 5, 4, 3, 2],
    )
    broken = ring(6, {(0, 1): 1, (2, 3): 1})
    assert set(best_line(Costs.of(working_part(broken), 10, 0), 4)) == {3, 4, 5, 0}
    check_isa(Device("ring", broken).place(ghz(4)).circuit, broken)
    with pytest.raises(TooLargeError, match="no 5 connected qubits"):
        Device("ring", broken).place(ghz(5))


@pytest.mark.parametrize("name", ["fake_boston", "fake_fez", "fake_miami"])
def test_a_long_line_is_found_on_real_lattices(name):
    target = working_part(load_snapshot(name).target)
    line = best_line(Costs.of(target, 8, 1e-5), 70)
    assert len(set(line)) == 70
    assert all(pair in target["cz"] for pair in pairwise(line))


@pytest.mark.parametrize("name", ["fake_boston", "fake_sherbrooke"])
def test_the_fourier_state_for_3_reads_3_after_routing(name):
    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    for qubit in range(4):
        circuit.p(2 * np.pi * 3 * 2**qubit / 16, qubit)
    circuit.append(QFTGate(4).inverse(), range(4))
    [bits] = open_backend(name).run(batch((measured(circuit), 100)))
    assert numbers(bits).count(3) > 70


@pytest.mark.parametrize(
    ("gate", "arguments", "cause"),
    [("rzz", (-0.7, 0, 1), "angle -0.7"), ("h", (0,), "no h"), ("cz", (0, 4), r"no cz.*\(0, 4\)")],
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_circuits_outside_the_instruction_set_are_refused(gate, arguments, cause, is_nested):
    circuit, body = QuantumCircuit(5, 1), QuantumCircuit(5)
    getattr(body if is_nested else circuit, gate)(*arguments)
    if is_nested:
        circuit.if_test((0, 1), body, range(5), [])
    with pytest.raises(BackendError, match=cause):
        check_isa(circuit, load_snapshot("fake_fractional").target)


def test_a_dead_coupler_is_refused():
    circuit = QuantumCircuit(4)
    circuit.cx(0, 1)
    with pytest.raises(BackendError, match="dead"):
        check_isa(circuit, ring(4, {(0, 1): 1}))


def fractional(*without):
    """The snapshot that has rzz, less some of its instructions."""
    whole = load_snapshot("fake_fractional").target
    target = Target(num_qubits=whole.num_qubits)
    for name in sorted({"cx", "rzz", "rz", "rx", "sx", "x", "measure"}.difference(without)):
        target.add_instruction(whole.operation_from_name(name), dict(whole[name]))
    return target


@pytest.mark.parametrize(("without", "gate"), [((), "cx"), (("cx",), "rzz")])
@pytest.mark.parametrize("angles", [(-0.7, 2.9), (0.4, -2.2), (4.0, 7.0)])
def test_rzz_whose_angles_ibm_limits_is_used_only_if_no_other_gate_is_there(without, gate, angles):
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    circuit.rzz(angles[0], 0, 1)
    circuit.rzz(angles[1], 1, 2)
    circuit.rx(0.8, range(3))
    circuit.ry(0.5, range(3))
    expected = Statevector(circuit).probabilities()
    placed = Device("fractional", fractional(*without)).place(measured(circuit)).circuit
    pairs = [step for step in placed.data if len(step.qubits) == 2]
    assert {step.name for step in pairs} == {gate}
    state = Statevector(placed.remove_final_measurements(inplace=False))
    chances = state.probabilities(placed.layout.final_index_layout())
    np.testing.assert_allclose(chances, expected, atol=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_routing_on_any_tree_keeps_the_state(seed):
    rng, tree = np.random.default_rng(seed), {0: []}
    for child in range(1, 7):
        tree[child] = [parent := int(rng.integers(child))]
        tree[parent].append(child)
    circuit, layout = QuantumCircuit(5), sorted(rng.permutation(7)[:5].tolist())
    for _ in range(6):
        control, *others = rng.permutation(5).tolist()
        for target in rng.choice(others, rng.integers(1, 6)).tolist():
            circuit.u(*rng.random(3), target)
            circuit.cx(control, target)
    routed = route_on_tree(circuit, layout, tree, 7)
    pairs = [[routed.find_bit(q).index for q in s.qubits] for s in routed.data if s.name == "cx"]
    assert all(b in tree[a] for a, b in pairs)
    state = partial_trace(Statevector(routed), sorted(set(range(7)) - set(layout)))
    assert state_fidelity(state, Statevector(circuit)) == pytest.approx(1)


def test_last_cx_gates_become_parities_of_the_bits():
    circuit = QuantumCircuit(4, 4)
    circuit.cx(0, 3)
    circuit.x(3)
    circuit.cx([0, 1], [1, 2])
    circuit.measure(range(4), [3, 2, 1, 0])
    shorter, parities = without_last_cx(circuit)
    assert shorter.count_ops()["cx"] == 1
    assert with_parities(np.array([[0, 0, 0, 1]], bool), parities).tolist() == [[0, 1, 1, 1]]


def test_nearly_all_of_a_chip_is_used_at_25_gates_a_coordinate_and_placed_once():
    device = Device("boston", load_snapshot("fake_boston").target, dynamic=False)
    first = fourier(34, 4)
    placed = device.place(first)
    assert placed.is_tree
    assert placed.two_qubit_gates <= 25 * 34 + 40
    check_isa(placed.circuit, device.target)
    second = NeuronExperiment(first.state, fourier(34, 4, dither=0.7).readout)
    assert device.place_template(first) is device.place_template(second)
    assert device.place(second).circuit != placed.circuit


@needs_clifft
def test_a_tree_gives_every_coordinate_its_ideal_spectrum_but_for_noise():
    def spectra(backend):
        [bits] = open_backend(backend).run(batch((fourier(30, 4), 4000)))
        outcomes = bits[:, :120].reshape(-1, 30, 4) @ [1, 2, 4, 8]
        return np.array([np.bincount(column, minlength=16) for column in outcomes.T]) / 4000

    assert np.abs(spectra("fake_boston") - spectra("clifft")).sum(axis=1).max() / 2 < 0.25


def test_open_angles_move_into_rz_gates():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    circuit.p(Parameter("b"), 0)
    written = with_open_angles_in_rz(circuit)
    assert {step.name for step in written.data if step.is_parameterized()} == {"rz"}
    first, second = (Operator(each.assign_parameters([0.4, 1.3])) for each in (circuit, written))
    assert first.equiv(second)
