import json
from dataclasses import astuple

import numpy as np
import pytest
from qiskit import transpile

import qpn
from qpn.backends.emulator.backend import EmulatorBackend
from qpn.circuits import builders
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.neurons.costs.estimate import estimate_resources

LABELS = {
    "series": {"encoding": "amplitude"},
    "table": {"bits": 3},
    "arithmetic": {"bits": 3, "phase_bits": 7, "table_bits": 4},
}


def problem(oracle, distribution="gaussian", bits=4):
    return qpn.Problem(
        target={"weights": [0.731, -0.412], "beta": [0.6, 0.4]},
        inputs={"distribution": distribution, "scale": [3, 2], "bits": bits, "step": 0.2},
        label=LABELS[oracle],
        prior={"harmonics": 2},
    )


def assert_counts(cost, circuit):
    flat = transpile(circuit, basis_gates=["cx", "u"], optimization_level=0)
    assert cost.qubits == flat.num_qubits
    assert cost.two_qubit_gates == flat.count_ops().get("cx", 0)
    assert cost.depth >= flat.depth(lambda gate: gate.name == "cx")
    assert cost.rotations >= Cost.of(circuit).rotations


@pytest.mark.parametrize("oracle", LABELS)
@pytest.mark.parametrize("distribution", ["uniform", "logistic"])
@pytest.mark.parametrize("style", [Style(), Style(line=True), Style(dynamic=True)])
def test_formulas_match_decomposed_circuits(oracle, distribution, style):
    given = problem(oracle, distribution)
    found = estimate_resources(given, style=style)
    assert found.oracle == oracle
    costs = found.circuits
    assert_counts(costs["inputs"], builders.inputs_circuit(given))
    assert_counts(costs["state"], builders.state_circuit(given, dynamic=style.dynamic))
    assert_counts(costs["fourier"], builders.fourier_circuit(given, style=style))
    assert_counts(costs["shift-test"], builders.shift_test_circuit(given, style=style))


@pytest.mark.parametrize("oracle", ["series", "table"])
@pytest.mark.parametrize("method", ["hallgren", "qsq", "joint"])
def test_a_methods_row_describes_a_real_run(monkeypatch, oracle, method):
    given, seen, run = problem(oracle, bits=6), [], EmulatorBackend.run

    def recording(self, batch):
        seen.extend(request.experiment for request in batch.requests)
        return run(self, batch)

    monkeypatch.setattr(EmulatorBackend, "run", recording)
    # The rows are for a device, where even a small state is sliced.
    monkeypatch.setattr("qpn.neurons.oracles.slicing._MOST_WHOLE_QUBITS", 0)
    # They hold the widest sign test, which a run narrows where its harmonics allow.
    monkeypatch.setattr("qpn.neurons.learners.signs._CLEAR_MARGIN", 2)
    result = qpn.learn(given, method=method, backend="emulator", seed=1)
    planned = estimate_resources(given).methods[method]
    assert result.verified
    assert planned.copies / 2 <= result.copies <= 4 * planned.copies
    assert planned.queries / 3 <= result.queries <= 3 * planned.queries
    largest = np.max([astuple(experiment.cost()) for experiment in seen], axis=0)
    assert np.all(largest <= astuple(planned)[:4])
    assert largest[0] == planned.qubits
    assert largest[1] >= 0.8 * planned.two_qubit_gates


def test_a_thousand_coordinates_make_plain_json():
    wide = problem("series").replace(target={"weights": [0.5] * 1000}, inputs={"scale": 3})
    found = estimate_resources(wide, paper=True)
    fields = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert fields["methods"]["joint"]["qubits"] == 4002
    assert fields["paper"]["circuits"]["fourier"]["state_qubits"] > 100_000
    assert "Theorem 9" in found.summary()


@pytest.mark.parametrize("epsilon", [0, 2, float("nan")])
def test_a_bad_loss_is_refused(epsilon):
    with pytest.raises(qpn.InputError, match="epsilon"):
        estimate_resources(epsilon=epsilon, paper=epsilon > 1)


def test_a_loss_is_in_the_targets_units_as_for_a_run():
    def counted(size):
        target = {"function": lambda x: size * np.cos(2 * np.pi * 0.4 * x[:, 0]), "dimension": 1}
        problem = qpn.Problem(target=target, label={"encoding": "register"})
        return estimate_resources(problem, epsilon=0.001 * size**2).circuits

    assert counted(100) == counted(1)


@pytest.mark.parametrize("label", [{"bits": 2}, {}])
def test_the_copies_that_your_own_circuit_spends_on_being_measured_are_stated(label):
    known = qpn.Problem(target={"weights": [0.7], "beta": [1]}, inputs={"bits": 5}, label=label)
    own = known.replace(
        target=qpn.CircuitTarget(circuit=qpn.circuits.state_circuit(known), dimension=1)
    )
    found, plain = qpn.estimate_resources(own), qpn.estimate_resources(known)
    assert found.measured_copies == qpn.learn(own, method="joint", seed=1).measured_copies > 0
    assert found.methods["joint"].copies == plain.methods["joint"].copies + found.measured_copies
    assert f"include {found.measured_copies:,} of" in " ".join(found.notes)
    assert "measured" not in plain.summary()
