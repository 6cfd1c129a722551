"""What the results of all workflows have in common."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from qpn.core.bounds import CONFIDENCE
from qpn.core.check import Check
from qpn.core.folder import RunFolder
from qpn.core.oracle import Oracle
from qpn.core.recording import saved_engine
from qpn.core.run import Inheritance, Run
from qpn.errors import InputError
from qpn.model.schema import choose
from qpn.printing import Fields, Part, Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNSAVED = {"unsaved": True}
"""Metadata for a field that `to_dict` leaves out."""
Plots = dict[str, Callable[["Axes"], object]]


@dataclass(frozen=True, kw_only=True)
class Result(Report):
    """The verdict and the cost of a run. An unverified result still holds the best estimates.

    Attributes:
        method: The learner that ran.
        verified: Whether `loss_bound` is at most `epsilon`, the best constant is beaten, and the
            learner did not give up.
        epsilon: The loss that the run had to meet.
        loss: The mean loss in the final check. None if no check ran, as in an analysis.
        loss_bound: A 99% upper confidence bound on it.
        explained: The share of the variance that the hypothesis explains. None for a target that
            looked constant.
        copies: Every example state consumed, discarded shots and shift tests included.
        measured_copies: Those of `copies` that were measured as they are, to inspect your own
            state or for examples.
        queries: Quantum statistical queries, membership queries, or exact gradients.
        examples: Classical examples that the learner saw.
        check_examples: Fresh classical examples spent on the final check.
        qubits: The width of the widest circuit.
        backend: Where the shots came from.
        emulated: Whether they were drawn by the emulator, and not by running circuits.
        engine: The simulator that ran the circuits, if one of qpn's did: aer, clifft, or both.
        seed: Repeats the run on a simulator.
        notes: Why a learner gave up, and any approximation in the state.
    """

    method: str
    verified: bool = False
    epsilon: float | None = None
    loss: float | None = None
    loss_bound: float | None = None
    explained: float | None = None
    copies: int
    measured_copies: int = 0
    queries: int = 0
    examples: int = 0
    check_examples: int = 0
    qubits: int
    backend: str
    emulated: bool
    engine: str | None = None
    seed: int
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types, which is what `--json` prints."""
        saved = (field.name for field in fields(self) if field.metadata != UNSAVED)
        return {name: _plain(getattr(self, name)) for name in saved}

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the result, as its run folder would.

        Args:
            kind: By default the first of these that the result has. A neuron has `fit`,
                `spectrum`, `autocorrelation` and `weights`. A network has `clusters` and `shares`.
                A period has `folded` and `spectrum`, and a formula `spectrum` and `errors`.
            ax: Where to draw. By default a new pyplot figure.

        Returns:
            The axes. `ax.figure.savefig("NAME.pdf")` saves them.

        Raises:
            InputError: For a kind that this result does not have.
        """
        from qpn.core.figures import axes  # Matplotlib is slow to import.

        if not (plots := self._plots()):
            raise InputError("this result holds nothing to draw. Draw one that a run returned.")
        # Without its coordinate, a name means the first one.
        plots |= {name.partition("-")[0]: plots[name] for name in reversed(plots)}
        draw = plots[choose(kind or next(iter(plots)), plots, "figure of this result")]
        draw(ax := axes(ax))
        return ax

    def _plots(self) -> Plots:
        return {}

    def _parts(self) -> list[Part]:
        verdict = "verified" if self.verified else "NOT verified"
        verdict += ", from the shots alone" * (self.loss is None)
        place = f"{self.backend} (emulated: no circuit was run)" if self.emulated else self.backend
        if self.engine not in (None, self.backend):
            place += f" (simulated by {self.engine})"
        measured = f" ({self.measured_copies:,} of them measured as they are)"
        counts = {
            "copies" + measured * bool(self.measured_copies): self.copies,
            "queries": self.queries,
            "examples": self.examples,
            "qubits": self.qubits,
        }
        rows = [
            *self._findings(),
            *([] if self.loss is None else [("loss", self._loss_text())]),
            ("cost", ", ".join(f"{count:,} {name}" for name, count in counts.items())),
            ("seed", str(self.seed)),
            *(("note", note) for note in self.notes),
        ]
        return [Fields(f"{self.method} on {place}: {verdict}", rows)]

    def _findings(self) -> list[tuple[str, str]]:
        """The rows of the summary that say what was learned."""
        return []

    def _loss_text(self) -> str:
        share = "" if self.explained is None else f"; explains {self.explained:.1%}"
        return (
            f"{self.loss:.3g}, at most {self.loss_bound:.3g} with {CONFIDENCE:.0%} confidence "
            f"({self.check_examples:,} fresh examples; target {self.epsilon:.3g}){share}"
        )


def run_fields(run: Run, oracle: Oracle) -> dict[str, Any]:
    """The fields of a `Result` that come from the run and from the oracle's counts."""
    return {
        "copies": oracle.copies + oracle.measured_copies,
        "measured_copies": oracle.measured_copies,
        "queries": oracle.queries,
        "examples": oracle.examples,
        "check_examples": oracle.check_examples,
        "qubits": oracle.qubits,
        "backend": run.backend.name,
        "emulated": run.backend.emulated,
        "engine": run.backend.engine,
        "seed": run.seed,
    }


def saved_fields(folder: RunFolder, shots: Inheritance) -> dict[str, Any]:
    """The same for an analysis of saved shots."""
    manifest = folder.manifest
    return {
        "copies": shots.copies,
        "qubits": shots.qubits,
        "backend": manifest["backend_name"],
        "emulated": manifest["emulated"],
        "engine": saved_engine(folder),
        "seed": manifest["seed"],
    }


def check_fields(check: Check) -> dict[str, Any]:
    """The fields of a `Result` that come from the final check."""
    return {
        "verified": check.verified,
        "epsilon": check.epsilon,
        "loss": check.loss,
        "loss_bound": check.bound,
        "explained": check.explained,
    }


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value
