"""Asking before device time is spent."""

import sys

from qpn.backends.base import Spending
from qpn.errors import InputError, RunPaused


class SpendingRefused(InputError):
    """A batch was not sent, as it had no approval or would not pay."""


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
    if not spending.confirm(plan):
        raise SpendingRefused("the plan was declined, so it was not sent.")
