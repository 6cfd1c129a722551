import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import RANDOM_READOUT

import qpn
from qpn.model.inputs import Inputs
from qpn.model.readouts import FourierReadout, Window
from qpn.periods.estimate import estimate_period
from qpn.periods.oracle import TableOracle, input_marginal
from qpn.periods.series import TimeSeries

X = np.arange(1024)
POWERS = [pow(2, x, 21) for x in range(1024)]


def emulate(values, seed=0, **arguments):
    return qpn.find_period(values, backend="emulator", seed=seed, **arguments)


def wave(period, length=1024, phase=0.0):
    return np.sin(2 * np.pi * np.arange(length) / period + phase)


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def with_gaps(values, share=0.15):
    return np.where(np.random.default_rng(1).random(len(values)) < share, np.nan, values)


@pytest.mark.parametrize("name", ["uniform", "gaussian", "generalized-gaussian", "logistic"])
def test_both_kinds_of_period_on_aer(name):
    exact = qpn.find_period(POWERS, distribution=name, seed=0)
    real = qpn.find_period(np.floor(4 * np.cos(2 * np.pi * X / 23.37)), distribution=name, seed=0)
    assert (exact.period, exact.verified, real.verified) == (6, True, True)
    assert real.period == pytest.approx(23.37, abs=0.01)
    assert (exact.examples, real.examples) == (0, 1024)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 300), st.integers(3, 300))
def test_order_finding_is_exact(base, modulus):
    base = next(a for a in range(base, 2 * base + modulus) if math.gcd(a, modulus) == 1)
    powers = [pow(base, x, modulus) for x in range(1024)]
    result = emulate(powers, base, epsilon=1)
    assert (result.period, result.verified) == (powers.index(1, 1), True)


@pytest.mark.parametrize(
    ("values", "period"),
    [
        ([7] * 100, 1),
        ([1, 2, 3] * 3, 3),
        (7 * X % 200, 200),
        ([pow(1 + 3 * 31, x, 31**2) for x in range(256)], 31),
        (X % 50 == 0, 50),
        ([pow(2, x, 509) for x in range(1100)], 508),
        ([pow(2, x, 509) for x in range(2**15)], 508),
        ([2**70 + x % 5 for x in range(64)], 5),
        (wave(10, 200), 10),
        (wave(12, 1000), 12),
        ([5, 6, 5, 7, 9, None, math.nan] * 8, 7),
        (with_gaps(np.arange(5000) % 11), 11),
        (["day", "day", "night", "off", "off"] * 6, 5),
    ],
)
def test_whole_periods(values, period):
    result = emulate(values)
    assert result.verified and result.period == period and isinstance(result.period, int)
    assert (result.exact_repeat, result.period_error) == (period, 0)


@pytest.mark.parametrize(
    ("values", "period", "repeat"),
    [
        (wave(4.2, 1000), 4.2, 21),
        (np.round(4 * wave(7.25)), 7.25, 29),
        (np.round(1000 * wave(13.1, 512)), 13.1, 131),
        (1000 * np.round(141 * wave(4.4, 200, 0.1)), 4.4, 22),
        (with_gaps(np.round(1000 * wave(13.1, 512))), 13.1, 131),
        (X % 9.5 < 2, 9.5, 19),
        (0.2 * wave(17.5) + wave(17.5 / 6), 17.5, 35),
        (np.round(wave(23.37, 8192), 2), 23.37, 2337),
    ],
)
def test_the_fundamental_of_an_exact_repeat(values, period, repeat):
    result = emulate(values)
    assert (result.period, result.exact_repeat) == (pytest.approx(period), repeat)
    assert result.verified and f"after {repeat} steps" in result.summary()


@pytest.mark.parametrize("epsilon", [0.15, 1])
@pytest.mark.parametrize(
    ("values", "period"),
    [
        (np.round(wave(23.37)), 23.37),
        (np.floor(X % 23.37), 23.37),
        (wave(267.1, 4096), 267.1),
        (wave(3.317), 3.317),
        (wave(401.3), 401.3),
        (0.05 * wave(41.3) + wave(41.3 / 2) + 0.01 * noise(1024), 41.3),
        (0.1 * wave(61.7) + wave(61.7 / 5) + 0.01 * noise(1024), 61.7),
        (wave(41.3 / 2) + wave(41.3 / 3) + 0.01 * noise(1024), 41.3),
        (wave(17.3, 600) + 0.25 * noise(600), 17.3),
        ((X % 45 == 3) + 0.01 * noise(1024), 45),
        (np.maximum(0, 1.5 - np.abs(X % 44.9 - 20)), 44.9),
        (with_gaps(wave(19.7) + 0.1 * noise(1024)), 19.7),
        (0.3 * wave(7.25) + 0.3 * wave(7.25 / 2) + wave(7.25 / 3) + X / 100, 7.25),
        (np.round(50 * wave(12) + 0.137 * X), 12),
    ],
)
def test_neither_a_multiple_a_fraction_nor_an_alias(values, period, epsilon):
    result = emulate(values, round(epsilon), epsilon=epsilon)
    assert result.verified and result.period == pytest.approx(period, rel=1e-3)
    assert result.candidates[0] == result.period


