"""Diagnosis across runs: deaths of one agent that are too alike to be chance are one incident."""
