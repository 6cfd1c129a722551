"""What a batch would take on a device, and how many of its shots would be of use."""

from dataclasses import dataclass

import numpy as np

from qpn.backends.base import Batch
from qpn.backends.device.placement import Device, Placed, check_width
from qpn.progress import track

_STAND_INS = 4


@dataclass(frozen=True, eq=False)
class Forecast:
    batch: Batch
    device: str
    placed: list[Placed]
    """One for each request."""

    @classmethod
    def of(cls, batch: Batch, device: Device) -> "Forecast":
        requests = track(batch.requests, "placing circuits")
        return cls(batch, device.name, [device.place(request.experiment) for request in requests])

    @classmethod
    def rough(cls, batch: Batch, device: Device) -> "Forecast":
        """A quick forecast, in which a few circuits of each size stand in for all the others."""
        check_width(batch.qubits, device.name, device.target.num_qubits)
        placed: dict[int, Placed] = {}
        for places in batch.by_size():
            for part in np.array_split(places, min(len(places), _STAND_INS)):
                placed |= dict.fromkeys(
                    part, device.place_template(batch.requests[part[0]].experiment)
                )
        return cls(batch, device.name, [placed[place] for place in sorted(placed)])

    @property
    def usable_share(self) -> float:
        shots = [request.shots for request in self.batch.requests]
        return sum(n * p.usable_share for n, p in zip(shots, self.placed, strict=True)) / sum(shots)

    def __str__(self) -> str:
        longest = max(self.placed, key=lambda placed: placed.two_qubit_gates)
        measuring = ", with mid-circuit measurement" * longest.circuit.has_control_flow_op()
        return (
            f"{self.batch.summary()} on {self.device}.\n"
            f"  Largest circuit: {longest.two_qubit_gates:,} two-qubit gates in "
            f"{longest.seconds * 1e6:,.0f} microseconds{measuring}.\n"
            f"  Shots with no fault, by the calibration data: {100 * self.usable_share:.3g}%."
        )
