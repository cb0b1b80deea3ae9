"""Tokens and cost, counted once for each message."""
