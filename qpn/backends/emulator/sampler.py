"""The emulator as a Qiskit V2 sampler."""

from collections.abc import Iterable

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    DataBin,
    PrimitiveJob,
    PrimitiveResult,
    SamplerPubResult,
)
from qiskit.primitives.containers.sampler_pub import SamplerPub, SamplerPubLike

from qpn import limits
from qpn.arguments import checked
from qpn.backends.base import Batch, Request
from qpn.backends.emulator.backend import EmulatorBackend
from qpn.circuits.experiment import Experiment
from qpn.circuits.qiskit_internals import finished_job
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans


class EmulatorSampler(BaseSamplerV2):
    """A Qiskit V2 sampler for the measured circuits that qpn builds, at any width.

    It runs no gates, but draws what an ideal device would measure. It takes the circuits of
    `fourier_circuit` and `shift_test_circuit`, the measured ones of `dnf_circuit`, and copies of
    them. Results have the circuit's own classical registers. In a pub result's metadata,
    `emulated` is true, and `sampling_error` bounds the total variation distance of one shot from
    an ideal one.

    Args:
        default_shots: For a pub that has no number of its own, if `run` is given none.
        seed: Every pub and every job gets fresh shots, and the same seed repeats them all.

    Example:
        >>> import qpn
        >>> problem = qpn.Problem(target={"weights": [0.5] * 100, "beta": [1]})
        >>> circuit = qpn.circuits.fourier_circuit(problem)
        >>> result = qpn.EmulatorSampler(seed=1).run([circuit], shots=50).result()[0]
        >>> result.data.y99.num_shots, result.metadata["sampling_error"]
        (50, 1e-06)
    """

    @checked
    def __init__(self, *, default_shots: int = 1024, seed: int | None = None) -> None:
        self.default_shots = default_shots
        self._seeds = np.random.SeedSequence(seed)

    def run(self, pubs: Iterable[SamplerPubLike], *, shots: int | None = None) -> PrimitiveJob:
        """Draw the shots of each pub, and give a job that has already finished.

        Raises:
            InputError: For a circuit that qpn did not build, that was since changed, transpiled
                or read from a file, or that records mid-circuit measurements.
            TooLargeError: Past the emulator's limits.
        """
        shots = self.default_shots if shots is None else shots
        coerced = [SamplerPub.coerce(pub, shots) for pub in pubs]
        requests = [Request(_experiment_of(pub.circuit), pub.size * pub.shots) for pub in coerced]
        if sum(r.shots * r.experiment.num_bits for r in requests) > limits.BATCH_BITS:
            raise TooLargeError(
                f"one job returns at most {limits.BATCH_BITS:,} bits. Split the shots over jobs."
            )
        outcomes = EmulatorBackend().run(Batch(tuple(requests), self._seeds.spawn(1)[0]))
        results = [_pub_result(pub, bits) for pub, bits in zip(coerced, outcomes, strict=True)]
        return finished_job(PrimitiveResult(results, {"version": 2, "emulated": True}))


def _experiment_of(circuit: QuantumCircuit) -> Experiment:
    source = getattr(circuit, "qpn_source", None)
    if source is None:
        raise InputError(
            f"the emulator cannot run the circuit {circuit.name!r}: it runs only measured circuits "
            "straight from qpn, such as fourier_circuit(problem), not transpiled, composed or "
            "read from a file. Run this one on Aer."
        )
    experiment, style = source
    if circuit != experiment.circuit(style):
        raise InputError(
            f"the circuit {circuit.name!r} has changed since qpn built it, and the emulator does "
            "not read gates. Build it again, or run it on Aer."
        )
    if circuit.num_clbits > experiment.num_bits:
        raise InputError(
            f"the circuit {circuit.name!r} records mid-circuit measurements, which the emulator "
            "does not draw. Build it without dynamic gates, or run it on Aer."
        )
    return experiment


def _pub_result(pub: SamplerPub, bits: Booleans) -> SamplerPubResult:
    circuit, bits = pub.circuit, bits.reshape(*pub.shape, pub.shots, -1)
    registers = {
        register.name: BitArray.from_bool_array(
            bits[..., [circuit.find_bit(bit).index for bit in register]], order="little"
        )
        for register in circuit.cregs
    }
    metadata = {
        "shots": pub.shots,
        "circuit_metadata": circuit.metadata,
        "emulated": True,
        "sampling_error": circuit.qpn_source[0].emulation_error,
    }
    return SamplerPubResult(DataBin(**registers, shape=pub.shape), metadata)
