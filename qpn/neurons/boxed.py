"""A user's own circuit as an example state."""

from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from qiskit import QuantumCircuit

from qpn.circuits.box import Box, refuse_emulation, register_sizes
from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.labels.base import PLAIN, LabelGate, Wires
from qpn.circuits.reading import as_circuit
from qpn.circuits.unroll import is_dynamic
from qpn.model.circuit_target import CircuitTarget
from qpn.model.distributions import GridDistribution
from qpn.model.setting import Setting
from qpn.neurons.states import ExampleState

_REMEDY = "Rename or resize them, or correct target.dimension, inputs.bits or label.bits."


class BoxGate(LabelGate):
    """The whole preparation, loaders included. It is empty if that is done elsewhere."""

    loads_inputs = True

    def __init__(self, box: Box) -> None:
        label_bits = box.sizes["label"]
        super().__init__("state", box.state_bits - label_bits, label_bits, box.work_bits)
        self._box = box

    def write(self, circuit: QuantumCircuit, wires: Wires, style: Style) -> Wires:
        self._box.write(circuit, [*wires.inputs, *wires.label, *wires.work])
        return wires

    def cost(self, style: Style = PLAIN) -> Cost:
        return Cost.of(self._box.circuit or QuantumCircuit(self.num_qubits))


@dataclass(frozen=True, eq=False)
class BoxedState(ExampleState):
    """`distribution` is what the problem says of the inputs. It loads nothing."""

    distribution: GridDistribution
    label_bits: int | None
    box: Box
    kind = "circuit"

    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        return self._gate

    @cached_property
    def _gate(self) -> BoxGate:
        return BoxGate(self.box)

    @cached_property
    def is_unitary(self) -> bool:
        circuit = self.box.circuit
        return circuit is None or not (circuit.num_clbits or is_dynamic(circuit))

    @property
    def emulated_label(self) -> NoReturn:
        refuse_emulation()


def boxed_state(target: CircuitTarget, setting: Setting, label_qubits: int | None) -> BoxedState:
    """An amplitude label has as many qubits as the circuit gives it, or else `label_qubits`."""
    circuit = None if target.circuit is None else as_circuit(target.circuit)
    width = setting.label_bits or (circuit is not None and register_sizes(circuit).get("label"))
    sizes = {f"x{k}": setting.bits for k in range(setting.dimension)}
    box = Box.of(circuit, sizes | {"label": width or label_qubits or 1}, _REMEDY)
    return BoxedState(setting.distribution, setting.label_bits, box)
