"""Emulated shots under joint distributions, against amplitudes written out in NumPy."""

import numpy as np
import pytest
from scipy import stats

import qpn
from qpn.errors import TooLargeError
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.emulation.choice import sampling_error
from qpn.neurons.emulation.dense import draw_dense
from qpn.neurons.emulation.exact import outcome_probabilities
from qpn.neurons.emulation.gaussian import gaussian_spectrum
from qpn.neurons.emulation.shift import draw_shift
from qpn.neurons.emulation.windows import layout_of, windowed_state
from qpn.neurons.encoding import example_state

COVARIANCE = np.array([[0.4, 0.2, -0.1], [0.2, 0.3, 0.05], [-0.1, 0.05, 0.35]])
LOC, SHOTS = [0.3, -0.4, 0.2], 20_000
# The harmonics overlap, so that their interference decides which shots are kept.
NEURON = {"weights": [0.2, -0.15, 0.1], "beta": [0.5, 0.2], "sines": [0.0, 0.2], "constant": 0.1}


def problem_of(target=NEURON, label=None, **inputs):
    inputs = {"covariance": COVARIANCE, "loc": LOC, "bits": 5, "step": 0.24} | inputs
    prior = {"harmonics": 2, "neurons": 2}
    return qpn.Problem(target=target, inputs=inputs, prior=prior, label=label or {})


def assert_drawn_from(probabilities, outcomes, labels):
    counts = np.zeros(probabilities.shape)
    np.add.at(counts, (*outcomes.T, np.minimum(labels, 1)), 1)
    expected = probabilities * len(labels)
    often = expected > 5
    pooled = [np.append(each[often], each[~often].sum() + 1e-9) for each in (counts, expected)]
    assert stats.chisquare(*pooled).pvalue > 1e-3


def test_exact_probabilities_are_those_of_the_density():
    problem = problem_of()
    x = np.moveaxis(np.indices([32] * 3) - 16, 0, -1) * 0.24
    roots = np.sqrt(stats.multivariate_normal(LOC, COVARIANCE).pdf(x))
    kept = roots / np.linalg.norm(roots) * problem.target(x.reshape(-1, 3)).reshape(roots.shape)
    readout = FourierReadout(tuple(Window(k, 5) for k in range(3)))
    found = outcome_probabilities(example_state(problem), readout)
    assert found[..., 0] == pytest.approx(abs(np.fft.fftn(kept, norm="ortho")) ** 2, abs=1e-12)
    assert found.sum() == pytest.approx(1)


NETWORK = {
    "neurons": [
        {"weights": [0.3, 0, -0.2], "beta": [0.5]},
        {"weights": [0.1, 0.9, 0.4], "sines": [0.4]},
    ]
}


@pytest.mark.parametrize("target", [NEURON, NETWORK, {"weights": [1, 1, 0.9], "beta": [1]}])
@pytest.mark.parametrize("coordinates", [(0, 1, 2), (2, 0)])
def test_the_closed_form(target, coordinates):
    state = example_state(problem_of(target))
    readout = FourierReadout(tuple(Window(k, 5, dither=0.1 + 0.3 * k) for k in coordinates))
    spectrum = gaussian_spectrum(windowed_state(state, layout_of(readout)))
    dithers = np.tile([w.dither for w in readout.windows], (SHOTS, 1))
    drawn = spectrum.draw(dithers, np.random.default_rng(1))
    assert_drawn_from(outcome_probabilities(state, readout), *drawn)


@pytest.mark.parametrize("scale", [0.6, 1, 2, 4])
def test_the_closed_form_is_within_its_stated_error(scale):
    state = example_state(
        problem_of({"weights": [0.5, 0.2, -0.3], "beta": [1]}, covariance=scale * COVARIANCE)
    )
    readout = FourierReadout(tuple(Window(k, 5) for k in range(3)))
    covariance = np.linalg.inv(scale * COVARIANCE / 0.24**2) * (32 / 4 / np.pi) ** 2
    bins, centre = np.moveaxis(np.indices([32] * 3), 0, -1), 32 * 0.24 * np.array([0.5, 0.2, -0.3])
    peak = stats.multivariate_normal(cov=covariance).pdf
    model = sum(peak((bins - sign * centre + 16) % 32 - 16) / 2 for sign in (1, -1))
    distance = abs(outcome_probabilities(state, readout).sum(axis=-1) - model).sum() / 2
    assert distance <= gaussian_spectrum(windowed_state(state, layout_of(readout))).error


MIXTURE = {
    "covariance": None,
    "loc": 0,
    "components": [{"loc": -1, "scale": 0.5}, {"loc": LOC, "covariance": COVARIANCE}],
}


@pytest.mark.parametrize(("inputs", "label"), [({}, None), (MIXTURE, None), ({}, {"bits": 2})])
def test_any_windows_and_shifts(inputs, label):
    state, rng = example_state(problem_of(label=label, **inputs)), np.random.default_rng(2)
    for windows in (
        (Window(2, 3, low=1, dither=0.3), Window(0, 2, low=2)),
        (Window(1, 5), Window(2, 5, dither=0.4), Window(0, 5)),
    ):
        readout = FourierReadout(windows)
        dithers = np.tile([w.dither for w in windows], (SHOTS, 1))
        drawn = draw_dense(windowed_state(state, layout_of(readout)), dithers, rng)
        assert_drawn_from(outcome_probabilities(state, readout), *drawn)
    readout = ShiftReadout(1, 3)
    assert_drawn_from(
        outcome_probabilities(state, readout), *draw_shift(state, readout, SHOTS, rng)
    )


def test_examples_are_exact_draws_on_a_coarse_grid_that_cuts_the_tails():
    inputs = {"covariance": [[1.5, 1.3], [1.3, 1.6]], "loc": [0.2, -0.4], "bits": 3, "step": 1}
    prior = {"weight_bound": 0.1}
    problem = qpn.Problem(target={"weights": [0.1, 0], "beta": [1]}, inputs=inputs, prior=prior)
    distribution = problem.setting.distribution
    assert distribution.gaussian
    drawn = distribution.draw(400_000, np.random.default_rng(0))
    assert_drawn_from(distribution.probabilities[..., None], drawn, np.zeros(len(drawn), int))


def test_a_large_state_has_its_error_stated_or_is_refused():
    def error(variance, **label):
        inputs = {"covariance": variance * (np.eye(12) + 1) / 2, "bits": 8, "step": 1 / 16}
        problem = qpn.Problem(
            target={"weights": [0.5] * 12, "beta": [1]}, inputs=inputs, label=label
        )
        readout = FourierReadout(tuple(Window(k, 8) for k in range(12)))
        return sampling_error(example_state(problem), readout)

    assert error(1.0) == 1e-6 < error(2.0) < 1e-2
    with pytest.raises(TooLargeError, match="Use more bits"):
        error(4.0)
    with pytest.raises(TooLargeError, match="amplitude label"):
        error(1.0, bits=3)
