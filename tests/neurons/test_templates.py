"""Experiments that differ only in angles share one circuit with parameters."""

import numpy as np
import pytest
from qiskit import transpile
from qiskit.quantum_info import Statevector

from qpn.circuits.experiment import Style
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal
from qpn.model.readouts import FourierReadout, ShiftReadout, Window
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.slices import SliceExperiment
from qpn.neurons.states import SeriesState, TableState

PLANE = ProductDistribution((DensityMarginal(3), DensityMarginal(2)))
LINE = ProductDistribution((DensityMarginal(3),))
WAVE = SeriesState(PLANE, np.array([0.21, -0.13]), {1: 0.5, -1: 0.5})


def table(seed):
    return TableState(LINE, np.random.default_rng(seed).integers(4, size=8), 2)


def dithered(*dithers):
    return FourierReadout(tuple(Window(k, 3 - k, dither=d) for k, d in enumerate(dithers)))


def sliced(seed, readout):
    return SliceExperiment(table(seed), readout)


PAIRS = [
    (sliced(0, dithered(0.0)), sliced(1, dithered(0.0))),
    (sliced(0, dithered(0.5)), sliced(1, dithered(0.2))),
    (sliced(0, ShiftReadout(0, 3)), sliced(1, ShiftReadout(0, 3))),
    (NeuronExperiment(WAVE, dithered(0.1, 0.7)), NeuronExperiment(WAVE, dithered(0.4, 0.0))),
]


def probabilities(circuit):
    source = {s.clbits[0]: s.qubits[0] for s in circuit.data if s.name == "measure"}
    qubits = [circuit.find_bit(source[bit]).index for bit in circuit.clbits]
    return Statevector(circuit.remove_final_measurements(inplace=False)).probabilities(qubits)


@pytest.mark.parametrize("style", [Style(), Style(line=True), Style(native=True)])
@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_one_template_gives_the_outcomes_of_each_experiment(first, second, style):
    assert first.template_key == second.template_key is not None
    template = transpile(first.template(style), basis_gates=["rz", "sx", "cz"])
    for experiment in (first, second):
        expected = probabilities(experiment.circuit(style))
        assert probabilities(experiment.bind(template)) == pytest.approx(expected, abs=1e-7)


def test_experiments_of_another_shape_have_another_key():
    keys = [first.template_key for first, _ in PAIRS] + [sliced(0, ShiftReadout(0, 4)).template_key]
    assert len(set(keys)) == len(keys)
    assert NeuronExperiment(WAVE, dithered(0.0, 0.0)).template_key is None
