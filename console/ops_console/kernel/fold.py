"""One step of the fold. Live work calls `fold_message`, a replay `fold_entry`; both run the same rules."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.runs import Heartbeat
from ops_bus.subjects import Sender
from ops_console.kernel.book import Occasion, Rule
from ops_console.kernel.bookkeeping import OutboxProgress, Rejection
from ops_console.kernel.deadlines import Deadlines
from ops_console.kernel.memory import ArchiveError
from ops_console.kernel.row import Refused, Row
from ops_console.kernel.world import World

_sender_of = lru_cache(maxsize=4096)(Sender.of)
_new_tuple = tuple.__new__  # A named tuple's own constructor takes twice as long.


class LogEntry(NamedTuple):
    """An event as the record keeps it."""

    position: int
    at: float
    watch: float
    subject: str
    source: str
    place: int
    type: str  # Empty if the event was not understood.
    run: str | None  # The run whose story it tells. Heartbeats and rejected events have none.
    body: bytes

    @property
    def event(self) -> Event:
        return codec.decode(self.body)

    @property
    def sender(self) -> Sender:
        return _sender_of(self.subject)


def fold_message(world: World, subject: str, payload: bytes, timestamp: float) -> list[LogEntry]:
    """Fold a message of the stream, and return those of its events that were new."""
    bodies: Sequence[bytes | Raw]
    try:
        batch = codec.decode_batch(payload)
        bodies, source, first = batch.events, batch.source, batch.first
    except codec.BadEvent:
        bodies, source, first = [payload], "", 0  # One bare event, or something to set aside.
    now, watch = world.times_at(timestamp)
    seen = _mark_seen(world, subject, source, first, first + len(bodies), now) if source and bodies else None
    entries = []
    for place, body in enumerate(bodies, first):
        if seen is None or not seen.has(place):
            entries.append(_fold(world, world.position + 1, now, watch, subject, source, place, bytes(body)))
            world.heard = timestamp
    return entries


def fold_entry(world: World, entry: LogEntry) -> LogEntry:
    """Fold a recorded event again, at its recorded times."""
    position, at, watch, subject, source, place, _, _, body = entry
    if source:
        _mark_seen(world, subject, source, place, place + 1, at)
    return _fold(world, position, at, watch, subject, source, place, body)


def rejection_id(subject: str, source: str, place: int) -> str:
    return f"{OutboxProgress.id_of(subject, source)}/{place}"


def _mark_seen(
    world: World, subject: str, source: str, start: int, stop: int, now: float
) -> OutboxProgress | None:
    """Returns what had been seen before, unless all of that lies ahead of these places."""
    source_id = OutboxProgress.id_of(subject, source)
    if (seen := world.get(OutboxProgress, source_id)) is None:
        world.add(OutboxProgress(id=source_id, at=now, ranges=((start, stop),)))
        return None
    world.put(replace(seen, ranges=seen.ranges_with(start, stop)))
    return seen if start < seen.end else None


def _fold(
    world: World, position: int, at: float, watch: float, subject: str, source: str, place: int, body: bytes
) -> LogEntry:
    world.position, world.now, world.watch = position, at, watch
    memory = world.memory
    memory.journal.clear()
    memory.moves.clear()
    if memory.watch_deadlines.first <= watch:
        _pass_deadlines(world, memory.watch_deadlines, "due", watch)
    if memory.calendar_deadlines.first <= at:
        _pass_deadlines(world, memory.calendar_deadlines, "due_at", at)
    tag, run, trouble = _apply(world, subject, body)
    if trouble:
        name = rejection_id(subject, source, place) if source else world.fresh_id()
        _reject(world, name, trouble, subject, tag)
    return _new_tuple(LogEntry, (position, at, watch, subject, source, place, tag, run, body))


def _apply(world: World, subject: str, body: bytes) -> tuple[str, str | None, tuple[str, str] | None]:
    try:
        sender, event = _sender_of(subject), codec.decode(body)
    except ValueError as error:
        return "", None, ("invalid", str(error))
    kind = type(event)
    tag = codec.tag_of(kind)
    if sender.role not in kind.senders:
        return tag, None, ("refused", f"{sender.role} {sender.name} may not send {tag}")
    mark = len(world.journal)
    try:  # As `_attempt`, whose `*args` would slow each rule of each event.
        for rule in world.book.rules_for("event", kind):
            rule(world, event, sender)
        if world.memory.moves:
            _react(world)
    except Exception as error:
        return tag, None, _undone(world, mark, error)
    return tag, None if kind is Heartbeat else getattr(event, "run", None) or None, None


def _attempt(world: World, rules: tuple[Rule, ...], *args: object) -> tuple[str, str] | None:
    """Run rules and the reactions to what they changed: all of it, or none."""
    mark = len(world.journal)
    try:
        for rule in rules:
            rule(world, *args)
        _react(world)
    except Exception as error:
        return _undone(world, mark, error)
    return None


def _undone(world: World, mark: int, error: Exception) -> tuple[str, str]:
    """One event, or one faulty rule, must never stop the watch. A record that cannot be read does."""
    if isinstance(error, ArchiveError):
        raise error
    world.undo(mark)
    return ("refused", str(error)) if isinstance(error, Refused) else ("error", repr(error))


def _react(world: World) -> None:
    moves, reactions_to = world.memory.moves, world.book.reactions_to
    for before, after in moves:  # Reactions lengthen it.
        for rule in reactions_to(type(after), after.state):
            rule(world, before, after)
    moves.clear()


def _pass_deadlines(world: World, deadlines: Deadlines, field: Occasion, now: float) -> None:
    due: list[tuple[float, str, str, type[Row]]] = []
    for kind, row_id in deadlines.take(now):
        row = world.get(kind, row_id)
        if row is None or (deadline := getattr(row, field)) is None:
            continue
        if deadline <= now:
            due.append((deadline, kind.table, row_id, kind))
        else:
            deadlines.arm((kind, row_id), deadline)
    for deadline, _, row_id, kind in sorted(due):
        row = world.get(kind, row_id)
        if row is None or getattr(row, field) != deadline:
            continue  # An earlier deadline's rule has dealt with it.
        world.update(row, **{field: None})
        if trouble := _attempt(world, world.book.rules_for(field, kind), row):
            _reject(world, world.fresh_id(), trouble, f"deadline of {kind.table} {row_id}", "")


def _reject(world: World, name: str, trouble: tuple[str, str], subject: str, tag: str) -> None:
    state, reason = trouble
    world.create(Rejection, id=name, state=state, reason=reason[:1000], subject=subject, type=tag)
    world.count("events_rejected", cause=state)
    _attempt(world, ())  # Only the reactions to it.
