"""From an experiment to a circuit on a device's physical qubits."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, Target, TranspilerError, generate_preset_pass_manager

from qpn import limits
from qpn.backends.device.fan_out import route_on_tree, widest_fan_out
from qpn.backends.device.faults import (
    Suppression,
    bits_of,
    faultless_share,
    register_shares,
    timeline,
)
from qpn.backends.device.isa import with_open_angles_in_rz
from qpn.backends.device.line import Costs, best_line, working_part
from qpn.backends.device.parities import Parities, without_last_cx
from qpn.backends.device.tiling import Tiling, best_tiling, register_groups
from qpn.circuits.experiment import Experiment, Style
from qpn.circuits.unroll import ELEMENTARY, unroll
from qpn.errors import TooLargeError

MAX_BROADCASTS = 2400
"""How many measured bits the circuits of one of IBM's jobs may feed forward."""
DEFAULT_SUPPRESSION = Suppression(decoupling=True, twirled_readout=True)
_GATES = ELEMENTARY | {"cp", "rzz", "swap"}
_FEW_ANGLES = 64
_SECONDS_PER_LAYER = 1.3e-7
# Past this width the transpiler's own layout is slow to find, and loses to a line or a tree.
NARROW = 32
# Only Clifft can simulate a wide tree, so one must raise the faultless share this many times.
_TREE_GAIN = 2
Writer = Callable[[Experiment], QuantumCircuit]
"""Gives the circuit that one backend can run."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A circuit that a device can run, with its forecast."""

    circuit: QuantumCircuit
    qubits: int
    two_qubit_gates: int
    seconds: float
    usable_share: float
    """The share of shots with no fault at all."""
    register_shares: tuple[float, ...] = ()
    """For each classical register, the share with no fault on the qubits that it reads."""
    broadcasts: int = 0
    """The measured bits that it feeds forward."""
    parities: Parities = ()
    """What is left to do to its classical bits."""
    is_tree: bool = False

    @classmethod
    def of(
        cls, circuit: QuantumCircuit, target: Target, suppression: Suppression | None = None
    ) -> "Placed":
        steps, seconds = timeline(circuit, target, suppression)
        branches = [step.instruction for step in steps if step.instruction.is_control_flow()]
        return cls(
            circuit,
            len({qubit for step in steps for qubit in step.qubits}),
            sum(len(s.qubits) == 2 and not s.instruction.is_control_flow() for s in steps),
            seconds,
            faultless_share(steps),
            register_shares(steps, circuit.cregs),
            sum(len(set(bits_of(branch))) for branch in branches),
        )


@dataclass(frozen=True)
class _Way:
    """One way to place circuits of one width."""

    style: Style
    width: int
    passes: PassManager
    tiling: Tiling | None = None


