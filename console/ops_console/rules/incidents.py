"""Incidents: one for each cause, kept until somebody has seen it."""

from typing import Any, Literal

from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_bus.formatting import format_duration
from ops_bus.ids import content_id
from ops_bus.incident_kinds import INCIDENT_KINDS
from ops_bus.subjects import Sender
from ops_console.kernel import Row, Transitions, World, on, when_due


class Incident(Row):
    """`reason` says what is wrong; what happened to the incident since is in its notes."""

    table = "incident"
    parent_field = "run"
    open_states = ("open", "silenced", "cleared")
    transitions = Transitions(
        acknowledge=({"open", "silenced", "acknowledged"}, "acknowledged"),
        silence=({"open", "silenced", "acknowledged", "cleared"}, "silenced"),
        wake=({"silenced"}, "open"),
        clear=({"open", "silenced"}, "cleared"),
        recur=({"cleared"}, "open"),
        close=({"acknowledged", "cleared", "closed", "history"}, "closed"),
    )

    # `cleared` is over but unseen, `closed` over and seen, and `history` was found in an import.
    state: Literal["open", "silenced", "acknowledged", "cleared", "closed", "history"]
    kind: str
    key: str
    agent: str = ""
    run: str = ""
    evidence: dict[str, Any] = {}
    occurrences: int = 1
    last_at: float = 0.0
    cleared_at: float | None = None
    silenced_until: float = 0.0


class LatestEpisode(Row):
    """The latest episode of one kind of trouble with one key."""

    table = "cause"

    episode: int


def find_incident(world: World, kind: str, key: str) -> Incident | None:
    """The latest incident with this cause, in whatever state."""
    cause = world.get(LatestEpisode, content_id("i", kind, key))
    return world.get(Incident, content_id("i", kind, key, cause.episode)) if cause else None


def raise_incident(
    world: World,
    kind: str,
    key: str,
    reason: str,
    *,
    agent: str = "",
    run: str = "",
    evidence: dict[str, Any] | None = None,
    at: float | None = None,
    imported: bool = False,
) -> Incident:
    """Open an incident, or add an occurrence to the one with this kind and key that is not closed."""
    assert kind in INCIDENT_KINDS, kind
    at = world.now if at is None else at
    known = find_incident(world, kind, key)
    if known and (known.state not in ("closed", "history") or imported):
        if known.may("recur"):
            _move(world, known, "recur", "it happened again", cleared_at=None)
            _keep_silence(world, known)
        occurrences = known.occurrences + 1
        return world.update(
            known, reason=reason, evidence=evidence or {}, occurrences=occurrences, last_at=at
        )
    if not imported:
        world.count("incidents_raised", kind=kind)
    return world.put(
        Incident(
            id=_begin_episode(world, kind, key),
            at=at,
            last_at=at,
            state="history" if imported else "open",
            reason=reason,
            kind=kind,
            key=key,
            agent=agent,
            run=run,
            evidence=evidence or {},
        )
    )


def _begin_episode(world: World, kind: str, key: str) -> str:
    """The id for the cause's next incident."""
    cause = world.get(LatestEpisode, content_id("i", kind, key))
    episode = cause.episode + 1 if cause else 1
    while world.get(Incident, content_id("i", kind, key, episode)):  # A restored one may hold it.
        episode += 1
    world.put(LatestEpisode(id=content_id("i", kind, key), episode=episode))
    return content_id("i", kind, key, episode)


def clear_incident(world: World, kind: str, key: str, how: str) -> None:
    """The cause is gone. Does nothing if no incident holds."""
    incident = find_incident(world, kind, key)
    if incident and incident.state in ("open", "silenced", "acknowledged"):
        trigger = "clear" if incident.may("clear") else "close"
        _move(world, incident, trigger, how, cleared_at=world.now, due_at=None)


def withdraw_incident(world: World, kind: str, key: str, why: str) -> None:
    """It proved to be a false alarm, so nobody needs to see it."""
    clear_incident(world, kind, key, why)
    if (incident := find_incident(world, kind, key)) and incident.state == "cleared":
        _move(world, incident, "close", f"withdrawn: {why}")


@on(IncidentAcknowledged)
def acknowledge(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    incident = world.require(Incident, event.incident)
    trigger = "acknowledge" if incident.may("acknowledge") else "close"
    _move(world, incident, trigger, f"acknowledged by {sender.name}", due_at=None)


@on(IncidentSilenced)
def silence(world: World, event: IncidentSilenced, sender: Sender) -> None:
    incident = world.update(world.require(Incident, event.incident), silenced_until=world.now + event.seconds)
    why = f"silenced for {format_duration(event.seconds)} by {sender.name}"
    if incident.state == "cleared":
        world.note(incident, why)  # The silence takes hold if the cause returns.
    else:
        _move(world, incident, "silence", why, due_at=incident.silenced_until)


@when_due(Incident, calendar=True)
def end_silence(world: World, incident: Incident) -> None:
    _move(world, incident, "wake", "the silence ran out")


def _keep_silence(world: World, incident: Incident) -> None:
    if incident.silenced_until > world.now:
        _move(world, incident, "silence", "still silenced", due_at=incident.silenced_until)


def _move(world: World, incident: Incident, trigger: str, why: str, **changes: Any) -> None:
    world.note(incident, why, became=world.move_unnoted(incident, trigger, **changes).state)
