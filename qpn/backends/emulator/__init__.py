"""Shots drawn from the outcome distribution of qpn's circuits, without running their gates."""

from qpn.backends.emulator.backend import EmulatorBackend, draw
from qpn.backends.emulator.exact import outcome_probabilities
from qpn.backends.emulator.neuron import sampling_error
from qpn.backends.emulator.sampler import EmulatorSampler

__all__ = ["EmulatorBackend", "EmulatorSampler", "draw", "outcome_probabilities", "sampling_error"]
