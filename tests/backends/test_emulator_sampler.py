"""The V2 sampler, against the gates of the circuits that it is given."""

import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from scipy import stats
from support.experiments import draw
from support.fit import as_numbers, fit
from support.neuron_states import KINDS, exact_distribution, random_state

import qpn
from qpn.backends import emulator
from qpn.backends.base import Batch, Request
from qpn.backends.emulator.sampler import EmulatorSampler
from qpn.backends.registry import open_backend
from qpn.circuits.builders import fourier_circuit, shift_test_circuit, state_circuit
from qpn.circuits.experiment import Style
from qpn.dnf.circuits.build import dnf_circuit
from qpn.errors import InputError, TooLargeError
from qpn.model.formula_families import tribes
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.emulation import choice as neuron
from qpn.neurons.experiment import NeuronExperiment
from qpn.studies.neurons import random_neuron

LEVEL = 1e-4
LABELS = {
    "amplitude": {"encoding": "amplitude"},
    "table": {"encoding": "register", "bits": 2},
    "arithmetic": {"encoding": "register", "bits": 2, "phase_bits": 4, "table_bits": 3},
}
INPUTS = {
    "uniform": {},
    "gaussian": {"scale": 0.3},
    "generalized-gaussian": {"scale": 0.5, "shape": 4},
    "logistic": {"scale": 0.1},
}


def problem(dimension=2, label="amplitude", distribution="uniform", bits=3):
    inputs = {"distribution": distribution, "bits": bits, "step": 1 / 8, **INPUTS[distribution]}
    return random_neuron(
        dimension,
        weight_range=(0.3, 1),
        seed=0,
        target={"beta": [0.6, -0.4]},
        inputs=inputs,
        label=LABELS[label],
    )


def numbers(result):
    return as_numbers(result.join_data().to_bool_array(order="little"))


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "readout",
    [
        FourierReadout((Window(1, 2, dither=0.3), Window(0, 2, low=1))),
        FourierReadout((Window(0, 3),), filtered=False),
        ShiftReadout(0, 3),
    ],
)
def test_every_bit_follows_the_state_vector(kind, readout, small, monkeypatch):
    """The flags of discarded shots too."""
    if not small:
        monkeypatch.setattr(neuron, "_SMALL_STATE", 0)
    experiment = NeuronExperiment(random_state(kind, np.random.default_rng(0)), readout)
    circuit = experiment.circuit()
    result = EmulatorSampler(seed=0).run([circuit], shots=20_000).result()[0]
    chances = exact_distribution(circuit, circuit.num_clbits)
    if kind == "network" and readout.filtered:  # The flag of every discarded shot reads 1.
        kept, *discarded = chances.reshape(-1, 1 << sum(readout.outcome_widths))
        chances = np.concatenate([kept, sum(discarded)])
    assert fit(numbers(result), chances) > LEVEL


@pytest.mark.parametrize("build", [fourier_circuit, shift_test_circuit])
@pytest.mark.parametrize("distribution", INPUTS)
@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("dimension", [1, 2])
def test_agrees_with_aer(dimension, label, distribution, build, monkeypatch):
    monkeypatch.setattr(neuron, "_SMALL_STATE", 0)
    circuit = build(problem(dimension, label, distribution))
    batch = Batch((Request(circuit.qpn_source[0], 5000),), np.random.SeedSequence(0))
    simulated = as_numbers(open_backend("aer").run(batch)[0])
    emulated = numbers(EmulatorSampler(seed=1).run([circuit], shots=5000).result()[0])
    counts = np.array(
        [np.bincount(n, minlength=2**circuit.num_clbits) for n in (simulated, emulated)]
    )
    common = counts.sum(axis=0) >= 20
    table = np.column_stack([counts[:, common], 1 + counts[:, ~common].sum(axis=1)])
    assert stats.chi2_contingency(table).pvalue > LEVEL


@pytest.mark.parametrize("kind", ["fourier", "membership"])
def test_runs_a_formula(kind):
    circuit = dnf_circuit(tribes(2, 2), kind, probabilities=0.3)
    result = EmulatorSampler(seed=0).run([circuit], shots=10_000).result()[0]
    assert fit(numbers(result), exact_distribution(circuit, circuit.num_clbits)) > LEVEL


