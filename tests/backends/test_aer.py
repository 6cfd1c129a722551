import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate, QFTGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, pauli_error
from support.experiments import Fixed, batch, coins, ghz, measured, number, numbers
from support.fit import as_numbers, fit
from support.neuron_states import KINDS, expected_distribution, random_state

from qpn.backends.aer import AerBackend
from qpn.backends.aer.writers import aer_writer
from qpn.backends.registry import open_backend
from qpn.backends.shots import load_shots, save_shots
from qpn.circuits.unroll import ELEMENTARY, unroll
from qpn.errors import BackendError, InputError, TooLargeError
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.experiment import NeuronExperiment

MPS = "matrix_product_state"


def own_mps():
    return AerBackend(AerSimulator(method=MPS), "aer", plain=True)


BACKENDS = {
    "chosen": lambda: "aer",
    "own mps": own_mps,
    "Aer's mps": lambda: AerSimulator(method=MPS),
}


def run(backend, *pairs, seed=1):
    return open_backend(backend).run(batch(*pairs, seed=seed))


def assert_drawn_from(bits, chances):
    """Outcomes past the end of `chances` count as one."""
    values = np.minimum(as_numbers(bits), len(chances))
    assert fit(values, np.append(chances, max(0, 1 - chances.sum()))) > 1e-4


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("kind", KINDS)
def test_neuron_shots_follow_the_mathematics(backend, kind):
    state = random_state(kind, np.random.default_rng(0))
    for readout in FourierReadout((Window(0, 3, dither=0.3), Window(1, 2))), ShiftReadout(1, 1):
        [bits] = run(BACKENDS[backend](), (NeuronExperiment(state, readout), 3000))
        assert_drawn_from(bits, expected_distribution(state, readout))


@given(st.integers(0, 10**6))
def test_unrolling_keeps_the_operator(seed):
    circuit = random_circuit(3, 3, max_operands=3, seed=seed)
    circuit.append(QFTGate(2), [2, 0])
    flat = unroll(circuit, ELEMENTARY)
    assert set(flat.count_ops()) <= ELEMENTARY
    assert Operator(flat) == Operator(circuit)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("entries", [0, 1 << 22])
@pytest.mark.parametrize("qubits", [[4, 0, 3, 1], [5, 2, 4, 3]])
def test_measuring_a_matrix_product_state_follows_borns_rule(seed, entries, qubits, monkeypatch):
    gates = random_circuit(6, 6, max_operands=3, seed=seed)
    circuit = QuantumCircuit(6, 4).compose(gates)
    circuit.measure(qubits, range(4))
    monkeypatch.setattr("qpn.backends.aer.mps._TABLE_ENTRIES", entries)
    [bits] = run(own_mps(), (Fixed(circuit), 10_000))
    assert_drawn_from(bits, Statevector(gates).probabilities(qubits))


@pytest.mark.parametrize("backend", BACKENDS)
def test_wide_registers_keep_their_bits(backend, tmp_path):
    value = 1 + 2**64 + 2**129
    save_shots(tmp_path / "shots.npz", run(BACKENDS[backend](), (number(value, 130), 2)))
    assert numbers(load_shots(tmp_path / "shots.npz")[0]) == [value] * 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_outcomes_less_likely_than_the_smallest_double(backend):
    [bits] = run(BACKENDS[backend](), (coins(1300), 8))
    assert 0.4 < bits[:, -200:].mean() < 0.6


def test_a_weakly_entangled_wide_circuit_runs():
    circuit = QuantumCircuit(200)
    for qubit in range(199):
        circuit.rxx(np.pi / 2, qubit, qubit + 1)
    [bits] = run("aer", (measured(circuit), 50))
    assert not (bits.sum(axis=1) % 2).any()
    assert 0.4 < bits.mean() < 0.6


def test_a_wide_diagonal_is_not_made_a_matrix():
    circuit = QuantumCircuit(9)
    circuit.h(range(9))
    circuit.append(DiagonalGate((-1.0) ** np.bitwise_count(np.arange(512) & 37)), range(9))
    circuit.h(range(9))
    experiment = measured(circuit)
    assert "diagonal" not in aer_writer(AerSimulator(method=MPS))(experiment).count_ops()
    assert numbers(run(own_mps(), (experiment, 3))[0]) == [37] * 3


