"""Sweeps over problems, methods, backends, budgets and seeds."""
