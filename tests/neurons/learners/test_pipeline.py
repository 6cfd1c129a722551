"""Algorithms 1 to 4 decide, strict runs stay in the paper's model, and results show their steps."""

import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import bins_off, problem
from typer.testing import CliRunner

import qpn
from qpn.backends.emulator.backend import EmulatorBackend
from qpn.cli import app

STRICT = {"method": "qsq", "strict": True, "worst_case": "random", "tolerance": 1e-3}
LEARNERS = [{"method": "hallgren"}, STRICT]
BETAS = [(0.6, 0.4), (0.5, -0.5), (0.5, 0.3, 0.2), (0.35, -0.35, 0.3), (0, 0.5, 0.5)]


def emulate(task, seed=0, **options):
    return qpn.learn(task, backend="emulator", seed=seed, **options)


def weights_for(seed, dimension=2):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.35, 1, dimension) * rng.choice([-1, 1], dimension)


def solved(options, betas=BETAS):
    tasks = [problem(weights_for(seed), beta) for seed, beta in enumerate(betas)]
    found = [emulate(task, **options).quantum_weights for task in tasks]
    return sum(np.abs(bins_off(*pair)).max() < 0.5 for pair in zip(tasks, found, strict=True))


@pytest.mark.parametrize("options", LEARNERS)
def test_with_every_step_all_problems_are_solved(options):
    assert solved(options) == len(BETAS)


@pytest.mark.parametrize("options", LEARNERS)
def test_without_continued_fractions_most_fail(options, monkeypatch):
    monkeypatch.setattr("qpn.neurons.estimators.fractions.convergents", lambda *_: [])
    assert solved(options) == 0


def test_a_missing_fundamental_needs_a_convergent_past_the_first(monkeypatch):
    monkeypatch.setattr("qpn.neurons.estimators.fractions.convergents", lambda *_: [Fraction(1)])
    assert solved(STRICT, [(0, 0.5, 0.5)] * 3) == 0


@pytest.mark.parametrize("options", LEARNERS)
def test_without_the_shift_test_most_fail(options, monkeypatch):
    monkeypatch.setattr("qpn.neurons.estimators.pipeline.judge", lambda *_: "confirmed")
    assert solved(options) <= 1


@pytest.mark.parametrize("options", LEARNERS)
def test_the_trace_leads_from_outcomes_to_the_weight(options):
    task = problem(beta=(0, 0.5, 0.5))
    result = emulate(task, **options)
    for trial in result.periods:
        expansions = [e for e in result.expansions if e.coordinate == trial.coordinate]
        assert any(
            (e.outcomes, trial.convergent in e.convergents) == (trial.outcomes, True)
            for e in expansions
        )
        assert 256 / trial.period == pytest.approx(trial.outcomes[0] / trial.convergent[0], abs=1)
    chosen = [trial for trial in result.periods if trial.chosen]
    assert [(t.convergent, t.verdict) for t in chosen] == [((3, 2), "confirmed")] * 2
    assert [16 / t.period for t in chosen] == pytest.approx(np.abs(result.quantum_weights))
    wrong = [trial for trial in result.periods if not trial.chosen]
    assert all(trial.ratio_high < trial.baseline + trial.threshold for trial in wrong)
    tested = wrong if options == STRICT else [trial for trial in wrong if trial.coordinate == 0]
    assert {trial.verdict for trial in tested} == {"rejected"}


@pytest.mark.parametrize("method", ["hallgren", "qsq"])
def test_only_one_coordinate_spends_copies_on_wrong_periods(method):
    result = emulate(problem(weights_for(3, 12), (0.45, -0.35, 0.2)), method=method)
    assert [t.verdict for t in result.periods if t.chosen] == ["confirmed"] * 12
    assert len({t.coordinate for t in result.periods if t.verdict == "rejected"}) == 1


