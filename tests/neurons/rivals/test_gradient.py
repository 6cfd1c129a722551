import numpy as np
import pytest

import qpn


def gaussian(dimension, sigma_norm, seed=0, beta=(1.0,)):
    return qpn.random_neuron(
        dimension,
        sigma_norm=sigma_norm,
        seed=seed,
        target={"beta": beta},
        inputs={"distribution": "gaussian", "scale": 8.0},
        prior={"harmonics": len(beta)},
    )


def test_solves_small_norms_in_sixteen_dimensions():
    results = [qpn.learn(gaussian(16, 0.25, s), method="gradient", seed=s) for s in range(10)]
    assert sum(result.verified for result in results) >= 9
    assert all(result.copies == 0 and result.quantum_weights is None for result in results)


@pytest.mark.parametrize("options", [{}, {"noise": 1e-3}])
@pytest.mark.parametrize("beta", [(0.6, 0.4), (0.15, -0.85)])
def test_finds_the_fundamental_even_when_it_is_weak(beta, options):
    problem = gaussian(2, 0.6, beta=beta)
    result = qpn.learn(problem, method="gradient", epsilon=0.005, seed=1, **options)
    assert result.verified
    np.testing.assert_allclose(np.abs(result.weights), np.abs(problem.target.weights), atol=3e-3)
    np.testing.assert_allclose(result.beta, beta, atol=0.02)


def test_solves_an_easy_neuron_from_twenty_examples():
    assert qpn.learn(gaussian(2, 0.3), method="gradient", copies=20, seed=0).verified


def test_fails_honestly_at_a_large_norm():
    result = qpn.learn(gaussian(16, 4), method="gradient", restarts=1000, seed=0)
    assert not result.verified
    assert result.loss > 0.45
    assert "No start reached" in result.notes[0]


def test_noise_hides_a_gradient_that_exact_queries_can_follow():
    exact, noisy = (
        qpn.learn(gaussian(16, 1), method="gradient", noise=noise, seed=0) for noise in (0, 1e-3)
    )
    assert exact.verified
    assert not noisy.verified
    assert (noisy.examples, noisy.queries) == (0, noisy.gradient_steps)


@pytest.mark.parametrize("options", [{"restarts": 1000}, {"gradients": "exact", "restarts": 2}])
@pytest.mark.parametrize("budget", [1, 2, 40, 3000])
def test_keeps_to_the_budget(budget, options):
    result = qpn.learn(gaussian(12, 4), method="gradient", copies=budget, seed=0, **options)
    assert 0 < result.examples + result.queries <= budget
    assert np.isfinite(result.loss)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gradients": "exakt"}, "Did you mean 'exact'"),
        ({"gradients": "sampled", "noise": 0.1}, "label.noise"),
        ({"noise": -1}, "noise"),
        ({"restarts": 0}, "restarts"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(qpn.InputError, match=message):
        qpn.learn(gaussian(2, 1), method="gradient", **options)
