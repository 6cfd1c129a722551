"""Each way of drawing shots, against the definitions and against the circuits' state vectors."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.experiments import draw
from support.fit import as_numbers, fit
from support.neuron_states import KINDS, expected_distribution, random_state

from qpn.backends.base import Batch, Request
from qpn.backends.emulator.backend import EmulatorBackend
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.emulation import choice as neuron
from qpn.neurons.emulation import labels
from qpn.neurons.emulation.exact import outcome_probabilities
from qpn.neurons.emulation.stepwise import draw_stepwise
from qpn.neurons.emulation.windows import layout_of, windowed_state
from qpn.neurons.experiment import NeuronExperiment

SHOTS = 20_000
LEVEL = 1e-4
READOUTS = {
    "joint": FourierReadout((Window(0, 3, dither=0.3), Window(1, 2, dither=-1.7))),
    "reordered": FourierReadout((Window(1, 2), Window(0, 3, dither=0.5))),
    "first": FourierReadout((Window(0, 3),)),
    "second": FourierReadout((Window(1, 2, dither=0.2),)),
    "middle": FourierReadout((Window(0, 1, low=1, dither=0.1), Window(1, 1, low=1))),
    "low": FourierReadout((Window(0, 2, dither=0.4), Window(1, 2))),
    "unfiltered": FourierReadout((Window(0, 3, dither=0.25), Window(1, 1)), filtered=False),
    "shift": ShiftReadout(0, 3),
    "shift back": ShiftReadout(1, -1),
    "signed shift": ShiftReadout(0, 3, wrap=-1),
}


def flat_probabilities(experiment):
    return outcome_probabilities(experiment.state, experiment.readout).T.ravel()


def places(experiment, bits):
    """Readings, plus the number of possible readings where the shot was discarded."""
    measured = sum(experiment.readout.outcome_widths)
    return as_numbers(bits[:, :measured]) + (bits[:, measured:].any(axis=1) << measured)


@pytest.fixture
def never_small(monkeypatch):
    monkeypatch.setattr(neuron, "_SMALL_STATE", 0)


@given(st.sampled_from(KINDS), st.sampled_from(list(READOUTS)), st.integers(0, 10**6))
def test_exact_probabilities_follow_the_definitions(kind, name, seed):
    state, readout = random_state(kind, np.random.default_rng(seed), (3, 2, 2, 1)), READOUTS[name]
    probabilities = outcome_probabilities(state, readout)
    assert probabilities.sum() == pytest.approx(1)
    if name != "unfiltered" or state.label_bits:
        expected = expected_distribution(state, readout)
        assert probabilities[..., 0].T.ravel() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("name", READOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_shots_follow_the_exact_probabilities(kind, name, small, request):
    if not small:
        request.getfixturevalue("never_small")
    rng = np.random.default_rng(1)
    experiment = NeuronExperiment(random_state(kind, rng), READOUTS[name])
    bits = draw(experiment, SHOTS, rng)
    assert bits.shape == (SHOTS, experiment.num_bits)
    assert bits.dtype == bool
    assert fit(places(experiment, bits), flat_probabilities(experiment)) > LEVEL


@pytest.mark.parametrize("name", ["joint", "reordered", "middle", "low"])
@pytest.mark.parametrize("increments", [(3, 5, 7), (4, 0, 1), (0, 0, 0)])
def test_one_window_at_a_time_is_exact(name, increments):
    rng = np.random.default_rng(2)
    state = replace(random_state("arithmetic", rng, (3, 2, 2)), increments=increments)
    readout = FourierReadout((*READOUTS[name].windows, Window(2, 2, dither=0.6)))
    dithers = np.tile([window.dither for window in readout.windows], (SHOTS, 1))
    outcomes, flags = draw_stepwise(windowed_state(state, layout_of(readout)), dithers, rng)
    probabilities = outcome_probabilities(state, readout)
    drawn = np.ravel_multi_index([*outcomes.T, np.minimum(flags, 1)], probabilities.shape)
    assert fit(drawn, probabilities) > LEVEL


@pytest.mark.parametrize("frequencies", [(0.0, 0.0), (0.01, 0.0), (0.25, -0.125), (0.5, 0.5)])
def test_peaks_may_coincide(frequencies, never_small):
    rng = np.random.default_rng(3)
    state = replace(random_state("series", rng), frequencies=np.array(frequencies))
    experiment = NeuronExperiment(state, READOUTS["reordered"])
    drawn = places(experiment, draw(experiment, SHOTS, rng))
    assert fit(drawn, flat_probabilities(experiment)) > LEVEL


@pytest.mark.parametrize("name", ["joint", "first", "shift"])
def test_a_label_too_wide_for_a_matrix_keeps_the_statistics(name, monkeypatch, never_small):
    monkeypatch.setattr(labels, "_MATRIX_BITS", 0)
    rng = np.random.default_rng(4)
    experiment = NeuronExperiment(random_state("arithmetic", rng), READOUTS[name])
    assert isinstance(experiment.state.emulated_label, labels.WideLabel)
    drawn = places(experiment, draw(experiment, SHOTS, rng))
    assert fit(drawn, flat_probabilities(experiment)) > LEVEL


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_gives_each_request_its_own_dither(kind, never_small):
    state = random_state(kind, np.random.default_rng(5), widths=(4,))
    readouts = [FourierReadout((Window(0, 4, dither=dither),)) for dither in (0, 0.5, 3.25)]
    readouts.insert(1, ShiftReadout(0, 5))
    requests = [Request(NeuronExperiment(state, r), 5000 + k) for k, r in enumerate(readouts)]
    results = EmulatorBackend().run(Batch(tuple(requests), np.random.SeedSequence(0)))
    for request, bits in zip(requests, results, strict=True):
        assert len(bits) == request.shots
        drawn = places(request.experiment, bits)
        assert fit(drawn, flat_probabilities(request.experiment)) > LEVEL
