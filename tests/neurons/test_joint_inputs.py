"""Learning under correlated, clustered and unknown inputs."""

import numpy as np
import pytest
from scipy import stats

import qpn
from qpn.errors import InputError
from qpn.model.distributions import TabulatedDistribution, grid_indices
from qpn.neurons.estimators.joint import estimate_jointly
from qpn.neurons.estimators.population import loss_and_gradient
from qpn.neurons.estimators.rates import cramer_rao_errors
from qpn.neurons.estimators.regression import pack, unpack
from qpn.neurons.estimators.samples import FourierSamples
from qpn.neurons.learners.sampling import dithered_readouts
from qpn.neurons.verdict import _shared
from qpn.studies.neurons import random_network, random_neuron
from qpn.studies.study import expand

BETA = {"beta": [0.6, 0.4]}
FAR_CLUSTERS = {"scale": 0.15, "components": [{"loc": -6}, {"loc": 6}]}
UNEQUAL = {"components": [{"loc": -2, "scale": 0.4}, {"loc": 2, "scale": 2, "correlation": 0.3}]}


def neuron(dimension, inputs, /, seed=0, target=BETA, **prior):
    prior = {"harmonics": len(target["beta"])} | prior
    keys = {"target": target, "inputs": inputs, "prior": prior}
    return random_neuron(dimension, weight_range=(0.4, 1), seed=seed, **keys)


def miss(found, problem):
    true = np.array(problem.target.weights)
    return min((np.array(found) - sign * true for sign in (1, -1)), key=np.linalg.norm)


def learned(problem, seed=0, **options):
    result = qpn.learn(problem, **{"backend": "emulator", "seed": seed} | options)
    assert result.verified and np.abs(miss(result.weights, problem)).max() < 1e-5
    return result


def shots_of(problem, copies, seed):
    oracle, setting = qpn.NeuronOracle(problem, "emulator", seed=seed), problem.setting
    rng = np.random.default_rng(seed)
    oracle.sample(dithered_readouts(setting, range(setting.dimension), copies, rng, dithers=2))
    return oracle.record


def test_gate_by_gate():
    grid = {"bits": 5, "step": 0.24, "infidelity": 1e-4}
    assert not learned(neuron(3, grid | {"scale": 0.7, "correlation": 0.6}), backend="aer").emulated
    parts = [{"loc": -1.5, "scale": 0.7}, {"loc": [1, 2], "scale": 0.6, "correlation": 0.5}]
    assert not learned(neuron(2, grid | {"components": parts}), backend="aer").sliced


@pytest.mark.parametrize("inputs", [{"scale": 2, "correlation": 0.999}, UNEQUAL])
def test_the_estimate_is_at_the_bound_and_its_bars_are_honest(inputs):
    over_bound, over_bars = [], []
    for seed in range(8):
        problem = neuron(24, inputs, seed)
        setting = problem.setting
        estimate = estimate_jointly(setting, shots_of(problem, 600, seed))
        error = miss(estimate.weights, problem)
        over_bound += [error / cramer_rao_errors(setting, problem.target.series, 600)]
        over_bars += [error / estimate.errors]
    assert 0.85 < np.sqrt(np.mean(np.square(over_bound))) < 1.15
    assert 0.8 < np.sqrt(np.mean(np.square(over_bars))) < 1.2


@pytest.mark.parametrize(
    ("inputs", "cycles", "most"),
    [({"scale": 1.5, "correlation": 0.6}, 0.2, 0.015), ({"bits": 6, "step": 0.2}, 0.4, 0.007)],
)
def test_peaks_that_interfere_are_fitted_as_such(inputs, cycles, most):
    setting, errors, scores = neuron(2, inputs).setting, [], []
    for seed in range(6):
        weights = np.random.default_rng(seed).normal(size=2)
        target = BETA | {"weights": weights * cycles / setting.cycles(weights)}
        problem = qpn.Problem(target=target, inputs=inputs, prior={"harmonics": 2})
        estimate = estimate_jointly(problem.setting, shots_of(problem, 3000, seed))
        errors.append(setting.cycles(miss(estimate.weights, problem)))
        scores.extend(miss(estimate.weights, problem) / estimate.errors)
    assert np.sqrt(np.mean(np.square(errors))) < most and np.abs(scores).max() < 3


