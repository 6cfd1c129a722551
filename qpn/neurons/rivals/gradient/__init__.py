"""`gradient`: a classical baseline that follows gradients from many random starts."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from qpn import limits
from qpn.errors import KeyFault
from qpn.model.schema import Count, Number, Section, choose
from qpn.neurons.learners.access import GradientAccess, Learned
from qpn.neurons.rivals.gradient.exact import search_with_queries
from qpn.neurons.rivals.gradient.sampled import search_with_examples

_RESTARTS = {"sampled": 10_000, "exact": 40}


def _kind(name: Any) -> str:
    return choose(name, _RESTARTS, "kind of gradient")


class _Options(Section):
    gradients: Annotated[str, BeforeValidator(_kind)] | None
    noise: Annotated[Number, Field(ge=0, le=1e6)] | None
    restarts: Annotated[Count, Field(ge=1, le=limits.COPIES)] | None


def learn(
    oracle: GradientAccess,
    epsilon: float,
    rng: np.random.Generator,
    *,
    gradients: str | None = None,
    noise: float | None = None,
    restarts: int | None = None,
) -> Learned:
    """Climb to the best single wave from random starts, and refine it as a whole neuron.

    A budget bounds its examples or queries. Without one, it draws up to 131,072 examples.

    Args:
        oracle: Gives examples, or gradients.
        epsilon: The loss to reach.
        rng: For the starts.
        gradients: "sampled" from examples, the default, or "exact": those of the true loss, as in
            Theorem 1, each counted as a query.
        noise: The standard deviation of Gaussian noise on each entry of an exact gradient, by
            default 0. It implies "exact".
        restarts: The most starts, of 25 steps each. By default 10,000 sampled, or 40 exact.
    """
    options = _Options(gradients=gradients, noise=noise, restarts=restarts)
    kind = options.gradients or ("sampled" if options.noise is None else "exact")
    restarts = options.restarts or _RESTARTS[kind]
    if kind == "exact":
        if oracle.setting.neurons > 1:
            raise KeyFault({"gradients": "are exact for one neuron only. Sample them."})
        return search_with_queries(oracle, epsilon, restarts, options.noise or 0.0, rng)
    if options.noise:
        raise KeyFault({"noise": "is for exact gradients. For noisy examples, set label.noise."})
    return search_with_examples(oracle, epsilon, restarts, rng)
