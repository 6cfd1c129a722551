import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.problems import neuron_values, problem

import qpn
from qpn.model.series import Series
from qpn.neurons.encoding import approximation, example_state
from qpn.neurons.states import ArithmeticState, SeriesState, TableState

GRID = (np.arange(256) - 128) / 16


@pytest.mark.parametrize(
    ("inputs", "density"),
    [
        ({"distribution": "uniform"}, np.ones(256)),
        ({"distribution": "Gaussian", "scale": 3}, np.exp(-(GRID**2) / 18)),
        (
            {"distribution": "generalized_gaussian", "scale": 5, "shape": 4},
            np.exp(-((GRID / 5) ** 4)),
        ),
        ({"distribution": "logistic", "scale": 2}, np.cosh(GRID / 4) ** -2),
        ({"distribution": "cauchy", "scale": 2, "loc": 1}, 1 / (4 + (GRID - 1) ** 2)),
        ({"distribution": stats.laplace(0, 2)}, np.exp(-np.abs(GRID) / 2)),
        ({"distribution": stats.Normal(sigma=3)}, np.exp(-(GRID**2) / 18)),
    ],
)
def test_marginals_follow_their_density(inputs, density):
    marginal = problem(**inputs).setting.marginals[0]
    np.testing.assert_allclose(marginal.probabilities, density / density.sum(), rtol=1e-9)


def test_each_coordinate_has_its_own_scale():
    setting = problem(distribution="gaussian", scale=(0.5, 1.5)).setting
    np.testing.assert_allclose(setting.deviations, (0.5, 1.5), rtol=1e-4)


def test_a_narrow_density_on_a_huge_grid_keeps_its_width():
    setting = problem(distribution="gaussian", scale=3, bits=40, step=2**-10).setting
    draws = setting.points(setting.marginals[0].draw(4000, np.random.default_rng(0)))
    assert setting.deviations[0] == pytest.approx(3, rel=1e-3)
    assert draws.std() == pytest.approx(3, rel=0.05)


@given(st.integers(1, 12), st.floats(0.01, 100), st.floats(1e-3, 30))
def test_derived_grids_never_alias(harmonics, bound, periods):
    setting = qpn.Problem(
        target={"weights": bound, "beta": 1},
        inputs={"distribution": "logistic", "scale": periods / bound},
        prior={"harmonics": harmonics, "weight_bound": bound},
    ).setting
    assert harmonics * bound * setting.step <= 0.25 and 5 <= setting.bits <= 16


def test_a_finer_loss_gets_a_finer_label():
    task = qpn.Problem(target={"weights": 1, "beta": 1}, label={"encoding": "register"})
    assert [task.sized_for(epsilon).label.bits for epsilon in (0.01, 0.001)] == [3, 5]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"target": {"beta": (0.5, 0.4)}}, r"target\.beta.*sum to 0\.9"),
        ({"target": {"beta": (0.5, 0.3, 0.2)}}, r"prior\.harmonics"),
        ({"target": {"weights": (2, 0)}}, r"target\.weights.*weight_bound"),
        ({"target": {"weights": ()}}, r"target\.weights"),
        ({"target": {"weights": (float("nan"), 1)}}, r"target\.weights\[0\].*finite"),
        ({"target": {"weigths": 1}}, r"target\.weigths.*Did you mean 'weights'"),
        ({"target": {"activation": "square"}}, r"target\.activation.*replaces"),
        ({"target": {"beta": (), "activation": np.cos}}, r"target\.activation.*period 1"),
        ({"target": {"sines": (0.9,)}}, r"target\.beta.*at most 1"),
        ({"inputs": {"step": -1}}, r"inputs\.step"),
        ({"inputs": {"step": "0,5"}}, r"inputs\.step.*decimal point"),
        ({"inputs": {"step": 0.25}}, r"inputs\.step.*alias"),
        ({"inputs": {"bits": 10**9}}, r"inputs\.bits.*128"),
        ({"inputs": {"bits": True}}, r"inputs\.bits.*number"),
        ({"inputs": {"scale": (1, 2, 3)}}, r"inputs\.scale.*3 values for 2"),
        ({"inputs": {"distribution": "gausian"}}, r"inputs\.distribution.*'gaussian'"),
        ({"inputs": {"distribution": "gaussian"}}, r"inputs\.scale.*missing"),
        ({"inputs": {"distribution": "generalized-gaussian", "scale": 1}}, r"inputs\.shape"),
        ({"inputs": {"distribution": "expon", "scale": 1, "loc": 99}}, r"inputs\.distribution"),
        ({"label": {"encoding": "phase"}}, r"label\.encoding"),
        ({"label": {"phase_bits": 4, "table_bits": 6}}, r"label\.table_bits"),
    ],
)
def test_faults_name_their_key(tables, message):
    with pytest.raises(qpn.InputError, match=message):
        problem().replace(**tables)


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=9).filter(lambda terms: len(terms) % 2))
def test_a_series_is_recovered_from_its_values(terms):
    half = len(terms) // 2
    series = Series(tuple(terms[:half]), tuple(terms[half:-1]), terms[-1])
    again = Series.of_function(series, half)
    np.testing.assert_allclose([*again.beta, *again.sines, again.constant], terms, atol=1e-10)
    (low, high), values = series.range(), series(np.linspace(0, 1, 5001))
    assert low - 1e-12 <= values.min() <= values.max() <= high + 1e-12


def test_the_register_label_is_the_floor_of_the_target():
    state = example_state(problem(label_bits=3))
    x = np.stack(np.meshgrid(GRID, GRID, indexing="ij"), axis=-1)
    expected = np.clip(np.floor(4 * neuron_values(x, (0.731, -0.412), (0.6, 0.4))), -4, 3) + 4
    assert isinstance(state, TableState) and np.array_equal(state.values, expected)


def test_an_accumulator_is_exact_for_weights_that_it_can_hold():
    exact = problem((0.75, -0.5, 0.25), label_bits=3)
    rounded = problem((0.731, -0.412, 0.2), label_bits=3)
    assert isinstance(example_state(exact), ArithmeticState)
    assert approximation(exact).label_mismatch == 0 < approximation(rounded).label_mismatch < 0.2


def test_a_cut_series_is_declared():
    wave = qpn.Problem(target={"weights": [0.5] * 8, "activation": "Square"})
    assert isinstance(example_state(wave), SeriesState)
    assert "to harmonic 3" in approximation(wave).note


def test_the_widest_grid_claims_no_exactness():
    assert approximation(problem(label_bits=3, bits=128)).label_mismatch == 1


def test_replace_takes_tables_in_every_form():
    assert problem().replace(inputs=qpn.Inputs(bits=6)) == problem(bits=6)
    assert problem().replace(inputs={"Bits": 6}) == problem(bits=6)
    with pytest.raises(qpn.InputError, match="bits: is no table"):
        problem().replace(bits=6)


def test_a_distribution_in_place_of_the_inputs_is_told_its_key():
    with pytest.raises(qpn.InputError, match=r"inputs: .*Inputs\(distribution="):
        qpn.Problem(target={"weights": [0.7], "beta": [1]}, inputs=stats.norm(0, 2))
