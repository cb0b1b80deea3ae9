"""Builds the turns and tool calls that travel."""

import time
from collections.abc import Iterable
from contextlib import suppress
from zlib import crc32

import msgspec

from ops_agents.intake import fingerprints, purposes
from ops_agents.intake.excerpts import excerpt
from ops_agents.intake.repetition import repetition_of
from ops_bus.events.turns import (
    MEASURES_VERSION,
    CallMeasures,
    ReplyKind,
    ToolCall,
    Turn,
    TurnMeasures,
    Usage,
)

# With four bytes to a character, a full turn stays below the limit on an event's size.
MAX_TEXT = 1000
MAX_CALL_TEXT = 300
MAX_NAME = 100
MAX_CALLS = 50

_encode_json = msgspec.json.Encoder(enc_hook=str, order="deterministic").encode


def measure_call(
    name: str,
    args: object,
    result: object = None,
    *,
    failed: bool = False,
    keep_text: bool = True,
    at: float | None = None,
) -> ToolCall:
    """`args` and `result` are text, or anything like JSON. A result of None is one that is not known yet.

    `at` is when the call was made, if not just now.
    """
    args = _parsed(args)
    args_text, values = _text(args), _strings_in(args)
    result_text = _text(result) if result is not None else ""
    shape = fingerprints.without_noise(result_text)
    line = purposes.command_line(args)
    commands, failed = purposes.commands_in(line), purposes.has_failed(line, result_text, failed)
    measures = CallMeasures(
        version=MEASURES_VERSION,
        at=at or time.time(),
        call=fingerprints.fingerprint(f"{name} {args_text}"),
        words=fingerprints.word_bits(args_text, 64),
        args=repetition_of(max(values, key=len, default=""), keep_text=keep_text),
        only_waits=purposes.only_waits(name, args_text, commands, result_text, failed),
        edits=purposes.edited_file(name, args, commands),
        result=None if result is None else crc32(shape),
        failed=failed,
        result_size=len(shape),
        counts=fingerprints.counts(result_text),
    )
    if not keep_text:
        args_text = result_text = ""
    return ToolCall(
        name=excerpt(name, MAX_NAME),
        args=excerpt(args_text, MAX_CALL_TEXT),
        result=None if result is None else excerpt(result_text, MAX_CALL_TEXT),
        measures=measures,
    )


def measure_turn(
    kind: ReplyKind,
    *,
    text: str = "",
    reasoning: str = "",
    cause: str = "",
    calls: Iterable[ToolCall] = (),
    after_user: bool = False,
    after_compaction: bool = False,
    usage: Usage | None = None,
    keep_text: bool = True,
    at: float | None = None,
) -> Turn:
    """`calls` come from `measure_call`. `at` is when the reply was given, if not just now."""
    calls = tuple(calls)
    measures = TurnMeasures(
        version=MEASURES_VERSION,
        at=at or time.time(),
        text=repetition_of(text, keep_text=keep_text),
        reasoning=repetition_of(reasoning, keep_text=keep_text),
        words=fingerprints.word_bits(text, 128),
        passages=fingerprints.passages(text),
    )
    return Turn(
        kind=kind,
        cause=excerpt(cause, MAX_CALL_TEXT),
        text=excerpt(text, MAX_TEXT) if keep_text else "",
        after_user=after_user,
        after_compaction=after_compaction,
        tools=calls[:MAX_CALLS],
        more_tools=len(calls[MAX_CALLS:]),
        usage=usage,
        measures=measures,
    )


def _parsed(args: object) -> object:
    """Some providers give arguments as JSON text. The same call must measure the same either way."""
    if isinstance(args, str) and args.startswith("{"):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return msgspec.json.decode(args)
    return args


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    try:
        return _encode_json(value).decode()
    except (TypeError, ValueError):  # Keys that JSON has no place for, or half a character.
        return str(value)
    except RecursionError:
        return "[nested too deeply]"


def _strings_in(args: object, most: int = 200) -> list[str]:
    """The texts among the first values, outermost first."""
    values = [args]
    for value in values:
        if len(values) < most and isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value[:most]
    return [value for value in values if isinstance(value, str)]
