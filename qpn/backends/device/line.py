"""Finding the working part of a device, and the best line of qubits in it."""

from typing import NamedTuple

from qiskit.transpiler import Target

from qpn.backends.device.faults import error_rate, relaxation

DEAD_ERROR = 0.25
"""A coupler or qubit with this error or more is never used."""
_BEAM = 400


def is_dead(target: Target, name: str, qubits: tuple[int, ...]) -> bool:
    rates = [error_rate(target, own, (qubit,)) for qubit in qubits for own in ("sx", "measure")]
    return max(error_rate(target, name, qubits), *rates) >= DEAD_ERROR


def working_part(target: Target) -> Target:
    """The target without dead couplers, and without those that lead to a dead qubit."""
    working = Target(
        num_qubits=target.num_qubits, dt=target.dt, qubit_properties=target.qubit_properties
    )
    # IBM's rzz takes only some angles, and every IBM device has one of these gates too.
    has_fixed_gate = any(name in target for name in ("cz", "cx", "ecr"))
    for name in sorted(target.operation_names):
        operation, places = target.operation_from_name(name), dict(target[name])
        if isinstance(operation, type):
            working.add_instruction(operation, name=name)
        elif name != "rzz" or not has_fixed_gate:
            live = {
                qubits: properties
                for qubits, properties in places.items()
                if qubits is None or len(qubits) != 2 or not is_dead(target, name, qubits)
            }
            working.add_instruction(operation, live, name=name)
    return working


class Costs(NamedTuple):
    """The faults to expect on each qubit, and on its link to each working neighbour."""

    own: list[float]
    links: dict[int, dict[int, float]]

    @classmethod
    def of(cls, target: Target, gates_per_link: float, seconds: float) -> "Costs":
        own = []
        for qubit in range(target.num_qubits):
            flip, phase = relaxation(target, qubit, seconds)
            gates = 3 * gates_per_link * error_rate(target, "sx", (qubit,))
            own.append(error_rate(target, "measure", (qubit,)) + gates + 2 * flip + phase)
        links: dict[int, dict[int, float]] = {qubit: {} for qubit in range(target.num_qubits)}
        for name in sorted(target.operation_names):
            for pair in target[name]:
                if pair is not None and len(pair) == 2:
                    a, b = pair
                    links[a][b] = links[b][a] = gates_per_link * error_rate(target, name, pair)
        return cls(own, links)


def best_line(costs: Costs, length: int) -> list[int]:
    """A path of `length` qubits with few expected faults, or [] if the search finds none."""
    own, links = costs
    paths: list[tuple[float, tuple[int, ...]]] = [(cost, (q,)) for q, cost in enumerate(own)]
    for _ in range(length - 1):
        longer = [
            (cost + link + own[qubit], (*path, qubit))
            for cost, path in paths
            for qubit, link in links[path[-1]].items()
            if qubit not in path
        ]
        paths = sorted(longer)[:_BEAM]
    return list(min(paths)[1]) if paths else []
