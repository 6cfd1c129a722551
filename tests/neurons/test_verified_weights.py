"""What the user reads: the weights, their error bars and the verdict, on untidy targets."""

import numpy as np
import pytest
from support.problems import neuron_values

import qpn
from qpn.neurons.estimators.simplest import simplest

W = np.array([0.6, -0.35])
GRID = {"bits": 6, "step": 1 / 16}


def wave(x, weights=W, beta=(1.0,)):
    return neuron_values(x, np.resize(weights, x.shape[1]), beta)


def function_problem(function, dimension=2, inputs=GRID, **tables):
    return qpn.Problem(
        target={"function": function, "dimension": dimension}, inputs=inputs, **tables
    )


def emulate(task, seed=1, **arguments):
    return qpn.learn(task, backend="emulator", seed=seed, **arguments)


def assert_covers(result, weights):
    misses = min((result.weights - s * np.array(weights) for s in (1, -1)), key=np.linalg.norm)
    assert np.all(np.abs(misses) <= 4 * np.array(result.weight_errors) + 1e-9)


@pytest.mark.parametrize(
    ("method", "encoding"),
    [
        ("joint", "amplitude"),
        ("hallgren", "register"),
        ("qsq", "amplitude"),
        ("gradient", "amplitude"),
        ("lattice", "amplitude"),
    ],
)
def test_units_change_neither_weights_nor_verdict(method, encoding):
    tables = {"inputs": GRID, "label": {"encoding": encoding}, "prior": {"harmonics": 1}}
    targets = [
        {"weights": W, "beta": 1},
        {"weights": W, "beta": 1e-4, "constant": 0.9},
        {"weights": W, "activation": lambda t: 0.01 * np.cos(2 * np.pi * t) - 0.7},
        {"function": lambda x: 1000 + 300 * wave(x), "dimension": 2},
        {"function": lambda x: 20 + 1e-3 * wave(x), "dimension": 2},
    ]
    results = [emulate(qpn.Problem(target=t, **tables), method=method) for t in targets]
    for result, size in zip(results, (1, 1e-4, 0.01, 300, 1e-3), strict=True):
        assert result.verified and result.explained > 0.9999
        assert result.epsilon == pytest.approx(0.01 * size**2, rel=0.05)
        np.testing.assert_allclose([*result.weights, result.beta[0] / size], [*W, 1], rtol=1e-4)
    assert results[0].quantum_weights == pytest.approx(results[1].quantum_weights)


@pytest.mark.parametrize("epsilon", [None, 0.01])
def test_noise_is_never_verified(epsilon):
    noise = 0.05 * np.random.default_rng(0).normal(size=(64, 64))
    result = emulate(function_problem(noise), epsilon=epsilon, copies=500)
    assert not result.verified and result.weight_errors == (1, 1) and result.explained < 0.01


@pytest.mark.parametrize("options", [{"copies": 200}, {"method": "gradient", "restarts": 300}])
def test_the_chance_waves_of_a_short_table_of_noise_are_not_verified(options):
    for seed in range(5):
        noise = 0.05 * np.random.default_rng(seed).normal(size=64)
        assert not emulate(function_problem(noise, 1), seed, epsilon=0.01, **options).verified


def test_heavy_label_noise_is_not_blamed_on_the_shots():
    task = qpn.Problem(target={"weights": W, "beta": 1}, label={"noise": 2.5})
    result = emulate(task, epsilon=2.2, copies=1000)
    assert result.verified
    np.testing.assert_allclose(result.weights, W, rtol=0.01)


def test_a_loose_epsilon_does_not_pass_a_guess():
    task = qpn.Problem(target={"weights": [0.5] * 12, "beta": 0.1, "constant": 0.9})
    result = emulate(task, epsilon=0.1, copies=1)
    assert result.loss_bound <= 0.1 and not result.verified


