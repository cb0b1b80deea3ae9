"""Limits on what a run and a night may spend."""
