"""Warnings that are given once, for trouble with the watch that must not stop an agent."""

_said: set[str] = set()


def warn_once(topic: str, message: str) -> None:
    """Log a warning, which Python prints to stderr unless the program has set up logging."""
    if topic in _said:
        return
    _said.add(topic)
    import logging  # Slow to import, and a hook rarely gets here.

    logging.getLogger("ops_bus").warning("ops-console: %s", message)
