"""One step of the fold. Live work calls `fold_message`, a replay `fold_entry`; both run the same rules."""

from functools import lru_cache
from typing import NamedTuple

from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.runs import Heartbeat
from ops_bus.formatting import DAY
from ops_bus.subjects import Sender
from ops_console.kernel.book import Occasion, Rule
from ops_console.kernel.bookkeeping import OutboxProgress, Rejection
from ops_console.kernel.memory import ArchiveError, Deadlines
from ops_console.kernel.row import Refused, Row
from ops_console.kernel.world import CLOCK_TOLERANCE, World

_sender_of = lru_cache(maxsize=4096)(Sender.of)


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
    try:
        batch = codec.decode_batch(payload)
        bodies, source, first = list(map(bytes, batch.events)), batch.source, batch.first
    except codec.BadEvent:
        bodies, source, first = [payload], "", 0  # One bare event, or something to set aside.
    elapsed = max(timestamp - world.heard, 0)
    # A silent stream is no evidence against anyone, so it counts for two ticks at most.
    watched = min(elapsed, 2 * world.policy.fastest_legs.tick)
    watch, now = world.watch + watched, max(timestamp, world.now)
    if (behind := world.now - timestamp) > CLOCK_TOLERANCE:
        # The clock may be the one that is wrong, so the calendar runs on. A long stride is a correction.
        now += elapsed if elapsed < min(behind, DAY) else watched
    seen = _mark_seen(world, subject, source, range(first, first + len(bodies)), now) if source else None
    entries = []
    for place, body in enumerate(bodies, first):
        if seen is None or not seen.has(place):
            entries.append(_fold(world, world.position + 1, now, watch, subject, source, place, body))
    if entries:
        world.heard = timestamp
    return entries


def fold_entry(world: World, entry: LogEntry) -> LogEntry:
    """Fold a recorded event again, at its recorded times."""
    position, at, watch, subject, source, place, _, _, body = entry
    if source:
        _mark_seen(world, subject, source, range(place, place + 1), at)
    return _fold(world, position, at, watch, subject, source, place, body)


def rejection_id(subject: str, source: str, place: int) -> str:
    return f"{OutboxProgress.id_of(subject, source)}/{place}"


def _mark_seen(world: World, subject: str, source: str, places: range, now: float) -> OutboxProgress | None:
    """Returns what had been seen before, unless all of that lies ahead of these places."""
    source_id = OutboxProgress.id_of(subject, source)
    seen = world.get(OutboxProgress, source_id)
    if places:
        known = seen or OutboxProgress(id=source_id, at=now)
        world.put(OutboxProgress(id=source_id, at=known.at, ranges=known.ranges_with(places)))
    return seen if seen and places.start < seen.end else None


def _fold(
    world: World, position: int, at: float, watch: float, subject: str, source: str, place: int, body: bytes
) -> LogEntry:
    world.position, world.now, world.watch = position, at, watch
    world.journal.clear()
    if world.memory.watch_deadlines.first <= watch:
        _pass_deadlines(world, world.memory.watch_deadlines, "due", watch)
    if world.memory.calendar_deadlines.first <= at:
        _pass_deadlines(world, world.memory.calendar_deadlines, "due_at", at)
    tag, run, trouble = _apply(world, subject, body)
    if trouble:
        name = rejection_id(subject, source, place) if source else world.fresh_id()
        _reject(world, name, trouble, subject, tag)
    return LogEntry(position, at, watch, subject, source, place, tag, run, body)


def _apply(world: World, subject: str, body: bytes) -> tuple[str, str | None, tuple[str, str] | None]:
    try:
        sender, event = _sender_of(subject), codec.decode(body)
    except ValueError as error:
        return "", None, ("invalid", str(error))
    kind = type(event)
    tag = codec.tag_of(kind)
    if sender.role not in kind.senders:
        return tag, None, ("refused", f"{sender.role} {sender.name} may not send {tag}")
    trouble = _attempt(world, world.book.rules_for("event", kind), event, sender)
    return tag, None if trouble or kind is Heartbeat else getattr(event, "run", None) or None, trouble


def _attempt(world: World, rules: tuple[Rule, ...], *args: object) -> tuple[str, str] | None:
    """Run rules and the reactions to what they changed: all of it, or none."""
    mark = len(world.journal)
    try:
        for rule in rules:
            rule(world, *args)
        _react(world, mark)
    except ArchiveError:
        raise
    except Exception as error:  # One event, or one faulty rule, must never stop the watch.
        world.undo(mark)
        return ("refused", str(error)) if isinstance(error, Refused) else ("error", repr(error))
    return None


def _react(world: World, index: int) -> None:
    while index < len(world.journal):  # Reactions lengthen it.
        before, after = world.journal[index]
        index += 1
        if after is not None and (before is None or before.state != after.state):
            for rule in world.book.rules_for("change", type(after)):
                rule(world, before, after)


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
    rejection = world.create(Rejection, id=name, state=state, reason=reason[:1000], subject=subject, type=tag)
    world.count("events_rejected", cause=state)
    _attempt(world, world.book.rules_for("change", Rejection), None, rejection)
