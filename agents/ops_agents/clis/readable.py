"""A session's calls and results as lines for a person, whether they come from a stream or from the record."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ops_agents.clis.reader import text_of

_CALL, _RESULT = "→", "←"


class Fragment(str):
    """A part of a reply, which the next record may continue."""


def said(text: object) -> str:
    words = text_of(text).rstrip()
    return f"{words}\n" if words else ""


def thought(text: object) -> str:
    return _marked("(thinking)", text_of(text)) if text_of(text).strip() else ""


def called(name: object, args: object) -> str:
    if isinstance(args, str) and args.startswith("{"):
        with suppress(ValueError, RecursionError):
            args = json.loads(args)
    if isinstance(args, dict):  # The first is by custom the one that says what it does.
        values = [
            f"{key}: {_text(value)}" if n else _text(value) for n, (key, value) in enumerate(args.items())
        ]
        args = "\n".join(values)
    return _marked(_CALL, f"{name} {_text(args)}")


def returned(result: object, *, failed: bool = False) -> str:
    return _marked(f"{_RESULT} failed:" if failed else _RESULT, text_of(result) or _text(result or None))


def error(message: object) -> str:
    return _marked("error:", _text(message))


def readable_text(text: str, readers: Sequence[Callable[[dict[str, Any]], str | None]]) -> str:
    """Whole lines of output, with the words of each stream's record in its place. See `StreamReader`."""
    parts = [""]
    for line in text.split("\n")[:-1]:
        part = next((each for each in _readings(line, readers) if each is not None), None)
        is_an_echo = (
            part == parts[-1] and not isinstance(part, Fragment) and parts[-1][:1] not in (_CALL, _RESULT)
        )
        if part != "" and not is_an_echo:  # A stream's result repeats the last reply.
            if not isinstance(part, Fragment):
                parts += _line_end(parts[-1])
            parts.append(f"{line}\n" if part is None else part)
    return "".join(parts + _line_end(parts[-1]))


def _readings(line: str, readers: Sequence[Callable[[dict[str, Any]], str | None]]) -> Iterator[str | None]:
    with suppress(msgspec.DecodeError, RecursionError):
        if line.startswith("{"):
            record = msgspec.json.decode(line)
            yield from (read(record) for read in readers)


def _line_end(part: str) -> list[str]:
    return ["\n"] if part and not part.endswith("\n") else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _marked(mark: str, text: str) -> str:
    return f"{mark} {text}".rstrip().replace("\n", "\n  ") + "\n"
