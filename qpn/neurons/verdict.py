"""From what a learner or an estimator found to the fields of its result."""

import math
from typing import Any

import numpy as np

from qpn.core.result import check_fields
from qpn.model.arrays import Floats
from qpn.model.grid import describe_cut
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.emulation.incoherent import SAMPLING_ERROR
from qpn.neurons.encoding import Approximation, approximation
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.samples import FourierSamples
from qpn.neurons.estimators.simplest import constant_neuron
from qpn.neurons.learners.access import Learned
from qpn.neurons.oracles.neuron import NeuronOracle
from qpn.neurons.result import LearnedNeuron, prior_notes
from qpn.progress import report

_ALIASED = (
    "The inputs come in clusters, and the weights may be off by whole cycles between them. "
    "weight_errors allows for that."
)


def checked_fields(
    problem: Problem, oracle: NeuronOracle, learned: Learned, epsilon: float
) -> dict[str, Any]:
    """Put a learner's hypothesis, which is in the oracle's units, to the final check."""
    setting, frame, estimate = problem.setting, oracle.frame, learned.estimate
    network = _tidied(
        frame.network_from_standard(learned.network), learned.slack * frame.unit**2, setting
    )
    report("Checking the loss on fresh examples")
    check = oracle.check(
        network if learned.others else network.as_neuron, epsilon, gave_up=learned.gave_up
    )
    errors = np.full(network.weights.shape, setting.weight_bound)
    aliased = False
    if check.looks_constant:
        network = Network.of(constant_neuron(float(network(setting.means)), setting))
        estimate, errors = None, errors[:1]
    elif check.beats_constant and not learned.gave_up:
        errors = oracle.audit(learned.network) if learned.errors is None else learned.errors
        doubts = oracle.alias_doubts(learned.network)
        if aliased := bool(doubts.any()):
            errors = np.hypot(errors, _shared(doubts, learned.network.weights))

    inexact = approximation(problem) if oracle.used_whole_state else Approximation()
    seen = estimate.neurons if estimate else ()
    neurons = [
        LearnedNeuron(
            weights=neuron.weights,
            weight_errors=tuple(bars.tolist()),
            beta=neuron.beta,
            sines=neuron.sines,
            share=float(share),
            **_quantum_fields(
                seen[k] if k < len(seen) else None, setting, neuron, inexact.weight_error
            ),
        )
        for k, (neuron, bars, share) in enumerate(
            zip(network.neurons, np.atleast_2d(errors), network.shares, strict=True)
        )
    ]
    guesses = [estimate.weights] if estimate and learned.gave_up else network.weights
    bounded = [
        note
        for pair in zip(network.neurons, guesses, strict=False)
        for note in prior_notes(*pair, setting, alone=not learned.others)
    ]
    notes = [*learned.notes, *check.notes, *bounded[:1], _ALIASED * aliased]
    notes += [*_state_notes(problem, oracle, epsilon), inexact.note]
    is_claimed = not (learned.gave_up or check.looks_constant)
    fields = check_fields(check) | _neuron_fields(neurons, estimate, is_claimed=is_claimed)
    if not fields["spectra"] and oracle.record:
        samples = FourierSamples.of_each(setting, oracle.record)
        fields["spectra"] = tuple(seen.spectra()[0] for seen in samples)
    return fields | {
        "constant": network.constant,
        "gradient_steps": learned.gradient_steps,
        "label_mismatch": inexact.label_mismatch,
        "notes": tuple(filter(None, notes)),
    }


def unchecked_fields(estimate: Estimate, setting: Setting) -> dict[str, Any]:
    """The shots' estimate as the weights. They tell too little of the activation to give one."""
    neurons = []
    for seen in estimate.neurons:
        quantum = _quantum_fields(seen, setting)
        weights, errors = quantum["quantum_weights"], quantum["quantum_errors"]
        neurons.append(
            LearnedNeuron(weights=weights, weight_errors=errors, share=seen.share, **quantum)
        )
    doubt = "The shots show no periodic signal. The weights are a blind guess."
    notes = () if estimate.trusted else (doubt,)
    return _neuron_fields(neurons, estimate, is_claimed=estimate.trusted) | {"notes": notes}


