"""Names the extra to install when an optional dependency is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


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
