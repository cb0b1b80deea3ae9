"""Turns a session of an agent CLI into the events of a run, from its hooks' notes, transcript and stream.

The wrapper follows the sessions that it starts. `relay` follows all others, for the sidecar.
"""
