"""What a drawing shows, and where: wires, and columns of marks on them.

A circuit's metadata may hold a `title`, and under `qubit_names` those of each register.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import Any, Literal

from qiskit.circuit import (
    Bit,
    Clbit,
    ControlledGate,
    IfElseOp,
    ParameterExpression,
    QuantumCircuit,
    Qubit,
)
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.circuit.tools import pi_check

from qpn.circuits.gates import LazyGate
from qpn.errors import TooLargeError

# Wires for each qubit: of a circuit that is all blocks, and of any other.
_MOST_BLOCK_WIRES, _MOST_WIRES = 16, 40
_MOST_GATES, _MOST_DECOMPOSED_GATES, _MOST_BOXES = 400, 2_000, 60
_SHOWN_OF_A_FAMILY = _NAMES_IN_A_BOX = 3
_LONGEST_TEXT = 32
_PLAIN = {"measure", "reset", "barrier", "if_else"}
_TITLES = {name: name.upper() for name in get_standard_gate_name_mapping() if len(name) <= 4}
_TITLES |= {"sdg": "S†", "tdg": "T†", "rx": "Rx", "ry": "Ry", "rz": "Rz"}
_TITLES |= {"fourier": "Fourier", "h_mu": "H\N{GREEK SMALL LETTER MU}"}
# In units of the space between two wires.
CHARACTER, _PADDING, GAP, _ROW_WIDTH = 0.225, 0.5, 0.3, 30

Shape = Literal["box", "meter", "not", "swap"]


@dataclass
class Wire:
    name: str
    qubits: Sequence[Qubit]
    outcome: str = ""
    """The classical bits that it is measured into at the end."""


@dataclass
class Mark:
    """A gate, or several neighbouring ones."""

    shape: Shape
    text: str
    wires: list[int]
    controls: dict[int, bool] = field(default_factory=dict)
    clbits: Sequence[Bit] = ()

    @property
    def span(self) -> range:
        touched = [*self.wires, *self.controls]
        return range(min(touched), max(touched) + 1)

    @property
    def runs(self) -> list[list[int]]:
        """A box is drawn in linked parts, so that it hides no wire that passes by."""
        if self.shape != "box":
            return [[wire] for wire in self.wires]
        places = enumerate(sorted(self.wires))
        return [[wire for _, wire in run] for _, run in groupby(places, lambda p: p[1] - p[0])]

    @property
    def width(self) -> float:
        return max(0.72, CHARACTER * max(map(len, self.text.split("\n"))) + _PADDING)


Column = list[Mark]


@dataclass(frozen=True)
class Diagram:
    title: str
    wires: list[Wire]
    rows: list[list[Column]]
    """The columns, folded to the width of a page."""


@dataclass(frozen=True)
class _Step:
    operation: Any
    qubits: Sequence[Qubit]
    clbits: Sequence[Bit]
    is_block: bool
    condition: str = ""


def diagram(circuit: QuantumCircuit, decompose: int) -> Diagram:
    """A wire for each qubit, or for each register if the circuit is too wide or too long."""
    metadata, circuit = circuit.metadata, _opened(circuit, decompose)
    steps, outcomes = _final_measurements(list(_steps(circuit)))
    most_wires = _MOST_BLOCK_WIRES if all(step.is_block for step in steps) else _MOST_WIRES
    most_gates = _MOST_DECOMPOSED_GATES if decompose else _MOST_GATES
    names = metadata.get("qubit_names", {})
    if is_whole := circuit.num_qubits <= most_wires and len(circuit) <= most_gates:
        wires = [Wire(_bit_name(circuit, qubit, names), [qubit]) for qubit in circuit.qubits]
    else:
        wires = list(_bundles(circuit, names))
    wire_of = {qubit: k for k, wire in enumerate(wires) for qubit in wire.qubits}
    for wire in wires:
        bits = [outcomes[qubit] for qubit in wire.qubits if qubit in outcomes]
        wire.outcome = _outcome_name(circuit, bits) if bits else ""
    if is_whole:
        marks = [_mark(circuit, step, [wire_of[q] for q in step.qubits], wires) for step in steps]
    else:
        marks = _merged(steps, wire_of, len(wires))
    columns = _columns(marks)
    if outcomes:
        columns.append([Mark("meter", "", [k]) for k, wire in enumerate(wires) if wire.outcome])
    return Diagram(str(metadata.get("title", "")), wires, _folded(columns))


def column_width(column: Column) -> float:
    return max(mark.width for mark in column) + GAP


def _is_block(gate: Any) -> bool:
    return not (gate.is_standard_gate() or gate.name in _PLAIN)


def _opened(circuit: QuantumCircuit, levels: int) -> QuantumCircuit:
    for _ in range(levels):
        blocks = {gate.name for gate in circuit.data if _is_block(gate)}
        if not blocks:
            break
        circuit = circuit.decompose(list(blocks))
        if len(circuit) > _MOST_DECOMPOSED_GATES:
            raise TooLargeError(
                f"decompose: that leaves {len(circuit):,} gates, and a drawing holds at most "
                f"{_MOST_DECOMPOSED_GATES:,}. Decompose less, or use a smaller problem."
            )
    return circuit


def _steps(circuit: QuantumCircuit) -> Iterator[_Step]:
    """Each standard gate that depends on one measured bit is a step of its own."""
    for gate in circuit.data:
        match operation := gate.operation:
            case IfElseOp(condition=(Clbit() as bit, value), blocks=[body]) if all(
                each.is_standard_gate() for each in body.data
            ):
                condition = f"if {'not ' * (not value)}{_bit_name(circuit, bit)}"
                outer = dict(zip(body.qubits, gate.qubits, strict=True))
                for each in (each for each in body.data if each.qubits):
                    qubits = [outer[qubit] for qubit in each.qubits]
                    yield _Step(each.operation, qubits, [bit], False, condition)
            case _ if gate.qubits and gate.name != "barrier":
                yield _Step(operation, gate.qubits, gate.clbits, _is_block(gate))


def _final_measurements(steps: list[_Step]) -> tuple[list[_Step], dict[Qubit, Bit]]:
    """The other steps, and the bit of each measurement on which nothing later depends."""
    used: set[Bit] = set()
    others, outcomes = [], {}
    for step in reversed(steps):
        if step.operation.name == "measure" and used.isdisjoint([*step.qubits, *step.clbits]):
            outcomes[step.qubits[0]] = step.clbits[0]
        else:
            others.append(step)
        used.update(step.qubits, step.clbits)
    return others[::-1], outcomes


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def _bit_name(circuit: QuantumCircuit, bit: Bit, names: Any = ()) -> str:
    place = circuit.find_bit(bit)
    if not place.registers:
        return f"{'q' if isinstance(bit, Qubit) else 'c'}[{place.index}]"
    register, index = place.registers[0]
    if register.name in names:
        return _short(names[register.name][index])
    return _short(register.name) + f"[{index}]" * (register.size > 1)


def _outcome_name(circuit: QuantumCircuit, bits: list[Bit]) -> str:
    if len(bits) == 1:
        return _bit_name(circuit, bits[0])
    first, *others = dict.fromkeys(_bit_name(circuit, bit).partition("[")[0] for bit in bits)
    return f"{first} … {others[-1]}" if others else first


def _title(operation: Any) -> str:
    return _short(
        operation.label or _TITLES.get(operation.name) or operation.name.replace("_", " ")
    )


def _mark(circuit: QuantumCircuit, step: _Step, places: list[int], wires: list[Wire]) -> Mark:
    operation, base, controls = step.operation, step.operation, {}
    if operation.name == "measure":
        return Mark("meter", _bit_name(circuit, step.clbits[0]), places, {}, step.clbits)
    if isinstance(operation, ControlledGate):
        base, count = operation.base_gate, operation.num_ctrl_qubits
        controls = {k: bool(operation.ctrl_state >> n & 1) for n, k in enumerate(places[:count])}
        places = places[count:][: base.num_qubits]
    elif operation.name == "rccx":
        controls, places = dict.fromkeys(places[:2], True), places[2:]
    if not step.condition and (base.name == "swap" or (base.name == "x" and controls)):
        return Mark("not" if base.name == "x" else "swap", "", places, controls)
    lines, values = [_title(base)], operation.params
    # A block's parameters may be whole tables.
    if 0 < len(values) <= 4 and all(
        isinstance(v, int | float | ParameterExpression) for v in values
    ):
        lines[0] += f"({', '.join(_short(pi_check(value, ndigits=3)) for value in values)})"
    if not isinstance(base, LazyGate) and any(a > b for a, b in pairwise(places)):
        lines.append(_short(f"on {', '.join(wires[k].name for k in places)}"))
    return Mark(
        "box", "\n".join(filter(None, [*lines, step.condition])), places, controls, step.clbits
    )


def _bundles(circuit: QuantumCircuit, names: Any) -> Iterator[Wire]:
    """Each register, but the middle of a long family such as x0, x1, ... as one wire."""
    for _, family in groupby(circuit.qregs, lambda register: register.name.rstrip("0123456789")):
        wires = [Wire(_short(register.name), register) for register in family]
        if len(wires) == 1 and (wires[0].name in names or len(circuit.qregs) == 1):
            wires = [Wire(_bit_name(circuit, qubit, names), [qubit]) for qubit in wires[0].qubits]
        if len(middle := wires[_SHOWN_OF_A_FAMILY:-1]) > 1:
            qubits = [qubit for wire in middle for qubit in wire.qubits]
            wires[_SHOWN_OF_A_FAMILY:-1] = [Wire(f"{middle[0].name} … {middle[-1].name}", qubits)]
        yield from wires
    if loose := [qubit for qubit in circuit.qubits if not circuit.find_bit(qubit).registers]:
        yield Wire("q", loose)


def _merged(steps: Iterable[_Step], wire_of: dict[Qubit, int], wires: int) -> list[Mark]:
    """One box for each block, and for each run of plain gates."""
    boxes: list[tuple[dict[str, None], set[int]]] = []
    latest_on: dict[Bit, int] = {}
    places_of_sort: dict[tuple[int, str | None], set[int]] = defaultdict(set)
    for step in steps:
        title, on = _title(step.operation), {wire_of[qubit] for qubit in step.qubits}
        sorts = [places_of_sort[wire, title if step.is_block else None] for wire in on]
        # A gate joins the first box of its own sort that keeps the order on its bits.
        bits = [*step.qubits, *step.clbits]
        earliest = max(latest_on.get(bit, -1) for bit in bits) + step.is_block
        place = min((n for places in sorts for n in places if n >= earliest), default=len(boxes))
        if place == len(boxes):
            boxes.append(({}, set()))
        boxes[place][0][title] = None
        boxes[place][1].update(on)
        latest_on.update(dict.fromkeys(bits, place))
        for places in sorts:
            places.add(place)
    marks = []
    for titles, on in boxes[:_MOST_BOXES]:
        shown = [*titles][:_NAMES_IN_A_BOX] + ["…"] * (len(titles) > _NAMES_IN_A_BOX)
        marks.append(Mark("box", ", ".join(shown), sorted(on)))
    if len(boxes) > _MOST_BOXES:
        marks.append(Mark("box", f"{len(boxes) - _MOST_BOXES:,} more", list(range(wires))))
    return marks


def _columns(marks: Iterable[Mark]) -> list[Column]:
    columns: list[Column] = []
    free: dict[int | Bit, int] = {}
    for mark in marks:
        keys = [*mark.span, *mark.clbits]
        place = max(free.get(key, 0) for key in keys)
        columns += [[]] * (place == len(columns))
        columns[place].append(mark)
        free |= dict.fromkeys(keys, place + 1)
        if mark.shape != "meter":  # Gates that read one bit can share a column.
            free |= dict.fromkeys(mark.clbits, place)
    return columns


def _folded(columns: list[Column]) -> list[list[Column]]:
    """Into rows of about equal length."""
    *starts, total = accumulate(map(column_width, columns), initial=0.0)
    rows: list[list[Column]] = [[] for _ in range(1 + int(total / _ROW_WIDTH))]
    for start, column in zip(starts, columns, strict=True):
        rows[int(start / total * len(rows))].append(column)
    return rows