@pytest.mark.parametrize(
    ("values", "period"),
    [
        (X % 4.2 + 0.05 * noise(1024), 4.2),
        (np.round(100 * (X[:200] % 7.6)) // 7, 7.6),
        (np.round(X[:200] % 3.3 / 3.3, 6) % 1, 3.3),
        (np.where(X[:300] == 13, np.nan, np.round(347 * (7 * X[:300] % 27) / 27)), 27 / 7),
        (np.exp(-(X[:300] % 4.5) / 2) + 0.02 * noise(300), 4.5),
    ],
)
def test_a_saw_is_not_taken_for_its_repeat(values, period):
    result = emulate(values, epsilon=0.1)
    assert result.verified and result.period == pytest.approx(period, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "alias", "verified"),
    [
        (X[:200] % 2.75 + 0.05 * noise(200), 2.75, False),
        (X[:200] % 2.25, 2.25, False),
        (np.resize([-1.59, 1.18, -0.81, 0.42, -0.03, -0.34, 0.75, -1.11, 1.53], 200), 2.25, False),
        (X[:200] % 3.5, 3.5, True),
        (5 * X[:200] % 21, 4.2, True),
    ],
)
def test_an_alias_is_named_and_only_a_week_or_an_order_stands(values, alias, verified):
    result = emulate(values, epsilon=0.1)
    assert result.verified == verified and f"period {alias} has the very same" in result.summary()


def test_an_alias_is_doubted_even_if_its_repeat_is_seen_only_once():
    result = emulate((X[:132] - 1.7) % (71 / 9) < 2)
    assert not result.verified or result.period == pytest.approx(71 / 9, rel=0.01)


def test_a_week_without_its_weekends_is_no_shorter_wave():
    for seed in range(25):
        values = np.resize([*noise(5, seed), np.nan, np.nan], 200) + 0.1 * noise(200, seed + 100)
        result = emulate(values, seed, epsilon=0.3)
        assert result.verified and result.period == pytest.approx(7, rel=0.01)


def test_gaps_may_hide_one_phase_of_a_saw():
    values = np.where(X[:150] % 47 == 5, np.nan, X[:150] % 23.5 + 0.05 * noise(150))
    assert emulate(values).period == pytest.approx(23.5, rel=0.01)


def test_red_noise_does_not_double_the_period_of_pulses():
    red = np.convolve(noise(164, 14), 0.07 * 0.8 ** np.arange(40), "valid")
    assert emulate((X[:125] % 12.5 < 2) + red, 14).period == pytest.approx(12.5, rel=0.005)


def test_noise_that_recurs_once_is_no_period():
    values = np.round(20 * wave(18, 115))
    values[[7, 61]] += 1
    result = emulate(values)
    assert not result.verified and "period of 18 fits" in result.summary()


def test_the_day_does_not_fix_the_year():
    values = wave(501.7, 2000) + 0.4 * wave(6, 2000) + 0.1 * noise(2000)
    result = emulate(values, epsilon=1)
    assert result.period == pytest.approx(501.7, abs=3 * result.period_error)


def test_a_faint_year_does_not_hide_the_day():
    result = emulate(0.2 * wave(130, 735) + wave(5.16, 735) + 0.05 * noise(735), epsilon=0.5)
    assert result.period == pytest.approx(5.16, rel=0.001) and not result.verified


def test_a_long_pattern_with_no_strong_line_is_found_by_all_shots_together():
    result = emulate(np.resize(noise(130), 700) + 0.2 * noise(700, 9), epsilon=0.5)
    assert (result.period, result.quantum_period) == pytest.approx((130, 130), rel=0.005)


def test_slow_noise_is_not_taken_for_harmonics():
    kernel, misses = 0.15 * 0.8 ** np.arange(60), []
    for seed in range(20):
        result = emulate(wave(200, 850, seed) + np.convolve(noise(909, seed), kernel, "valid"))
        misses.append((result.period - 200) / result.period_error)
    assert np.sqrt(np.mean(np.square(misses))) < 1.4


def test_a_trend_is_removed_and_named():
    result = emulate(100 + X[:120] + np.round(15 * wave(12, 120)))
    assert result.verified and result.period == pytest.approx(12, abs=0.01)
    assert (result.trend_degree, result.exact_repeat) == (1, None)
    assert "linear trend was removed" in result.summary()


def test_a_season_is_found_on_a_random_walk():
    values = wave(12, 600) + 0.7 * noise(600).cumsum()
    result = emulate(values)
    assert result.period == pytest.approx(12, rel=0.005) and not result.verified
    assert "every check but epsilon" in result.notes[-1]
    enough = float(re.search(r"an epsilon of (\S+)", result.notes[-1])[1])
    assert emulate(values, epsilon=enough).verified