def test_a_tables_peak_is_its_squared_transform():
    table = np.random.default_rng(0).random((4, 4, 4))
    table, offsets = table / table.sum(), np.random.default_rng(1).normal(size=(5, 3))

    def logs(offsets):
        waves = np.exp(-2j * np.pi * offsets @ grid_indices(3, 2).T / 4)
        return np.log(abs(waves @ np.sqrt(table.ravel())) ** 2 / 64)

    found, slopes = TabulatedDistribution(table, 1e-8).peak(offsets)
    assert found == pytest.approx(logs(offsets))
    for k, nudge in enumerate(1e-6 * np.eye(3)):
        assert slopes[:, k] == pytest.approx((logs(offsets + nudge) - found) / 1e-6, abs=1e-3)


def test_the_fringes_of_a_pure_mixture_sharpen_the_estimate():
    inputs = {
        "scale": 1,
        "components": [{"loc": [-3, 3]}, {"loc": [3, -3]}],
        "bits": 6,
        "step": 0.24,
    }
    errors = []
    for seed in range(6):
        problem = neuron(2, inputs, seed)
        errors.append(
            miss(estimate_jointly(problem.setting, shots_of(problem, 800, seed)).weights, problem)
        )
    # One component alone has a bound of 0.004 along any direction.
    assert np.sqrt(np.mean((np.array(errors) @ [0.5**0.5, -(0.5**0.5)]) ** 2)) < 0.002


def test_random_shots_are_not_trusted():
    problem = neuron(6, {"scale": 1, "correlation": 0.8})
    record = shots_of(problem, 400, 0)
    for _, shots in record:
        shots.outcomes[:] = np.random.default_rng(0).integers(
            problem.setting.size, size=shots.outcomes.shape
        )
    assert FourierSamples.of_all(problem.setting, record).kept.sum() > 50
    assert not estimate_jointly(problem.setting, record).trusted


def test_a_mixed_state_says_so(tmp_path):
    result = learned(neuron(12, UNEQUAL), out=tmp_path)
    for each in result, qpn.resume(tmp_path):
        assert each.sliced and any("The state was mixed" in note for note in each.notes)


@pytest.mark.parametrize("inputs", [{"scale": 2, "correlation": 0.99}, UNEQUAL])
def test_networks(inputs):
    problem = random_network(3, 6, seed=1, inputs=inputs, prior={"harmonics": 1, "neurons": 5})
    result = qpn.learn(problem, backend="emulator", seed=1)
    found = np.abs([each.weights for each in result.neurons])
    assert result.verified
    assert np.sort(found, axis=0) == pytest.approx(
        np.sort(abs(problem.target.network.weights), 0), abs=1e-5
    )


@pytest.mark.parametrize("seed", range(4))
def test_whole_cycles_between_clusters_do_not_pass_for_the_weights(seed):
    learned(neuron(2, FAR_CLUSTERS, seed, {"beta": [1]}), seed)


def test_the_aliases_of_one_wave_share_their_doubts():
    weights, doubts = np.array([[1, 2], [-1.1, -2.3], [3, 0]]), np.zeros((3, 2))
    doubts[1] = 0.1
    assert _shared(doubts, weights)[:, 0].tolist() == [0.1, 0.1, 0]


def test_a_callers_alias_gets_wide_errors():
    problem = neuron(6, FAR_CLUSTERS | {"scale": 0.06}, target={"beta": [1]})
    alias = np.array(problem.target.weights) - 2 / 12 / 6
    result = qpn.learn(
        problem, method=lambda *_: qpn.Neuron(alias, [1]), backend="emulator", seed=0
    )
    assert result.verified and any("whole cycles" in note for note in result.notes)
    assert (np.abs(miss(result.weights, problem)) < np.array(result.weight_errors)).all()


@pytest.mark.parametrize("correlation", [0.5, 0.999])
def test_error_bars_under_noise_allow_for_correlations(correlation):
    problem = neuron(70, {"scale": 1, "correlation": correlation}).replace(label={"noise": 0.05})
    result = qpn.learn(problem, backend="emulator", seed=0)
    assert result.verified
    assert 0.7 < np.std(miss(result.weights, problem) / result.weight_errors) < 1.3


