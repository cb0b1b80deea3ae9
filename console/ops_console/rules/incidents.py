"""Incidents: what needs a person. There is one for each cause, kept until somebody has seen it."""

from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, Protocol

from ops_bus import fingerprints
from ops_bus.events.watch import IncidentAcknowledged, IncidentUnacknowledged
from ops_bus.ids import content_id
from ops_console.kernel import Queues, Row, Sender, Transitions, World, on
from ops_console.kernel.book import Book


class IncidentKind(NamedTuple):
    """All that notices, the report, the metrics and replay need to know of one kind of incident.

    Each is a constant in the module of the rule that raises it.
    """

    name: str  # Stored and public. With spaces for underscores, it is also what people read.
    raised: str = ""  # When, for the manual's reference,
    clears: str = ""  # and when it is over.
    is_noun: bool = False  # "2 loops", but "2 lost".
    topic: str = ""  # Kinds with one topic share their notices. By default each has its own.
    line: str = ""  # Kinds with the same one share a line under "Needs you".
    reminds: bool = True  # Whether it is told again while it holds.
    is_wait: bool = False  # Its end is what was expected, so neither that nor a reminder is told.
    from_silence: bool = False  # An outage of the watch can cause it, and is then blamed.
    ignores_mute: bool = False  # It is about what an agent found, and not about the agent.
    needs_heartbeats: bool = False  # A replay cannot find it where the log has lost them.


@cache
def incident_kinds(book: Book) -> dict[str, IncidentKind]:
    """Every declared kind, by name."""
    return {kind.name: kind for kind in book.constants(IncidentKind)}


def kind_named(book: Book, name: str) -> IncidentKind:
    """The declared kind, or a plain one: a record may hold incidents of a rule that has been removed."""
    return incident_kinds(book).get(name) or IncidentKind(name)


class Incident(Row):
    """One episode of trouble. `reason` says what is wrong; what has happened since is in its notes."""

    table = "incident"
    parent_field = "run"
    open_states = ("open", "silenced", "cleared")
    transitions = Transitions(
        acknowledge=({"open", "silenced", "acknowledged"}, "acknowledged"),
        unacknowledge=({"acknowledged"}, "open"),
        reopen=({"closed"}, "cleared"),
        silence=({"open", "silenced", "acknowledged", "cleared"}, "silenced"),
        wake=({"silenced"}, "open"),
        clear=({"open", "silenced"}, "cleared"),
        recur=({"cleared"}, "open"),
        close=({"acknowledged", "cleared", "closed", "history"}, "closed"),
    )

    state: Literal[
        "open",  # The problem goes on, and it needs you.
        "silenced",  # A silence or a mute hides it for a time, even if it clears and returns.
        "acknowledged",  # You have seen it, and the problem goes on.
        "cleared",  # It is over, but needs you until you acknowledge it.
        # It is over and seen, or was a false alarm. If the problem returns, that is a new incident.
        "closed",
        "history",  # It was found in an import, and alerts nobody.
    ]
    kind: str
    key: str
    agent: str = ""
    run: str = ""
    evidence: dict[str, Any] = {}
    occurrences: int = 1
    last_at: float = 0.0
    cleared_at: float | None = None
    silenced_until: float = 0.0
    scope: str = ""
    fingerprint: str = ""  # Of its cause. Empty if only the reason tells that.
    recovered_at: float | None = None  # When a later run of its job was done,
    recovered_by: str = ""  # and which.

    @property
    def is_over(self) -> bool:
        return self.state == "cleared" or self.recovered_at is not None

    @property
    def queues(self) -> Queues:
        return ((job_of(self), (self.at,)),) if self.run and not self.is_over else ()

    @property
    def series(self) -> str:
        """Incidents of one series share a line, a silence and a night's notices: one cause in one scope."""
        if self.fingerprint or (self.run and self.kind != "needs_you"):  # Each request stands alone.
            return f"{self.fingerprint or fingerprints.fingerprint(self.reason, self.agent)} {self.scope}"
        return f"{self.kind} {self.key}"


class OfJob(Protocol):
    """A run or an incident."""

    @property
    def agent(self) -> str: ...
    @property
    def scope(self) -> str: ...


def job_of(row: OfJob) -> str:
    """A job is an agent's work in one scope."""
    return f"job {row.agent} {row.scope}"


