"""Findings, and the nightly cap on them."""
