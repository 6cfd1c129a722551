"""Shots drawn from an experiment's outcome distribution, without running its gates."""

from qpn.backends.emulator.backend import EmulatorBackend, outcome_probabilities, sampling_error
from qpn.backends.emulator.sampler import EmulatorSampler

__all__ = ["EmulatorBackend", "EmulatorSampler", "outcome_probabilities", "sampling_error"]
