"""What circuits and whole methods cost on a fault-tolerant machine, as text, JSON and LaTeX."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from qpn import progress
from qpn.circuits.fault_tolerant.cost import LogicalCost
from qpn.circuits.fault_tolerant.design import Design
from qpn.core.physical import Hardware, physical_cost
from qpn.printing import Cell, Notes, Part, PrintedTable, Report, heading

_COLUMNS = {
    "logical_qubits": "logical qubits",
    "toffoli_gates": "Toffoli",
    "t_gates": "T",
    "t_total": "T in all",
    "best_t_total": "at best",
    "depth": "depth",
}
_SUMMED = list(_COLUMNS)[1:]
_PHYSICAL_COLUMNS = ("physical qubits", "seconds a shot", "hours")

Rows = list[list[Cell]]


@dataclass(frozen=True)
class LogicalMethod:
    """A method's first round, as so many copies of its costliest circuit."""

    circuit: LogicalCost
    copies: int
    physical_qubits: int | None = None
    seconds_per_shot: float | None = None
    hours: float | None = None

    @property
    def totals(self) -> dict[str, int]:
        sums = {name: self.copies * getattr(self.circuit, name) for name in _SUMMED}
        return {"logical_qubits": self.circuit.logical_qubits} | sums


@dataclass(frozen=True)
class FaultTolerantResources(Report):
    """What circuits and whole methods cost on an error-corrected machine.

    A circuit's cost is for its costliest path, and has these fields:

    - `logical_qubits`, `work_qubits`, `toffoli_gates` and `measurements` are always those of the
      exported circuit.
    - So is `t_gates` if `t_is_exact`, which holds up to 120 different `rotations`. Past that,
      each counts at its mean length. `t_total` adds 4 T for each Toffoli.
    - `best_t_total` estimates that if each rotation within e took `0.53 log2(1/e) + 4.86` T, by
      mixing and a fallback (arXiv:2203.10064).
    - `depth` is in layers of T and Toffoli gates. It is an upper bound unless `depth_is_exact`,
      which holds up to about 30,000 gates.

    Attributes:
        title: The problem, in words.
        sizes: The same in numbers.
        error: The bound on each circuit's approximations.
        circuits: The cost of each kind of circuit.
        methods: For each, its costliest `circuit`, never sliced, its first round's `copies`, and
            their product as `totals`. With hardware, also `physical_qubits`, `seconds_per_shot`
            and `hours`.
        trade: The circuit `fourier` with ever more work qubits.
        hardware: The machine, if one was given.
        notes: What a reader of the tables must know.
        paper: The same for the printed algorithm at a theorem's sizes, if it was asked for.

    Example:
        >>> import qpn
        >>> found = qpn.fault_tolerant_dnf_resources(qpn.Formula([[1, 2], [3]], 3))
        >>> found.circuits["fourier"].t_gates, found.error
        (0, 0.001)
    """

    title: str
    sizes: Mapping[str, Cell]
    error: float
    circuits: dict[str, LogicalCost]
    methods: dict[str, LogicalMethod]
    trade: tuple[LogicalCost, ...]
    hardware: Hardware | None
    notes: tuple[str, ...]
    paper: "FaultTolerantResources | None" = None

    def to_dict(self) -> dict[str, Any]:
        """The fields, nested, ready for `json.dumps`. A method also has its `totals`."""
        fields = asdict(replace(self, paper=None))
        for name, method in self.methods.items():
            fields["methods"][name] |= method.totals
        del fields["title"]
        return fields.pop("sizes") | fields | {"paper": self.paper and self.paper.to_dict()}

    def _parts(self) -> list[Part]:
        return [
            heading(f"{self.title}, within an error of {self.error:.2g} a circuit"),
            *map(PrintedTable, self._tables()),
            Notes(self.notes),
            *(self.paper._parts() if self.paper else []),
        ]

    def _tables(self) -> Iterator[Rows]:
        titles = list(_COLUMNS.values())
        yield [["circuit", *titles], *([name, *_cells(c)] for name, c in self.circuits.items())]
        rows: Rows = [[name, *m.totals.values(), m.copies] for name, m in self.methods.items()]
        yield [["whole method", *titles, "copies"], *rows]
        if self.hardware:
            yield [["whole method", *_PHYSICAL_COLUMNS], *map(_physical_row, self.methods.items())]
        rows = [[cost.work_qubits, *_cells(cost)] for cost in self.trade]
        yield [["fourier, by work qubits", *titles], *rows]


