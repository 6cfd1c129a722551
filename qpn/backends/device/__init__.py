"""Fitting circuits to a device, from its calibration data."""
