"""What learning a formula returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from qpn.core.result import UNSAVED, Plots, Result
from qpn.dnf.estimators.data import Hypothesis
from qpn.dnf.estimators.spectrum import FourierSpectrum
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Integers
from qpn.model.formula import as_assignments

_SHOWN_NAMES = 40
_SHOWN_CHARACTERS = 1500
_SHOWN_SETS = 4
_UNREADABLE = {
    "fourier": "the sign of a sum of characters, with no short formula",
    "tree": "a tree of small tables, with no short formula",
    "table": "a table over a few variables, with no short formula",
    "predictor": "the method's own model, with no formula",
}


@dataclass(frozen=True, eq=False)
class PredictorHypothesis:
    """A caller's own model, such as a classifier of scikit-learn."""

    model: Any
    kind: ClassVar[str] = "predictor"

    def predict(self, x: Booleans) -> Booleans:
        labels = np.asarray(self.model.predict(x))
        if labels.shape != (len(x),) or not np.isin(labels, (0, 1)).all():
            raise InputError("the method's predict must give 0 or 1 for each row.")
        return labels.astype(bool)

    def text(self, names: Sequence[str]) -> None:
        return None

    def to_dict(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class SampledSpectrum(Result):
    """What a formula's shots show alone: the sizes of its coefficients, and not their signs."""

    sampled_variables: tuple[int, ...]
    sets: tuple[tuple[int, ...], ...]
    """The most sampled sets of variables, numbered from 1."""
    squares: tuple[float, ...]
    """Each set's share of the kept shots, which estimates its squared coefficient."""
    stray_share: float
    names: tuple[str, ...] = field(metadata=UNSAVED, repr=False)

    def set_names(self, count: int) -> list[str]:
        """The first `count` sets, by their variables' names."""
        return [f"{{{' '.join(self.names[n - 1] for n in a)}}}" for a in self.sets[:count]]

    def _plots(self) -> Plots:
        from qpn.dnf.plots import plot_squares  # Matplotlib is slow to import.

        return {"spectrum": lambda ax: plot_squares(self, ax)}

    def _findings(self) -> list[tuple[str, str]]:
        heaviest = zip(self.set_names(_SHOWN_SETS), self.squares, strict=False)
        return [
            ("variables", _variables_text(self.sampled_variables, self.names)),
            ("squares", ", ".join(f"{names} {square:.2f}" for names, square in heaviest)),
        ]


@dataclass(frozen=True, kw_only=True)
class DnfResult(Result):
    """A hypothesis about a formula, with the verdict and the cost that every `Result` has.

    Its `loss` is the error rate.

    Attributes:
        formula: The hypothesis in SymPy's notation, if it has a readable form.
        specified_loss: The error rate on the inputs that a PLA specifies. It is `loss` if those
            are all.
        specified_loss_bound: A 99% upper confidence bound on it.
        sampled_variables: Those, numbered from 1, that the Fourier shots showed to matter.
        held_out: The held-out error of each kind of hypothesis that was tried.
        stray_share: The share of label-0 shots that were not empty: 0 but for noise or an
            estimated mu.
        infidelity: Between the true input state and the one that the transform was built for.
        names: The variables' names.
        hypothesis: What `predict` evaluates.
        spectrum: The estimated Fourier coefficients, heaviest first.

    Example:
        >>> import qpn
        >>> result = qpn.learn_dnf(qpn.Formula([[1, 2], [3]], 3), backend="emulator", seed=1)
        >>> result.verified, result.predict([[1, 1, 1], [0, 0, 0]]).tolist()
        (True, [1, 0])
    """

    formula: str | None
    specified_loss: float
    specified_loss_bound: float
    sampled_variables: tuple[int, ...]
    held_out: dict[str, float] = field(hash=False)
    stray_share: float
    infidelity: float
    names: tuple[str, ...] = field(metadata=UNSAVED, repr=False)
    hypothesis: Hypothesis = field(metadata=UNSAVED, repr=False, compare=False)
    spectrum: FourierSpectrum = field(metadata=UNSAVED, repr=False, compare=False)

    def predict(self, x: ArrayLike) -> Integers:
        """0 or 1 for each row of a 0/1 array of shape (rows, variables)."""
        return self.hypothesis.predict(as_assignments(x, len(self.names))).astype(np.int64)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "gradient_steps": 0,
            "hypothesis": {"kind": self.hypothesis.kind} | self.hypothesis.to_dict(),
            "spectrum": self.spectrum.to_dict(),
        }

    def _plots(self) -> Plots:
        from qpn.dnf import plots  # Matplotlib is slow to import.

        spectrum: Plots = {"spectrum": lambda ax: plots.plot_dnf_spectrum(self, ax)}
        errors: Plots = {"errors": lambda ax: plots.plot_errors(self, ax)}
        return spectrum | errors if len(self.spectrum.sets) else errors

    def _findings(self) -> list[tuple[str, str]]:
        formula = self.formula or _UNREADABLE[self.hypothesis.kind]
        if len(formula) > _SHOWN_CHARACTERS:
            formula = formula[:_SHOWN_CHARACTERS].rpartition(" ")[0] + " ... (--json gives it all)"
        spectrum = self.spectrum
        heaviest = zip(
            spectrum.set_names(self.names, _SHOWN_SETS), spectrum.coefficients, strict=False
        )
        rows = [
            ("formula", formula),
            ("variables", _variables_text(self.sampled_variables, self.names)),
            ("coefficients", ", ".join(f"{label} {value:+.2f}" for label, value in heaviest)),
            ("held-out error", ", ".join(f"{k} {error:.1%}" for k, error in self.held_out.items())),
        ]
        return [(name, text) for name, text in rows if text]


def _variables_text(numbers: Sequence[int], names: Sequence[str]) -> str:
    sampled = [names[number - 1] for number in numbers]
    shown = " ".join(sampled[:_SHOWN_NAMES]) + " ..." * (len(sampled) > _SHOWN_NAMES)
    return f"{len(sampled)} of {len(names):,} sampled" + f": {shown}" * bool(shown)
