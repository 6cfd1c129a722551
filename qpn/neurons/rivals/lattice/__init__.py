"""`lattice`: classical attacks by lattice reduction, which the size of w hardly slows.

One cosine with precise labels falls to a few examples (signs.py). Any other neuron falls to the
examples at its crests (crests.py), and a network to the same, one neuron after another.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from qpn import extras, limits
from qpn.errors import TooLargeError
from qpn.model.schema import Count, Section
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.rivals.lattice.held import HeldExamples
from qpn.neurons.rivals.peeling import Peeler

# Without a budget. Past this, drawing the examples takes longer than the attack.
_USUAL_EXAMPLES = 1 << 20
# The widest sieve then takes about a second.
_USUAL_SIEVE = 52
# Above this dimension, or on rounded labels, the attack on signs is slow. So it waits if the budget
# lets crests go first.
_QUICK_SIGNS, _MANY_EXAMPLES = 16, 1 << 14
_GAVE_UP = (
    "Lattice reduction found no wave. More examples, which bring sharper crests, or a wider sieve "
    "may find one."
)


class _Options(Section):
    label_bits: Annotated[Count, Field(ge=1, le=52)] | None
    sieve: Annotated[Count, Field(ge=0, le=limits.SIEVE_WIDTH)]


def learn(
    oracle: NeuronAccess,
    epsilon: float,
    rng: np.random.Generator,
    *,
    label_bits: int | None = None,
    sieve: int = _USUAL_SIEVE,
) -> Learned:
    """Learn from classical examples, of which it draws up to 2^20 without a budget.

    Args:
        oracle: Gives the examples.
        epsilon: The loss to reach.
        rng: For the sieve.
        label_bits: Round the labels to this many bits first.
        sieve: The most dimensions that are sieved. Every four more take about three times as long.
    """
    extras.require("flint", extra="baselines", purpose="The lattice method")
    from qpn.neurons.rivals.lattice.attacks import attack_crests, attack_signs

    options, setting = _Options(label_bits=label_bits, sieve=sieve), oracle.setting
    if setting.dimension > limits.LATTICE_DIMENSION:
        raise TooLargeError(
            f"the lattice method takes at most {limits.LATTICE_DIMENSION} dimensions, not "
            f"{setting.dimension}. Use another method."
        )
    budget = _USUAL_EXAMPLES if oracle.remaining is None else oracle.remaining
    held, peeler = HeldExamples(oracle, budget, options.label_bits), Peeler(setting, epsilon)
    signs_are_slow = setting.dimension > _QUICK_SIGNS or options.label_bits is not None
    signs_wait = signs_are_slow and budget >= _MANY_EXAMPLES
    if not signs_wait and (neuron := attack_signs(held, setting)):
        return Learned(neuron)
    attack_crests(held, setting, peeler, options.sieve, rng)
    if signs_wait and not peeler.is_done and (neuron := attack_signs(held, setting)):
        return Learned(neuron)
    return peeler.learned(held.labels, _GAVE_UP)
