"""Drawings that stay readable at any size: a wide circuit gets one wire a register."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from matplotlib import pyplot
from matplotlib.figure import Figure
from qiskit.circuit import CircuitInstruction, Gate, QuantumCircuit, QuantumRegister, Qubit

from qpn.arguments import checked
from qpn.errors import TooLargeError

_MOST_WIRES, _MOST_GATES = 40, 400
_MOST_DECOMPOSED_GATES = 2_000
_SHOWN_OF_A_FAMILY = 3
_NAMES_IN_A_BOX = 3
_PLAIN = {"measure", "reset", "barrier", "if_else"}


@checked
def draw_circuit(circuit: QuantumCircuit, *, decompose: int = 0) -> Figure:
    """Draw a circuit's blocks, at a size that stays readable.

    A circuit that is too wide or too long gets one wire a register, and one box for each run of
    gates.

    Args:
        circuit: Any circuit.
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
    figure = shown.draw("mpl", style={"name": "clifford", "gatefacecolor": "#CFE5F5"}, fold=30)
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
    # The margin keeps a title clear of the numbers that Qiskit writes on a box's wires.
    return Gate("box", wires, [], label=f"  {title}  ")


@dataclass
class _Box:
    """Neighbouring gates, drawn as one."""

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
    latest_on: dict[Qubit, int] = {}
    places_of_sort: dict[tuple[int, str | None], set[int]] = defaultdict(set)
    for gate in (gate for gate in circuit.data if gate.qubits):
        wires = {wire_of[qubit] for qubit in gate.qubits}
        sorts = [places_of_sort[wire, _title(gate) if _is_block(gate) else None] for wire in wires]
        # A gate joins the first box of its own sort that keeps the order on its qubits.
        earliest = max(latest_on.get(qubit, 0) for qubit in gate.qubits)
        place = min((n for places in sorts for n in places if n >= earliest), default=len(boxes))
        if place == len(boxes):
            boxes.append(_Box())
        boxes[place].titles[_title(gate)] = None
        boxes[place].wires |= wires
        latest_on.update(dict.fromkeys(gate.qubits, place))
        for places in sorts:
            places.add(place)
    shown = QuantumCircuit(
        *(
            QuantumRegister(1, name + f" ({len(qubits)})" * (len(qubits) > 1))
            for name, qubits in groups
        )
    )
    for box in boxes[:_MOST_GATES]:
        shown.append(_box(box.title, len(box.wires)), sorted(box.wires))
    if len(boxes) > _MOST_GATES:
        shown.append(_box(f"{len(boxes) - _MOST_GATES:,} more", len(groups)), shown.qubits)
    return shown


def _wire_groups(circuit: QuantumCircuit) -> Iterator[tuple[str, list[Qubit]]]:
    """Each register, but the middle of a long family such as x0, x1, ... as one group."""
    if len(circuit.qregs) == 1 and circuit.num_qubits <= _MOST_WIRES:
        yield from ((f"{circuit.qregs[0].name}{k}", [q]) for k, q in enumerate(circuit.qubits))
        return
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
