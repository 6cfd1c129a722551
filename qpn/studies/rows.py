"""What a sweep returns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from qpn.printing import Cell, Part, PrintedTable, Report, heading
from qpn.studies.results import Row, setting_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SETTINGS_SHOWN, _LONGEST_SETTING = 40, 30


class SweepRows(Report, list[Row]):
    """A row for each task of a study."""

    notes: tuple[str, ...] = ()
    """Says if another version of qpn made some of them, or if the file holds other rows too."""

    @property
    def counts(self) -> dict[str, int]:
        """How many tasks there are, how many were verified and how many failed."""
        return _counts(self)

    def plot(self, *arguments: Any, **options: Any) -> "Axes":
        """Draw the rows. It takes what `qpn.plot_sweep` takes after them, and returns the axes."""
        from qpn.studies.plotting import plot_sweep  # Matplotlib is slow to import.

        return plot_sweep(self, *arguments, **options)

    def _parts(self) -> list[Part]:
        """The counts, also for each combination of settings if there are not too many."""
        totals = heading(", ".join(f"{count:,} {name}" for name, count in self.counts.items()))
        columns = setting_names(self[0] if self else ())
        names = [name for name in columns if len({row[name] for row in self}) > 1]
        groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in self:
            groups[tuple("" if row[name] is None else str(row[name]) for name in names)].append(row)
        if not 1 < len(groups) <= _SETTINGS_SHOWN:
            return [totals]
        lines: list[list[Cell]] = [
            [*(text[:_LONGEST_SETTING] for text in settings), *_counts(rows).values()]
            for settings, rows in groups.items()
        ]
        return [totals, PrintedTable([[*names, *self.counts], *lines])]


def _counts(rows: Sequence[Row]) -> dict[str, int]:
    verified, failed = (sum(bool(row[name]) for row in rows) for name in ("verified", "error"))
    return {"tasks": len(rows), "verified": verified, "failed": failed}
