"""Tokens and cost: counted once for each message, and held to limits."""
