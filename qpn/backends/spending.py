"""Asking before device time is spent."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qpn.backends.base import Spending
from qpn.errors import InputError, RunPaused


class SpendingRefused(InputError):
    """A batch was not sent, as it had no approval or would not pay."""


class CapReached(SpendingRefused):
    """A batch was not sent, as it would have passed the cap."""


@dataclass(frozen=True)
class WithoutCap:
    """A `confirm` function for which a cap stands in, such as the terminal's prompt."""

    ask: Callable[[str], bool]

    def __call__(self, plan: str) -> bool:
        return self.ask(plan)


def resume_command(folder: Path) -> str:
    return f"qpn resume {shlex.quote(str(folder))}"


def announce(message: str) -> None:
    """Tell of anything that touches device time, even when progress is hidden."""
    print(message, file=sys.stderr, flush=True)


def stop_if_dry_run(plan: str, spending: Spending) -> None:
    if spending.dry_run:
        raise RunPaused(f"{plan}\nDry run: nothing was sent.")


def ask(plan: str, spending: Spending, remedy: str) -> None:
    """Return only if the caller confirms `plan`. `remedy` is for a caller who cannot be asked."""
    if spending.confirm is None:
        raise SpendingRefused(f"nothing was sent, as this plan has no approval.\n{plan}\n{remedy}")
    answer: object = spending.confirm(plan)
    if not isinstance(answer, bool | np.bool_):  # The text "no" would count as true.
        raise SpendingRefused(
            f"nothing was sent, as confirm returned {answer!r}. It must return True or False."
        )
    if not answer:
        raise SpendingRefused("the plan was declined, so it was not sent.")