def test_a_constant_target_claims_no_weights():
    result = emulate(function_problem(np.full(64, 3.3), 1), copies=50)
    assert result.verified and (result.weights, result.constant) == ((0,), 3.3)
    assert "looked constant" in result.summary() and "weights" not in result.summary()


@pytest.mark.parametrize("method", ["joint", "hallgren", "gradient"])
def test_far_inputs(method):
    inputs = {"distribution": "gaussian", "scale": 2, "loc": (100, -3000)}
    task = qpn.Problem(target={"weights": W, "beta": (0.6, 0.4)}, inputs=inputs)
    result = emulate(task, method=method)
    assert result.verified
    np.testing.assert_allclose([*result.weights, *result.beta], [*W, 0.6, 0.4, 0], atol=1e-5)


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("drift", [lambda t: 0.03 * t, lambda t: 0.02 * np.exp(t)])
def test_a_drift_is_no_fundamental(drift, dimension):
    result = emulate(function_problem(lambda x: 0.9 * wave(x) + drift(x[:, 0]), dimension))
    assert result.verified and not any("fundamental" in note for note in result.notes)
    np.testing.assert_allclose(result.weights, W[:dimension], rtol=2e-3)


@pytest.mark.parametrize("method", ["joint", "gradient"])
def test_a_second_wave_within_the_peak_widens_the_errors(method):
    def function(x):
        return wave(x) + 0.1 * wave(x, W + np.array([0.08, 0.02]))

    result = emulate(function_problem(function, prior={"harmonics": 1}), method=method)
    assert result.verified and abs(result.weights[0] - W[0]) > 0.003
    assert_covers(result, W)


def test_a_real_fundamental_is_found_under_a_drift():
    def function(x):
        return wave(x, beta=(0.02, 0.98)) + 0.03 * x[:, 0]

    result = emulate(function_problem(function, prior={"weight_bound": 2}), copies=60)
    np.testing.assert_allclose(result.weights, W, rtol=1e-6)
    assert "2 times w" in result.notes[0]


def test_a_few_noisy_examples_do_not_rule_out_a_faint_fundamental():
    setting, rng = function_problem(wave, 1).setting, np.random.default_rng(0)
    for count, is_in_doubt in (30, True), (3000, False):
        x = rng.uniform(-2, 2, (count, 1))
        y = wave(x, 0.8) + 0.15 * rng.normal(size=count)
        assert (simplest(x, y, np.array([0.8]), setting).errors[0] > 0.1) == is_in_doubt


@pytest.mark.parametrize("start", np.linspace(0.3, 1, 8))
def test_a_wave_found_from_a_side_lobe_is_not_left_as_a_harmonic(start):
    x = np.random.default_rng(0).uniform(-2, 2, (300, 1))
    fit = simplest(x, wave(x, 0.6), np.array([start]), function_problem(wave, 1).setting)
    assert fit.loss > 0.01 or np.abs(fit.neuron.weights) == pytest.approx([0.6])


def test_a_harmonic_found_from_a_side_lobe_still_gives_its_fundamental():
    x, setting = (
        np.linspace(-2, 2, 300)[:, None],
        function_problem(wave, 1, prior={"harmonics": 2, "weight_bound": 3}).setting,
    )
    for start in np.linspace(1.7, 2.6, 10):
        fit = simplest(x, wave(x, 0.6, (0.35, 0.65)), np.array([start]), setting)
        assert fit.loss > 0.15 or np.abs(fit.neuron.weights) == pytest.approx([0.6])


def test_less_than_a_period_of_exact_labels_fixes_w():
    result = emulate(qpn.Problem(target={"weights": 0.05, "beta": (0.6, 0.4)}))
    assert result.verified and not result.notes
    assert result.weights == pytest.approx([0.05]) and result.weight_errors[0] < 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_error_bars_are_wide_where_the_data_do_not_fix_w(seed):
    target = {"weights": 0.02, "beta": (0.6, 0.4)}
    result = emulate(qpn.Problem(target=target, label={"noise": 0.02}), seed)
    assert result.verified and result.weight_errors[0] > 0.002
    assert_covers(result, [0.02])


