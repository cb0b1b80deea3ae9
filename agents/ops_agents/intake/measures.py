"""Measures a reply or a tool call: the scores and fingerprints that the loop rules compare."""

import time
from contextlib import suppress
from zlib import crc32

import msgspec

from ops_agents.bounded import checked_json
from ops_agents.intake import fingerprints, purposes
from ops_agents.intake.repetition import repetition_of
from ops_agents.replies.reply import Call
from ops_bus.events.turns import MEASURES_VERSION, CallMeasures, ToolCall, TurnMeasures

_MOST_VALUES = 200
_encode_json = msgspec.json.Encoder(enc_hook=str, order="deterministic").encode


def measures_of(text: str, reasoning: str, at: float | None, *, keep_text: bool) -> TurnMeasures:
    return TurnMeasures(
        version=MEASURES_VERSION,
        at=at or time.time(),
        text=repetition_of(text, keep_text=keep_text),
        reasoning=repetition_of(reasoning, keep_text=keep_text),
        words=fingerprints.word_bits(text, 128),
        passages=fingerprints.passages(text),
    )


def measured_call(call: Call, at: float | None, *, keep_text: bool) -> ToolCall:
    """The call with its measures. Its texts are whole and not yet masked."""
    args = _parsed("" if call.args is None else call.args)
    args_text, result = _text(args), "" if call.result is None else _text(call.result)
    shape, line = fingerprints.without_noise(result), purposes.command_line(args)
    commands, failed = purposes.commands_in(line), purposes.has_failed(line, result, call.failed)
    measures = CallMeasures(
        version=MEASURES_VERSION,
        at=at or time.time(),
        call=fingerprints.fingerprint(f"{call.name} {args_text}"),
        words=fingerprints.word_bits(args_text, 64),
        args=repetition_of(_longest_text_in(args), keep_text=keep_text),
        only_waits=purposes.only_waits(call.name, args_text, commands, result, failed),
        checks_nothing=purposes.checks_nothing(call.name, commands, result, call.failed),
        edits=purposes.edited_file(call.name, args, commands),
        result=None if call.result is None else crc32(shape),
        failed=failed,
        result_size=len(shape),
        counts=fingerprints.counts(result),
    )
    known_result = None if call.result is None else result
    return ToolCall(name=call.name, args=args_text, result=known_result, measures=measures)


def _parsed(args: object) -> object:
    """Some providers give arguments as JSON text. The same call must measure the same either way."""
    if isinstance(args, str) and args.startswith("{"):
        with suppress(msgspec.DecodeError, ValueError):
            return msgspec.json.decode(checked_json(args.encode(errors="replace")))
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


def _longest_text_in(args: object) -> str:
    """Among the first values, outermost first."""
    values = [args]
    for value in values:
        if len(values) < _MOST_VALUES and isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value[:_MOST_VALUES]
    return max((value for value in values if isinstance(value, str)), key=len, default="")