def test_noise_on_a_mixed_state():
    problem = neuron(6, UNEQUAL).replace(label={"noise": 0.05})
    result = qpn.learn(problem, backend="emulator", seed=0)
    assert result.verified and not any("whole cycles" in note for note in result.notes)
    assert (np.abs(miss(result.weights, problem)) < 4 * np.array(result.weight_errors)).all()
    assert max(result.weight_errors) < 1e-3


@pytest.mark.parametrize("method", ["hallgren", "qsq"])
def test_the_papers_methods(method):
    learned(neuron(3, {"scale": 4, "correlation": 0.7}), method=method)
    narrow = neuron(4, {"scale": 3, "correlation": 0.9999})
    result = qpn.learn(narrow, method=method, backend="emulator", seed=0, copies=3000)
    assert not result.verified and any("joint reads all" in note for note in result.notes)


@pytest.mark.parametrize(
    "inputs",
    [
        {},
        {"distribution": "cauchy", "scale": 0.3, "bits": 8, "step": 0.1},
        {"distribution": stats.expon(50, 1)},
        {"scale": 1, "correlation": 0.99},
        UNEQUAL,
    ],
)
def test_unknown_inputs_cost_no_more_copies(inputs):
    told, untold = (learned(neuron(16, inputs, inputs=word)) for word in ("known", "Unknown"))
    assert untold.copies <= told.copies and untold.examples > told.examples


def test_an_untold_learner_gets_only_the_grid(tmp_path):
    def looking(oracle, epsilon, rng):
        seen.append(oracle.setting)
        return qpn.Neuron([0, 0, 0], [1])

    seen, inputs = [], {"scale": 1, "correlation": 0.5, "loc": 2, "bits": 8, "step": 0.1}
    for told in "unknown", {"distribution": "logistic", "scale": 0.2}:
        assert not qpn.learn(neuron(3, inputs, inputs=told), method=looking).examples
    assert not seen[0].inputs_known and all(each.is_uniform for each in seen[0].marginals)
    assert seen[1].deviations == pytest.approx(0.2 * np.pi / 3**0.5, rel=1e-3)

    problem = neuron(3, inputs, inputs="unknown")
    learned(problem, out=tmp_path, copies=600)
    assert np.abs(miss(qpn.analyse(tmp_path).weights, problem)).max() < 0.03


def test_a_sweep_tells_a_wrong_distribution(tmp_path):
    study = {"dimension": 8, "backend": "emulator", "copies": 300, "seeds": 2}
    study["inputs"] = {"distribution": "gaussian", "scale": 0.5, "bits": 8, "step": 1 / 16}
    study["prior"] = {"inputs": {"distribution": "gaussian"}}
    errors = {0.5: 0, 5: 0}
    for task in expand(study | {"grid": {"prior.inputs.scale": [0.5, 5]}}, tmp_path):
        row = task.trial.run(task.seed)
        errors[task.settings["prior.inputs.scale"]] += row["quantum_weight_error"]
    assert 0 < 1.3 * errors[0.5] < errors[5]


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ("unkown", "Did you mean 'unknown'"),
        ({"bits": 3}, "prior.inputs.bits: belongs to the grid"),
        ({"covariance": np.eye(3)}, "prior.inputs.covariance: has 3 rows"),
    ],
)
def test_a_bad_prior_is_refused(told, message):
    with pytest.raises(InputError, match=message):
        neuron(2, {}, inputs=told)


@pytest.mark.parametrize("dimension", [2, 6])
@pytest.mark.parametrize("inputs", [{"scale": 0.4, "correlation": 0.6, "loc": 3}, UNEQUAL])
def test_the_loss_and_its_gradient_in_closed_form(inputs, dimension):
    problem = neuron(dimension, inputs)
    truth, setting = problem.target.neuron, problem.setting
    guess = qpn.Neuron(np.array(truth.weights) + 0.03, [0.5, 0.3], sines=[0.1, 0])
    x = setting.points(setting.distribution.draw(40_000, np.random.default_rng(0)))
    loss, gradient = loss_and_gradient(setting, truth, guess)
    assert loss == pytest.approx(np.mean((guess(x) - truth(x)) ** 2), rel=0.04)
    moved = (unpack(pack(guess) + nudge, 2) for nudge in 1e-7 * np.eye(len(gradient)))
    rises = [loss_and_gradient(setting, truth, each)[0] - loss for each in moved]
    assert 1e-7 * gradient == pytest.approx(rises, abs=1e-10)
