"""Reads lines and JSON from outside, within limits. The hook imports this, so it imports nothing slow."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from io import BufferedIOBase
    from typing import IO

MAX_RECORD_BYTES = 64 * 2**20  # Of an agent CLI's record. Codex writes lines of 16 MB.
MAX_VALUES = 1_000_000  # Tiny values take thirty times as much memory as they take of the text.
MAX_DEPTH = 200
ENDLESS = 512 * 2**20  # Nothing is read after a line of this length.

_BOM = b"\xef\xbb\xbf"
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_HIGH, _LOW = rb"\\u[dD][89abAB]\w\w", rb"\\u[dD][c-fC-F]\w\w"


class PastLimit(ValueError):
    """The input is too large, or nested too deeply. The text names the limit."""


def numbered_lines(file: IO[bytes] | BufferedIOBase, limit: int) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, as it arrives. Raises PastLimit at a line that does not end.

    Of one over the limit, only enough is given for `checked_json` to refuse it.
    """
    number = 0
    while line := file.readline(limit + 1):
        number, size = number + 1, len(line)
        if size > limit:
            yield number, line
            while line and not line.endswith(b"\n"):
                size += len(line := file.readline(2**20))
                if size > ENDLESS:
                    raise PastLimit(
                        f"line {number} has no end within {ENDLESS >> 20} MiB, so the rest is not read"
                    )
        elif (line := line.removeprefix(_BOM)).strip():
            yield number, line


def checked_json(data: bytes, limit: int = MAX_RECORD_BYTES) -> bytes:
    """The same JSON, fit to decode in bounded memory. Raises PastLimit."""
    check_limits(data, limit)
    return with_whole_characters(data)


def check_limits(data: bytes, limit: int = MAX_RECORD_BYTES) -> None:
    """Raises PastLimit."""
    if len(data) > limit:
        raise PastLimit(f"it is longer than the limit of {limit:,} bytes")
    if len(data) <= MAX_VALUES and data.count(b"[") + data.count(b"{") <= MAX_DEPTH:
        return
    bare = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    too_many = PastLimit(f"it has more than the limit of {MAX_VALUES:,} values")
    if bare.count(b'"') > 4 * MAX_VALUES:
        raise too_many
    bare = b"".join(bare.split(b'"')[::2])  # What is outside the strings.
    brackets = bare.translate(_AS_BRACKETS, _NO_BRACKETS)
    if bare.count(b",") + brackets.count(b"[") > MAX_VALUES:
        raise too_many
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # The innermost level.
    if b"[]" in brackets or b"[" * (MAX_DEPTH + 1) in brackets:
        raise PastLimit(f"it is nested too deeply: the limit is {MAX_DEPTH} levels")


def with_whole_characters(data: bytes) -> bytes:
    """With `?` for each half of an emoji, which a cut in JavaScript leaves and strict parsers refuse."""
    if b"\\ud" not in data and b"\\uD" not in data:
        return data
    import re

    aside = b"\xff\xfe"  # Never in UTF-8. An escaped backslash must not pass for the start of an escape.
    halves = b"%s(?!%s)|%s(?<!%s%s)" % (_HIGH, _LOW, _LOW, _HIGH, _LOW)
    return re.sub(halves, b"?", data.replace(b"\\\\", aside)).replace(aside, b"\\\\")