def test_a_wandering_cycle_is_reported_and_not_verified():
    values = np.sin(2 * np.pi * X[:150] / 11 + 0.3 * noise(150, 2).cumsum()) + 0.2 * noise(150)
    result = emulate(values)
    assert result.period == pytest.approx(11, rel=0.1) and not result.verified


def test_short_noise_with_gaps_is_not_verified():
    for seed in range(30):
        values = with_gaps(np.round(noise(20 + seed, seed), seed % 2), 0.5)
        assert not emulate(values, seed, epsilon=1).verified


@pytest.mark.parametrize("memory", [0, 0.9])
def test_error_bars_are_honest(memory):
    kernel = memory ** np.arange(100) * math.sqrt(1 - memory**2)
    misses = []
    for seed in range(40):
        values = wave(41.3, 512, seed) + 0.2 * np.convolve(noise(611, seed), kernel, "valid")
        result = emulate(values, seed)
        misses.append((result.period - 41.3) / result.period_error)
    assert 0.65 < np.sqrt(np.mean(np.square(misses))) < 1.3


@pytest.mark.parametrize(
    "values",
    [
        X,
        np.sqrt(X),
        np.round(0.37 * X),
        X > 511,
        X == 700,
        np.random.default_rng(0).integers(4, size=1024),
        list("the quick brown fox jumps over a lazy dog"),
        *(noise(200, seed).cumsum() for seed in range(6)),
        noise(200).cumsum().cumsum(),
        np.convolve(noise(1052, 3), 0.95 ** np.arange(600), "valid"),
    ],
)
def test_no_period_is_never_verified(values):
    assert not emulate(values, epsilon=1).verified


def test_a_cycle_too_loose_to_fix_is_not_verified():
    result = emulate(wave(25, 100) + 0.5 * noise(100), epsilon=1)
    assert result.period == pytest.approx(25, abs=3 * result.period_error) and not result.verified


@pytest.mark.parametrize("values", [POWERS[:128], wave(8.31, 128)])
def test_candidates_come_only_from_shots(values):
    assert qpn.find_period(values, seed=0).verified
    blind = qpn.find_period(values, backend=RANDOM_READOUT, seed=0)
    assert (blind.period, blind.candidates, blind.examples) == (None, (), 0)


def test_the_estimator_takes_shots_of_any_plan():
    series = TimeSeries(wave(23.37, 300))
    marginal = input_marginal(series, Inputs(scale=100))
    oracle = TableOracle(series, marginal, "emulator", 0)
    readouts = [FourierReadout((Window(0, 9, dither=d),)) for d in (0.1, 0.35, 0.6, 0.85)]
    measured = [(readout, oracle.measure(readout, 128)) for readout in readouts]
    assert estimate_period(series, marginal, measured).period == pytest.approx(23.37)


def test_a_pandas_series_may_have_gaps_but_not_dropped_rows():
    months = pd.date_range("2031", periods=200, freq="MS", tz="UTC")
    for index in None, months:
        series = pd.Series(wave(17.3, 200), index, dtype="Float64").mask(X[:200] % 11 == 3)
        assert emulate(series).period == pytest.approx(17.3)
        with pytest.raises(qpn.InputError, match="skips rows"):
            emulate(series.dropna())


def test_a_gap_has_probability_zero():
    marginal = input_marginal(TimeSeries([1, 2, None] * 4), Inputs(scale=4))
    assert marginal.probabilities == pytest.approx([1 / 8, 1 / 8, 0] * 4 + [0] * 4)


def test_only_known_digits_are_printed():
    result = emulate(wave(17.3, 600) + 0.25 * noise(600), step=5, unit="minutes")
    shown = r"17\.\d{3} \+/- 0\.004 steps, which is 86\.\d{3} \+/- 0\.0\d\d minutes"
    assert re.fullmatch(shown, result.period_text())


def test_a_run_keeps_its_gaps_and_draws_its_figures(tmp_path):
    result = emulate(with_gaps(wave(9.7, 100)), out=tmp_path, step=2, unit="$x$")
    assert {path.name for path in tmp_path.glob("figures/*")} == {"spectrum.png", "folded.png"}
    assert qpn.resume(tmp_path) == result and qpn.RunFolder(tmp_path).result == result.to_dict()


@pytest.mark.parametrize(
    "values",
    [[1, 2], [1.0] * 9 + [math.inf], [1] * 9 + ["a"], [1j] * 9, "table.txt", 7, None, np.eye(9)],
)
def test_bad_values_are_refused(values):
    with pytest.raises(qpn.InputError, match="Give"):
        qpn.find_period(values)


@pytest.mark.parametrize("name", ["distribution", "scale", "shape", "step", "unit", "epsilon"])
def test_wrong_types_are_refused(name):
    with pytest.raises(qpn.InputError, match=name):
        qpn.find_period(POWERS, **{name: object()})
