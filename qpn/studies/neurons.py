"""Periodic neurons and networks with weights drawn at random."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from qpn import limits
from qpn.arguments import checked
from qpn.errors import InputError, KeyFault
from qpn.model.arrays import Floats
from qpn.model.problem import Prior, Problem
from qpn.model.schema import Count, Numbers, Positive, Section, field_name
from qpn.model.target import NetworkTarget

# Keeps the weights independent of a learner that is given the same seed.
_WEIGHT_STREAM = 0x77656967
_DRAWS = 1000
_Length = Annotated[Positive, Field(le=1e100)]


class WeightLaw(Section):
    """How weights are drawn. See `random_neuron`."""

    dimension: Annotated[Count, Field(ge=1, le=limits.DIMENSION)]
    norm: _Length | None = None
    sigma_norm: _Length | None = None
    weight_range: Numbers | None = None

    @model_validator(mode="after")
    def _check_law(self) -> Self:
        _, *sizes = self.given()
        if len(sizes) > 1:
            raise KeyFault({sizes[0]: f"and {sizes[1]} both set the size of w. Remove one."})
        ends = self.weight_range
        if ends is not None and not (len(ends) == 2 and 0 <= ends[0] <= ends[1]):
            raise KeyFault({"weight_range": "needs [low, high], with 0 <= low <= high."})
        return self

    def draw(self, problem: Problem, rng: np.random.Generator) -> Floats:
        """Weights for the inputs and the prior of `problem`."""
        bound = problem.prior.weight_bound
        length = self.norm or self.sigma_norm
        if length is None:
            low, high = self.weight_range or (0.0, bound)
            if high > bound:
                message = f"passes prior.weight_bound = {bound:g}. Raise the bound."
                raise KeyFault({"weight_range": message})
            return rng.uniform(low, high, self.dimension) * rng.choice([-1, 1], self.dimension)
        units = problem.setting.deviations if self.sigma_norm else 1.0
        for _ in range(_DRAWS):
            direction = rng.normal(size=self.dimension)
            weights = length * direction / np.linalg.norm(direction) / units
            if self.sigma_norm and not problem.setting.distribution.is_product:
                weights *= length / problem.setting.cycles(weights)
            if np.abs(weights).max() <= bound:
                return weights
        raise InputError(
            f"weights of that norm hardly fit prior.weight_bound = {bound:g}. Raise the bound."
        )


class _NetworkLaw(Section):
    neurons: Annotated[Count, Field(ge=1, le=limits.WAVES)]
    spread: Annotated[Positive, Field(ge=1, le=1e6)]


@checked
def random_network(
    neurons: int, dimension: int, *, spread: float = 2.0, seed: int | None = None, **keywords: Any
) -> Problem:
    """A problem whose target is a sum of neurons with random weights, sizes and phases.

    Args:
        neurons: Their number, which is also the prior's unless that gives its own.
        dimension: The number of weights in each.
        spread: Their sizes are uniform in the logarithm, over this factor. All terms sum to 1.
        seed: Decides the network.
        keywords: Those of `random_neuron`. `target={"beta": [0.6, 0.4]}` gives the sizes of each
            neuron's harmonics.

    Returns:
        The problem.

    Raises:
        InputError: For a bad size, or an activation that is no finite series.

    Example:
        >>> import qpn
        >>> len(qpn.random_network(4, 16, seed=1).target.neurons)
        4
    """
    shape, prior = _NetworkLaw(neurons=neurons, spread=spread), keywords.pop("prior", {})
    prior = prior.given() if isinstance(prior, Prior) else {field_name(k): prior[k] for k in prior}
    blank = random_neuron(dimension, seed=0, prior={"neurons": neurons} | prior, **keywords)
    if not (series := getattr(blank.target, "series", None)):
        raise KeyFault({"target.activation": "is for a single neuron. Give beta and sines."})
    sizing = {key: keywords[key] for key in WeightLaw.model_fields if key in keywords}
    law = WeightLaw(dimension=dimension, **sizing)
    rng = np.random.default_rng(None if seed is None else [seed, _WEIGHT_STREAM])
    terms = np.outer(shape.spread ** rng.random(shape.neurons), np.hypot(series.beta, series.sines))
    terms = terms / terms.sum() * np.exp(2j * np.pi * rng.random(terms.shape))
    members: Any = [
        {"weights": law.draw(blank, rng), "beta": t.real, "sines": t.imag} for t in terms
    ]
    return blank.replace(target=NetworkTarget(neurons=members, constant=series.constant))


@checked
def random_neuron(
    dimension: int,
    *,
    norm: float | None = None,
    sigma_norm: float | None = None,
    weight_range: tuple[float, float] | None = None,
    seed: int | None = None,
    **tables: Any,
) -> Problem:
    """A problem whose target is one neuron with random weights.

    Give at most one of `norm`, `sigma_norm` and `weight_range`. A sweep's row is repeated by
    passing its settings and its seed here, and the same seed to `qpn.learn`.

    Args:
        dimension: The number of weights.
        norm: Their length `|w|`. The direction is uniform among those within the prior's bound.
        sigma_norm: Or the standard deviation of w.x, with the same law of direction.
        weight_range: Or (low, high): each weight's size is uniform on it, with a random sign. By
            default, from 0 to the prior's bound.
        seed: Decides the weights.
        tables: Those of `qpn.Problem`, as in `target={"beta": [0.6, 0.4]}, inputs={"bits": 8}`.
            The activation defaults to one cosine.

    Returns:
        The problem.

    Raises:
        InputError: For a bad key, or a size that `prior.weight_bound` does not allow.

    Example:
        >>> import qpn
        >>> weights = qpn.random_neuron(8, norm=2, seed=1).target.weights
        >>> len(weights), round(sum(weight**2 for weight in weights), 6)
        (8, 4.0)
    """
    law = WeightLaw(
        dimension=dimension, norm=norm, sigma_norm=sigma_norm, weight_range=weight_range
    )
    activation = {k: v for k, v in dict(tables.pop("target", {})).items() if k != "weights"}
    target: Any = (activation or {"beta": (1.0,)}) | {"weights": (0.0,) * law.dimension}
    blank = Problem(target=target, **tables)
    rng = np.random.default_rng(None if seed is None else [seed, _WEIGHT_STREAM])
    return blank.replace(target={"weights": law.draw(blank, rng)})