def by_coordinate_notes(setting: Setting, method: str) -> tuple[str, ...]:
    """Why a method that reads one coordinate at a time can fail on correlated inputs."""
    if setting.distribution.is_product:
        return ()
    widths = setting.bin * Peaks.of(setting.sections).widths
    return (
        f"{method} reads one coordinate's spectrum at a time. With the other coordinates held, "
        f"the peaks of x{widths.argmax()} are {widths.max():.2g} wide, and a weight below that "
        "does not show. joint reads all coordinates together, and needs only w.x to vary.",
    )


def _shared(doubts: Floats, weights: Floats) -> Floats:
    """A wave can split into several aliases, of which the strongest shows no drift of its own."""
    gaps = np.abs(weights[:, None] - np.multiply.outer([1, -1], weights)[:, None])
    is_near = (gaps - 4 * doubts).max(axis=3).min(axis=0) <= 0
    return np.max(is_near[..., None] * doubts, axis=1)


def _tidied(network: Network, slack: float, setting: Setting) -> Network:
    """With the usual signs, and without terms whose mean square is below `slack`."""
    signed = (
        n.with_sign(_canonical_sign(np.array(n.weights), setting.bin)) for n in network.neurons
    )
    neurons = [Neuron.of(neuron.weights, neuron.series.tidied(slack)) for neuron in signed]
    return Network(neurons, network.constant if network.constant**2 > slack else 0.0)


def _neuron_fields(
    neurons: list[LearnedNeuron], estimate: Estimate | None, *, is_claimed: bool
) -> dict[str, Any]:
    """A lone neuron's fields also stand at the top, where a network leaves them empty."""
    lone = vars(neurons[0] if len(neurons) == 1 else LearnedNeuron())
    ranked = sorted(neurons, key=lambda neuron: -neuron.share)
    fields = {name: value for name, value in lone.items() if name != "share"}
    fields["neurons"] = tuple(ranked) if is_claimed or len(neurons) > 1 else ()
    if estimate is None:
        return fields | {"spectra": ()}
    trace = {"periods": estimate.trials, "expansions": estimate.expansions}
    return fields | trace | {"spectra": estimate.spectra}


def _quantum_fields(
    estimate: Estimate | None, setting: Setting, neuron: Neuron | None = None, rounding: float = 0.0
) -> dict[str, Any]:
    if estimate is None:
        return {}
    weights = np.asarray(estimate.weights, dtype=float)
    sign = float(np.sign(weights @ neuron.weights)) if neuron else 0.0
    sign = sign or _canonical_sign(weights, setting.bin)
    return {
        "quantum_weights": tuple((sign * weights + 0.0).tolist()),
        "quantum_errors": tuple(np.hypot(estimate.errors, rounding).tolist()),
    }


def _state_notes(problem: Problem, oracle: NeuronOracle, epsilon: float) -> list[str]:
    notes, label = [describe_cut(problem.given_inputs, problem.setting)], problem.label
    if (floor := label.errors.variance) >= epsilon:
        notes.append(
            f"Label noise alone gives a loss of {floor:.3g}. Only a larger epsilon can be met."
        )
    notes.append(oracle.noisy.note)
    offset, unit = label.offset or 0, label.unit or 1
    if oracle.copies and (offset, unit) != (0, 1):
        centred = f"(g {'-' if offset > 0 else '+'} {abs(offset):.6g})" if offset else "g"
        notes.append(f"The state held {centred} / {unit:.6g}.")
    if oracle.copies and oracle.is_mixed:
        notes.append(
            "The state was mixed: each copy held one component of the inputs, drawn at random. "
            "That is not the pure state of the whole mixture, which needs a table of its grid."
        )
    if oracle.emulation_error > SAMPLING_ERROR:
        notes.append(f"Emulated shots were within {oracle.emulation_error:.1g} of ideal ones.")
    if oracle.worst_case is not None:
        notes.append(
            f"Queries were exact expectations, off by their tolerance ({oracle.worst_case})."
        )
    return notes


def _canonical_sign(weights: Floats, bin_width: float) -> float:
    """The sign of the first weight that is clearly not 0."""
    sizes = np.abs(weights)
    return math.copysign(1, weights[np.argmax(sizes >= min(bin_width / 2, sizes.max()))])
