"""Reports of tables and notes, as plain text, as HTML for a notebook, and as LaTeX."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from typing import Any

_WIDTH = 88
_NAME_WIDTH = 16
SHOWN = 10
"""The most items of a list that a report holds."""

Cell = str | int | float


@dataclass(frozen=True)
class PrintedTable:
    """A heading and then rows, with the first column to the left and the others to the right."""

    rows: Sequence[Sequence[Cell]]

    def text(self) -> str:
        cells = [[cell_text(cell) for cell in row] for row in self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = ([name.ljust(first), *map(str.rjust, rest, widths)] for name, *rest in cells)
        return "\n".join(map("  ".join, lines))

    def html(self) -> str:
        heading, *body = self.rows
        rows = "".join(_html_row(row, "td", "right") for row in body)
        return f"<table><thead>{_html_row(heading, 'th', 'right')}</thead>{rows}</table>"

    def latex(self) -> str:
        return _tabular("l" + "r" * (len(self.rows[0]) - 1), self.rows[:1], self.rows[1:])


@dataclass(frozen=True)
class Fields:
    """A title, and under it a text for each name."""

    title: str
    rows: Sequence[tuple[str, str]]

    def text(self) -> str:
        lines = (f"  {name:<{_NAME_WIDTH}} {text}" for name, text in self.rows)
        return "\n".join([self.title, *lines])

    def html(self) -> str:
        title = f'<tr><th colspan="2" style="text-align:left">{escape(self.title)}</th></tr>'
        rows = "".join(_html_row(row, "td", "left") for row in self.rows)
        return f"<table><thead>{title}</thead>{rows}</table>"

    def latex(self) -> str:
        return _comment(self.title) + "\n" + _tabular(r"lp{0.7\linewidth}", self.rows)


@dataclass(frozen=True)
class Notes:
    """Sentences in a list, or without `bullet` each a paragraph."""

    notes: Sequence[str]
    bullet: bool = True

    def text(self) -> str:
        wrapper = textwrap.TextWrapper(_WIDTH, initial_indent="- ", subsequent_indent="  ")
        return "\n".join(map(wrapper.fill, self.notes) if self.bullet else self.notes)

    def html(self) -> str:
        tag = "li" if self.bullet else "p"
        items = "".join(f"<{tag}>{escape(note)}</{tag}>" for note in self.notes)
        return f"<ul>{items}</ul>" if self.bullet else items

    def latex(self) -> str:
        return _comment(self.text())


Part = PrintedTable | Fields | Notes


class Report:
    """Shows itself from one list of parts, so that all its forms say the same."""

    def _parts(self) -> list[Part]:
        raise NotImplementedError

    def summary(self) -> str:
        """The text for people that the command prints. A notebook shows the same as tables."""
        return "\n\n".join(part.text() for part in self._parts())

    def latex(self) -> str:
        """The same tables for LaTeX, which need no package. Notes become comments."""
        return "\n\n".join(part.latex() for part in self._parts())

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading a user's dollar signs as mathematics.
        parts = "".join(part.html() for part in self._parts())
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": self.summary(), "text/html": self._repr_html_()}


def heading(text: str) -> Notes:
    return Notes([text], bullet=False)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, int):
        return f"{cell:,}" if cell < 10**10 else f"{Decimal(cell):.2e}"
    return f"{cell:.3g}" if isinstance(cell, float) else cell


def listed(items: Sequence[Any], text: Callable[[Any], str] = str) -> str:
    """The first few, and how many there are if that is not all."""
    more = f", ... ({len(items):,} in all)" if len(items) > SHOWN else ""
    return ", ".join(map(text, items[:SHOWN])) + more


def latex_text(text: str) -> str:
    """A user's text on one line, with nothing left that LaTeX would read as a command."""
    from pylatexenc.latexencode import unicode_to_latex

    line = " ".join(text.split())
    line = unicode_to_latex(line, unknown_char_policy="replace", unknown_char_warning=False)
    return line.replace("|", r"\textbar{}")


def _html_row(row: Sequence[Cell], tag: str, side: str) -> str:
    cells = (
        f'<{tag} style="text-align:{side if place else "left"};white-space:pre-wrap">'
        f"{escape(cell_text(cell))}</{tag}>"
        for place, cell in enumerate(row)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _tabular(columns: str, *blocks: Sequence[Sequence[Cell]]) -> str:
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    for rows in blocks:
        lines += [*(" & ".join(map(_latex_cell, row)) + r" \\" for row in rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        # After a row's end, LaTeX would take a bracket for the start of an option.
        return "{}" * cell.startswith(("[", "*")) + latex_text(cell)
    digits, _, power = cell_text(cell).replace(",", "{,}").partition("e")
    return rf"${digits} \times 10^{{{int(power)}}}$" if power else f"${digits}$"


def _comment(text: str) -> str:
    return "\n".join(f"% {line}" for line in text.splitlines())
