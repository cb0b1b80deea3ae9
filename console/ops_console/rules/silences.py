"""Holds incidents back for a time: those of one cause in one scope, or all of a muted agent's."""

from ops_bus.events.watch import AgentMuted, IncidentSilenced
from ops_bus.formatting import format_duration
from ops_console.kernel import Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import Incident, kind_named, move_incident


class Silence(Row):
    """Its id is that of a series of incidents, or of a mute. It lasts until `due_at`."""

    table = "silence"

    @staticmethod
    def id_of_mute(agent: str) -> str:
        return f"mute {agent}"


@on(IncidentSilenced)
def silence(world: World, event: IncidentSilenced, sender: Sender) -> None:
    incident = world.require(Incident, event.incident)
    why = f"silenced for {format_duration(event.seconds)} by {sender.name}"
    if incident.state == "cleared":
        world.note(incident, why)  # The silence takes hold if the cause returns.
    else:
        move_incident(world, incident, "silence", why)
    _set(world, incident.series, event.seconds, why)


@on(AgentMuted)
def mute(world: World, event: AgentMuted, sender: Sender) -> None:
    why = f"muted for {format_duration(event.seconds)}" if event.seconds else "unmuted"
    _set(world, Silence.id_of_mute(event.agent), event.seconds, f"{event.agent} was {why} by {sender.name}")


@on_change(Incident)
def hold_back(world: World, before: Incident | None, incident: Incident) -> None:
    if incident.state == "open":
        incident = world.require(Incident, incident.id)
        # In format 1 a silence stood only on its incident.
        if (until := max(incident.silenced_until, _end(world, incident))) > world.now:
            _follow(world, incident, until, "it is silenced")


@when_due(Incident, calendar=True)
def wake(world: World, incident: Incident) -> None:
    move_incident(world, incident, "wake", "the silence ran out")


@when_due(Silence, calendar=True)
def expire(world: World, silence: Silence) -> None:
    world.remove(silence)


def _set(world: World, silence_id: str, seconds: float, why: str) -> None:
    world.create(Silence, id=silence_id, reason=why, due_at=world.now + seconds)
    for incident in world.open(Incident):
        if silence_id in _silences_for(world, incident):
            _follow(world, incident, _end(world, incident), why)


def _follow(world: World, incident: Incident, until: float, why: str) -> None:
    holds = until > world.now
    if incident.state == ("open" if holds else "silenced"):
        incident = move_incident(world, incident, "silence" if holds else "wake", why)
    world.update(incident, silenced_until=until, due_at=until if incident.state == "silenced" else None)


def _silences_for(world: World, incident: Incident) -> list[str]:
    can_be_muted = incident.agent and not kind_named(world.book, incident.kind).ignores_mute
    return [incident.series, Silence.id_of_mute(incident.agent)] if can_be_muted else [incident.series]


def _end(world: World, incident: Incident) -> float:
    silences = (world.get(Silence, each) for each in _silences_for(world, incident))
    return max((each.due_at or 0 for each in silences if each), default=0)
