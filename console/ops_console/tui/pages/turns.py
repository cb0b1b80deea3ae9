"""A run's turns, tool calls, nudges and orders, in order."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import Compacted, ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall, Turn, Usage
from ops_bus.formatting import format_clock, format_dollars
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.nudges import Nudge
from ops_console.rules.runs.rows import Leg, Run
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, brief, dim, joined, line_of, plain
from ops_console.tui.drawing.signs import badge, in_words
from ops_console.tui.layout.page import Page
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages.activity import nudge_line, order_line
from ops_console.tui.pages.parts import text_page
from ops_console.tui.reading.context import PageContext

NAME = "Turns"
_GLIMPSE = 300


class RunEntry(NamedTuple):
    id: str
    at: float
    turn: int  # 0: not a turn.
    line: Line
    in_full: str
    usage: Usage | None = None

    @property
    def tokens(self) -> int:
        return self.usage.tokens.total if self.usage else 0

    @property
    def cost(self) -> float:
        return (self.usage and self.usage.cost_usd) or 0


def _glimpse(text: str) -> str:
    return " ".join(text[:_GLIMPSE].split())


def _call_line(call: ToolCall) -> Line:
    result = "" if call.result is None else f" → {_glimpse(call.result)}"
    return line_of(Fragment(f"▸ {call.name[:_GLIMPSE]} ", "info"), dim(_glimpse(call.args) + result))


def _call_in_full(call: ToolCall) -> str:
    return f"{call.name}\n{call.args}" + ("" if call.result is None else f"\n\nResult\n{call.result}")


def _turn_line(turn: Turn) -> Line:
    oddity = "" if turn.kind in ("text", "tools") else f"{turn.kind} reply"
    cause = Fragment(": ".join(filter(None, [oddity, in_words(turn.cause)])), "warn")
    return joined([cause, _glimpse(turn.text)])


def _moments_of(key: str, at: float, number: int, event: Event, *, with_calls: bool) -> Iterator[RunEntry]:
    if isinstance(event, TurnTaken | TurnImported):
        turn = event.turn
        line, in_full = _turn_line(turn), "\n\n".join([turn.text, *map(_call_in_full, turn.tools)]).strip()
        calls = list(turn.tools if with_calls else ())
        if calls and not line:  # A turn that only calls tools needs no line of its own.
            line = _call_line(calls.pop(0))
        line = line or [dim("calls " + ", ".join(call.name for call in turn.tools))]
        yield RunEntry(key, at, number, line, in_full, turn.usage)
        for place, call in enumerate(calls):
            yield RunEntry(f"{key}/{place}", at, 0, _call_line(call), _call_in_full(call))
    elif isinstance(event, ToolUsed):
        yield RunEntry(key, at, 0, _call_line(event.call), _call_in_full(event.call))
    elif isinstance(event, Compacted):
        yield RunEntry(key, at, 0, [Fragment("context compacted", "warn")], "")


def _reported(context: PageContext, run: Run) -> Iterator[RunEntry]:
    # An imported turn may be in the log twice, the second time with more of its calls.
    events: dict[str, tuple[float, Event]] = {}
    for entry in context.record.entries(run=run.id):
        if isinstance(event := entry.event, TurnImported):
            events[event.id] = (event.at or run.at, event)
        else:
            events[str(entry.position)] = (entry.at, event)
    number = 0
    for key, (at, event) in events.items():
        number += isinstance(event, TurnTaken | TurnImported)
        yield from _moments_of(key, at, number, event, with_calls=run.calls_returned == 0)


def _printed(leg: Leg) -> Iterator[RunEntry]:
    """The last lines of a command's output."""
    for place, text in enumerate(leg.output.splitlines()):
        line = line_of(Fragment("> ", "faint"), text[:_GLIMPSE])
        yield RunEntry(f"{leg.id}/output/{place}", leg.ended_at or leg.seen_at, 0, line, text)


def _story(context: PageContext, run: Run) -> list[RunEntry]:
    record = context.record
    changes = [note for note in record.rows(Note, parent=run.id) if note.became]
    # Events of one batch share their time, and the sort keeps this order among them.
    moments = [
        *(_aside(note, _change_line(note)) for note in changes if note.became == "running"),
        *_reported(context, run),
        *(moment for leg in record.rows(Leg, parent=run.id) for moment in _printed(leg)),
        *(_aside(letter, order_line(letter)) for letter in record.rows(InboxMessage, parent=run.id)),
        *(_aside(nudge, nudge_line(nudge)) for nudge in record.rows(Nudge, parent=run.id)),
        *(_aside(note, _change_line(note)) for note in changes if note.became != "running"),
    ]
    return sorted(moments, key=lambda moment: moment.at)


def _aside(row: Row, line: Line) -> RunEntry:
    return RunEntry(row.id, row.at, 0, line, plain(line))


def _change_line(note: Note) -> Line:
    return joined([badge(note.became), dim(note.reason)])


def _cost(moment: RunEntry) -> LineLike:
    return dim(format_dollars(moment.cost, places=4 if moment.cost < 1 else 2)) if moment.cost else ""


def _columns(context: PageContext) -> list[Column[RunEntry]]:
    return [
        Column(
            "time",
            8,
            lambda each: each.at,
            lambda each: dim(format_clock(each.at, context.zone, seconds=True)),
        ),
        Column("turn", 4, lambda each: each.turn, lambda each: str(each.turn or ""), right=True),
        Column("what", 0, lambda each: each.in_full, lambda each: each.line),
        Column(
            "tokens",
            7,
            lambda each: each.tokens,
            lambda each: dim(brief(each.tokens) if each.tokens else ""),
            right=True,
            needs=100,
        ),
        Column("cost", 7, lambda each: each.cost, _cost, right=True),
    ]


def _moments(context: PageContext, run: Run) -> list[RunEntry]:
    return context.cached(("story", run.id), lambda: _story(context, run))


def story(context: PageContext, run: Run) -> Panel[RunEntry]:
    return Panel(
        NAME,
        _columns(context),
        _moments(context, run),
        empty="No turn was reported.",
        counted=False,
        weight=2,
    )


def story_until(context: PageContext, run: Run, turn: int | None) -> Panel[RunEntry] | None:
    """What led up to something that was noticed in this turn, the latest first."""
    moments = list(takewhile(lambda moment: turn is None or moment.turn <= turn, _moments(context, run)))
    return (
        Panel("Leading up to it", _columns(context), moments[::-1], note="latest first", counted=False)
        if moments
        else None
    )


def moment_page(moment: RunEntry) -> Page:
    title = f"turn {moment.turn}" if moment.turn else "in full"
    return text_page(title, title.capitalize(), moment.in_full or plain(moment.line))
