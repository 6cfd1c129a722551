"""What a notebook shows: tables for problems, results and resources, and each result's figures."""

import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from scipy import stats

import qpn

MARKUP = "<b>&x"
FORMULA = qpn.Formula([(1, -2), (3,)], names=[MARKUP, "$a_1$", "c"])
RUNS = {
    "neuron": lambda **options: qpn.learn(**options),
    "network": lambda **options: qpn.learn(qpn.random_network(2, 3, seed=1), **options),
    "period": lambda **options: qpn.find_period([0, 1, 5] * 20, unit=MARKUP, step=2, **options),
    "formula": lambda **options: qpn.learn_dnf(FORMULA, **options),
}
KINDS = {
    "neuron": ["fit", "spectrum", "spectrum-x1", "autocorrelation", "weights"],
    "network": ["clusters", "shares"],
    "period": ["folded", "spectrum"],
    "formula": ["spectrum", "errors"],
}


def words(shown):
    """Those of the HTML, which must be well formed and hold a table."""
    tree = ElementTree.fromstring(DisplayFormatter().format(shown)[0]["text/html"])
    assert tree.find("table") is not None
    assert tree.find(".//b") is None
    return " ".join(tree.itertext()).split()


def assert_says_the_same(shown):
    assert DisplayFormatter().format(shown)[0]["text/plain"] == shown.summary()
    assert [word for word in words(shown) if word != "-"] == [
        word for word in shown.summary().split() if word != "-"
    ]


@pytest.mark.parametrize("family", RUNS)
def test_a_result_and_an_analysis_show_and_draw_themselves(family, tmp_path, monkeypatch):
    monkeypatch.setattr("qpn.core.figures.save_plot", lambda *_: None)
    result = RUNS[family](backend="emulator", seed=1, out=tmp_path / "run")
    analysis = qpn.analyse(tmp_path / "run")
    assert_says_the_same(result)
    assert_says_the_same(analysis)
    assert (MARKUP in result.summary()) == (family in ("period", "formula"))
    result = pickle.loads(pickle.dumps(result))
    titles = [result.plot(kind, Figure().subplots()).get_title() for kind in KINDS[family]]
    assert len(set(titles)) == len(titles)
    assert result.plot(ax=Figure().subplots()).get_title() == titles[0]
    assert analysis.plot(ax=Figure().subplots()).has_data()
    with pytest.raises(qpn.InputError, match=KINDS[family][0]):
        result.plot("pie")


def test_a_result_of_a_python_function_can_be_pickled_and_still_drawn():
    target = qpn.FunctionTarget(function=lambda x: np.sin(2 * x), dimension=1)
    result = qpn.learn(qpn.Problem(target=target), backend="emulator", seed=1)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    doubtful = dataclasses.replace(result, verified=False)
    assert doubtful.plot(ax=Figure().subplots()).get_title() == "Fit (emulated, not verified)"
    assert copy.plot(ax=Figure().subplots()).get_ylabel() == "weight"


def test_a_formula_that_was_learned_without_shots_draws_its_errors():
    result = qpn.learn_dnf(FORMULA, method="classical", seed=1)
    bars = result.plot(ax=Figure().subplots()).patches
    assert [bar.get_width() for bar in bars[-2:]] == [result.loss, result.loss_bound]


def test_resource_tables_show_themselves():
    problem = qpn.example_problem()
    assert_says_the_same(qpn.estimate_resources(problem, paper=True))
    assert_says_the_same(qpn.dnf_resources(FORMULA))
    assert_says_the_same(qpn.fault_tolerant_dnf_resources(FORMULA))


def test_a_problem_shows_its_keys_and_derived_sizes_in_a_few_lines():
    problem = qpn.random_network(12, 1000, seed=1)
    assert_says_the_same(problem)
    assert_says_the_same(FORMULA)
    assert "(1,000 in all)" in problem.summary()
    assert len(problem.summary()) < 3000
    table = qpn.Problem(target={"function": np.eye(4), "dimension": 2}, inputs={"bits": 2})
    assert "function 4 by 4 values dimension 2" in " ".join(words(table))
    target = {"weights": [0.3, 0.2], "beta": [1]}
    assert "uniform" not in words(qpn.Problem(target=target, inputs={"covariance": np.eye(2)}))
    frozen = qpn.Problem(target=target, inputs={"distribution": stats.t(5, scale=2)})
    assert "t(5, scale=2)" in frozen.summary()
    assert "step 0.0625 label encoding amplitude" in " ".join(words(table))


def test_a_sweep_shows_its_counts_and_draws_itself():
    rows = qpn.sweep({"seeds": 1, "backend": "emulator", "grid": {"dimension": [1, 2]}}, workers=1)
    assert " ".join(words(rows)).startswith("2 tasks, 2 verified, 0 failed dimension tasks")
    assert rows.plot(ax=Figure().subplots()).lines[0].get_ydata().tolist() == [1, 1]
