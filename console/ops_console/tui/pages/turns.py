"""The table of a run's turns, tool calls, nudges and orders, in order."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from rich.text import Text

from ops_bus.events.history import TurnImported
from ops_bus.events.runs import Compacted, ToolUsed, TryFailed, TurnTaken
from ops_bus.events.turns import ToolCall, Turn
from ops_bus.formatting import format_clock, format_count, format_dollars
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.queries.runs import events_of
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import badge, in_words
from ops_console.tui.layout.page import Page
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages.activity import nudge_line, order_line
from ops_console.tui.pages.legs import setback_mark
from ops_console.tui.pages.parts import text_page
from ops_console.tui.reading.context import PageContext

PANEL = "Turns"
_EXCERPT = 300
_START_AND_END = 2


class RunEntry(NamedTuple):
    """One line of the table. `line` is drawn only if it comes into view, since a run may have thousands."""

    id: str
    at: float
    line: Callable[[], Text]
    in_full: str
    turn: int = 0  # 0: not a turn.
    tokens: int = 0
    cost: float = 0


def turns_panel(context: PageContext, run: Run) -> Panel[RunEntry] | None:
    """None if it would hold only the run's start and end. For a run that went wrong, it opens at the end."""
    entries, row = _entries(context, run), -1 if run.state in BAD_ENDINGS else 0
    if not _has_done_anything(run) and len(entries) <= _START_AND_END:
        return None
    return Panel(PANEL, _columns(context), entries, counted=False, weight=3, rests_at=row)


def _has_done_anything(run: Run) -> bool:
    return bool(run.turns or run.tool_calls or run.nudges or run.order)


def turns_until(context: PageContext, run: Run, turn: int | None) -> Panel[RunEntry] | None:
    """What led up to something that was noticed in this turn, the latest first."""
    entries = list(takewhile(lambda entry: turn is None or entry.turn <= turn, _entries(context, run)))
    if not (entries and _has_done_anything(run)):
        return None
    return Panel("Leading up to it", _columns(context), entries[::-1], note="latest first", counted=False)


def entry_page(entry: RunEntry) -> Page:
    title = f"turn {entry.turn}" if entry.turn else "in full"
    return text_page(title, title.capitalize(), entry.in_full or entry.line().plain)


def _columns(context: PageContext) -> list[Column[RunEntry]]:
    def time(entry: RunEntry) -> Text:
        return dim(format_clock(entry.at, context.zone, seconds=True))

    return [
        Column("time", 8, lambda each: each.at, time),
        Column("turn", 4, lambda each: each.turn, lambda each: str(each.turn or ""), right=True),
        Column("what", 0, lambda each: each.in_full, lambda each: each.line()),
        Column("tokens", 7, lambda each: each.tokens, _tokens, right=True, needs=100),
        Column("cost", 7, lambda each: each.cost, _cost, right=True),
    ]


def _tokens(entry: RunEntry) -> Text:
    return dim(format_count(entry.tokens) if entry.tokens else "")


def _cost(entry: RunEntry) -> Text:
    return dim(format_dollars(entry.cost, places=4 if entry.cost < 1 else 2) if entry.cost else "")


def _entries(context: PageContext, run: Run) -> list[RunEntry]:
    return context.cached(("turns", run.id), lambda: _load(context.record, run))


def _load(record: Record, run: Run) -> list[RunEntry]:
    changes = [note for note in record.rows(Note, parent=run.id) if note.became]
    # Events of one batch share their time, and the sort keeps this order among them.
    handoffs = {note.at for note in changes if note.became == "handing_off"}
    starts = {note.id for note in changes if note.became == "running" and note.at not in handoffs}
    entries = [
        *(_change(note) for note in changes if note.id in starts),
        *_reported(record, run),
        *(_of_row(sent, order_line(sent)) for sent in record.rows(InboxMessage, parent=run.id)),
        *(_of_row(nudge, nudge_line(nudge)) for nudge in record.rows(Nudge, parent=run.id)),
        *(_change(note) for note in changes if note.id not in starts),
    ]
    return sorted(entries, key=lambda entry: entry.at)


def _of_row(row: Row, line: Text) -> RunEntry:
    return RunEntry(row.id, row.at, lambda: line, line.plain)


def _change(note: Note) -> RunEntry:
    return _of_row(note, joined([badge(note.became), dim(note.reason)]))


def _setback(key: str, at: float, event: TryFailed) -> RunEntry:
    line = joined([setback_mark(event.trouble), dim(one_line(event.cause, 300))])
    return RunEntry(key, at, lambda: line, line.plain)


def _reported(record: Record, run: Run) -> Iterator[RunEntry]:
    number = 0
    for key, at, event in events_of(record, run):
        if isinstance(event, TurnTaken | TurnImported):
            number += 1
            yield from _turn(key, at, number, event.turn, with_calls=run.calls_returned == 0)
        elif isinstance(event, ToolUsed):
            yield _call(key, at, event.call)
        elif isinstance(event, TryFailed):
            yield _setback(key, at, event)
        elif isinstance(event, Compacted):
            yield RunEntry(key, at, lambda: toned("context compacted", "warn"), "")


def _turn(key: str, at: float, number: int, turn: Turn, *, with_calls: bool) -> Iterator[RunEntry]:
    calls = list(turn.tools if with_calls else ())
    oddity = "" if turn.kind in ("text", "tools") else f"{turn.kind} reply"
    warning, words = ": ".join(filter(None, [oddity, in_words(turn.cause)])), _excerpt(turn.text)
    if warning or words:
        line = partial(_reply_line, warning, words)
    elif calls:  # A turn that only calls tools needs no line of its own.
        line = partial(_call_line, calls.pop(0))
    else:
        names = ", ".join(call.name for call in turn.tools) or "a tool"
        line = partial(dim, f"calls {names}" if turn.kind == "tools" else "its text is not recorded")
    in_full = "\n\n".join([turn.text, *map(_call_in_full, turn.tools)]).strip()
    tokens, cost = (turn.usage.tokens.total, turn.usage.cost_usd or 0) if turn.usage else (0, 0)
    yield RunEntry(key, at, line, in_full, number, tokens, cost)
    for place, call in enumerate(calls):
        yield _call(f"{key}/{place}", at, call)


def _reply_line(warning: str, words: str) -> Text:
    return joined([toned(warning, "warn"), words])


def _call(key: str, at: float, call: ToolCall) -> RunEntry:
    return RunEntry(key, at, partial(_call_line, call), _call_in_full(call))


def _call_line(call: ToolCall) -> Text:
    result = "" if call.result is None else f" → {_excerpt(call.result)}"
    return line_of(toned(f"▸ {call.name[:_EXCERPT]} ", "info"), dim(_excerpt(call.args) + result))


def _call_in_full(call: ToolCall) -> str:
    return f"{call.name}\n{call.args}" + ("" if call.result is None else f"\n\nResult\n{call.result}")


def _excerpt(text: str) -> str:
    return " ".join(text[:_EXCERPT].split())
