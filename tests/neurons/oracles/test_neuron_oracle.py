import numpy as np
import pytest
from support.fit import fit
from support.neuron_states import expected_distribution
from support.problems import neuron_values, problem

import qpn
from qpn.model.observables import FrequencyBand, InnerProduct, Reflection
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.encoding import example_state

SMALL = {"bits": 4, "step": 0.2, "distribution": "gaussian", "scale": (0.9, 1.3)}


def grid_target(task):
    axis = (np.arange(16) - 8) * 0.2
    x = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    density = np.exp(-((x / (0.9, 1.3)) ** 2).sum(axis=-1) / 2)
    return np.sqrt(density / density.sum()), neuron_values(x, task.target.weights, task.target.beta)


def inner_product(task, shift):
    roots, values = grid_target(task)
    if task.label.is_register:
        values = np.clip(np.floor(4 * values), -4, 3) / np.sqrt(44)
    return np.sum(roots * values * np.roll(roots * values, shift, axis=0))


@pytest.mark.parametrize(
    "readout",
    [
        FourierReadout((Window(1, 4, dither=0.3),)),
        FourierReadout((Window(1, 2, low=1), Window(0, 3))),
        ShiftReadout(0, 7),
        ShiftReadout(1, 6, wrap=-1),
        ShiftReadout(1, 0),
    ],
)
def test_slices_on_aer_have_the_distribution_of_the_whole_state(readout, monkeypatch):
    monkeypatch.setattr("qpn.neurons.oracles.slicing._MOST_WHOLE_QUBITS", 0)
    task = problem(label_bits=3, **SMALL)
    oracle = qpn.NeuronOracle(task, seed=1)
    (shots,) = oracle.sample([(readout, 40_000)])
    kept = expected_distribution(example_state(task), readout)
    numbers = shots.outcomes @ [1, 4][: shots.outcomes.shape[1]]
    draws = np.where(shots.kept, numbers, len(kept))
    assert oracle.sliced and oracle.qubits <= 9 and oracle.copies == 40_000
    assert fit(draws, [*kept, 1 - kept.sum()]) > 1e-3
    assert fit(draws[:2000], [*kept, 1 - kept.sum()]) > 1e-3


@pytest.mark.parametrize("label_bits", [None, 3])
def test_a_query_on_aer_gives_the_inner_product(label_bits):
    task = problem(label_bits=label_bits, **SMALL)
    answer = qpn.NeuronOracle(task, seed=0).query(InnerProduct(0, 7), 0.01)
    assert abs(answer.value - inner_product(task, 7)) <= answer.error <= 0.01


def test_the_failure_probability_holds_over_many_seeds():
    task, misses = problem(beta=(1.0,), **SMALL), []
    for seed in range(400):
        oracle = qpn.NeuronOracle(task, "emulator", seed=seed, failure_probability=0.2)
        answer = oracle.query(InnerProduct(0, 3), 0.1)
        misses.append(abs(answer.value - inner_product(task, 3)) / answer.error)
    assert np.mean(np.greater(misses, 1)) <= 0.2 and max(misses) > 0.5


@pytest.mark.parametrize(("way", "moves"), [("up", {1}), ("down", {-1}), ("random", {1, -1})])
def test_worst_case_answers_sit_on_the_edge(way, moves):
    task = problem(label_bits=3, **SMALL)
    oracle = qpn.NeuronOracle(task, seed=0, worst_case=way)
    errors = [
        oracle.query(InnerProduct(0, t), 0.05).value - inner_product(task, t) for t in range(9)
    ]
    assert {round(error / 0.05, 8) for error in errors} == moves
    assert (oracle.copies, oracle.queries) == (0, 9)


def test_one_batch_answers_a_family_of_queries():
    oracle = qpn.NeuronOracle(problem(**SMALL), "emulator", seed=0)
    bands = [Reflection(FrequencyBand(Window(0, 4), y, y + 1)) for y in range(9)]
    cost = oracle.query_cost(bands, 0.05)
    for band in bands:
        oracle.query(band, 0.05)
    assert (oracle.copies, oracle.queries) == (cost, 9)
    oracle.query(bands[0], 0.02)
    assert oracle.copies > 6 * cost


def test_the_budget_is_never_passed():
    oracle = qpn.NeuronOracle(problem(**SMALL), "emulator", budget=100)
    oracle.sample([(ShiftReadout(0, 1), 60)])
    with pytest.raises(qpn.BudgetError):
        oracle.sample([(ShiftReadout(0, 1), 20), (ShiftReadout(1, 1), 21)])
    assert (oracle.copies, oracle.remaining) == (60, 40)


def test_examples_lie_on_the_grid_and_are_counted():
    task = problem(label_bits=3, **SMALL)
    oracle = qpn.NeuronOracle(task, seed=0)
    x, y = oracle.draw_examples(20_000)
    cells = np.rint(x / 0.2).astype(int) + 8
    np.testing.assert_allclose(
        y, neuron_values(x, task.target.weights, task.target.beta), atol=1e-12
    )
    assert fit(cells @ (16, 1), grid_target(task)[0] ** 2) > 1e-3 and oracle.examples == 20_000


def test_label_noise_adds_a_flat_spectrum():
    task = problem(**SMALL).replace(label={"noise": 0.8})
    readout = FourierReadout((Window(0, 4),))
    (shots,) = qpn.NeuronOracle(task, "emulator", seed=0).sample([(readout, 3000)])
    roots, values = grid_target(task)
    noisy = values + np.random.default_rng(0).uniform(-0.8, 0.8, (4000, 16, 16))
    spectra = np.abs(np.fft.fft(roots * noisy / 1.8, axis=1, norm="ortho")) ** 2
    kept = spectra.sum(axis=2).mean(axis=0)
    assert fit(np.where(shots.kept, shots.outcomes[:, 0], 16), [*kept, 1 - kept.sum()]) > 1e-3


@pytest.mark.parametrize("readout", [ShiftReadout(2, 1), FourierReadout((Window(0, 4, low=1),))])
def test_a_readout_outside_the_registers_is_refused(readout):
    with pytest.raises(qpn.InputError, match=r"coordinates|does not fit"):
        qpn.NeuronOracle(problem(**SMALL)).sample([(readout, 1)])
