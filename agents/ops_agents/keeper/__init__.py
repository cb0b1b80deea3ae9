"""Starts a command so that all its descendants can be found, and so that it needs nothing of its caller.

The command's parent is a small process, the keeper (`main`), which the caller holds by a `handle`. The keeper
adopts the orphans of the command's `family`, and forks a `relay` for each output that the caller reads along,
and the scribe that keeps those outputs.
"""
