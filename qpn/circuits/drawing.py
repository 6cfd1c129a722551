"""A circuit's diagram as a Matplotlib figure."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from qiskit.circuit import QuantumCircuit

from qpn.arguments import checked
from qpn.canvas import PaperFigure
from qpn.circuits.diagram import CHARACTER, GAP, Column, Mark, Wire, column_width, diagram

# All lengths are in units of the space between two wires.
_INCHES, _POINTS = 0.34, 9
_HALF_BOX, _LEAD = 0.39, 0.8
_FILL = "#CFE5F5"
_DIAL = [
    (0.26 * math.cos(k * math.pi / 12), 0.14 - 0.26 * math.sin(k * math.pi / 12)) for k in range(13)
]


@checked
def draw_circuit(circuit: QuantumCircuit, *, decompose: int = 0) -> Figure:
    """Draw a circuit's blocks, at a size that stays readable.

    A circuit that is too wide or too long gets one wire a register, and one box for each run of
    gates. Long ones are folded. The last measurements share a column, each with its bits' name.

    Args:
        circuit: Any circuit. Its `metadata` may hold a `title`, and the qubits' names for a
            register, as in `{"qubit_names": {"x": ["rain", "wind"]}}`.
        decompose: Open the blocks this many levels deep.

    Returns:
        A Matplotlib figure, which pyplot does not hold.

    Raises:
        TooLargeError: If opening the blocks leaves more than 2,000 gates.

    Example:
        >>> import qpn
        >>> figure = qpn.draw_circuit(qpn.circuits.fourier_circuit(qpn.example_problem()))
        >>> figure.savefig("fourier.pdf")
    """
    shown = diagram(circuit, decompose)
    pen, pitch = _Pen(ax := PaperFigure().add_axes((0, 0, 1, 1))), len(shown.wires) + 1
    ends = [
        pen.row(shown.wires, row, k * pitch, is_last=row is shown.rows[-1])
        for k, row in enumerate(shown.rows)
    ]
    pen.text(0, -1.1, shown.title, "left")
    ax.add_collection(LineCollection(pen.lines, colors="black", linewidths=0.8, zorder=1))
    ax.add_collection(PatchCollection(pen.shapes, match_original=True, zorder=2))
    ax.add_collection(LineCollection(pen.strokes, colors="black", linewidths=0.8, zorder=3))
    left = -0.5 - CHARACTER * max((len(wire.name) for wire in shown.wires), default=0)
    outcomes = max((len(wire.outcome) for wire in shown.wires), default=0)
    right = 0.5 + max(max(ends) + CHARACTER * outcomes, CHARACTER * len(shown.title))
    top, bottom = -0.8 - 0.8 * bool(shown.title), len(shown.rows) * pitch - 1.3
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    figure: Any = ax.figure
    figure.set_size_inches(_INCHES * (right - left), _INCHES * (bottom - top))
    figure.is_sized = True
    return figure


class _Pen:
    """Gathers lines, the shapes over them and the strokes on those, to draw each kind at once."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.lines: list[Any] = []
        self.shapes: list[Any] = []
        self.strokes: list[Any] = []

    def text(
        self, x: float, y: float, text: str, side: str = "center", size: float = _POINTS
    ) -> None:
        if text:
            self.ax.text(
                x,
                y,
                text,
                ha=side,
                va="center_baseline" if "\n" not in text else "center",
                size=size,
                linespacing=1,
                parse_math=False,
            )

    def row(self, wires: list[Wire], columns: list[Column], top: float, *, is_last: bool) -> float:
        """Draw one fold, and return where it ends."""
        x = _LEAD if any(len(wire.qubits) > 1 for wire in wires) else GAP / 2
        for column in columns:
            for mark in column:
                self._mark(mark, x + column_width(column) / 2, top)
            x += column_width(column)
        for y, wire in enumerate(wires, int(top)):
            self.text(-0.15, y, wire.name, "right")
            if len(wire.qubits) > 1:
                self.lines.append([(0.33, y + 0.14), (0.47, y - 0.14)])
                self.text(0.4, y - 0.33, f"{len(wire.qubits):,}", size=7)
            is_read = is_last and wire.outcome
            self.lines.append([(0, y), (x - 0.5 * bool(is_read), y)])
            if is_read:
                self.lines += [[(x - 0.5, y + dy), (x + 0.15, y + dy)] for dy in (-0.04, 0.04)]
                self.text(x + 0.25, y, wire.outcome, "left")
        return x

    def _mark(self, mark: Mark, x: float, top: float) -> None:
        self.lines.append([(x, top + mark.span[0]), (x, top + mark.span[-1])])
        for wire, is_on in mark.controls.items():
            self._shape(Circle((x, top + wire), 0.09), "black" if is_on else "white")
        for run in mark.runs:
            y, half = top + (run[0] + run[-1]) / 2, (len(run) - 1) / 2 + _HALF_BOX
            if mark.shape == "not":
                self._shape(Circle((x, y), 0.2), "white")
                self.strokes += [[(x - 0.2, y), (x + 0.2, y)], [(x, y - 0.2), (x, y + 0.2)]]
            elif mark.shape == "swap":
                self.strokes += [[(x - 0.15, y - dy), (x + 0.15, y + dy)] for dy in (-0.15, 0.15)]
            elif mark.shape == "meter":
                self._shape(Rectangle((x - 0.36, y - 0.28), 0.72, 0.56), "white")
                dial = [(x + dx, y + dy) for dx, dy in _DIAL]
                self.strokes += [dial, [(x, y + 0.14), (x + 0.2, y - 0.2)]]
                self.text(x, y - 0.47, mark.text, size=7)
            else:
                self._shape(Rectangle((x - mark.width / 2, y - half), mark.width, 2 * half), _FILL)
                self.text(x, y, mark.text, size=7.5 if "\n" in mark.text else _POINTS)

    def _shape(self, shape: Any, colour: str) -> None:
        shape.set(facecolor=colour, edgecolor="black", linewidth=0.8)
        self.shapes.append(shape)
