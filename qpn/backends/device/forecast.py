"""What a batch would take on a device, and how many of its shots would be of use."""

from dataclasses import dataclass

from qpn.backends.base import Batch
from qpn.backends.device.placement import Device, Placed
from qpn.progress import track


@dataclass(frozen=True, eq=False)
class Forecast:
    batch: Batch
    device: str
    placed: list[Placed]
    """One for each request."""

    @classmethod
    def of(cls, batch: Batch, device: Device) -> "Forecast":
        for request in batch.requests:
            device.check_width(request.experiment)
        requests = track(batch.requests, "placing circuits")
        return cls(batch, device.name, [device.place(request.experiment) for request in requests])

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
            f"  Shots with no fault, by the calibration data: {self.usable_share:.1%}."
        )
