"""Sensors, workers and checks: the commands that a sidecar runs once it has won them."""
