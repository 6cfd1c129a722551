"""The result of learning a periodic neuron, or a network of them."""

import math
import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpn.core.result import UNSAVED, Plots, Result
from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.readouts import OutcomeHistogram
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.fractions import Expansion
from qpn.neurons.estimators.shift_test import PeriodTrial
from qpn.neurons.trace import trace_text, trial_text
from qpn.printing import SHOWN, listed

# Shares of the largest term, and of the prior's bound.
_IDLE, _AT_BOUND = 0.005, 0.995


@dataclass(frozen=True, kw_only=True)
class LearnedNeuron:
    """One of a result's `neurons`.

    Attributes:
        weights: Its w.
        weight_errors: Their standard errors.
        beta: The coefficient of `cos(2 pi j w.x)`, for j from 1.
        sines: The same for the sines.
        quantum_weights: The estimate from shots alone. None for a classical method.
        quantum_errors: Their standard errors.
        share: Its share of the sum of the squared terms: of the variance, if no waves overlap.

    Example:
        >>> import qpn
        >>> [neuron] = qpn.learn(backend="emulator", seed=1).neurons
        >>> [round(term, 2) for term in neuron.beta], neuron.share
        ([0.6, 0.4], 1.0)
    """

    weights: tuple[float, ...] = ()
    weight_errors: tuple[float, ...] = ()
    beta: tuple[float, ...] = ()
    sines: tuple[float, ...] = ()
    quantum_weights: tuple[float, ...] | None = None
    quantum_errors: tuple[float, ...] | None = None
    share: float = 1.0


@dataclass(frozen=True, kw_only=True)
class NeuronResult(Result):
    """A learned neuron or network, with the verdict and the cost that every `Result` has.

    A network is `neurons` and `constant`, and leaves the other fields of a neuron empty.

    Attributes:
        weights: Of w and -w, which give the same function, the one whose first clear weight is
            positive.
        weight_errors: Their standard errors: wide, up to the prior's bound, where the data do not
            fix w.
        beta: The coefficient of `cos(2 pi j w.x)`, for j from 1. Empty in an estimate from shots
            alone, which has no activation.
        sines: The same for the sines.
        constant: The constant term.
        quantum_weights: The estimate from shots alone, before any example. None for a classical
            method.
        quantum_errors: Their standard errors.
        neurons: Each a `LearnedNeuron`, strongest first. Empty where `weights` is a blind guess,
            or the target is constant.
        gradient_steps: The steps of descent that the learner took.
        label_mismatch: The share of register labels that an arithmetic oracle gave inexactly.
        periods: Every candidate period of `hallgren` or `qsq`, with the verdict of its test.
        expansions: The pairs of outcomes that went through continued fractions, with all their
            convergents.
        sliced: Whether some inputs were drawn classically, so that no circuit held the whole state.
        spectra: Each coordinate's kept Fourier outcomes, for figures.
        source: The problem, or for an analysis its setting, for `plot`. A pickled result leaves
            out one that cannot be pickled.

    Example:
        >>> import qpn
        >>> result = qpn.learn(backend="emulator", seed=1)
        >>> result.verified, result.predict([[0, 0]]).round(2).tolist()
        (True, [1.0])
    """

    weights: tuple[float, ...]
    weight_errors: tuple[float, ...]
    beta: tuple[float, ...] = ()
    sines: tuple[float, ...] = ()
    constant: float = 0.0
    quantum_weights: tuple[float, ...] | None
    quantum_errors: tuple[float, ...] | None
    neurons: tuple[LearnedNeuron, ...] = ()
    gradient_steps: int = 0
    label_mismatch: float = 0.0
    periods: tuple[PeriodTrial, ...] = ()
    expansions: tuple[Expansion, ...] = ()
    sliced: bool = False
    spectra: tuple[OutcomeHistogram, ...] = field(
        default=(), repr=False, compare=False, metadata=UNSAVED
    )
    source: Problem | Setting | None = field(
        default=None, repr=False, compare=False, metadata=UNSAVED
    )

    @property
    def neuron(self) -> Neuron:
        """The learned `qpn.Neuron`. It raises an `InputError` for a network."""
        if len(self.neurons) > 1:
            raise InputError(
                f"this result is a network of {len(self.neurons)} neurons. Use its network or "
                "neurons, and draw it with qpn.plot_clusters or qpn.plot_shares."
            )
        return self.network.as_neuron

    @property
    def network(self) -> Network:
        """The learned `qpn.Network`. It raises an `InputError` if no activation was fitted."""
        parts = self.neurons or (self,)
        if not parts[0].beta:
            raise InputError("shots alone give no activation. Fit one with qpn.resume(folder).")
        return Network([Neuron(p.weights, p.beta, p.sines) for p in parts], self.constant)

    def predict(self, x: ArrayLike) -> Floats:
        """The learned function's value at each row of `x`, of shape (rows, dimension)."""
        return self.network(x)

    def trace(self) -> str:
        """Every outcome, convergent, candidate and verdict, for people."""
        return trace_text(self.expansions, self.periods)

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.dumps(self.source)
        except (pickle.PicklingError, AttributeError, TypeError):  # It holds a lambda, or the like.
            return vars(self) | {"source": None}
        return vars(self)

    def _plots(self) -> Plots:
        from qpn.neurons import network_plots, plots  # Matplotlib is slow to import.

        if len(self.neurons) > 1:
            setting = plots.setting_of(self.source) if self.source else None
            return network_plots.plots_of(self, setting)
        return plots.plots_of(self, self.source) | {"weights": lambda ax: plots.weights(self, ax)}

    def _network_findings(self) -> list[tuple[str, str]]:
        more = f", of which the first {SHOWN} follow" * (len(self.neurons) > SHOWN)
        rows = [("neurons", f"{len(self.neurons):,}{more}")]
        for number, neuron in enumerate(self.neurons[:SHOWN], 1):
            rows.append((f"neuron {number}", f"{100 * neuron.share:.3g}% of the variance"))
            rows.append(("  weights", _with_errors(neuron.weights, neuron.weight_errors)))
            if neuron.beta and neuron.quantum_weights and neuron.quantum_errors:
                rows.append(
                    ("  from shots", _with_errors(neuron.quantum_weights, neuron.quantum_errors))
                )
            terms = {"  beta": neuron.beta, "  sines": neuron.sines}
            rows += [(name, _numbers(values)) for name, values in terms.items() if any(values)]
        return rows + [("constant", _numbers([self.constant]))] * bool(self.constant)

    def _findings(self) -> list[tuple[str, str]]:
        rows = self._network_findings() if len(self.neurons) > 1 else self._neuron_findings()
        sliced = "sliced: part of each copy was drawn classically, and its circuit held the rest"
        return rows + [("state", sliced)] * self.sliced

    def _neuron_findings(self) -> list[tuple[str, str]]:
        rows = []
        rejected = Counter(t.coordinate for t in self.periods if t.verdict == "rejected")
        for trial in [trial for trial in self.periods if trial.chosen][:SHOWN]:
            others = rejected[trial.coordinate] - (trial.verdict == "rejected")
            text = trial_text(trial) + f" ({others} rejected)" * bool(others)
            rows.append((f"period of x{trial.coordinate}", text))
        if self.quantum_weights is not None and self.quantum_errors is not None:
            rows.append(
                ("quantum weights", _with_errors(self.quantum_weights, self.quantum_errors))
            )
        if not self.beta:
            return rows
        if self.explained is None and not any(self.weights):
            return [("constant", _numbers([self.constant]))]
        rows.append(("weights", _with_errors(self.weights, self.weight_errors)))
        rows.append(("beta", _numbers(self.beta)))
        if any(self.sines) or self.constant:
            rows += [("sines", _numbers(self.sines)), ("constant", _numbers([self.constant]))]
        return [*rows, ("gradient steps", f"{self.gradient_steps:,}")]


