"""Shots drawn from the outcome distribution of qpn's circuits, without running their gates."""

from qpn.backends.emulator.backend import EmulatorBackend, draw
from qpn.backends.emulator.exact import outcome_probabilities

__all__ = ["EmulatorBackend", "draw", "outcome_probabilities"]
