"""A circuit's diagram as a LaTeX document, in TikZ's library quantikz."""

from qiskit.circuit import QuantumCircuit

from qpn.circuits.diagram import Column, Wire, diagram
from qpn.printing import latex_text

# Newer TeX distributions keep this library, where the package quantikz now loads quantikz2.
_PREAMBLE = r"""\documentclass[border=4pt, multi=fold]{standalone}
\usepackage[T1]{fontenc}
\usepackage{lmodern, amssymb, tikz}
\usetikzlibrary{quantikz}
\newenvironment{fold}{}{}
\begin{document}"""


def latex_source(circuit: QuantumCircuit, decompose: int) -> str:
    """Each fold is a page, and its `quantikz` environment can be pasted into a paper."""
    shown = diagram(circuit, decompose)
    lines = [_PREAMBLE]
    for row in shown.rows:
        title = rf"\hbox{{{latex_text(shown.title)}}}" * (row is shown.rows[0])
        fold = _fold(shown.wires, row, is_last=row is shown.rows[-1])
        lines += [rf"\begin{{fold}}\vbox{{{title}\hbox{{%", fold + "%", r"}}\end{fold}"]
    return "\n".join([*lines, "\\end{document}\n"])


def _fold(wires: list[Wire], columns: list[Column], *, is_last: bool) -> str:
    grid = [[r"\qw"] * len(columns) for _ in wires]
    for x, column in enumerate(columns):
        for mark in column:
            for y, is_on in mark.controls.items():
                grid[y][x] = r"\control{}" if is_on else r"\ocontrol{}"
            for first, *others in mark.runs:
                grid[first][x] = {
                    "not": r"\targ{}",
                    "swap": r"\targX{}",
                    "meter": rf"\meter{{{_lines(mark.text)}}}",
                    "box": rf"\gate[{1 + len(others)}]{{{_lines(mark.text)}}}",
                }[mark.shape]
            if len(mark.runs) + len(mark.controls) > 1:
                grid[mark.span[0]][x] += rf"\vqw{{{len(mark.span) - 1}}}"
    lines = []
    for wire, cells in zip(wires, grid, strict=True):
        lead = rf"\qwbundle{{{len(wire.qubits)}}}" if len(wire.qubits) > 1 else r"\qw"
        end = rf"\rstick{{{_lines(wire.outcome)}}}\cw" if is_last and wire.outcome else r"\qw"
        lines.append(" & ".join([rf"\lstick{{{_lines(wire.name)}}}", lead, *cells, end]))
    pitch = 1.2 if any("\n" in mark.text for column in columns for mark in column) else 0.8
    spacing = f"row sep={{{pitch}cm, between origins}}, column sep=0.35cm"
    start = rf"\begin{{quantikz}}[{spacing}]"
    return "\n".join([start, " \\\\\n".join(lines), r"\end{quantikz}"])


def _lines(text: str) -> str:
    lines = [rf"\mbox{{{latex_text(line)}}}" for line in text.splitlines()]
    return r"\shortstack{" + r"\\".join(lines) + "}" if len(lines) > 1 else "".join(lines)
