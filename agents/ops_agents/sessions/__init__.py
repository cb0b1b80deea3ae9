"""A session of an agent CLI as the events of a run: its hooks' notes, its transcript and its stream.

The wrapper follows the sessions that it starts, and the sidecar all others.
"""