def test_lone_qubits_do_not_count_against_the_state_vector():
    class Sparse(Fixed):
        entangled_qubits = 3

    circuit = QuantumCircuit(300)
    circuit.h([7, 200, 299])
    circuit.x(1)
    circuit.ccx(200, 7, 100)
    circuit.measure_all()
    [bits] = run("aer", (Sparse(circuit, bond=2**100), 200))
    assert (bits[:, 100] == bits[:, 7] & bits[:, 200]).all()
    assert np.flatnonzero(bits.any(axis=0)).tolist() == [1, 7, 100, 200, 299]
    assert np.flatnonzero(bits.all(axis=0)).tolist() == [1]


@pytest.mark.parametrize(
    "option",
    [
        {"matrix_product_state_max_bond_dimension": 1},
        {"matrix_product_state_truncation_threshold": 0.6},
    ],
)
def test_options_that_truncate_are_refused(option):
    for backend in {"backend": "aer", "options": option}, AerSimulator(method=MPS, **option):
        with pytest.raises(InputError, match="truncate"):
            open_backend(backend)


def test_too_little_memory_gives_an_error_and_no_shots():
    with pytest.raises(BackendError, match="memory"):
        run(AerSimulator(method="statevector", max_memory_mb=1), (ghz(20), 1))


@pytest.mark.parametrize(
    ("width", "bond", "count", "cause"), [(60, 2**30, 1, "entangled"), (27, 2**13, 999, "hour")]
)
def test_what_is_too_large_is_refused_before_it_is_built(width, bond, count, cause):
    class Unbuilt(Fixed):
        circuit = None

    with pytest.raises(TooLargeError, match=f"{cause}.*emulator"):
        run("aer", *[(Unbuilt(QuantumCircuit(width, 1), bond), 1)] * count)


@pytest.mark.parametrize("shots", [1000, 3000])
def test_no_two_circuits_or_seeds_share_a_stream(shots):
    pairs = [(coins(8, reset=True), shots)] * 2
    outcomes = run("aer", *pairs, seed=1) + run("aer", *pairs, seed=2)
    assert (outcomes[0] == run("aer", *pairs, seed=1)[0]).all()
    # The rows are shuffled, so a shared stream would show as counts that agree too well.
    counts = [np.bincount(numbers(bits), minlength=256) for bits in outcomes]
    assert np.abs(np.corrcoef(counts) - np.eye(4)).max() < 0.25


def test_rows_come_in_no_order():
    [bits] = run("aer", (coins(3), 20_000))
    values = np.array(numbers(bits))
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03


def test_mixed_requests_come_back_in_order():
    pairs = [(number(k, 7 + 20 * (k % 3 == 0)), 1 + k % 4) for k in range(100)]
    assert [numbers(bits) for bits in run("aer", *pairs)] == [[k] * (1 + k % 4) for k in range(100)]


def test_a_callers_simulator_keeps_its_noise_and_is_not_changed():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(pauli_error([("XI", 0.3), ("II", 0.7)]), "cx")
    simulator = AerSimulator(noise_model=model, seed_simulator=5)
    before = dict(simulator.options.items())
    first, second = (run(simulator, (ghz(2), 2000), seed=seed)[0] for seed in (1, 2))
    assert (first[:, 0] != first[:, 1]).mean() == pytest.approx(0.3, abs=0.04)
    assert sorted(numbers(first)) != sorted(numbers(second))
    assert dict(simulator.options.items()) == before


def test_readout_noise_alone_costs_no_simulation_for_each_shot():
    model = NoiseModel()
    model.add_readout_error([[0, 1], [1, 0]], [29])
    [bits] = run(AerSimulator(noise_model=model), (ghz(30), 200))
    assert set(numbers(bits)) == {2**29, 2**29 - 1}


def test_shots_do_not_depend_on_the_number_of_threads():
    script = """
import zlib
from support.experiments import batch, coins, ghz
from qpn.backends.aer.writers import aer_writer
from qpn.backends.registry import open_backend
for threads in 1, 2:
    noisy = {"backend": "aer", "noise": {"two_qubit": 0.1}}
    for profile in {"backend": "aer"}, noisy:
        backend = open_backend(profile | {"options": {"max_parallel_threads": threads}})
        pairs = (coins(15), 11), (coins(5, reset=True), 31), (ghz(30), 5), (ghz(4), 31)
        print(zlib.crc32(b"".join(bits.tobytes() for bits in backend.run(batch(*pairs)))))
"""
    environment = os.environ | {
        "OMP_NUM_THREADS": "2",
        "OMP_WAIT_POLICY": "passive",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    sums = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert len(sums) == 4
    assert sums[:2] == sums[2:]