@pytest.mark.parametrize("method", ["hallgren", "qsq"])
def test_a_grid_of_one_and_a_half_periods_negates_the_inputs_that_wrap(method):
    task = qpn.device_problem().replace(target={"weights": (0.75, 0.375)})
    result = emulate(task, method=method)
    chosen = [trial for trial in result.periods if trial.chosen]
    assert [(t.wrap, t.verdict) for t in chosen] == [(1, "confirmed"), (-1, "confirmed")]
    assert min(trial.ratio for trial in chosen) > 0.7 and "C'(22)" in result.trace()


def test_qsq_looks_once_for_a_fundamental_that_is_not_there():
    task = problem((0.7, 0.4), (1.0, 0.0), bits=5, step=1 / 8)
    result = emulate(task, method="qsq")
    assert result.verified and result.copies < 100_000


def test_the_folder_the_command_and_an_analysis_give_one_trace(tmp_path, monkeypatch):
    monkeypatch.setattr("qpn.neurons.plots.save_figures", lambda *_: None)
    result = qpn.learn(backend="emulator", seed=1, out=tmp_path)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert [each["verdict"] for each in saved["periods"]] == [t.verdict for t in result.periods]
    assert saved["expansions"] and saved["sliced"] is False
    analysis = qpn.analyse(tmp_path)
    assert (analysis.periods, analysis.weights) == (result.periods, result.quantum_weights)
    for verb in ("resume", "analyse"):
        assert result.trace() in CliRunner().invoke(app, [verb, str(tmp_path), "--trace"]).stdout


def test_without_shift_circuits_no_period_is_called_tested():
    task = problem()
    result = emulate(task, method="hallgren", shift_shots=0)
    assert {trial.verdict for trial in result.periods} == {"untested"}
    assert np.abs(bins_off(task, result.quantum_weights)).max() < 0.5


@pytest.mark.parametrize("way", ["up", "down", "random"])
def test_strict_learns_eight_weights_from_the_worst_answers(way):
    task = problem(weights_for(1, 8), (0.5, -0.3, 0.2))
    result = emulate(task, **STRICT | {"worst_case": way})
    assert result.verified and result.examples == 0 and result.queries <= 8 * 150
    assert result.weights == result.quantum_weights and result.gradient_steps > 0
    assert result.beta == pytest.approx([0.5, -0.3, 0.2], abs=0.01)


@pytest.mark.parametrize("label_bits", [None, 3])
@pytest.mark.parametrize(
    "inputs",
    [
        {},
        {"distribution": "gaussian", "scale": 2},
        {"distribution": "generalized-gaussian", "scale": 5, "shape": 4},
        {"distribution": "logistic", "scale": 4},
    ],
)
def test_strict_learns_from_shots_and_draws_no_example(inputs, label_bits, monkeypatch):
    monkeypatch.delattr(qpn.NeuronOracle, "draw_examples")
    task = problem(label_bits=label_bits, bits=7, step=1 / 8, **inputs)
    result = emulate(task, method="qsq", strict="true")
    misses = np.abs(bins_off(task, result.weights)) * task.setting.bin
    assert result.verified and np.all(misses < 3 * np.array(result.weight_errors))


def test_strict_learns_a_function_and_counts_the_oracles_own_examples():
    target = {"function": lambda x: np.sin(2 * np.pi * x @ [0.6, -0.35]), "dimension": 2}
    result = emulate(qpn.Problem(target=target, inputs={"bits": 7, "step": 1 / 16}), **STRICT)
    assert result.verified and result.examples == 0 and result.check_examples > 2**16
    assert result.weights == pytest.approx([0.6, -0.35], abs=0.003)


def test_strict_finds_a_fundamental_that_is_under_the_tolerance():
    result = emulate(problem((0.45, -0.4), (0.04, 0.96)), **STRICT)
    assert result.verified and result.weights == pytest.approx([0.45, -0.4], abs=0.002)


