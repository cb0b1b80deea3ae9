"""The one place that composes masking, measuring, pricing and `record.text`."""

import time
from contextlib import suppress
from typing import TypeVar
from zlib import crc32

import msgspec
from msgspec.structs import replace

from ops_agents.intake import fingerprints, purposes
from ops_agents.intake.excerpts import excerpt, mask
from ops_agents.intake.prices import Prices
from ops_agents.replies.reply import Call, Reply
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported, UsageImported
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import LegEnded, ToolUsed, TurnTaken, UsageReported
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.turns import (
    MEASURES_VERSION,
    CallMeasures,
    Repetition,
    ToolCall,
    Turn,
    TurnMeasures,
    Usage,
)
from ops_bus.ids import content_id

# With four bytes to a character, a full turn stays below the limit on an event's size.
MAX_TEXT = 1000
MAX_CALL_TEXT = 300
MAX_NAME = 100
MAX_CALLS = 50

E = TypeVar("E", bound=Event)


_LINE = 500
_PROSE = 50_000  # At four bytes a character this still fits an event.

# The fields that hold free text, in whichever event, and the length to which each may be cut.
_FREE_TEXT = {
    **dict.fromkeys(("key", "title", "value", "method", "trigger"), _LINE),
    **dict.fromkeys(("evidence", "counts", "question", "text", "checked", "detail", "done_when"), _PROSE),
    **dict.fromkeys(("reason", "cause", "error", "output"), _PROSE),
}


_encode_json = msgspec.json.Encoder(enc_hook=str, order="deterministic").encode


