"""Short ways to make things happen on a timeline, and to read what was sent."""

from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Turn
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.rows import Parcel

# Ticks ten minutes apart, for days of virtual time.
SLOW = '[legs]\nheartbeat = "30m"\nlost_after = "1h"\nhandoff_within = "1h"\n'


def run_once(timeline, agent, run, *, outcome="done", scope="", reason=""):
    timeline.agent(agent, LegStarted(run=run, scope=scope), LegEnded(run=run, outcome=outcome, reason=reason))


def live(timeline, agent, run, *, leg=1, turns=0, age=0):
    """Leaves a run alive in this leg, at this age."""
    timeline.agent(agent, Heartbeat(run=run, leg=leg, elapsed=age))
    if turns:
        timeline.agent(agent, *[TurnTaken(run=run, leg=leg, turn=Turn(kind="tools"))] * turns)


def notices(timeline):
    return [parcel for parcel in timeline.rows(Parcel) if parcel.kind == "notice"]


def incidents(timeline, kind):
    return [incident for incident in timeline.rows(Incident) if incident.kind == kind]
