"""Whole circuits of problems and formulas, and the reports on them."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, qasm3, qpy
from qiskit_aer import AerSimulator
from scipy import stats
from support.sparse import Sparse, assert_counts, costliest_counts
from typer.testing import CliRunner

import qpn
from qpn.circuits.fault_tolerant.cost import LogicalCost, logical_depth
from qpn.cli import app
from qpn.core import physical
from qpn.model.labels import filter_vector
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.costs.logical import wide_design
from qpn.neurons.fault_tolerant import StateDesigns
from qpn.neurons.requests import fourier_readout
from qpn.neurons.states import ArithmeticState

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "circuits"
X = np.indices((8, 8)).reshape(2, -1).T[:, ::-1] * 0.25 - 1
NEURON = {"weights": [0.75, -0.5], "beta": [0.6, 0.4]}
NETWORK = {
    "neurons": [{"weights": [0.7, -0.3], "beta": [0.4]}, {"weights": [0.2, 0.9], "beta": [0.5]}]
}


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def wave(weights):
    return np.cos(2 * np.pi * X @ weights)


def case(name):
    """A problem, and the amplitudes of its state by label and input."""
    inputs = {"distribution": "logistic", "scale": 0.5, "bits": 3, "step": 0.25}
    roots = np.sqrt(stats.logistic(0, 0.5).pdf(X).prod(axis=1))
    roots /= np.linalg.norm(roots)
    target, g = NEURON, 0.6 * wave([0.75, -0.5]) + 0.4 * wave([1.5, -1])
    if name == "network":
        target, g = NETWORK, 0.4 * wave([0.7, -0.3]) + 0.5 * wave([0.2, 0.9])
    label, state = {"encoding": "amplitude"}, [roots * g]
    if name in ("table", "arithmetic"):
        label = {"bits": 2} | ({"phase_bits": 4, "table_bits": 4} if name == "arithmetic" else {})
        state = np.eye(4)[:, np.minimum(np.floor(2 * g + 1e-9), 1).astype(int) + 2] * roots
    prior = {"harmonics": 2, "weight_bound": 0.95, "neurons": 1 + (name == "network")}
    return qpn.Problem(target=target, inputs=inputs, label=label, prior=prior), np.array(state)


@pytest.mark.parametrize("name", ["series", "table", "arithmetic", "network"])
def test_circuits_are_right_and_counted(name):
    problem, state = case(name)
    designs = StateDesigns(qpn.example_state(problem), 0.01)
    kept = state[0] if len(state) == 1 else filter_vector(2) @ state
    grid, dither = kept.reshape(8, 8), np.exp(-2j * np.pi * 0.3 * np.arange(8) / 8)

    def simulated(design):
        circuit = design.circuit()
        assert_counts(design.cost(), circuit)
        assert logical_depth(circuit) <= 1.1 * replace(design, can_be_built=False).cost().depth
        return Sparse(circuit)

    vector = simulated(designs.prepared()).vector(
        6 + qpn.example_state(problem).label_gate().label_bits, 0.01
    )
    assert np.linalg.norm(vector[: state.size] - state.ravel()) <= 0.01
    found = simulated(designs.measured(fourier_readout(problem, [1, 0], 0.3))).distribution()
    spectrum = np.abs(np.fft.fft2(grid * np.outer(dither, dither), norm="ortho")) ** 2
    assert np.abs(found[:64] - spectrum.T.ravel()).sum() <= 0.01
    found = simulated(designs.measured(ShiftReadout(1, 3))).distribution()
    assert found[0] - found[1] == pytest.approx(np.sum(grid * np.roll(grid, 3, 0)), abs=0.005)
    found = simulated(designs.measured(FourierReadout((Window(0, 2, low=1),)))).distribution()
    spectrum = np.abs(np.fft.fft(kept.reshape(8, 4, 2), axis=1, norm="ortho")) ** 2
    assert np.abs(found[:4] - spectrum.sum(axis=(0, 2))).sum() <= 0.01


def test_correlated_inputs_and_mixtures():
    def problem(dimension, **inputs):
        target = {"weights": [0.3] * dimension, "beta": [1]}
        return qpn.Problem(
            target=target, inputs=inputs, prior={"harmonics": 1, "weight_bound": 0.4}
        )

    covariance = [[2.0, 1.0], [1.0, 2.0]]
    joint = problem(2, covariance=covariance, bits=4, step=0.9, infidelity=1e-4)
    x = np.indices((16, 16)).reshape(2, -1).T * 0.9 - 7.2
    roots = np.sqrt(stats.multivariate_normal(cov=covariance).pdf(x))
    found = Sparse(qpn.fault_tolerant_circuit(joint, "inputs", work_qubits=0)).vector(8)
    assert np.linalg.norm(found - roots / np.linalg.norm(roots)) <= 0.011
    parts = [{"weight": 0.5, "loc": loc, "scale": 1} for loc in (-3, 3)]
    mixed = problem(5, components=parts, infidelity=1e-3)
    assert qpn.fault_tolerant_resources(mixed).circuits["inputs"].t_gates > 0


def test_a_users_own_circuit_is_lowered():
    x, label, work = QuantumRegister(3, "x0"), QuantumRegister(1, "label"), QuantumRegister(1, "w")
    own = QuantumCircuit(x, label, work)
    own.h(x)
    own.ry(-8 * 0.9, label)
    for place in range(3):
        own.cx(x[place], work)
        own.cry(2 * 0.9 * 2**place, work, label)
        own.cx(x[place], work)
    problem = qpn.Problem(
        target=qpn.CircuitTarget(circuit=own, dimension=1),
        inputs={"distribution": "uniform", "bits": 3, "step": 0.25},
        label={"encoding": "amplitude"},
        prior={"harmonics": 1, "weight_bound": 1},
    )
    circuit = qpn.fault_tolerant_circuit(problem)
    assert_counts(qpn.fault_tolerant_resources(problem).circuits["fourier"], circuit)
    spectrum = np.abs(np.fft.fft(np.cos(0.9 * (np.arange(8) - 4))) / 8) ** 2
    assert np.abs(Sparse(circuit).distribution()[:8] - spectrum).sum() <= 1e-3


@pytest.mark.parametrize("chances", [None, 0.3, [0.2, 0.9, 0.5, 1.0, 0.35, 0.6]])
def test_formulas(chances):
    formula = qpn.Formula([[1, -2, 3], [2, 4], [-1, -5]], 6)
    x = np.arange(64)[:, None] >> np.arange(6) & 1 == 1
    f = (x[:, 0] & ~x[:, 1] & x[:, 2]) | (x[:, 1] & x[:, 3]) | (~x[:, 0] & ~x[:, 4])
    p = np.broadcast_to(chances or 0.5, 6)
    roots, transform = np.sqrt(np.where(x, p, 1 - p).prod(axis=1)), np.ones((1, 1))
    for true, false in zip(np.sqrt(p), np.sqrt(1 - p), strict=True):
        transform = np.kron([[false, true], [true, -false]], transform)
    spectrum = (transform @ (roots * (1 - 2.0 * f))) ** 2
    costs, found = qpn.fault_tolerant_dnf_resources(formula, probabilities=chances).circuits, {}
    for kind, cost in costs.items():
        circuit = qpn.fault_tolerant_dnf_circuit(formula, kind, probabilities=chances)
        assert_counts(cost, circuit)
        found[kind] = Sparse(circuit)
    assert np.linalg.norm(found["inputs"].vector(6) - roots) <= 1e-3
    assert np.linalg.norm(found["state"].vector(7) - np.r_[roots * ~f, roots * f]) <= 1e-3
    assert np.abs(found["fourier"].distribution()[64:] - spectrum / 2).sum() <= 1e-3
    assert np.abs(found["membership"].distribution()[64:] - spectrum).sum() <= 2e-3


@pytest.mark.parametrize("encoding", ["amplitude", "register"])
@pytest.mark.parametrize("work_qubits", [None, 70])
def test_quick_counts_are_those_of_a_wide_circuit(encoding, work_qubits):
    problem = qpn.Problem(
        target={
            "weights": np.random.default_rng(0).uniform(-1, 1, 12).tolist(),
            "beta": [0.5, 0.3, 0.2],
        },
        inputs={"distribution": "gaussian", "scale": 2, "bits": 5, "step": 0.125},
        label={"encoding": encoding},
    )
    designs = StateDesigns(qpn.example_state(problem), 0.1, work_qubits)
    design = designs.measured(fourier_readout(problem, dither=0.3))
    circuit, quick = design.circuit(), replace(design, can_be_built=False).cost()
    counts = costliest_counts(circuit)
    assert (quick.toffoli_gates, quick.logical_qubits) == (counts["ccx"], circuit.num_qubits)
    assert quick.t_gates == pytest.approx(counts["t"] + counts["tdg"], rel=0.1)
    assert logical_depth(circuit) <= 1.1 * quick.depth


@pytest.mark.parametrize("is_test", [False, True])
def test_the_papers_formulas_count_a_real_circuit(is_test):
    rng = np.random.default_rng(0)
    distribution = qpn.Problem(
        target={"weights": [0.1] * 3, "beta": [1]}, inputs={"distribution": "uniform", "bits": 6}
    ).setting.distribution
    increments = tuple((rng.integers(1 << 14, size=3) | 1).tolist())
    state = ArithmeticState(distribution, increments, 5, 14, rng.integers(16, size=128), 4)
    readout = ShiftReadout(0, 1) if is_test else FourierReadout((Window(0, 6),))
    real = StateDesigns(state).measured(readout).cost()
    widths = SimpleNamespace(bits=6, label_bits=4, table_bits=7, phase_bits=14)
    counted = wide_design(3, widths, None, is_test=is_test).cost()
    for name in ("logical_qubits", "toffoli_gates", "rotations", "measurements"):
        assert getattr(counted, name) == getattr(real, name)
    assert counted.t_gates == pytest.approx(real.t_gates, rel=0.1)


def test_an_exported_circuit_is_the_one_counted_and_runs_on_aer(tmp_path):
    problem = EXAMPLES / "amplitude.toml"
    counted = json.loads(command("resources", problem, "--fault-tolerant", "--json").stdout)
    assert not command("circuit", problem, "--fault-tolerant", "-o", tmp_path / "f.qpy").exit_code
    with (tmp_path / "f.qpy").open("rb") as stream:
        [circuit] = qpy.load(stream)
    cost = SimpleNamespace(**counted["circuits"]["fourier"])
    assert_counts(cost, circuit)
    assert logical_depth(circuit) == cost.depth
    assert cost.t_total <= 0.7 * 1749
    assert (
        counted["methods"]["joint"]["t_total"]
        == 84 * counted["methods"]["joint"]["circuit"]["t_total"]
    )

    small = qpn.Problem(
        target={"weights": [0.75], "beta": [1]},
        inputs={"distribution": "uniform", "bits": 4, "step": 0.25},
        label={"encoding": "amplitude"},
        prior={"harmonics": 1},
    )
    qpn.export_circuit(qpn.fault_tolerant_circuit(small, error=0.01), tmp_path / "f.qasm")
    circuit = qasm3.load(str(tmp_path / "f.qasm"))
    assert_counts(qpn.fault_tolerant_resources(small, error=0.01).circuits["fourier"], circuit)
    result = AerSimulator().run(circuit, shots=100, seed_simulator=1)
    shots = [key.split()[1:] for key in result.result().get_counts()]
    assert {int(y, 2) for flag, y in shots if flag == "0"} == {3, 13}


def test_synthesis_does_not_hang_on_earlier_calls():
    from qpn.circuits.fault_tolerant.rotations import synthesised

    turns = np.random.default_rng(0).uniform(0, 6, 30) / 2 / np.pi
    gates = [
        [synthesised.__wrapped__(t, 2e-5).gates for t in turns[::way]][::way] for way in (1, -1)
    ]
    assert gates[0] == gates[1]


def test_the_reports():
    found = qpn.fault_tolerant_resources(qpn.load(EXAMPLES / "arithmetic.toml"), paper=True)
    assert found.circuits["fourier"].t_total <= 0.25 * 12_018
    toffolis = [cost.toffoli_gates for cost in found.trade]
    assert len(toffolis) == 3 and toffolis == sorted(set(toffolis), reverse=True)
    printed = json.loads(json.dumps(found.to_dict()))["paper"]
    assert printed["error"] == pytest.approx(printed["tolerance"] / 10)
    assert (
        printed["methods"]["printed"]["copies"] == printed["queries"] * printed["copies_per_query"]
    )
    assert "Theorem 9" in found.summary() and "estimates" in found.paper.summary()
    tables = [line for line in found.latex().splitlines() if line and not line.startswith("%")]
    assert tables.count(r"\end{tabular}") == 6 and "_" not in "".join(tables)
    assert rf"state & ${found.circuits['state'].logical_qubits}$" in found.latex()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("resources --error 0.01", "without --fault-tolerant"),
        ("resources --fault-tolerant --error nan", "--error: must be from"),
        ("resources --fault-tolerant --work-qubits -1", "work_qubits must be"),
        ("resources --fault-tolerant --line", "--line does not apply"),
        ("resources --fault-tolerant --json --latex", "--latex does not apply"),
        ("resources --fault-tolerant --physical-error 0.5", "threshold"),
        ("circuit --fault-tolerant --work-qubits 3 --kind state", "at least 11 work qubits"),
        ("circuit --fault-tolerant --qft-error 0.1", "--qft-error does not apply"),
        ("circuit --fault-tolerant --dither inf", "finite"),
    ],
)
def test_refusals(options, words, tmp_path):
    out = ["-o", tmp_path / "c.qpy"] * options.startswith("circuit")
    with pytest.raises(qpn.InputError, match=words):
        command(*options.split(), EXAMPLES / "arithmetic.toml", *out)


GUARDED = """
import os, sys

