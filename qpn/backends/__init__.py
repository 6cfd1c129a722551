"""Experiments in, shots out."""