def test_strict_is_not_verified_where_the_tolerance_is_too_loose():
    result = emulate(problem(weights_for(0, 8)), epsilon=1e-4, **STRICT | {"tolerance": 0.02})
    assert not result.verified and any("tolerance" in note for note in result.notes)
    with pytest.raises(qpn.InputError, match="true or false"):
        emulate(problem(), method="qsq", strict="maybe")


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0.35, 1), st.floats(-1, -0.35), st.sampled_from(["up", "down", "random"]))
def test_error_bars_follow_the_tolerance_and_hold(first, second, way):
    task, errors = problem((first, second)), []
    for tolerance in (0.001, 0.016):
        result = emulate(task, **STRICT | {"worst_case": way, "tolerance": tolerance})
        errors.append(np.array(result.quantum_errors) / task.setting.bin)
        assert np.all(np.abs(bins_off(task, result.quantum_weights)) < 2 * errors[-1])
    assert np.all(errors[1] > 3 * errors[0])


@pytest.mark.parametrize("method", ["hallgren", "qsq"])
@pytest.mark.parametrize("label_bits", [1, 2])
def test_periods_are_confirmed_on_five_bits_under_noise(method, label_bits):
    task = qpn.device_problem().replace(label={"bits": label_bits})
    noisy = {"backend": "emulator", "noise": {"readout": 0.02}}
    result = qpn.learn(task, method=method, backend=noisy, seed=0)
    assert result.verified
    assert [trial.verdict for trial in result.periods if trial.chosen] == ["confirmed"] * 2


def test_a_snapshot_gets_the_problem_that_suits_it():
    with pytest.raises(qpn.RunPaused, match="up to 7 qubits"):
        qpn.learn(backend="fake_guadalupe", dry_run=True)


def test_a_result_says_whether_it_was_sliced():
    whole, sliced = (emulate(problem(weights_for(0, d), (1,), 2, bits=6)) for d in (2, 4))
    assert (whole.sliced, whole.qubits, sliced.sliced) == (False, 15, True)
    assert "sliced" in sliced.summary() and "sliced" not in whole.summary()


def test_noisy_labels_share_their_states(monkeypatch):
    sizes, run = [], EmulatorBackend.run
    monkeypatch.setattr(
        EmulatorBackend, "run", lambda self, b: sizes.append(len(b.requests)) or run(self, b)
    )
    oracle = qpn.NeuronOracle(problem(bits=5).replace(label={"noise": 0.3}), "emulator", seed=0)
    oracle.query(qpn.InnerProduct(0, 3), 0.02)
    assert oracle.copies > 20_000 and sizes == [34]


@pytest.mark.parametrize("label_bits", [None, 2])
def test_aer_reuses_a_prepared_state_without_changing_the_answers(label_bits):
    task = problem(label_bits=label_bits, bits=7, step=1 / 8)
    aer, exact = qpn.NeuronOracle(task, seed=0), qpn.NeuronOracle(task, worst_case="up")
    for test in (qpn.InnerProduct(0, 11), qpn.InnerProduct(1, 10), qpn.InnerProduct(0, 0)):
        answer = aer.query(test, 0.01)
        assert abs(answer.value - exact.query(test, 1e-9).value) <= answer.error


def test_aer_reuses_a_matrix_product_state_without_changing_the_answers():
    task = problem(weights_for(0, 5), bits=6, step=1 / 8, distribution="logistic", scale=2)
    aer, exact = qpn.NeuronOracle(task, seed=0), qpn.NeuronOracle(task, worst_case="up")
    windows = [qpn.Window(k, 6, dither=0.3) for k in (4, 0, 2)]
    bands = [qpn.FrequencyBand(window, low, low + 2) for window in windows for low in range(12)]
    for answer, truth in zip(aer.query_all(bands, 0.01), exact.query_all(bands, 1e-9), strict=True):
        assert abs(answer.value - truth.value) <= answer.error