class LatestEpisode(Row):
    """The latest episode of one kind of trouble with one key."""

    table = "cause"

    episode: int


@lru_cache(maxsize=4096)
def _cause_id(kind: str, key: str) -> str:
    return content_id("i", kind, key)


def find_incident(world: World, kind: IncidentKind, key: str) -> Incident | None:
    """The latest incident with this cause, in whatever state."""
    cause = world.get(LatestEpisode, _cause_id(kind.name, key))
    return world.get(Incident, content_id("i", kind.name, key, cause.episode)) if cause else None


def holding_incident(world: World, kind: IncidentKind, key: str) -> Incident | None:
    """The incident with this cause, if the cause is still there, seen or not."""
    incident = find_incident(world, kind, key)
    return incident if incident and incident.state in ("open", "silenced", "acknowledged") else None


def raise_incident(
    world: World,
    kind: IncidentKind,
    key: str,
    reason: str,
    *,
    agent: str = "",
    run: str = "",
    scope: str = "",
    fingerprint: str = "",
    evidence: dict[str, Any] | None = None,
    at: float | None = None,
    imported: bool = False,
) -> Incident:
    """Open an incident, or add an occurrence to the one with this kind and key that is not closed.

    `key` is what the trouble is about, such as a run's id. `reason` is the line that a person reads.
    """
    at = world.now if at is None else at
    evidence = evidence or {}
    known = find_incident(world, kind, key)
    if known and (known.state not in ("closed", "history") or imported):
        if known.may("recur"):
            move_incident(world, known, "recur", "it happened again", cleared_at=None)
        world.update(known, reason=reason, fingerprint=fingerprint, evidence=evidence)
        return world.update(known, occurrences=known.occurrences + 1, last_at=at)
    if not imported:
        world.count("incidents_raised", kind=kind.name)
    return world.create(
        Incident,
        id=_begin_episode(world, kind, key),
        at=at,
        last_at=at,
        state="history" if imported else "open",
        reason=reason,
        kind=kind.name,
        key=key,
        agent=agent,
        run=run,
        scope=scope,
        fingerprint=fingerprint,
        evidence=evidence,
    )


def _begin_episode(world: World, kind: IncidentKind, key: str) -> str:
    """The id for the cause's next incident."""
    cause = world.get(LatestEpisode, _cause_id(kind.name, key))
    episode = cause.episode + 1 if cause else 1
    while world.get(Incident, content_id("i", kind.name, key, episode)):  # A restored one may hold it.
        episode += 1
    world.put(LatestEpisode(id=_cause_id(kind.name, key), episode=episode))
    return content_id("i", kind.name, key, episode)


def clear_incident(world: World, kind: IncidentKind, key: str, how: str) -> None:
    """The cause is gone. Does nothing if no incident holds."""
    if incident := holding_incident(world, kind, key):
        trigger = "clear" if incident.may("clear") else "close"
        move_incident(world, incident, trigger, how, cleared_at=world.now, due_at=None)


def withdraw_incident(world: World, kind: IncidentKind, key: str, why: str) -> None:
    """It proved to be a false alarm, so nobody needs to see it."""
    close_incident(world, kind, key, why, f"withdrawn: {why}")


def close_incident(world: World, kind: IncidentKind, key: str, how: str, seen: str = "it was seen") -> None:
    """It is over, and needs no acknowledgement."""
    clear_incident(world, kind, key, how)
    if (incident := find_incident(world, kind, key)) and incident.state == "cleared":
        move_incident(world, incident, "close", seen)


@on(IncidentAcknowledged)
def acknowledge(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    incident = world.require(Incident, event.incident)
    trigger = "acknowledge" if incident.may("acknowledge") else "close"
    move_incident(world, incident, trigger, f"acknowledged by {sender.name}", due_at=None)


@on(IncidentUnacknowledged)
def unacknowledge(world: World, event: IncidentUnacknowledged, sender: Sender) -> None:
    incident = world.require(Incident, event.incident)
    if not incident.is_open:
        trigger = "reopen" if incident.state == "closed" else "unacknowledge"
        move_incident(world, incident, trigger, f"acknowledgement taken back by {sender.name}")


def move_incident(world: World, incident: Incident, trigger: str, why: str, **changes: Any) -> Incident:
    moved = world.move_unnoted(incident, trigger, **changes)
    world.note(incident, why, became=moved.state)
    return moved
