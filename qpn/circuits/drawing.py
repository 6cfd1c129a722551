"""Drawings that stay readable at any size: a wide circuit gets one wire a register."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from matplotlib import pyplot
from matplotlib.figure import Figure
from qiskit.circuit import CircuitInstruction, Gate, QuantumCircuit, QuantumRegister, Qubit

from qpn.errors import TooLargeError

_MOST_WIRES, _MOST_GATES = 40, 200
_MOST_DECOMPOSED_GATES = 2_000
_SHOWN_OF_A_FAMILY = 3
_NAMES_IN_A_BOX = 3
_PLAIN = {"measure", "reset", "barrier", "if_else"}


def draw_circuit(circuit: QuantumCircuit, *, decompose: int = 0) -> Figure:
    """The circuit's blocks, opened `decompose` levels deep."""
    for _ in range(decompose):
        blocks = {gate.name for gate in circuit.data if _is_block(gate)}
        if not blocks:
            break
        circuit = circuit.decompose(list(blocks))
        if len(circuit) > _MOST_DECOMPOSED_GATES:
            raise TooLargeError(
                f"decompose: that leaves {len(circuit):,} gates, and a drawing holds at most "
                f"{_MOST_DECOMPOSED_GATES:,}. Decompose less, or use a smaller problem."
            )
    most_gates = _MOST_DECOMPOSED_GATES if decompose else _MOST_GATES
    fits = circuit.num_qubits <= _MOST_WIRES and len(circuit) <= most_gates
    shown = _with_plain_blocks(circuit) if fits else _overview(circuit)
    figure = shown.draw("mpl", style="clifford", fold=30)
    pyplot.close(figure)
    return figure


def _is_block(gate: CircuitInstruction) -> bool:
    return not (gate.is_standard_gate() or gate.name in _PLAIN)


def _title(gate: CircuitInstruction) -> str:
    return gate.label or gate.name


def _with_plain_blocks(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit without its blocks' parameters, which may be whole tables."""
    shown = circuit.copy_empty_like()
    shown.global_phase = 0
    for gate in circuit.data:
        if _is_block(gate) and not (gate.clbits or gate.is_controlled_gate()):
            shown.append(_box(_title(gate), len(gate.qubits)), gate.qubits)
        else:
            shown.append(gate)
    return shown


def _box(title: str, wires: int) -> Gate:
    return Gate("box", wires, [], label=title)


@dataclass
class _Box:
    """Neighbouring gates, drawn as one."""

    is_block: bool
    titles: dict[str, None] = field(default_factory=dict)
    wires: set[int] = field(default_factory=set)

    @property
    def title(self) -> str:
        titles = list(self.titles)
        return ", ".join(titles[:_NAMES_IN_A_BOX] + ["..."] * (len(titles) > _NAMES_IN_A_BOX))


def _overview(circuit: QuantumCircuit) -> QuantumCircuit:
    """One wire for each group of qubits, and one box for each block or run of plain gates."""
    groups = list(_wire_groups(circuit))
    wire_of = {qubit: wire for wire, (_, qubits) in enumerate(groups) for qubit in qubits}
    boxes: list[_Box] = []
    latest: dict[int, int] = {}
    for gate in circuit.data:
        wires, is_block = {wire_of[qubit] for qubit in gate.qubits}, _is_block(gate)
        if not wires:
            continue
        # Nothing after the latest box on these wires touches them, so the gate may join that box.
        place = max(latest.get(wire, -1) for wire in wires)
        box = boxes[place] if place >= 0 else None
        if box is None or box.is_block != is_block or (is_block and _title(gate) not in box.titles):
            place, box = len(boxes), _Box(is_block)
            boxes.append(box)
        box.titles[_title(gate)] = None
        box.wires |= wires
        latest.update(dict.fromkeys(wires, place))
    shown = QuantumCircuit(
        *(QuantumRegister(1, f"{name} ({len(qubits)})") for name, qubits in groups)
    )
    for box in boxes[:_MOST_GATES]:
        shown.append(_box(box.title, len(box.wires)), sorted(box.wires))
    if len(boxes) > _MOST_GATES:
        shown.append(_box(f"{len(boxes) - _MOST_GATES:,} more", len(groups)), shown.qubits)
    return shown


def _wire_groups(circuit: QuantumCircuit) -> Iterator[tuple[str, list[Qubit]]]:
    """Each register, but the middle of a long family such as x0, x1, ... as one group."""
    for _, members in groupby(circuit.qregs, lambda register: register.name.rstrip("0123456789")):
        family = list(members)
        middle = family[_SHOWN_OF_A_FAMILY:-1]
        for register in family if len(middle) < 2 else family[:_SHOWN_OF_A_FAMILY]:
            yield register.name, list(register)
        if len(middle) >= 2:
            yield f"{middle[0].name}..{middle[-1].name}", [q for one in middle for q in one]
            yield family[-1].name, list(family[-1])
    if loose := [qubit for qubit in circuit.qubits if not circuit.find_bit(qubit).registers]:
        yield "q", loose