class Intake:
    """Masks, measures and prices what an agent did or said. `at` is when that happened, if not just now."""

    def __init__(self, config: Config) -> None:
        self._keep_text = config.record.text
        self._prices = Prices(config.prices)

    def turn(
        self,
        reply: Reply,
        *,
        at: float | None = None,
        after_user: bool = False,
        after_compaction: bool = False,
    ) -> Turn:
        """A model's reply as a turn, with its calls and its cost."""
        return Turn(
            kind=reply.kind,
            cause=self._cause(reply),
            text=self.quote(reply.text, MAX_TEXT),
            after_user=after_user,
            after_compaction=after_compaction,
            tools=tuple(self.call(call, at=call.at or at) for call in reply.calls[:MAX_CALLS]),
            more_tools=len(reply.calls[MAX_CALLS:]),
            usage=reply.usage and self.usage(reply.usage, at=at),
            measures=self._measures(reply.text, reply.reasoning, at),
        )

    def call(self, call: Call, *, at: float | None = None) -> ToolCall:
        """A tool call. Its arguments and result are text or like JSON; a result of None is not known yet."""
        args = _parsed("" if call.args is None else call.args)
        args_text, result = _text(args), "" if call.result is None else _text(call.result)
        shape, line = fingerprints.without_noise(result), purposes.command_line(args)
        commands, failed = purposes.commands_in(line), purposes.has_failed(line, result, call.failed)
        measures = CallMeasures(
            version=MEASURES_VERSION,
            at=at or call.at or time.time(),
            call=fingerprints.fingerprint(f"{call.name} {args_text}"),
            words=fingerprints.word_bits(args_text, 64),
            args=fingerprints.repetition_of(_longest_text_in(args), keep_text=self._keep_text),
            only_waits=purposes.only_waits(call.name, args_text, commands, result, failed),
            edits=purposes.edited_file(call.name, args, commands),
            result=None if call.result is None else crc32(shape),
            failed=failed,
            result_size=len(shape),
            counts=fingerprints.counts(result),
        )
        return self._quoted_call(call.name, args_text, None if call.result is None else result, measures)

    def usage(self, usage: Usage, *, at: float | None = None) -> Usage:
        """The usage with its cost. One that it already states is kept."""
        return self._prices.priced(usage, at)

    def quote(self, text: str, limit: int) -> str:
        """An agent's own words, masked and cut to `limit` characters. Empty if `record.text` is off."""
        return excerpt(text, limit) if self._keep_text else ""

    def admit(self, event: E, *, cut: bool = False) -> E:
        """Any event, also one written by hand: masked, and measured and priced where it is not yet.

        With `cut`, overlong free text loses its middle. Without it, the event may be too large to publish.
        """
        match event:
            case TurnTaken(turn=turn):
                return replace(event, turn=self._admit_turn(turn, None))
            case TurnImported(turn=turn, at=at):
                return replace(event, turn=self._admit_turn(turn, at))
            case ToolUsed(call=call):
                return replace(event, call=self._admit_call(call, None))
            case UsageReported(usage=usage):
                return replace(event, usage=self.usage(usage))
            case UsageImported(usage=usage, at=at):
                return replace(event, usage=self.usage(usage, at=at))
            case LegEnded() if not self._keep_text:
                event = replace(event, output="")
            case HookFired() if not self._keep_text:
                event = replace(event, trigger="")
        return _masked(event, cut=cut)

    def _admit_turn(self, turn: Turn, at: float | None) -> Turn:
        """Measures that it brings are kept: they may be of a longer text than the one that it shows."""
        if measures := turn.measures:
            at = measures.at or at
            text, reasoning = self._quoted(measures.text), self._quoted(measures.reasoning)
            measures = replace(measures, text=text, reasoning=reasoning)
        else:
            measures = self._measures(turn.text, "", at)
        return replace(
            turn,
            cause=self._cause(turn),
            text=self.quote(turn.text, MAX_TEXT),
            tools=tuple(self._admit_call(call, at) for call in turn.tools[:MAX_CALLS]),
            more_tools=turn.more_tools + len(turn.tools[MAX_CALLS:]),
            usage=turn.usage and self.usage(turn.usage, at=at),
            measures=measures,
        )

    def _admit_call(self, call: ToolCall, at: float | None) -> ToolCall:
        if call.measures is None:
            return self.call(Call(call.name, call.args, call.result), at=at)
        measures = replace(call.measures, args=self._quoted(call.measures.args))
        return self._quoted_call(call.name, call.args, call.result, measures)

    def _measures(self, text: str, reasoning: str, at: float | None) -> TurnMeasures:
        return TurnMeasures(
            version=MEASURES_VERSION,
            at=at or time.time(),
            text=fingerprints.repetition_of(text, keep_text=self._keep_text),
            reasoning=fingerprints.repetition_of(reasoning, keep_text=self._keep_text),
            words=fingerprints.word_bits(text, 128),
            passages=fingerprints.passages(text),
        )

    def _quoted_call(self, name: str, args: str, result: str | None, measures: CallMeasures) -> ToolCall:
        args, result = self.quote(args, MAX_CALL_TEXT), result and self.quote(result, MAX_CALL_TEXT)
        return ToolCall(name=excerpt(name, MAX_NAME), args=args, result=result, measures=measures)

    def _quoted(self, repetition: Repetition) -> Repetition:
        return replace(repetition, fragment=self.quote(repetition.fragment, MAX_CALL_TEXT))

    def _cause(self, turn: Reply | Turn) -> str:
        """The cause of a refusal is in the model's own words."""
        return excerpt(turn.cause, MAX_CALL_TEXT) if self._keep_text or turn.kind != "refused" else ""


def _masked(event: E, *, cut: bool) -> E:
    changes = {
        name: excerpt(text, limit) if cut else mask(text)
        for name, limit in _FREE_TEXT.items()
        if isinstance(text := getattr(event, name, None), str)
    }
    if key := getattr(event, "key", ""):
        changes["key"] = _distinct(key, changes["key"])
    if isinstance(event, LegEnded):
        evidence = tuple(replace(each, reason=mask(each.reason)) for each in event.evidence)
        return replace(event, evidence=evidence, **changes)
    if isinstance(event, TaskAdded):
        subject = mask(event.subject)
        changes["subject"] = subject if event.key else _distinct(event.subject, subject)  # Its identity.
        changes["parent"] = _distinct(event.parent, mask(event.parent))
    return replace(event, **changes)


def _distinct(key: str, shown: str) -> str:
    """Keys that differ only in what was masked or cut must stay different."""
    return shown if shown == key else f"{shown} {content_id('key', key)}"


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


def _longest_text_in(args: object, most: int = 200) -> str:
    """Among the first values, outermost first."""
    values = [args]
    for value in values:
        if len(values) < most and isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value[:most]
    return max((value for value in values if isinstance(value, str)), key=len, default="")
