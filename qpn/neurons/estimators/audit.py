"""Error bars for weights that came without any: their distance from a fit to fresh examples."""

from dataclasses import replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.network import Network
from qpn.model.setting import Setting
from qpn.neurons.estimators.network_fit import fit_network
from qpn.neurons.estimators.simplest import gaps, simplest


def audited_errors(x: Floats, y: Floats, network: Network, setting: Setting) -> Floats:
    """With a row for each neuron. One that the examples do not show gets the prior's bound."""
    if len(network.neurons) == 1:
        reading = simplest(x, y, network.weights[0], setting)
        return np.hypot(
            [reading.errors], gaps(network.weights[0], np.array(reading.neuron.weights))
        )
    errors = np.full(network.weights.shape, setting.weight_bound)
    setting = replace(setting, neurons=max(setting.neurons, len(network.neurons)))
    fit = fit_network(x, y, network.waves[0], setting)
    for weights, own in zip(fit.network.weights, fit.errors, strict=True) if fit else ():
        misses = np.hypot(own, [gaps(claimed, weights) for claimed in network.weights])
        nearest = np.linalg.norm(misses, axis=1).argmin()
        errors[nearest] = np.minimum(errors[nearest], misses[nearest])
    return errors
