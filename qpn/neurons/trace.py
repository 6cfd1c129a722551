"""Every step of Algorithms 1 to 4 in a run, as text."""

from collections.abc import Iterator, Sequence

from qpn.neurons.estimators.fractions import Expansion
from qpn.neurons.estimators.shift_test import PeriodTrial


def trace_text(expansions: Sequence[Expansion], trials: Sequence[PeriodTrial]) -> str:
    if not expansions:
        return "No outcome went through continued fractions. hallgren and qsq use them."
    return "\n".join(
        line
        for k in sorted({expansion.coordinate for expansion in expansions})
        for line in _coordinate_lines(
            k,
            [e for e in expansions if e.coordinate == k],
            [t for t in trials if t.coordinate == k],
        )
    )


def trial_text(trial: PeriodTrial) -> str:
    """A candidate's period, the figures of its test, and the verdict."""
    name = "C" if trial.wrap > 0 else "C'"
    figures = f"{name}({trial.shift})/C(0) = {trial.ratio:.2f} against {trial.expected:.2f}, "
    return f"{trial.period:.2f} steps: {figures * (trial.verdict != 'untested')}{trial.verdict}"


def _coordinate_lines(
    k: int, expansions: list[Expansion], trials: list[PeriodTrial]
) -> Iterator[str]:
    outcomes = sorted({outcome for expansion in expansions for outcome in expansion.outcomes})
    yield f"x{k}: outcomes {', '.join(f'{outcome:.2f}' for outcome in outcomes)}"
    for expansion in expansions:
        convergents = ", ".join(map(_fraction, expansion.convergents))
        yield f"  {_quotient(expansion.outcomes)} has the convergents {convergents}"
    for trial in trials:
        source = f"{_fraction(trial.convergent)} of {_quotient(trial.outcomes)}"
        source += f", times {trial.multiple:.3g}" * (trial.multiple != 1)
        yield f"  {source} proposes {trial_text(trial)}{', chosen' * trial.chosen}"
        if trial.shift and (trial.ratio_low, trial.ratio_high) != (-1, 1):
            source = "Fourier shots put" if trial.verdict == "untested" else "the test puts"
            side, word = (1, "least") if trial.expected >= trial.baseline else (-1, "most")
            yield (
                f"      {source} the ratio from {trial.ratio_low:.2f} to {trial.ratio_high:.2f}; "
                f"a true period gives at {word} {trial.baseline + side * trial.threshold:.2f}"
            )


def _fraction(pair: tuple[int, int]) -> str:
    return f"{pair[0]}/{pair[1]}"


def _quotient(pair: tuple[float, float]) -> str:
    return f"{pair[0]:.2f}/{pair[1]:.2f}"