class Device:
    """Places experiments in whichever way leaves the most usable shots.

    The ways are a good line, a tree and the transpiler's own layout, each with and without
    mid-circuit measurement. They are compared on the first experiment of each size, and the best is
    kept. `dynamic` demands or forbids mid-circuit measurement. Without `parities`, a placed
    circuit's classical bits are the outcome as they stand, and no tree is tried.
    """

    def __init__(
        self,
        name: str,
        target: Target,
        dynamic: bool | None = None,
        suppression: Suppression | None = DEFAULT_SUPPRESSION,
        *,
        parities: bool = True,
    ) -> None:
        self.name, self.target, self.suppression = name, target, suppression
        self._working, self._parities = working_part(target), parities
        able = {"if_else", "reset"} <= set(target.operation_names)
        self._dynamic = sorted(
            {able and each for each in ([False, True] if dynamic is None else [dynamic])}
        )
        self.trees = parities
        """Whether a tree is among the ways. Aer takes minutes for one shot of a wide one."""
        self._chosen: dict[tuple[int, int], _Way] = {}
        self._templates: dict[Hashable, Placed] = {}

    def place(self, experiment: Experiment) -> Placed:
        template = self.place_template(experiment)
        return replace(template, circuit=experiment.bind(template.circuit))

    def place_template(self, experiment: Experiment) -> Placed:
        """The circuit with its angles open. All experiments that share it are placed once."""
        key = experiment.template_key
        if key is None:
            return self._place(experiment)
        if key not in self._templates:
            self._templates[key] = self._place(experiment)
        return self._templates[key]

    def _place(self, experiment: Experiment) -> Placed:
        check_width(experiment.num_qubits, self.name, self.target.num_qubits)
        size = experiment.num_qubits, experiment.num_bits
        way = self._chosen.get(size)
        if way and (placed := self._placed(*self._written(experiment, way.style), way)):
            return placed
        tried = [pair for dynamic in self._dynamic for pair in self._try(experiment, dynamic)]
        if not tried:
            raise TooLargeError(
                f"{self.name} has no {experiment.num_qubits} connected qubits that work. "
                "Use another device, or a problem with fewer bits."
            )
        placed, way = max(tried, key=lambda pair: _merit(pair[0]))
        if not (way.style.line or way.tiling):
            # Later circuits of this size start from the same qubits, which saves the search.
            layout = placed.circuit.layout.initial_index_layout(filter_ancillas=True)
            way = replace(way, passes=self._passes(layout, _level(placed.circuit)))
        self._chosen[size] = way
        return placed

    def _try(self, experiment: Experiment, dynamic: bool) -> Iterator[tuple[Placed, _Way]]:
        found = False
        for style in Style(line=True, dynamic=dynamic), Style(dynamic=dynamic):
            circuit, parities = self._written(experiment, style)
            way = self._on_line(circuit, style) if style.line else self._on_tree(circuit, style)
            if way and (placed := self._placed(circuit, parities, way)):
                found = True
                yield placed, way
        if circuit.num_qubits <= NARROW or not found:
            way = _Way(style, circuit.num_qubits, self._passes(None, _level(circuit)))
            if placed := self._placed(circuit, parities, way):
                yield placed, way

    def _on_line(self, circuit: QuantumCircuit, style: Style) -> _Way | None:
        layers = circuit.depth(lambda step: len(step.qubits) == 2)
        line = best_line(self._costs(circuit, layers, 1), circuit.num_qubits)
        return (
            _Way(style, circuit.num_qubits, self._passes(line, _level(circuit))) if line else None
        )

    def _on_tree(self, circuit: QuantumCircuit, style: Style) -> _Way | None:
        """For a circuit in which one qubit meets most of the others at once."""
        if not self.trees:
            return None
        width, (hub, reach) = circuit.num_qubits, widest_fan_out(circuit)
        if 2 * reach <= width or reach < 2:
            return None
        sizes = [len(group) for group in register_groups(circuit, hub)]
        tiling = best_tiling(self._costs(circuit, 6 * math.sqrt(width), 2), sizes)
        return _Way(style, width, self._passes_in_place, tiling) if tiling else None

    def _costs(self, circuit: QuantumCircuit, layers: float, routing: float) -> Costs:
        per_link = routing * circuit.num_nonlocal_gates() / max(1, circuit.num_qubits - 1)
        return Costs.of(self._working, per_link, layers * _SECONDS_PER_LAYER)

    def _placed(self, circuit: QuantumCircuit, parities: Parities, way: _Way) -> Placed | None:
        if circuit.num_qubits != way.width:
            return None
        if way.tiling:
            circuit = unroll(circuit, ELEMENTARY - {"cz"})
            groups = register_groups(circuit, widest_fan_out(circuit)[0])
            if not (layout := way.tiling.layout(circuit, groups)):
                return None
            circuit = route_on_tree(circuit, layout, way.tiling.tree, self.target.num_qubits)
        try:
            routed = way.passes.run(circuit)
        except TranspilerError:
            return None
        routed.global_phase = 0  # As a sum of all open angles, it makes binding slow.
        placed = Placed.of(routed, self.target, self.suppression)
        return replace(placed, parities=parities, is_tree=bool(way.tiling))

    @cached_property
    def _passes_in_place(self) -> PassManager:
        """A higher level saves no gate here, and hides from Clifft which gates are Clifford."""
        return self._passes(list(range(self.target.num_qubits)), level=1)

    def _passes(self, layout: list[int] | None, level: int) -> PassManager:
        return generate_preset_pass_manager(
            level, target=self._working, initial_layout=layout, seed_transpiler=0
        )

    def _written(self, experiment: Experiment, style: Style) -> tuple[QuantumCircuit, Parities]:
        circuit = unroll(experiment.template(style), _GATES)
        if len(circuit) > limits.DEVICE_GATES:
            raise TooLargeError(
                f"a circuit has {len(circuit):,} gates, and the limit for a device is "
                f"{limits.DEVICE_GATES:,}. Use the amplitude label and fewer bits, or the "
                "backend aer."
            )
        circuit = with_open_angles_in_rz(circuit)
        return without_last_cx(circuit) if self._parities else (circuit, ())


def check_width(needed: int, name: str, qubits: int | None) -> None:
    if qubits and needed > qubits:
        raise TooLargeError(
            f"the circuit needs {needed:,} qubits, and {name} has {qubits}. Use a larger device, "
            "or a problem with fewer bits."
        )


def _level(circuit: QuantumCircuit) -> int:
    """Level 2 gains little between open angles, and takes a time that grows as their square."""
    return 2 if circuit.num_parameters <= _FEW_ANGLES else 1


def _merit(placed: Placed) -> tuple[bool, float, int]:
    share = placed.usable_share / (_TREE_GAIN if placed.is_tree else 1)
    return placed.broadcasts <= MAX_BROADCASTS, share, -placed.two_qubit_gates


def placing_writer(backend: BackendV2) -> Writer:
    """For a Qiskit backend with a coupling map, which may not support mid-circuit measurement."""
    device = Device(backend.name, backend.target, False, None, parities=False)
    return lambda experiment: device.place(experiment).circuit
