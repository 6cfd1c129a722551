"""Physical qubits and run time, from Microsoft's resource estimator, with its telemetry off."""

import io
import math
import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from qpn.arguments import checked_dataclass
from qpn.circuits.fault_tolerant.cost import LogicalCost
from qpn.errors import InputError
from qpn.extras import require

# The estimator's surface code fails at 0.03 (error rate / threshold)**((distance + 1) / 2).
_PREFACTOR, _THRESHOLD = 0.03, 0.01
# Its time and memory grow with the logical qubits. It takes up to a second for this many.
_MOST_QUBITS = 100_000
# Its search for factories grows with the cube of the distances that it may use.
_LONGEST_CODE = 75


@checked_dataclass
@dataclass(frozen=True)
class Hardware:
    """A machine of physical gates, on which Microsoft's estimator lays a surface code.

    Args:
        error_rate: Of each physical gate and measurement. Below the code's threshold of 0.01.
        gate_nanoseconds: The time of a gate.
        measurement_nanoseconds: The time of a measurement.

    Raises:
        InputError: For an error rate that is past the threshold, or a time below 1.

    Example:
        >>> import qpn
        >>> qpn.Hardware(error_rate=1e-3)
        Hardware(error_rate=0.001, gate_nanoseconds=50, measurement_nanoseconds=100)
    """

    error_rate: float = 1e-4
    gate_nanoseconds: int = 50
    measurement_nanoseconds: int = 100

    def __post_init__(self) -> None:
        if not 0 < self.error_rate < _THRESHOLD:
            raise InputError(
                f"the physical error rate must be above 0 and below the surface code's threshold "
                f"of {_THRESHOLD:g}, not {self.error_rate!r}."
            )
        for time in (self.gate_nanoseconds, self.measurement_nanoseconds):
            if not 1 <= time <= 10**9:
                raise InputError(f"give times in whole nanoseconds, from 1 to 1e9, not {time!r}.")

    def assumptions(self, failure: float) -> str:
        """What the physical figures rest on, in words, if a shot may fail at the rate `failure`."""
        return (
            f"Physical figures are from Microsoft's estimator (qdk {version('qdk')}), with its "
            f"telemetry off: a surface code, round-based T factories, physical errors of "
            f"{self.error_rate:g}, gates of {self.gate_nanoseconds:,} ns and measurements of "
            f"{self.measurement_nanoseconds:,} ns. A shot fails with probability {failure:.2g} at "
            "most, on top of the circuit's error. T gates, Toffolis and measurements run one at a "
            "time, and shots one after another. Of the layouts found, the one of the least qubits "
            f"times seconds is shown. Past {_MOST_QUBITS:,} logical qubits, qpn adds the further "
            "patches itself."
        )


@dataclass(frozen=True)
class PhysicalCost:
    """The machine, and the time of one shot."""

    physical_qubits: int
    seconds: float


def require_estimator() -> None:
    """Make sure that the estimator is there, and that it will send nothing."""
    require("qdk", extra="estimator", purpose="Counting physical qubits")
    # It reads this once, when it is imported.
    os.environ["QDK_PYTHON_TELEMETRY"] = "none"
    if getattr(sys.modules.get("qdk.telemetry"), "TELEMETRY_ENABLED", False):
        raise InputError(
            "qdk is already imported with its telemetry on, and would report this estimate to "
            "Microsoft. Set QDK_PYTHON_TELEMETRY=none before importing it."
        )


@cache
def physical_cost(cost: LogicalCost, hardware: Hardware, failure: float) -> PhysicalCost | None:
    """The layout of the least qubits times seconds, or None if none fails so rarely."""
    require_estimator()
    distance = _distance(cost, hardware, failure / 2)
    if distance > _LONGEST_CODE:
        return None
    from qdk import qre
    from qdk.estimator import LogicalCounts
    from qdk.qre.application import QSharpApplication
    from qdk.qre.models import GateBased, RoundBasedFactory, SurfaceCode

    counts = {
        "numQubits": min(cost.logical_qubits, _MOST_QUBITS),
        "tCount": cost.t_gates,
        "cczCount": cost.toffoli_gates,
        "measurementCount": cost.measurements,
    }
    added = _patches(cost.logical_qubits) - _patches(counts["numQubits"])
    machine = GateBased(
        error_rate=hardware.error_rate,
        gate_time=hardware.gate_nanoseconds,
        measurement_time=hardware.measurement_nanoseconds,
    )
    # No rotation is left for it to synthesise, so one length will do for all its choices.
    layout = qre.PSSPC.q(num_ts_per_rotation=20) * qre.LatticeSurgery.q()
    # It prints if it finds nothing, and makes a folder for its cache even if that is off.
    with redirect_stdout(io.StringIO()), TemporaryDirectory() as folder:
        for_factories = SurfaceCode.q(distance=list(range(3, max(25, distance) + 1, 2)))
        factories = RoundBasedFactory.q(
            code_query=for_factories, use_cache=False, cache_dir=Path(folder)
        )
        near = [distance] if added else [max(3, distance - 2), distance, distance + 2]
        codes = SurfaceCode.q(distance=near) * factories
        application = QSharpApplication(LogicalCounts(counts))
        found = qre.estimate(
            application, machine, codes, layout, max_error=failure / 2 if added else failure
        )
    best = min(found, key=lambda entry: entry.qubits * entry.runtime, default=None)
    if best is None:
        return None
    return PhysicalCost(best.qubits + added * (2 * distance**2 - 1), best.runtime * 1e-9)


def _patches(logical_qubits: int) -> int:
    """In the estimator's layout, which leaves room to route (arXiv:2211.07629)."""
    return 2 * logical_qubits + math.ceil(math.sqrt(8 * logical_qubits)) + 1


def _distance(cost: LogicalCost, hardware: Hardware, failure: float) -> int:
    """The least at which the code fails so rarely.

    By itself the estimator stops at 25, and spends minutes on those too short for a large circuit.
    """
    steps = max(1, cost.t_gates + 3 * cost.toffoli_gates + cost.measurements)
    each = failure / (_PREFACTOR * _patches(cost.logical_qubits) * steps)
    return max(3, 2 * math.ceil(math.log(each, hardware.error_rate / _THRESHOLD)) - 1)
