"""The one gate that every batch passes, on any backend, before anything is spent."""

import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qpn.backends.base import Backend, Batch, Quote, Spending, SpendingRefused, all_engines
from qpn.errors import RunPaused
from qpn.model.arrays import Booleans


@dataclass(frozen=True)
class Prompt:
    """The terminal's `confirm`, which is asked only for device time that no cap covers."""

    ask: Callable[[str], bool]

    def __call__(self, plan: str) -> bool:
        return self.ask(plan)


class Gate(Backend):
    """Runs a batch on `backend` only on the caller's terms.

    `description` is the profile that it was opened from, if the backend does not know that.
    """

    def __init__(
        self,
        backend: Backend,
        spending: Spending,
        description: str | dict[str, object] | None = None,
    ) -> None:
        self.name, self.spends_device_time = backend.name, backend.spends_device_time
        self.is_offline, self.emulated = backend.is_offline, backend.emulated
        self.backend, self._spending, self._description = backend, spending, description

    def run(self, batch: Batch) -> list[Booleans]:
        outcomes = self._run(batch)
        self.engine = all_engines([self.engine, self.backend.engine])
        return outcomes

    def _run(self, batch: Batch) -> list[Booleans]:
        spending, is_free = self._spending, not self.spends_device_time
        always_asks = spending.confirm is not None and not isinstance(spending.confirm, Prompt)
        if is_free and not (always_asks or spending.dry_run):
            return self.backend.run(batch)
        quote = self.backend.quote(batch, spending)
        if spending.dry_run:
            verdict = f"\nIt would be refused, as {quote.refusal}" if quote.refusal else ""
            verb = "run" if is_free else "sent"
            raise RunPaused(f"{quote.text}{verdict}\nDry run: nothing was {verb}.")
        if quote.refusal:
            refusal = f"{quote.refusal} Nothing was sent for this plan:\n{quote.text}"
            raise type(quote.refusal)(refusal)
        if not quote.is_paid_for:
            if always_asks or not quote.is_capped:
                self._ask(quote)
            else:
                announce(quote.text)
        return quote.run()

    def collect(self, folder: Path, index: int, spending: Spending) -> list[Booleans] | None:
        return self.backend.collect(folder, index, spending)

    def description(self) -> str | dict[str, object]:
        return self._description or self.backend.description()

    def _ask(self, quote: Quote) -> None:
        if self._spending.confirm is None:
            raise SpendingRefused(
                f"nothing was sent, as this plan has no approval.\n{quote.text}\n{quote.remedy}"
            )
        answer: object = self._spending.confirm(quote.text)
        if not isinstance(answer, bool | np.bool_):  # The text "no" would count as true.
            raise SpendingRefused(
                f"nothing was sent, as confirm returned {answer!r}. It must return True or False."
            )
        if not answer:
            raise SpendingRefused("the plan was declined, so it was not sent.")


def resume_command(folder: Path) -> str:
    return f"qpn resume {shell_word(str(folder))}"


def shell_word(text: str) -> str:
    """`text` as one argument. Windows' shells know no single quotes, and no path has a double."""
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w.:/\\-]+", text):
        return text
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", text) + '"'


def announce(message: str) -> None:
    """Tell of anything that touches device time, even when progress is hidden."""
    print(message, file=sys.stderr, flush=True)
