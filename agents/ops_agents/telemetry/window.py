"""A memory of only the latest things, so that no run grows it for ever."""

from collections import OrderedDict
from hashlib import blake2b
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Window(OrderedDict[K, V]):
    """Forgets its oldest keys, but only when told to, since one batch may be larger than it is."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def trim(self) -> None:
        while len(self) > self._size:
            self.popitem(last=False)


def key_of(*parts: object) -> str:
    """Short enough that the rules take it for a message's id within one run only."""
    return blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=7).hexdigest()
