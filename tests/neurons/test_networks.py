"""Learning networks, judged by the neurons that the user reads."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qpn
from qpn.neurons.estimators.grouping import group_waves
from qpn.neurons.estimators.network_fit import fit_network

GRID = {"bits": 8, "step": 1 / 16}
W = np.random.default_rng(0).uniform(-1, 1, (4, 12))
FILE = """\
[[target.neurons]]
weights = [0.7, -0.3]
beta = [0.3, 0.2]

[[target.neurons]]
weights = [0.2, 0.9]
beta = [0.5]

[inputs]
bits = 5
step = 0.2

[prior]
neurons = 4
harmonics = 2
"""


def emulate(problem, seed=1, **arguments):
    return qpn.learn(problem, backend="emulator", seed=seed, **arguments)


def cosines(weights, sizes=None, **tables):
    sizes = np.ones(len(weights)) if sizes is None else sizes
    network = qpn.Network.from_arrays(2 * np.pi * np.transpose(weights), range(len(sizes)), sizes)
    return qpn.Problem(**{"target": network, "inputs": GRID, "prior": {"neurons": 8}} | tables)


def table(function, **prior):
    target = {"function": function, "dimension": 2}
    return qpn.Problem(
        target=target, inputs={"bits": 6, "step": 1 / 8}, prior={"neurons": 5} | prior
    )


def wave(x, *weights):
    return np.cos(2 * np.pi * x @ weights)


def misses(found, truth):
    """For each found neuron, its weights' distances from the nearest true one's."""
    gaps = np.abs(np.array(found)[:, None] - np.vstack([truth, np.negative(truth)]))
    return gaps[range(len(gaps)), gaps.sum(axis=2).argmin(axis=1)]


def assert_found(result, truth, tolerance=1e-6):
    assert result.verified and len(result.neurons) == len(truth)
    assert misses(truth, [n.weights for n in result.neurons]).max() < tolerance


def test_a_file_runs_on_aer_and_its_folder_gives_the_network_again(tmp_path):
    (tmp_path / "net.toml").write_text(FILE)
    result = qpn.learn(qpn.load(tmp_path / "net.toml"), seed=1, out=tmp_path / "run")
    saved = json.loads((tmp_path / "run/result.json").read_text())
    assert result.verified and not result.emulated and saved["weights"] == []
    for neuron, weights, beta in zip(
        saved["neurons"], [(0.2, 0.9), (0.7, -0.3)], [(0.5, 0), (0.3, 0.2)], strict=True
    ):
        assert neuron["weights"] + neuron["beta"] == pytest.approx(weights + beta, abs=1e-5)
        assert neuron["quantum_weights"] == pytest.approx(weights, abs=0.05)
        assert neuron["sines"] == [0, 0]
    assert {path.name for path in (tmp_path / "run/figures").iterdir()} == {
        "clusters.png",
        "shares.png",
    }
    assert qpn.resume(tmp_path / "run").to_dict() == saved
    alone = qpn.analyse(tmp_path / "run")
    assert [n.weights for n in alone.neurons] == [n.quantum_weights for n in result.neurons]
    assert "neuron 2" in alone.summary() and "34.2% of the variance" in result.summary()
    with pytest.raises(qpn.InputError, match="network of 2"):
        qpn.plot_fit(result, qpn.load(tmp_path / "net.toml"))


def test_shots_alone_count_the_neurons_and_their_error_bars_hold():
    scores = []
    for seed in range(6):
        tables = {"target": {"beta": [0.6, 0.4]}, "inputs": GRID, "prior": {"neurons": 9}}
        problem = qpn.random_network(4, 16, seed=seed, **tables)
        oracle, rng = qpn.NeuronOracle(problem, "emulator", seed=seed), np.random.default_rng(seed)
        oracle.sample(qpn.dithered_readouts(problem.setting, range(16), 2000, rng))
        seen = qpn.estimate_jointly(problem.setting, oracle.record).neurons
        gaps = misses([n.weights for n in seen], problem.target.network.weights)
        assert len(seen) == 4 and gaps.max() < problem.setting.bin
        scores.append(gaps / [n.errors for n in seen])
    assert 0.8 < np.sqrt(np.mean(np.square(scores))) < 1.15


@pytest.mark.parametrize(
    "weights",
    [
        np.c_[W[:, :6], np.tile(W[0, 6:], (4, 1))],
        [W[0], W[0] + np.eye(12)[3] * 3 / 16 * -np.sign(W[0, 3])],
        [W[0], W[0] * 0.95],
        [(W[0] + W[1]) / 2, (W[0] - W[1]) / 2],
    ],
    ids=["shared weights", "3 bins apart", "parallel", "a product"],
)
def test_awkward_networks(weights):
    assert_found(emulate(cosines(weights)), weights)


def test_without_a_budget_it_goes_on_to_neurons_under_epsilon():
    problem = qpn.random_network(36, 6, seed=2, inputs=GRID, prior={"harmonics": 1, "neurons": 60})
    result = emulate(problem)
    assert_found(result, problem.target.network.weights)
    assert result.neurons[-1].share < 0.015


def test_neurons_too_faint_for_the_shots_are_left_out_and_none_is_made_up():
    result = emulate(cosines(W, [1, 0.5, 0.01, 0.01]), copies=200)
    assert_found(result, W[:2], 1e-3)


def test_one_neuron_costs_the_same_under_a_prior_of_several():
    alone = qpn.random_neuron(12, seed=3, target={"beta": [0.5, 0.3, 0.2]}, inputs=GRID)
    first, second = emulate(alone), emulate(alone.replace(prior={"neurons": 6}))
    assert first.to_dict() == second.to_dict() and len(first.neurons) == 1
    assert first.neurons[0].weights == first.weights


def test_a_network_of_one_suits_every_method():
    problem = cosines([W[0, :2]], [7.0], prior={}, label={"bits": 3})
    for method in "hallgren", "joint":
        assert_found(emulate(problem, method=method), W[:1, :2], 1e-4)


@pytest.mark.parametrize("method", ["hallgren", "qsq"])
def test_methods_of_one_neuron_say_so(method):
    with pytest.raises(qpn.InputError, match=f"{method} learns one neuron.*joint"):
        emulate(cosines(W), method=method)


def test_a_small_network_has_a_register_label_and_a_large_one_is_refused():
    problem = cosines(W[:3, :2], inputs={"bits": 6, "step": 1 / 8}, label={"bits": 4})
    assert_found(emulate(problem), W[:3, :2])
    with pytest.raises(qpn.InputError, match="amplitude"):
        emulate(cosines(W, label={"bits": 4}))


def test_units_offsets_and_far_inputs_change_nothing():
    network = qpn.Network(cosines(W[:3, :3], [3e4, 2e4, 1e4]).target.network.neurons, -7e5)
    inputs = {"distribution": "gaussian", "scale": 3, "loc": (100, -3000, 0)}
    result = emulate(qpn.Problem(target=network, inputs=inputs, prior={"neurons": 4}))
    assert_found(result, W[:3, :3])
    assert result.constant == pytest.approx(-7e5)


def test_error_bars_under_noise_are_standard_errors():
    results = [emulate(cosines(W, label={"noise": 0.2}), seed, copies=1500) for seed in range(3)]
    neurons = [neuron for result in results for neuron in result.neurons]
    scores = misses([n.weights for n in neurons], W) / [n.weight_errors for n in neurons]
    assert len(neurons) == 12 and 0.8 < np.sqrt(np.mean(scores**2)) < 1.2


@pytest.mark.parametrize(
    "flaw",
    [
        lambda x: 0.03 * x[:, 0],
        lambda x: 0.08 * np.tanh(x[:, 1] / 3),
        lambda x: 0.1 * wave(x, 0.8, -0.6),
        lambda x: 0.08 * np.random.default_rng(0).normal(size=len(x)),
    ],
    ids=["a slope", "a bend", "an overtone", "fixed noise"],
)
def test_a_flaw_is_no_neuron(flaw):
    def function(x):
        overtone = 0.05 * wave(x, 1.2, -0.9)
        return wave(x, 0.4, -0.3) + 0.8 * wave(x, 0.25, 0.9) + overtone + flaw(x)

    assert_found(emulate(table(function, harmonics=1)), [(0.4, -0.3), (0.25, 0.9)], 2e-3)


def test_a_drift_that_the_loss_needs_is_no_neuron():
    def function(x):
        return wave(x, 0.9, -0.7) + 0.8 * wave(x, 0.5, 0.9) + 0.25 * np.tanh(x[:, 0] / 2 + 0.5)

    result = emulate(table(function, harmonics=1))
    assert len(result.neurons) == 2 and "drift" in result.notes[0]


def test_a_drift_that_slow_waves_match_exactly_is_no_neuron():
    def function(x):
        return wave(x, 0.9) + 0.03 * np.tanh(x[:, 0] / 2 + 0.5)

    target, inputs = {"function": function, "dimension": 1}, {"bits": 7, "step": 1 / 16}
    assert_found(
        emulate(qpn.Problem(target=target, inputs=inputs, prior={"neurons": 5})), [[0.9]], 1e-4
    )


def test_a_very_slow_neuron_is_not_reported_with_other_weights():
    network = qpn.Network([qpn.Neuron([0.9], [1.0]), qpn.Neuron([0.012], [0.2, 0.5, 0.4])])
    problem = qpn.Problem(target=network, inputs={"bits": 7, "step": 1 / 16}, prior={"neurons": 3})
    assert_found(emulate(problem, 0), [[0.9]], 1e-4)


def test_a_wave_that_is_whole_cycles_a_step_off_is_brought_back():
    problem = cosines(W[:2, :2], inputs=GRID | {"scale": 1.5, "correlation": 0.9})
    x, y = qpn.NeuronOracle(problem, "emulator", seed=1).draw_examples(300)
    fit = fit_network(x, y, W[:2, :2] + [[0, 0], [16, -16]], problem.setting)
    assert misses(W[:2, :2], fit.network.weights).max() < 1e-6


def test_waves_that_agree_on_clustered_inputs_are_unresolved():
    weights = [[0.5], [0.6]]
    inputs = {"scale": 1.0, "components": [{"loc": -5}, {"loc": 5}]}
    problem = cosines(weights, inputs=inputs, label={"noise": 0.05})
    x, y = qpn.NeuronOracle(problem, "emulator", seed=1).draw_examples(3000)
    assert fit_network(x, y, np.array(weights), problem.setting).unresolved.tolist() == [True] * 2


def test_few_distinct_inputs_still_show_a_second_neuron():
    inputs = {"distribution": "gaussian", "scale": 0.6, "bits": 5, "step": 0.15}
    weights = [[0.135], [0.72]]
    assert_found(emulate(cosines(weights, inputs=inputs)), weights)


def test_repeated_inputs_do_not_make_slow_neurons_look_resolved():
    weights = np.array([[0.104, -0.128], [0.07, 0.152], [0.104, 0.194]])
    inputs = {"distribution": "laplace", "scale": 0.7, "bits": 6, "step": 0.3}
    prior = {"neurons": 3, "harmonics": 3, "weight_bound": 0.4}
    result = emulate(cosines(weights, inputs=inputs, prior=prior, label={"noise": 0.05}))
    assert min(min(neuron.weight_errors) for neuron in result.neurons) > 0.25


def test_terms_that_are_0_stay_0_under_far_inputs():
    def function(x):
        return 50 + 3 * np.sin(2 * np.pi * x @ [0.7, -0.3]) + 2 * wave(x, 0.2, 0.9)

    inputs = {"distribution": "gaussian", "covariance": [[4, 2], [2, 3]], "loc": [3000, -1500]}
    first, second = emulate(
        qpn.Problem(
            target={"function": function, "dimension": 2}, inputs=inputs, prior={"neurons": 3}
        )
    ).neurons
    assert not any([*first.beta, *second.sines, *first.sines[1:], *second.beta[1:]])


def test_a_neuron_that_is_nearly_a_harmonic_of_another_is_not_passed_off_as_one():
    def function(x):
        return 0.7 * wave(x, 0.33, 0) + wave(x, 1.0, 0.01) + 0.02 * np.tanh(x[:, 0])

    result = emulate(table(function, weight_bound=1.2))
    for neuron in result.neurons:
        gaps = misses([neuron.weights], [(0.33, 0), (1.0, 0.01)])
        assert result.verified and np.all(gaps < 4 * np.array(neuron.weight_errors) + 1e-4)


def test_noise_holds_no_network():
    for seed in range(2):
        result = emulate(table(np.random.default_rng(seed).normal(size=(64, 64))), copies=300)
        assert not result.verified and not result.neurons


def test_too_low_a_prior_is_named():
    result = emulate(table(lambda x: sum(wave(x, *w) for w in W[:3, :2]), neurons=2))
    assert not result.verified and "1 more neuron(s) than prior.neurons" in " ".join(result.notes)


def test_neurons_that_noise_leaves_unresolved_get_wide_error_bars():
    weights = np.array([[0.5, 0.3], [0.53, 0.31]])
    result = emulate(cosines(weights, label={"noise": 0.1}), copies=500)
    assert_found(result, weights, 0.02)
    assert min(result.neurons[0].weight_errors) > 0.03 and "within about a peak" in result.notes[0]


def test_a_callers_network_is_checked_and_audited():
    problem = cosines(W[:2])
    true = problem.target.network
    result = emulate(problem, method=lambda *_: true)
    assert result.verified and max(result.neurons[1].weight_errors) < 1e-6
    padded = emulate(
        problem, method=lambda *_: qpn.Network([*true.neurons, qpn.Neuron(W[2], [0.01])])
    )
    assert padded.verified and min(padded.neurons[2].weight_errors) == 1
    assert not emulate(problem, method=lambda *_: qpn.Network(true.neurons[:1])).verified


def test_the_fit_recovers_from_a_side_lobe_a_repeat_and_a_false_start():
    problem = cosines(W[:3])
    x, y = qpn.NeuronOracle(problem, "emulator", seed=0).draw_examples(1500)
    starts = np.array([W[0] + np.eye(12)[0] * 1.43 / 16, W[1] + 0.002, 0.002 - W[1], W[2], W[3]])
    fit = fit_network(x, y, starts, problem.setting)
    assert len(fit.network.neurons) == 3 and misses(W[:3], fit.network.weights).max() < 1e-6


@given(st.lists(st.sets(st.integers(1, 4), min_size=1), min_size=1, max_size=4))
def test_waves_are_grouped_by_their_largest_common_fundamental(orders):
    waves = np.array([(-1) ** h * h * w for w, own in zip(W, orders, strict=False) for h in own])
    groups = group_waves(waves, np.full(waves.shape, 1e-9), 4, np.full(12, 4.0))
    wanted = [np.gcd.reduce(list(own)) * w for w, own in zip(W, orders, strict=False)]
    assert len(groups) == len(orders) and misses(wanted, [g.weights for g in groups]).max() < 1e-9


def test_a_sweep_draws_networks(tmp_path):
    study = {"dimension": 6, "backend": "emulator", "grid": {"neurons": [1, 3]}}
    rows = qpn.sweep(study, tmp_path / "rows.csv", workers=1)
    assert [(row["neurons_found"], row["verified"]) for row in rows] == [(1, True), (3, True)]
    assert all(row["weight_error"] < 1e-6 < row["quantum_weight_error"] < 0.03 for row in rows)


def test_the_exported_state_of_a_neuron_is_that_of_a_run():
    target = {"weights": 0.5, "beta": 0.01, "constant": 0.9}
    problem = qpn.Problem(target=target, inputs={"bits": 3, "step": 1 / 8})
    state = Statevector(qpn.circuits.state_circuit(problem.as_exported())).data
    np.testing.assert_allclose(state[:8] * 8**0.5, np.cos(np.pi * np.arange(-4, 4) / 8), atol=1e-9)
    assert 2 ** qpn.estimate_resources(problem).circuits["state"].qubits == len(state) == 16
