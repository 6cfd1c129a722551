import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from qpn.core.bounds import chernoff_interval, hoeffding_error, upper_bound
from qpn.core.check import Examiner
from qpn.neurons.estimators.regression import squared_error
from qpn.neurons.estimators.shift_test import PASS_MARK, Prediction, judge, ratio_of_shots


@pytest.mark.parametrize("mean", [0.005, 0.02, 0.3])
def test_the_upper_bound_fails_at_most_one_time_in_a_hundred(mean):
    errors = np.arange(200)
    bounds = np.array([upper_bound(1.0 * (np.arange(500) < count), 1) for count in errors])
    assert stats.binom.pmf(errors, 500, mean) @ (bounds < mean) <= 0.01
    assert bounds[0] < 0.012


def test_a_loss_just_over_epsilon_is_rarely_verified_and_one_under_it_is():
    rng = np.random.default_rng(0)

    def verified(loss):
        judge = Examiner(lambda n: [(x := rng.random(n), x < 0.5)], binary=True)
        return judge.check(lambda x: x < 0.5 + loss, 0.05).verified

    assert sum(verified(0.0501) for _ in range(200)) <= 3
    assert sum(verified(0.04) for _ in range(50)) >= 48


@given(st.integers(0, 300), st.integers(1, 300))
def test_chernoff_lies_between_the_exact_interval_and_hoeffdings(hits, misses):
    shots = hits + misses
    low, high = chernoff_interval(hits / shots, shots, 0.02)
    exact = stats.binomtest(hits, shots).proportion_ci(0.98)
    assert low <= exact.low + 1e-9 and exact.high <= high + 1e-9
    assert max(hits / shots - low, high - hits / shots) <= hoeffding_error(shots, 0.02, 1) + 1e-9


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    x, y, at = rng.normal(size=(50, 3)), rng.normal(size=50), rng.normal(size=8)
    numeric = optimize.approx_fprime(at, lambda p: squared_error(p, x, y, 2)[0])
    np.testing.assert_allclose(squared_error(at, x, y, 2)[1], numeric, atol=1e-4)


def test_the_shift_test_errs_at_most_one_time_in_a_hundred_outside_its_band():
    zeros, prediction = np.arange(61), Prediction(20, 0.9, 0.0, 0.7)
    verdicts = np.array([judge(prediction, ratio_of_shots(z, 60)) for z in zeros])

    def chance(verdict, contrast):
        return stats.binom.pmf(zeros, 60, (1 + contrast) / 2) @ (verdicts == verdict)

    assert chance("rejected", 0.7) <= 0.01 and chance("confirmed", PASS_MARK * 0.9) <= 0.01
    assert chance("confirmed", 0.95) > 0.99 and chance("rejected", 0) > 0.99


def test_no_period_is_confirmed_against_a_threshold_near_zero():
    assert judge(Prediction(20, 0.2, 0.0, 0.04), ratio_of_shots(6000, 10_000)) == "inconclusive"
    assert judge(Prediction(20, 0.2, 0.0, 0.06), ratio_of_shots(6000, 10_000)) == "confirmed"
