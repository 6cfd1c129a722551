"""Figures. Each draws on the caller's axes."""
