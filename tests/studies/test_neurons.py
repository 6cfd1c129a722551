import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpn


@given(st.integers(1, 20), st.integers(0, 2**32))
def test_sizes_are_as_asked(dimension, seed):
    by_norm = qpn.random_neuron(dimension, norm=0.7, seed=seed).target.weights
    sizes = np.abs(qpn.random_neuron(dimension, weight_range=(0.2, 0.5), seed=seed).target.weights)
    assert np.linalg.norm(by_norm) == pytest.approx(0.7)
    assert len(sizes) == dimension
    assert np.all((sizes >= 0.2) & (sizes <= 0.5))


def test_sigma_norm_is_the_deviation_of_the_phase():
    inputs = {"distribution": "gaussian", "scale": [2, 5, 9]}
    problem = qpn.random_neuron(3, sigma_norm=1.5, seed=1, inputs=inputs)
    x, _ = qpn.NeuronOracle(problem, "emulator", seed=0).draw_examples(20_000)
    assert np.std(x @ problem.target.weights) == pytest.approx(1.5, rel=0.02)


def test_the_seed_decides_the_weights():
    first, again, other = (qpn.random_neuron(3, seed=seed).target for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ({"norm": 5}, "weight_bound"),
        ({"weight_range": (0, 2)}, "weight_bound"),
        ({"weight_range": (0.5, 0.2)}, "low <= high"),
        ({"norm": 1, "sigma_norm": 1}, "Remove one"),
    ],
)
def test_refuses_impossible_laws(law, message):
    with pytest.raises(qpn.InputError, match=message):
        qpn.random_neuron(2, **law)