def test_results_have_the_form_of_qiskits_own():
    circuits = [fourier_circuit(problem()), shift_test_circuit(problem(), 2, 1)]
    pubs = [circuits[0], (circuits[1], np.empty((2, 3, 0)), 7)]
    sampler = EmulatorSampler(default_shots=11)
    job = sampler.run(pubs)
    reference = StatevectorSampler(default_shots=11).run(pubs).result()
    assert isinstance(sampler, BaseSamplerV2)
    assert job.result().metadata["emulated"]
    assert job.done()
    for ours, theirs in zip(job.result(), reference, strict=True):
        assert list(ours.data) == list(theirs.data)
        for name, bits in ours.data.items():
            assert bits.array.shape == theirs.data[name].array.shape
            assert bits.num_bits == theirs.data[name].num_bits
        assert ours.metadata["emulated"]
        assert ours.metadata["sampling_error"] == 1e-6
        assert ours.metadata["shots"] == theirs.metadata["shots"]


def test_shots_are_fresh_for_each_pub_and_job_but_follow_the_seed():
    circuit = fourier_circuit(problem(bits=6))

    def four_runs(seed):
        sampler = EmulatorSampler(seed=seed, default_shots=50)
        jobs = [sampler.run([circuit, circuit]) for _ in range(2)]
        return [tuple(numbers(result)) for job in jobs for result in job.result()]

    assert four_runs(1) == four_runs(1)
    assert len({*four_runs(1), *four_runs(2)}) == 8


@pytest.mark.parametrize("style", [Style(), Style(line=True, native=True), Style(dynamic=True)])
def test_copies_and_styles_are_accepted(style):
    circuit = fourier_circuit(problem(), style=style)
    renamed = circuit.copy("mine")
    renamed.metadata = {"note": 1}
    results = EmulatorSampler().run([renamed, pickle.loads(pickle.dumps(circuit))]).result()
    assert results[0].metadata["circuit_metadata"] == {"note": 1}
    assert results[1].data.y1.num_shots == 1024


def edited(change):
    circuit = fourier_circuit(problem())
    change(circuit)
    return circuit


def bell():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.measure_all()
    return circuit


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (bell, "only measured circuits"),
        (lambda: state_circuit(problem()), "only measured circuits"),
        (lambda: transpile(edited(len), basis_gates=["u", "cx"]), "transpiled|has changed"),
        (lambda: edited(lambda c: c.x(0)), "has changed"),
        (lambda: edited(lambda c: c.data.pop(0)), "has changed"),
        (lambda: edited(lambda c: c.measure_all()), "has changed"),
        (lambda: edited(lambda c: c.remove_final_measurements()), "has changed"),
        (lambda: edited(len).copy_empty_like(), "has changed|only measured circuits"),
        (lambda: fourier_circuit(problem(), error=0.1), "error=0"),
        (lambda: shift_test_circuit(problem(), style=Style(dynamic=True)), "mid-circuit"),
    ],
)
def test_other_circuits_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        EmulatorSampler().run([make()])


def test_another_problems_gates_are_not_mistaken_for_its_own():
    circuit = fourier_circuit(problem(), dither=0.25)
    circuit.data = fourier_circuit(problem(), dither=0.5).data
    with pytest.raises(InputError, match="has changed"):
        EmulatorSampler().run([circuit])


def test_an_approximate_transform_is_never_replaced_by_the_exact_one():
    experiment = fourier_circuit(problem(), error=0.1).qpn_source[0]
    with pytest.raises(InputError, match="approximate"):
        draw(experiment, 1, np.random.default_rng(0))


def test_too_many_shots_are_refused():
    with pytest.raises(TooLargeError, match="Split the shots"):
        EmulatorSampler().run([fourier_circuit(problem())], shots=10**10)


def test_an_experiment_has_its_exact_probabilities_and_its_error():
    problem = qpn.Problem(target={"weights": [0.5], "beta": [1]}, inputs={"bits": 4, "step": 1 / 8})
    readout = qpn.FourierReadout((qpn.Window(0, 4),))
    experiment = qpn.circuits.NeuronExperiment(qpn.example_state(problem), readout)
    kept = emulator.outcome_probabilities(experiment)[:, 0]
    assert kept[[1, 15]] == pytest.approx([0.25, 0.25]) and kept.sum() == pytest.approx(0.5)
    assert emulator.sampling_error(experiment) == 1e-6
