"""Running finished circuits on an Aer simulator, which is left as it was."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.result import Result
from qiskit_aer import AerError, AerSimulator

from qpn import interrupts
from qpn.backends.aer.method import MPS
from qpn.backends.shots import from_counts
from qpn.circuits.unroll import is_dynamic
from qpn.errors import BackendError
from qpn.model.arrays import Booleans

SEED_GAP = 2113
"""Aer seeds the circuits of one call this far apart, and the shots of a circuit one apart."""
_BITS_AT_ONCE = 2**24
# Aer's quick sampler underflows when an outcome is less likely than 2**-1022.
_QUICK_SAMPLER_QUBITS = 900


def fresh_seed(rng: np.random.Generator) -> int:
    """A seed far from all others, so that no two runs share a stream of shots."""
    return int(rng.integers(2**62))


def strip_measurements(circuit: QuantumCircuit) -> list[int] | None:
    """If a circuit only measures last, remove that, and return each classical bit's qubit."""
    if is_dynamic(circuit):
        return None
    source, measured, places = {}, set(), []
    for place, step in enumerate(circuit.data):
        if step.name == "measure":
            source[step.clbits[0]] = circuit.find_bit(step.qubits[0]).index
            measured.add(step.qubits[0])
            places.append(place)
        elif not measured.isdisjoint(step.qubits):
            return None
    if len(source) < circuit.num_clbits:
        return None
    for place in reversed(places):
        del circuit.data[place]
    return [source[bit] for bit in circuit.clbits]


def execute(simulator: AerSimulator, circuits: list[QuantumCircuit], **options: Any) -> Result:
    """One call to Aer. A failure raises a `BackendError`."""
    own = simulator.options
    if options.get("method") == MPS:
        if own.get("max_memory_mb") is None:
            # Aer's estimate for a wide circuit is far too high. `choose_methods` makes its own.
            options["max_memory_mb"] = -1
        if max(circuit.num_qubits for circuit in circuits) > _QUICK_SAMPLER_QUBITS:
            options["mps_sample_measure_algorithm"] = "mps_apply_measure"
        elif own.get("mps_sample_measure_algorithm") == "mps_heuristic":
            options["mps_sample_measure_algorithm"] = "mps_probabilities"
    try:
        with interrupts.abrupt():
            result = simulator.run(circuits, **options).result()
    except (AerError, TypeError, ValueError, RuntimeError) as error:
        raise BackendError(f"Aer failed: {error}. Check the simulator's options.") from None
    if not result.success:
        raise BackendError(f"Aer failed: {result.status.strip()}. Check the simulator's options.")
    return result


def sample(
    simulator: AerSimulator,
    circuits: list[QuantumCircuit],
    shots: int,
    rng: np.random.Generator,
    **options: Any,
) -> list[Booleans]:
    """All classical bits of each circuit. Several circuits take at most `SEED_GAP` shots."""
    at_once = max(SEED_GAP, _BITS_AT_ONCE // max(circuit.num_clbits for circuit in circuits))
    parts: list[list[Booleans]] = [[] for _ in circuits]
    for start in range(0, shots, at_once):
        count = min(at_once, shots - start)
        result = execute(
            simulator, circuits, shots=count, seed_simulator=fresh_seed(rng), **options
        )
        for rows, circuit, outcome in zip(parts, circuits, result.results, strict=True):
            rows.append(from_counts(outcome.data.counts, circuit.num_clbits, rng))
    return [np.concatenate(rows) for rows in parts]
