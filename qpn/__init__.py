"""Quantum learning of periodic neurons and DNF formulas, as real Qiskit circuits."""
