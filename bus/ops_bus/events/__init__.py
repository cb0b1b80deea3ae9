"""The events of the log, with a module for each family. A new module must be listed in `codec.event_types`.

The docstrings of agents' events, and of the values in them, are published in the JSON Schema of `emit`.
"""
