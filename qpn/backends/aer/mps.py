"""Aer's matrix-product states: measuring one, and seeing whether Aer truncated it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.result import Result
from qiskit_aer import AerSimulator

from qpn.circuits.unroll import is_dynamic
from qpn.errors import BackendError
from qpn.model.arrays import Booleans, Floats

TOLERANCE = 1e-6
"""The weight that a state may lose before its shots are refused."""
_EXACT_THRESHOLD = 1e-14
_SHOTS_AT_ONCE = 4096
State = tuple[Sequence[tuple[NDArray[Any], NDArray[Any]]], Sequence[Floats]]
"""Vidal's form: two matrices for each qubit, and the Schmidt coefficients of each bond."""


def without_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, list[int]] | None:
    """The circuit saving its state, and each classical bit's qubit, if it only measures last."""
    if is_dynamic(circuit):
        return None
    gates, source, measured = circuit.copy_empty_like(), {}, set()
    for step in circuit.data:
        if step.name == "measure":
            source[step.clbits[0]] = circuit.find_bit(step.qubits[0]).index
            measured.add(step.qubits[0])
        elif measured.isdisjoint(step.qubits):
            gates._append(step)
        else:
            return None
    if len(source) < circuit.num_clbits:
        return None
    gates.save_matrix_product_state()
    return gates, [source[bit] for bit in circuit.clbits]


def measure(state: State, qubits: list[int], shots: int, rng: np.random.Generator) -> Booleans:
    """Shots of `qubits` by Born's rule, one qubit after another for many shots at once.

    Aer's own quick sampler multiplies up an outcome's probability, which underflows past about
    1,000 random bits. Its safe one needs a decomposition for each qubit of each shot.
    """
    tensors, bonds = state
    sites = [
        np.hstack([zero * bond, one * bond])
        for (zero, one), bond in zip(tensors, [*bonds, 1.0], strict=True)
    ][: max(qubits) + 1]
    outcomes = np.empty((shots, len(qubits)), dtype=bool)
    for start in range(0, shots, _SHOTS_AT_ONCE):
        rows = np.arange(min(_SHOTS_AT_ONCE, shots - start))
        left, bits = np.ones((len(rows), 1), complex), np.empty((len(sites), len(rows)), bool)
        for site, bit in zip(sites, bits, strict=True):
            branches = (left @ site).reshape(len(rows), 2, -1)
            parts = branches.view(float)
            chances = np.einsum("sbk,sbk->sb", parts, parts)
            total = chances[:, 0] + chances[:, 1]
            if not np.abs(total - 1).mean() < TOLERANCE**0.5:
                raise BackendError("Aer's state lost its norm. Use --backend emulator.")
            bit[:] = rng.random(len(rows)) * total >= chances[:, 0]
            taken = rows, bit.view(np.uint8)
            left = branches[taken] / np.sqrt(chances[taken])[:, None]
        outcomes[start : start + len(rows)] = bits[qubits].T
    return outcomes


def may_truncate(options: Any) -> bool:
    """Whether a simulator's options let Aer drop more of a state than rounding errors."""
    return (
        options.get("matrix_product_state_max_bond_dimension") is not None
        or (options.get("matrix_product_state_truncation_threshold") or 0) > _EXACT_THRESHOLD
    )


def log_length() -> int:
    """Where the next run's entries will start in Aer's log, which lasts as long as the process."""
    probe = QuantumCircuit(1)
    probe.measure_all()
    simulator = AerSimulator(method="matrix_product_state", mps_log_data=True)
    return len(_log(simulator.run(probe, shots=1).result()).rstrip(" }"))


def check_not_truncated(result: Result, log_start: int) -> None:
    """Aer reports success whatever it drops. Only its log, of two-qubit gates, tells."""
    lost = sum(map(float, re.findall(r"discarded_value=([^,]+)", _log(result)[log_start:])))
    if lost > TOLERANCE:
        raise BackendError(
            f"Aer truncated the state by a weight of {lost:.2g}, so its shots would be wrong. "
            "Remove matrix_product_state_max_bond_dimension and "
            "matrix_product_state_truncation_threshold from its options."
        )


def _log(result: Result) -> str:
    return max((part.metadata.get("MPS_log_data", "") for part in result.results), key=len)
