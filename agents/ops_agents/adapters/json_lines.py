"""Reads events from JSON Lines, which an agent in any language can print."""

import difflib
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import Any, BinaryIO

import msgspec

from ops_bus.events import codec
from ops_bus.events.base import Event, Name
from ops_bus.events.codec import BadEvent
from ops_bus.subjects import Role

MAX_LINE_BYTES = 16 * 2**20  # More than an event may take: the text of a turn is measured, then cut.


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, as it arrives. An overlong one is cut, for `fields_of` to refuse."""
    for number in itertools.count(1):
        line = rest = file.readline(MAX_LINE_BYTES + 1)
        if not line:
            return
        while rest and len(line) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = file.readline(MAX_LINE_BYTES)
        if line.removeprefix(BOM_UTF8).strip():
            yield number, line


def fields_of(line: bytes) -> dict[str, Any]:
    """Raises BadEvent."""
    if len(line) > MAX_LINE_BYTES:
        raise BadEvent(f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    try:
        return _tidied(msgspec.json.decode(line.removeprefix(BOM_UTF8), type=dict[str, Any]))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadEvent(f"{error}; write one JSON object a line, in UTF-8") from None
    except RecursionError:
        raise BadEvent("the JSON is nested too deeply") from None


def event_from(fields: dict[str, Any]) -> Event:
    """Raises BadEvent."""
    tag = fields.get("type")
    if not isinstance(tag, str):
        raise BadEvent('the event has no "type", such as "finding"')
    if tag not in _agent_events():
        (nearest,) = difflib.get_close_matches(tag[:80].lower(), _agent_events(), n=1, cutoff=0)
        raise BadEvent(f"an agent has no event of type {tag[:80]!r}; the nearest is {nearest!r}")
    try:
        return msgspec.convert(fields, _agent_events()[tag], strict=False)  # Shells quote their numbers.
    except msgspec.ValidationError as error:
        raise BadEvent(str(error)[:300]) from None


def json_schema() -> dict[str, Any]:
    """What one line may hold."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An ops-console event",
        "properties": {"agent": msgspec.json.schema(Name)},
        **msgspec.json.schema(reduce(or_, _agent_events().values())),
    }


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """As programs really write them: null for a field left out, and data or a number where text is due."""
    return {name: _tidied_value(name, value) for name, value in fields.items() if value is not None}


def _tidied_value(name: str, value: Any) -> Any:
    match name, value:
        case "severity", str():
            return value.strip().lower()
        case ("evidence" | "args" | "result", _) | ("run" | "key", int()) if not isinstance(value, str):
            return msgspec.json.encode(value).decode()
        case "turn" | "call" | "usage" | "tokens", dict():
            return _tidied(value)
        case "tools", list():
            return [_tidied_value("call", call) for call in value]
    return value


@cache
def _agent_events() -> dict[str, type[Event]]:
    return {codec.tag_of(kind): kind for kind in codec.event_types() if Role.AGENT in kind.senders}
