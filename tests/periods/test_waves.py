import numpy as np
import pytest

from qpn.periods.check import folding_loss
from qpn.periods.refinement import _rank
from qpn.periods.series import TimeSeries
from qpn.periods.waves import Fitter

X = np.arange(500)


def test_a_fit_with_gaps_and_a_trend_is_the_least_squares_one():
    rng = np.random.default_rng(0)
    values = np.exp(np.sin(2 * np.pi * X / 31.7)) + (X / 200) ** 2 + 0.05 * rng.normal(size=500)
    series = TimeSeries(np.where(rng.random(500) < 0.3, np.nan, values))
    wave = Fitter(series).fit(1 / 31.5)

    def residual(frequency):
        angles = 2 * np.pi * frequency * np.outer(X, np.arange(1, wave.harmonics + 1))
        columns = np.c_[np.vander(X / 500, 3), np.cos(angles), np.sin(angles)][series.known]
        given = series.numbers[series.known]
        return given - columns @ np.linalg.lstsq(columns, given)[0]

    assert wave.degree == 2
    assert wave.residual[series.known] == pytest.approx(residual(wave.frequency), abs=1e-7)
    moves = wave.white_error * np.array([-0.5, 0, 0.5])
    assert np.argmin([np.sum(residual(wave.frequency + move) ** 2) for move in moves]) == 1


@pytest.mark.parametrize("period", [41.317, 23.37, 100.77])
@pytest.mark.parametrize("parts", [2, 3])
def test_a_fraction_of_the_period_does_not_fold_the_table(period, parts):
    values = np.cos(2 * np.pi * X / period)
    assert folding_loss(X, values, period) < 1e-6 < 0.1 < folding_loss(X, values, period / parts)


def test_a_cycle_does_not_win_by_borrowing_a_stronger_one_as_its_alias():
    """Three close lines are one wandering cycle. The last one's 11th harmonic wraps onto 1/11."""
    lines = np.sin(2 * np.pi * np.outer(np.arange(309), [1 / 11, 1 / 10.5, 12 / 121]))
    noise = np.random.default_rng(0).normal(0, 0.2, 309)
    fitter = Fitter(TimeSeries(lines @ [1, 0.6, 0.6] + noise))
    own, borrowed = fitter.fit(1 / 11), fitter.fit(12 / 121)
    assert borrowed.cost < own.cost and min(own, borrowed, key=_rank) is own
