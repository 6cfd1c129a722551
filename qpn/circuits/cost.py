"""The size of a circuit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from qiskit.circuit import IfElseOp, Operation, QuantumCircuit

from qpn.printing import PrintedTable

_TWO_QUBIT_GATES = ("cx", "cz", "ecr")


@dataclass(frozen=True)
class Cost:
    """The size of a circuit in CX or CZ gates and one-qubit gates, before any routing.

    A gate's `cost()` gives one from formulas, without building the circuit. Then `qubits` and
    `two_qubit_gates` are exact, and `rotations` and `depth` are upper bounds. `a + b` is the cost
    of b after a, on the same qubits.

    Attributes:
        qubits: The width, work qubits included.
        two_qubit_gates: CX, CZ or ECR gates.
        rotations: One-qubit gates that have an angle.
        depth: The number of layers of two-qubit gates.

    Example:
        >>> import qpn
        >>> gate = qpn.circuits.FourierGate(8)
        >>> gate.cost().two_qubit_gates, qpn.circuits.Cost.of(gate.definition).two_qubit_gates
        (35, 35)
    """

    qubits: int = 0
    two_qubit_gates: int = 0
    rotations: int = 0
    depth: int = 0

    @classmethod
    def of(cls, circuit: QuantumCircuit) -> Self:
        """The cost of any `circuit`, counted gate by gate."""
        layers = [0] * circuit.num_qubits
        two_qubit_gates = rotations = 0
        for operation, qubits in _decomposed(circuit, range(circuit.num_qubits)):
            if operation.name in _TWO_QUBIT_GATES:
                first, second = qubits
                layers[first] = layers[second] = 1 + max(layers[first], layers[second])
                two_qubit_gates += 1
            elif operation.params:
                rotations += 1
        return cls(circuit.num_qubits, two_qubit_gates, rotations, max(layers, default=0))

    @classmethod
    def side_by_side(cls, costs: Iterable["Cost"]) -> Self:
        """The cost of circuits on separate qubits, from their `costs`."""
        parts = list(costs)
        return cls(
            sum(part.qubits for part in parts),
            sum(part.two_qubit_gates for part in parts),
            sum(part.rotations for part in parts),
            max((part.depth for part in parts), default=0),
        )

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            max(self.qubits, other.qubits),
            self.two_qubit_gates + other.two_qubit_gates,
            self.rotations + other.rotations,
            self.depth + other.depth,
        )

    def on(self, qubits: int) -> "Cost":
        """The same gates in a circuit of this width."""
        return replace(self, qubits=qubits)


def cost_table(heading: str, costs: Mapping[str, Cost], *more_fields: str) -> PrintedTable:
    fields = ("qubits", "two_qubit_gates", "rotations", "depth", *more_fields)
    titles = [field.replace("two_", "two-").replace("_", " ") for field in fields]
    rows = ([name, *(getattr(cost, field) for field in fields)] for name, cost in costs.items())
    return PrintedTable([[heading, *titles], *rows])


def _decomposed(
    circuit: QuantumCircuit, places: Sequence[int]
) -> Iterator[tuple[Operation, list[int]]]:
    place = dict(zip(circuit.qubits, places, strict=True))
    for step in circuit.data:
        operation, qubits = step.operation, [place[qubit] for qubit in step.qubits]
        if isinstance(operation, IfElseOp):
            for block in operation.blocks:
                yield from _decomposed(block, qubits)
        elif step.is_standard_gate() and (len(qubits) == 1 or step.name in _TWO_QUBIT_GATES):
            yield operation, qubits
        elif operation.definition is not None:
            yield from _decomposed(operation.definition, qubits)
