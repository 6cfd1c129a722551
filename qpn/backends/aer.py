"""Gate-level simulation on Aer."""

import numpy as np
from qiskit import transpile
from qiskit_aer import AerSimulator

from qpn.backends.base import Backend, Batch
from qpn.circuits.experiment import Style
from qpn.errors import BackendError
from qpn.model.arrays import Booleans
from qpn.progress import track


class AerBackend(Backend):
    name = "aer"

    def run(self, batch: Batch) -> list[Booleans]:
        rng = np.random.default_rng(batch.seed)
        outcomes = []
        for request in track(batch.requests, "circuits"):
            wide = request.experiment.num_qubits > 22
            simulator = AerSimulator(method="matrix_product_state" if wide else "statevector")
            gates = ["cx", "cz", "cp", "h", "p", "u", "x", "ry", "rz", "rzz", "swap", "ccx"]
            circuit = request.experiment.circuit(Style(line=wide))
            names = {*simulator.configuration().basis_gates, "measure", "barrier", "reset"}
            for _ in range(20):
                foreign = [name for name in circuit.count_ops() if name not in names]
                if not foreign:
                    break
                circuit = circuit.decompose(foreign)
            else:
                circuit = transpile(circuit, basis_gates=gates, optimization_level=0)
            seed = int(rng.integers(2**62))
            result = simulator.run(
                circuit, shots=request.shots, memory=True, seed_simulator=seed, max_memory_mb=-1
            ).result()
            if not result.success:
                raise BackendError(f"Aer failed: {result.status}")
            size = (circuit.num_clbits + 7) // 8
            words = result.results[0].data.memory
            raw = b"".join(int(word, 16).to_bytes(size, "little") for word in words)
            rows = np.frombuffer(raw, np.uint8).reshape(-1, size)
            bits = np.unpackbits(rows, axis=1, count=request.experiment.num_bits, bitorder="little")
            outcomes.append(rng.permutation(bits.astype(bool)))
        return outcomes
