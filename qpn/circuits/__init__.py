"""Qiskit gates and circuit builders. Nothing here runs a circuit."""
