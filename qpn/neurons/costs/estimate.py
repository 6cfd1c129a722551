"""The cost of learning a periodic neuron, before anything is run."""

from dataclasses import asdict, dataclass
from typing import Any

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.cost import Cost, cost_table
from qpn.circuits.experiment import Style
from qpn.core.options import NeuronGoal
from qpn.model.problem import Problem, example_problem
from qpn.neurons.costs.circuits import circuit_cost
from qpn.neurons.costs.methods import MethodCost, method_costs
from qpn.neurons.costs.paper import PaperResources, paper_resources, paper_tables
from qpn.neurons.encoding import example_state
from qpn.neurons.oracles.circuit import planned_measured_copies
from qpn.neurons.requests import KINDS
from qpn.neurons.states import ExampleState
from qpn.printing import Notes, Part, Report, heading

# The default epsilon of one cosine, for the theorems, which need a number.
PAPER_EPSILON = 0.01


@dataclass(frozen=True)
class Resources(Report):
    """What a periodic neuron costs, as `qpn.estimate_resources` counts it.

    Attributes:
        dimension: The number of coordinates.
        bits: The width of each.
        encoding: The label's: register or amplitude.
        oracle: How the label is made, such as table, arithmetic or series.
        circuits: The `Cost` of each kind of circuit on the whole state. `fourier` transforms
            every coordinate, and `shift-test` shifts coordinate 0 by one step.
        methods: For each quantum method, the fields of a `Cost` as upper bounds for its largest
            circuit, and the `copies` and `queries` of its first round. A run that is not verified
            by then takes more. `sliced` says that the oracle draws the inputs that a circuit
            traces out, and runs a table on the rest.
        paper: If it was asked for: the theorem's `sizes` (`m1`, `m2`, `truncation`, `tolerance`,
            `queries`, `copies_per_query`, `gradient_steps`), its `circuits` and `copies`, the
            `constants` chosen, and whether the problem meets its `conditions` and is `flat`.
        notes: What a reader of the tables must know.
        measured_copies: For your own circuit, those of each method's `copies` that are measured as
            they are, to inspect the state or for examples.

    Example:
        >>> import qpn
        >>> found = qpn.estimate_resources()
        >>> list(found.circuits), found.circuits["state"].qubits
        (['inputs', 'state', 'fourier', 'shift-test'], 19)
    """

    dimension: int
    bits: int
    encoding: str
    oracle: str
    circuits: dict[str, Cost]
    methods: dict[str, MethodCost]
    paper: PaperResources | None
    notes: tuple[str, ...]
    measured_copies: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The fields, nested, ready for `json.dumps`."""
        return asdict(self)

    def _parts(self) -> list[Part]:
        return [
            heading(describe(self.dimension, self.bits, self.encoding, self.oracle)),
            cost_table("circuit", self.circuits),
            cost_table("method", self.methods, "copies", "queries"),
            Notes(self.notes),
            *(paper_tables(self.paper) if self.paper else []),
        ]


@checked
def estimate_resources(
    problem: Problem | None = None,
    *,
    epsilon: float | None = None,
    paper: bool = False,
    style: Style | None = None,
) -> Resources:
    """Count qubits, gates, depth, copies and queries, for each circuit and each quantum method.

    The counts come from formulas, so the problem may be far too large to learn.

    Args:
        problem: By default, the built-in one.
        epsilon: The loss to reach, which sets the sizes that the problem leaves out.
        paper: Also give the sizes that Theorem 5 (uniform inputs) or 9 demands, and check their
            assumptions. Without `epsilon`, that is for a loss of 0.01.
        style: Count the measured circuits as written for a line, or with feed-forward.

    Returns:
        The tables of `qpn resources`.

    Raises:
        InputError: For an epsilon out of range, or a theorem's sizes that are too large to count.

    Example:
        >>> import qpn
        >>> found = qpn.estimate_resources(qpn.random_neuron(100, inputs={"bits": 8}, seed=1))
        >>> found.methods["joint"].qubits, found.methods["joint"].two_qubit_gates
        (801, 4300)
    """
    style = style or Style()
    problem, state, learned = counted_states(problem, epsilon)
    setting = problem.setting
    circuits = {kind: circuit_cost(state, kind, style) for kind in KINDS}
    measured = planned_measured_copies(problem, epsilon)
    methods = method_costs(problem, learned, style, measured)
    return Resources(
        setting.dimension,
        setting.bits,
        setting.encoding,
        state.kind,
        circuits,
        methods,
        paper_resources(problem, float(epsilon or PAPER_EPSILON)) if paper else None,
        (*_notes(setting.bits, methods), *measured_notes(measured)),
        measured,
    )


def counted_states(
    problem: Problem | None, epsilon: float | None
) -> tuple[Problem, ExampleState, ExampleState]:
    """The problem with all its sizes, the state that `qpn circuit` builds, and that of a run.

    They differ only for a network, which a run also centres and scales.
    """
    problem = problem or example_problem()
    sized = problem.sized_for(NeuronGoal(epsilon=epsilon).epsilon)
    built = learned = example_state(sized)
    if problem.target.network:
        built = example_state(problem.replace(label={"bits": sized.label.bits}))
    return sized, built, learned


def describe(dimension: int, bits: int, encoding: str, oracle: str) -> str:
    return f"d = {dimension:,}, {bits} bits a coordinate, {encoding} label ({oracle} oracle)"


def measured_notes(measured: int) -> list[str]:
    return [
        f"Each method's copies include {measured:,} of your own state that are measured as they "
        "are: to inspect it and, for a register label without a function, as examples."
    ] * bool(measured)


def _notes(bits: int, methods: dict[str, MethodCost]) -> tuple[str, ...]:
    notes = [
        "Rotations and depth (in layers of two-qubit gates) are upper bounds.",
        "A method's row is its largest circuit, and the copies and queries of its first round. "
        "A run that is not verified by then takes more.",
    ]
    if sliced := [name for name, cost in methods.items() if cost.sliced]:
        notes.append(
            f"For {' and '.join(sliced)}, the oracle draws the inputs that a circuit traces out, "
            "and runs a table on the rest. The row is for the costliest such table."
        )
    if bits > limits.LEARNABLE_COORDINATE_BITS:
        notes.append(
            f"qpn learn takes at most {limits.LEARNABLE_COORDINATE_BITS} bits a coordinate."
        )
    return tuple(notes)
