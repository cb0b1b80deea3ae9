"""Judges a model's reply, whichever provider sent it. Hooks import through here, so it imports nothing."""
