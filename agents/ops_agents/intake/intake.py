"""The one place that composes masking, measuring, pricing and `record.text`."""

import shlex
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from ops_agents.intake.excerpts import excerpt
from ops_agents.intake.measures import measured_call, measures_of
from ops_agents.intake.prices import Prices
from ops_agents.replies.reply import Call, Reply
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.codec import as_sent
from ops_bus.events.history import HistoryEvent, RunImported, TurnImported, UsageImported
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import (
    Changes,
    ChangesSeen,
    LegEnded,
    LegStarted,
    SessionSeen,
    ToolUsed,
    TryFailed,
    TurnTaken,
    UsageReported,
)
from ops_bus.events.turns import Repetition, Tokens, ToolCall, Turn, Usage
from ops_bus.ids import MASK
from ops_bus.masking import distinct

# With four bytes to a character, a full turn stays below the limit on an event's size.
MAX_TEXT = 1000
MAX_CALL_TEXT = 300
MAX_NAME = 100
MAX_CALLS = 50

E = TypeVar("E", bound=Event)

_LINE = 500
_PROSE = 50_000  # At four bytes a character this still fits an event.

# The fields that may be cut, in whichever event, and to what length.
_FREE_TEXT = {
    **dict.fromkeys(("key", "title", "value", "method", "trigger"), _LINE),
    **dict.fromkeys(("evidence", "counts", "question", "text", "checked", "detail", "done_when"), _PROSE),
    **dict.fromkeys(("reason", "cause", "error", "output"), _PROSE),
}
_IN_IDS = {"key", "title", "method", "question"}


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
            tools=tuple(self.call(call, at=at) for call in reply.calls[:MAX_CALLS]),
            more_tools=len(reply.calls[MAX_CALLS:]),
            usage=reply.usage and self.usage(reply.usage, at=at),
            measures=measures_of(reply.text, reply.reasoning, at, keep_text=self._keep_text),
        )

    def call(self, call: Call, *, at: float | None = None) -> ToolCall:
        """A tool call. Its arguments and result are text or like JSON; a result of None is not known yet."""
        return self._quoted_call(measured_call(call, call.at or at, keep_text=self._keep_text))

    def usage(self, usage: Usage, *, at: float | None = None) -> Usage:
        """The usage with its cost. One that it already states is kept."""
        return self._prices.priced(usage, at)

    def load_prices(self) -> None:
        """Ahead of the first usage, for which that would take a moment."""
        self.usage(Usage(tokens=Tokens(), model="any"))

    def quote(self, text: str, limit: int) -> str:
        """An agent's own words, masked and cut to `limit` characters. Empty if `record.text` is off."""
        return excerpt(text, limit) if self._keep_text else ""

    def command(self, argv: Sequence[str]) -> str:
        """A command line as a shell would take it. Its words are masked first, since quoting hides shapes."""
        return self.quote(shlex.join(self.quote(word, MAX_TEXT) for word in argv[:MAX_TEXT]), MAX_TEXT)

    def prompt(self, text: str) -> str:
        return self.quote(text.strip(), MAX_TEXT)

    def admit(self, event: E, *, cut: bool = False) -> E:
        """Any event, also one written by hand: masked, and measured and priced where it is not yet.

        With `cut`, overlong free text loses its middle. Without it, the event may be too large: BadEvent.
        """
        at = event.at if isinstance(event, HistoryEvent) else None
        match event:
            case TurnTaken(turn=turn) | TurnImported(turn=turn):
                event = replace(event, turn=self._admit_turn(turn, at))
            case ToolUsed(call=call):
                event = replace(event, call=self._admit_call(call, at))
            case UsageReported(usage=usage) | UsageImported(usage=usage):
                event = replace(event, usage=self.usage(usage, at=at))
            case LegStarted():
                event = replace(event, command=self.quote(event.command, MAX_TEXT))
            case SessionSeen() | RunImported():
                event = replace(event, prompt=self.prompt(event.prompt))
            case ChangesSeen() if not self._keep_text:
                event = replace(event, changes=_only_counts(event.changes))
            case LegEnded() | TryFailed() if not self._keep_text:
                event = replace(event, output="")
            case HookFired() if not self._keep_text:
                event = replace(event, trigger="")
        return as_sent(_cut(event) if cut else event)

    def _admit_turn(self, turn: Turn, at: float | None) -> Turn:
        """Measures that it brings are kept: they may be of a longer text than the one that it shows."""
        if measures := turn.measures:
            at = measures.at or at
            text, reasoning = self._quoted(measures.text), self._quoted(measures.reasoning)
            measures = replace(measures, text=text, reasoning=reasoning)
        else:
            measures = measures_of(turn.text, "", at, keep_text=self._keep_text)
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
        return self._quoted_call(replace(call, measures=measures))

    def _quoted_call(self, call: ToolCall) -> ToolCall:
        args = self.quote(call.args, MAX_CALL_TEXT)
        result = call.result and self.quote(call.result, MAX_CALL_TEXT)
        return replace(call, name=excerpt(call.name, MAX_NAME), args=args, result=result)

    def _quoted(self, repetition: Repetition) -> Repetition:
        return replace(repetition, fragment=self.quote(repetition.fragment, MAX_CALL_TEXT))

    def _cause(self, turn: Reply | Turn) -> str:
        """The cause of a refusal is in the model's own words."""
        return excerpt(turn.cause, MAX_CALL_TEXT) if self._keep_text or turn.kind != "refused" else ""


def _only_counts(changes: Changes) -> Changes:
    commits, files = changes.more_commits + len(changes.commits), changes.more_files + len(changes.files)
    return Changes(more_commits=commits, more_files=files)


def _cut(event: E) -> E:
    texts = {name: text for name in _FREE_TEXT if isinstance(text := getattr(event, name, None), str)}
    changes = {
        name: excerpt(text, _FREE_TEXT[name]) for name, text in texts.items() if len(text) > _FREE_TEXT[name]
    }
    for name in changes.keys() & _IN_IDS:
        if name == "key" or MASK in changes[name]:
            changes[name] = distinct(texts[name], changes[name])
    return replace(event, **changes) if changes else event
