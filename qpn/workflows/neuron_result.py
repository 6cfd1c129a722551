"""The result of learning a periodic neuron."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from qpn.analysis.verification import PeriodTrial
from qpn.model.arrays import Floats
from qpn.model.readouts import Spectrum
from qpn.model.series import Neuron, Series
from qpn.workflows.result import UNSAVED, Result

_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class NeuronResult(Result):
    """A learned neuron. It holds the best estimates even when it is not verified."""

    weights: tuple[float, ...]
    """Of w and -w, which give the same function, the one whose first clear weight is positive."""
    beta: tuple[float, ...]
    sines: tuple[float, ...]
    constant: float
    quantum_weights: tuple[float, ...] | None
    """The estimate from shots alone, before any example. None for a classical method."""
    quantum_errors: tuple[float, ...] | None
    """The standard error of each quantum weight."""
    gradient_steps: int
    label_mismatch: float = 0.0
    """The share of register labels that an arithmetic oracle gave other than exactly."""
    periods: tuple[PeriodTrial, ...] = ()
    """The periods that `hallgren` tried, and how the shift test judged each."""
    spectra: tuple[Spectrum, ...] = field(default=(), repr=False, compare=False, metadata=UNSAVED)
    """Each coordinate's kept Fourier outcomes, for plots."""

    @property
    def neuron(self) -> Neuron:
        return Neuron(self.weights, Series(self.beta, self.sines, self.constant))

    def predict(self, x: ArrayLike) -> Floats:
        """The learned function at points of shape (rows, dimension)."""
        return self.neuron(x)

    def _findings(self) -> list[tuple[str, str]]:
        rows = [
            (
                f"period of x{trial.coordinate}",
                f"{trial.period:.2f} steps: C({trial.shift})/C(0) = {trial.ratio:.2f} against "
                f"{trial.threshold:.2f}, {trial.verdict}",
            )
            for trial in self.periods[-_SHOWN:]
        ]
        if self.quantum_weights is not None and self.quantum_errors is not None:
            pairs = zip(self.quantum_weights, self.quantum_errors, strict=True)
            rows.append(("quantum weights", _list([f"{w:.4g} +/- {e:.1g}" for w, e in pairs])))
        rows += [("weights", _numbers(self.weights)), ("beta", _numbers(self.beta))]
        if any(self.sines) or self.constant:
            rows += [("sines", _numbers(self.sines)), ("constant", _numbers([self.constant]))]
        return [*rows, ("gradient steps", f"{self.gradient_steps:,}")]


def _numbers(values: Sequence[float]) -> str:
    scale = max(map(abs, values))
    return _list([f"{value:.5g}" if abs(value) > 1e-6 * scale else "0" for value in values])


def _list(texts: Sequence[str]) -> str:
    more = f", ... ({len(texts):,} in all)" if len(texts) > _SHOWN else ""
    return ", ".join(texts[:_SHOWN]) + more
