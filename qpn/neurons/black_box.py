"""The verdict on a neuron that was learned from a user's own state."""

from dataclasses import replace
from typing import Any

import numpy as np

from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.series import Neuron
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.rounded import fit_cells
from qpn.neurons.learners.access import Learned
from qpn.neurons.oracles.circuit import CircuitOracle
from qpn.neurons.verdict import checked_fields, unchecked_fields

_NO_EXAMPLES = (
    "An amplitude label gives no examples, so nothing was checked. To have the result verified, "
    "give the target a function, or use a register label."
)
_NO_SIGNAL = (
    "If the state was prepared elsewhere, check that its work qubits end in 0, and that the "
    "counts are in Qiskit's order."
)


def black_box_fields(
    problem: Problem, oracle: CircuitOracle, learned: Learned, epsilon: float, *, built_in: bool
) -> dict[str, Any]:
    """The fields of the result. Only a built-in learner's neuron is fitted to the cells."""
    setting, bits, notes = problem.setting, oracle.rounding_bits, list(oracle.state_notes)
    if not oracle.has_examples:
        wide = np.full(setting.dimension, setting.weight_bound)
        first, *others = (Estimate(weights, wide) for weights in learned.network.weights)
        estimate = learned.estimate or replace(first, others=tuple(others))
        fields = unchecked_fields(estimate, setting)
        notes.append(_NO_EXAMPLES)
    else:
        if bits and built_in and oracle.examples and not learned.gave_up:
            learned = _fitted_to_cells(learned, oracle, bits)
        fields = checked_fields(problem, oracle, learned, epsilon)
    if bits:
        notes.append(
            f"The labels were measured, in {bits} bit(s). The loss is that of the hypothesis, "
            "rounded as the register rounds"
            + (". That checks only its sign, so beta is a guess." if bits == 1 else ".")
        )
        if oracle.stock.ran_short and not fields["verified"]:
            notes.append("The check ran out of copies. Raise the budget, or epsilon.")
    if learned.gave_up and getattr(problem.target.black_box, "circuit", None) is None:
        notes.append(_NO_SIGNAL)
    return fields | {"notes": (*fields["notes"], *notes)}


def _fitted_to_cells(learned: Learned, oracle: CircuitOracle, bits: int) -> Learned:
    x, middles = (np.concatenate(parts) for parts in zip(*oracle.training, strict=True))
    if not np.ptp(middles):
        return learned
    parts = (learned.neuron, *learned.others)
    start = Network([Neuron.of(n.weights, n.series.tidied(learned.slack)) for n in parts])
    fitted = Learned.of(fit_cells(start, x, middles, bits))
    errors = learned.errors
    if errors is not None:
        # The error bars are those of the weights that the fit to the cells left behind.
        errors = np.hypot(errors, fitted.network.weights - start.weights)
    return replace(learned, neuron=fitted.neuron, others=fitted.others, slack=0.0, errors=errors)
