"""Connects other software to the watch: agent frameworks, programs that print JSON Lines, your own hooks."""

from collections.abc import Iterator
from contextlib import contextmanager

from ops_agents.legs.steps import Halted

__all__ = ["Halted"]


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"the {extra} extra is missing or too old ({error}): pip install 'ops-console[{extra}]'",
            name=error.name,
        ) from error
