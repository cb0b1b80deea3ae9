"""JSON for the hook, through the private C half of the `json` module.

A hook may take 1.5 times the start of a bare Python, and with this module it takes 1.3. Every public library
misses that: ujson takes 1.7, `json` 2.0 since it imports `re`, and orjson and msgspec more than 2.5.
"""

from __future__ import annotations

from _json import encode_basestring, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan = make_scanner(_Options)  # type: ignore[arg-type]
_encode = make_encoder(None, repr, encode_basestring, None, ": ", ", ", False, False, True)


def loads(data: bytes) -> Any:
    """The value at the start. Raises ValueError."""
    try:
        return _scan(data.decode(errors="replace").lstrip(), 0)[0]
    except (StopIteration, SystemError) as error:  # The latter where it misses the Python half's error class.
        raise ValueError("not JSON") from error


def dumps(value: object) -> bytes:
    return "".join(_encode(value, 0)).encode(errors="replace")
