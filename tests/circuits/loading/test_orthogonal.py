import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Operator
from scipy import stats

from qpn.circuits.loading.orthogonal import clearing_circuit
from qpn.circuits.loading.staircase import apply_gates


@given(st.integers(2, 5), st.booleans(), st.integers(0, 2**32 - 1))
def test_half_of_any_basis_is_cleared(width, degenerate, seed):
    rng, size = np.random.default_rng(seed), 2**width
    signed_permutation = rng.permutation(np.diag(rng.choice([-1.0, 1.0], size)))
    basis = signed_permutation if degenerate else stats.ortho_group.rvs(size, random_state=rng)
    circuit = clearing_circuit(basis)
    moved = Operator(circuit).data @ basis
    assert np.abs(moved[1::2, : size // 2]).max() < 1e-11
    assert np.allclose(apply_gates(circuit, basis), moved)