@pytest.mark.parametrize("dimension", [8, 80])
def test_error_bars_under_noise_are_standard_errors(dimension):
    scores = []
    for seed in range(160 // dimension):
        task = qpn.random_neuron(dimension, seed=seed, label={"noise": 0.1}, prior={"harmonics": 2})
        result, truth = emulate(task, seed), np.array(task.target.weights)
        misses = result.weights - np.sign(truth @ result.weights) * truth
        scores.extend(misses / result.weight_errors)
    assert 0.8 < np.sqrt(np.mean(np.square(scores))) < 1.2


def test_a_learner_without_examples_gets_its_errors_from_the_check():
    task = qpn.Problem(target={"weights": W, "beta": 1}, inputs=GRID)
    result = emulate(task, method="gradient", noise=1e-3)
    assert result.verified and result.examples == 0 and max(result.weight_errors) < 0.01
    assert_covers(result, W)


@pytest.mark.parametrize(("weight", "verified"), [(12.3, False), (1.5, True), (1.0, True)])
def test_the_priors_bound_is_named(weight, verified):
    result = emulate(function_problem(lambda x: wave(x, weight), 1, {}), copies=300)
    assert result.verified == verified and any("prior's bound" in note for note in result.notes)
    assert verified or min(result.quantum_errors + result.weight_errors) > 0.1


def test_unrelated_waves_have_their_periods_rejected():
    def three(x):
        return sum(wave(x, weights) for weights in (W, (0.2, 0.9), (-0.85, 0.5))) / 3

    result = emulate(function_problem(three, inputs={}), method="hallgren")
    verdicts = [trial.verdict for trial in result.periods]
    assert verdicts.count("rejected") > verdicts.count("confirmed") and not result.verified


def test_a_faint_second_wave_on_a_part_of_a_period_never_gives_sharp_wrong_weights():
    """Its residual lies in the inputs' tails, where only a drift's gain shows it."""

    def two(x):
        return wave(x, 0.2352, (-0.668, 0.332)) - 0.108 * np.sin(2 * np.pi * 0.4449 * x[:, 0])

    task = function_problem(two, 1, {"distribution": "logistic", "scale": 0.3596, "loc": 192.54})
    setting = task.setting
    for seed in range(12):
        x = setting.points(setting.distribution.draw(3500, np.random.default_rng(seed)))
        reading = simplest(x, two(x), np.array([0.37]), setting)
        assert abs(abs(reading.neuron.weights[0]) - 0.2352) < 4 * reading.errors[0]


def test_a_sliver_of_a_period_that_fits_to_rounding_claims_no_weights():
    weights = [0.12646, 0.45695]
    target = {"weights": weights, "beta": (-0.1944, -0.8056)}
    task = qpn.Problem(target=target, inputs={"bits": 5, "step": 0.002357})
    x = task.setting.points(task.setting.distribution.draw(1024, np.random.default_rng(1)))
    reading = simplest(x, task.target(x), 2 * np.array(weights), task.setting)
    # About twice these weights fit as exactly.
    assert reading.loss < 1e-25 and np.all(reading.errors >= 0.99 * np.array(weights))


def test_a_drift_cannot_stand_in_for_a_faint_fundamental_with_sharp_weights():
    setting = function_problem(wave, 1, {"bits": 5, "step": 0.096}, prior={"harmonics": 2}).setting
    x = setting.axes.T
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = wave(x + rng.random(), 0.343, (0.1, 0.9)) + 0.07 * rng.normal(size=len(x))
        reading = simplest(x.repeat(100, axis=0), y.repeat(100), np.array([0.68]), setting)
        assert abs(abs(reading.neuron.weights[0]) - 0.343) < 4 * reading.errors[0]
