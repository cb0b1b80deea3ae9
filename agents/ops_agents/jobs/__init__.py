"""Sensors, workers, checks and reviewers: the commands that a sidecar bids for and runs."""