def prior_notes(
    neuron: Neuron, weights: Floats, setting: Setting, *, alone: bool = True
) -> list[str]:
    """A word for the user if the prior's bound, and not the data, may have set `weights`."""
    bound, sizes = setting.weight_bound, np.abs(weights)
    remedy = "If the true weights may be larger, raise prior.weight_bound."
    amplitudes = np.hypot(neuron.series.beta, neuron.series.sines)
    multiple = math.gcd(*(np.flatnonzero(amplitudes > _IDLE * amplitudes.max()) + 1))
    if multiple > 1 and multiple * sizes.max() > bound:
        return [f"{multiple} w fits as well, but lies beyond the prior's bound. {remedy}"]
    # Among the many weights of a network, some lie just under the bound by chance.
    if sizes.max() >= bound * (_AT_BOUND if alone else 1 / _AT_BOUND):
        return [f"w{sizes.argmax()} lies at the prior's bound of {bound:g}. {remedy}"]
    return []


def _with_errors(values: Sequence[float], errors: Sequence[float]) -> str:
    """An error too small to show in five digits is left out."""
    scale = max(map(abs, values))
    texts = [
        f"{value:.5g} +/- {error:.1g}" if error > 1e-6 * scale else _number(value, scale)
        for value, error in zip(values, errors, strict=True)
    ]
    return listed(texts)


def _number(value: float, scale: float) -> str:
    return f"{value:.5g}" if abs(value) > 1e-6 * scale else "0"


def _numbers(values: Sequence[float]) -> str:
    scale = max(map(abs, values))
    return listed([_number(value, scale) for value in values])
