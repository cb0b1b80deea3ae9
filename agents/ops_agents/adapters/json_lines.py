"""Reads events from JSON Lines, which an agent in any language can print.

`ops-console emit` reads one JSON object a line, in UTF-8, and sensors print the same form. `emit --schema`
prints the JSON Schema.

```json
{"type": "leg_started", "run": "crawl-42", "scope": "example.com", "budget": 300}
{"type": "turn", "run": "crawl-42", "turn": {"kind": "text", "text": "The checkout page is broken."}}
{"type": "finding", "run": "crawl-42", "title": "Checkout returns 500", "severity": "high"}
{"type": "leg_ended", "run": "crawl-42", "outcome": "done"}
```

- Under `ops-console run`, `run`, `leg` and `scope` default to that run's.
- Give turns and tool calls their full text, and leave out `measures`. `emit` scores the text for loops, masks
  secrets, shortens it and prices the usage.
- Nulls and unknown fields are ignored. `evidence`, `args` and `result` may be any JSON, and `run` and `key`
  may be integers.
- A line may have 16 MiB, 1,000,000 values and 200 levels of nesting. The event that it becomes may have 256
  KiB. One `emit` may name 1,000 agents.
"""

import difflib
from functools import cache, reduce
from operator import or_
from typing import Any

import msgspec

from ops_agents.bounded import PastLimit, checked_json
from ops_bus.events import codec
from ops_bus.events.base import Event, Name
from ops_bus.events.codec import BadEvent
from ops_bus.subjects import Role

MAX_LINE_BYTES = 16 * 2**20  # More than an event may take: the text of a turn is measured, then cut.


def fields_of(line: bytes) -> dict[str, Any]:
    """Raises BadEvent."""
    try:
        return _tidied(msgspec.json.decode(checked_json(line, MAX_LINE_BYTES), type=dict[str, Any]))
    except PastLimit as error:
        raise BadEvent(str(error)) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadEvent(f"{error}; write one JSON object a line, in UTF-8") from None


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
