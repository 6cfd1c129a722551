"""Options and output that several commands share."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Protocol

import typer

_DEVICE = "On a device"

BackendOption = Annotated[
    str,
    typer.Option(
        help="aer, emulator, a snapshot (fake_boston), a device (ibm_boston), a TOML profile, "
        "or offline to run the circuits yourself."
    ),
]
SeedOption = Annotated[
    int | None,
    typer.Option(
        help="On a simulator, the same seed gives the same result.", show_default="random"
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option("--out", "-o", help="A new folder for the problem, shots, result and figures."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TraceOption = Annotated[
    bool,
    typer.Option("--trace", help="Print each outcome, convergent, candidate period and verdict."),
]
QuietOption = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
MaxSecondsOption = Annotated[
    float | None,
    typer.Option(help="Spend up to this much device time without asking.", rich_help_panel=_DEVICE),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show the plan and send nothing.", rich_help_panel=_DEVICE)
]
DetachOption = Annotated[
    bool,
    typer.Option("--detach", help="Submit and return. See qpn resume.", rich_help_panel=_DEVICE),
]
QpyVersionOption = Annotated[
    int | None,
    typer.Option(
        help="The version of the QPY files to write, for the Qiskit that will read them.",
        show_default="the oldest that holds the circuit",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="An option of the method, such as strict=true for qsq or degree=3 for feldman. "
        "Repeatable.",
    ),
]


def method_options(settings: list[str] | None) -> dict[str, Any]:
    """What --set gave, with each value as a bool, a number or else text."""
    parsed = {}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise typer.BadParameter(f"write NAME=VALUE, not {setting!r}.", param_hint="--set")
        parsed[name.replace("-", "_")] = _value(text)
    return parsed


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


class Reportable(Protocol):
    """A result of any workflow."""

    @property
    def verified(self) -> bool: ...

    def to_dict(self) -> dict[str, Any]: ...

    def summary(self) -> str: ...


Verb = Callable[..., Reportable]


def _run_options(
    backend: BackendOption = "aer",
    seed: SeedOption = None,
    out: OutOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
    max_seconds: MaxSecondsOption = None,
    dry_run: DryRunOption = False,
    detach: DetachOption = False,
    qpy_version: QpyVersionOption = None,
) -> None:
    """The options of every command that takes shots."""


def runs(*, without: Collection[str] = ()) -> Callable[[Verb], Callable[..., None]]:
    """Give a command the keywords of `qpn.RunOptions` as options, and print its result."""

    def decorate(verb: Verb) -> Callable[..., None]:
        @functools.wraps(verb)
        def command(*, as_json: bool, quiet: bool, **arguments: Any) -> None:
            result = verb(**arguments, confirm=_prompt(), progress=not quiet)
            show(result, as_json, arguments.get("trace", False))
            raise typer.Exit(0 if result.verified else 1)

        *own, _ = inspect.signature(verb).parameters.values()
        shared = inspect.signature(_run_options).parameters.values()
        parameters = own + [parameter for parameter in shared if parameter.name not in without]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def _prompt() -> Callable[[str], bool] | None:
    """A way to ask before spending device time, if someone is at the terminal."""
    if not sys.stdin.isatty():
        return None
    from qpn.backends.spending import Prompt

    return Prompt(lambda plan: typer.confirm(f"{plan}\nSend it?", err=True))


def show(result: Reportable, as_json: bool, trace: bool = False) -> None:
    if trace:
        steps = result.trace() if hasattr(result, "trace") else "Only a neuron's run has a trace."
        print(steps, end="\n\n", file=sys.stderr if as_json else sys.stdout)
    print(json.dumps(result.to_dict(), allow_nan=False) if as_json else result.summary())
