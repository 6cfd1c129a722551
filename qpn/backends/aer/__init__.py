"""Gate-level simulation on Aer: choosing a method, writing circuits for it and running them."""

from qpn.backends.aer.backend import AerBackend

__all__ = ["AerBackend"]