def _cells(cost: LogicalCost) -> list[Cell]:
    return [getattr(cost, name) for name in _COLUMNS]


def _physical_row(named: tuple[str, LogicalMethod]) -> list[Cell]:
    name, method = named
    cells = method.physical_qubits, method.seconds_per_shot, method.hours
    return [name, *("none found" if cell is None else cell for cell in cells)]


def logical_resources(
    title: str,
    sizes: Mapping[str, Cell],
    circuits: Mapping[str, Design],
    methods: Mapping[str, tuple[Sequence[Design], int]],
    hardware: Hardware | None,
    notes: Sequence[str] = (),
) -> FaultTolerantResources:
    """Count circuits, of which one is `fourier`, and methods, given as circuits and copies."""
    fourier = circuits["fourier"]
    designs = [*circuits.values(), *(design for own, _ in methods.values() for design in own)]
    listed = list(dict.fromkeys(designs))
    costs = {design: design.cost() for design in progress.track(listed, "Counting circuits")}
    wholes = {
        name: _method([costs[design] for design in own], copies, hardware, fourier.error)
        for name, (own, copies) in methods.items()
    }
    trade = _trade(fourier, costs[fourier])
    shown = {name: costs[design] for name, design in circuits.items()}
    said = [*_exactness([*costs.values(), *trade]), *notes]
    if hardware:
        said.append(hardware.assumptions(fourier.error))
    return FaultTolerantResources(
        title, sizes, fourier.error, shown, wholes, trade, hardware, tuple(said)
    )


def general_notes(hardware: Hardware | None) -> list[str]:
    return [
        "Counts are for the costliest path. 'T in all' takes a Toffoli as 4 T, and 'at best' "
        "estimates it under the best rotation synthesis known, by mixing and a fallback. Depth is "
        "in layers of T and Toffoli gates.",
        "A method's row is its costliest circuit times its copies, run one after another.",
        *["Add --physical for physical qubits and hours."] * (hardware is None),
    ]


def _exactness(costs: Sequence[LogicalCost]) -> list[str]:
    if not all(cost.t_is_exact for cost in costs):
        return [
            "Some T counts are estimates, with each rotation at its mean length. Depth is a bound."
        ]
    return ["Depth is an upper bound."] * (not all(cost.depth_is_exact for cost in costs))


def _method(
    costs: Sequence[LogicalCost], copies: int, hardware: Hardware | None, failure: float
) -> LogicalMethod:
    """Each count is the largest among the method's circuits."""
    columns = {name: [getattr(cost, name) for cost in costs] for name in vars(costs[0])}
    most = {name: (all if "exact" in name else max)(column) for name, column in columns.items()}
    circuit = replace(costs[0], **most)
    if hardware is None:
        return LogicalMethod(circuit, copies)
    progress.report("Asking the estimator for physical qubits")
    if (found := physical_cost(circuit, hardware, failure)) is None:
        return LogicalMethod(circuit, copies)
    hours = copies * found.seconds / 3600
    return LogicalMethod(circuit, copies, found.physical_qubits, found.seconds, hours)


def _trade(design: Design, cost: LogicalCost) -> tuple[LogicalCost, ...]:
    """The fewest work qubits, the most that help, and their geometric mean."""
    fewest = design.narrowest()
    most = cost if design.work_qubits is None else replace(design, work_qubits=None).cost()
    between = math.isqrt(((fewest.work_qubits or 0) + 1) * most.work_qubits)
    rows = [cost, most]
    if (fewest.work_qubits or 0) < most.work_qubits:
        rows += [fewest.cost(), replace(design, work_qubits=between).cost()]
    by_width = {row.work_qubits: row for row in reversed(rows)}
    return tuple(by_width[width] for width in sorted(by_width))