def guard(event, details):
    is_off = os.environ.get("QDK_PYTHON_TELEMETRY") == "none"
    is_early = event == "import" and details[0] == "qdk" and not is_off
    if is_early or event.startswith(("socket.connect", "socket.get", "socket.send", "urllib.")):
        print("refused", event, flush=True)
        raise PermissionError(event)

sys.addaudithook(guard)
try:
    sys.audit("socket.sendto")
except PermissionError:
    import qpn
    formula = qpn.Formula([[1, 2, 3]])
    for rate in (1e-4, 1e-3):
        found = qpn.fault_tolerant_dnf_resources(formula, hardware=qpn.Hardware(rate))
        method = found.methods["auto"]
        print(method.physical_qubits, method.hours / method.seconds_per_shot)
    print(sys.modules["qdk.telemetry"].TELEMETRY_ENABLED)
"""


def test_the_estimator_sends_nothing_and_leaves_nothing(tmp_path):
    """The guard lasts until the process ends, which is when telemetry would be sent."""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    environment |= {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", GUARDED], env=environment, capture_output=True, text=True, check=True
    )
    trial, good, bad, is_on = done.stdout.splitlines()
    assert (trial, is_on) == ("refused socket.sendto", "False")
    assert 5 * 2 * 17 < int(good.split()[0]) < int(bad.split()[0])
    assert float(good.split()[1]) == pytest.approx(1000 / 3600)
    assert not list(tmp_path.iterdir())


def test_added_patches_are_those_that_the_estimator_would_count(monkeypatch):
    monkeypatch.setenv("QDK_PYTHON_TELEMETRY", "none")
    cost = LogicalCost(3000, 0, 5000, 700, 0, 0, 0, 0, 5000, True, True)
    whole = physical.physical_cost.__wrapped__(cost, qpn.Hardware(), 1e-3)
    monkeypatch.setattr(physical, "_MOST_QUBITS", 100)
    added = physical.physical_cost.__wrapped__(cost, qpn.Hardware(), 1e-3)
    assert added.physical_qubits == pytest.approx(whole.physical_qubits, rel=0.02)
    assert added.seconds == pytest.approx(whole.seconds)
    assert physical.physical_cost(cost, qpn.Hardware(0.009), 1e-3) is None


def test_an_estimator_that_is_missing_or_already_reporting_is_refused(monkeypatch):
    monkeypatch.setenv("QDK_PYTHON_TELEMETRY", "none")
    monkeypatch.setitem(sys.modules, "qdk.telemetry", SimpleNamespace(TELEMETRY_ENABLED=True))
    with pytest.raises(qpn.InputError, match="telemetry on"):
        physical.require_estimator()
    monkeypatch.setattr("qpn.extras.find_spec", lambda name: None)
    with pytest.raises(qpn.InputError, match="'estimator' extra"):
        qpn.fault_tolerant_resources(hardware=qpn.Hardware())
