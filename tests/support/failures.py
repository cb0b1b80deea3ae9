"""Runs that fail for a cause, as the wrapper reports them."""

from itertools import count

from ops_agents.legs.endings import inferred_end
from ops_bus.endings import Evidence
from ops_bus.events.runs import LegStarted
from tests.support.timeline import incidents, live, run_once

_NUMBERS = count()


def crash(timeline, agent, cause="", *, status=1, scope="", turns=0):
    """Returns its incident."""
    run = f"crash{next(_NUMBERS)}"
    seen = Evidence(witness="exit", sign="crashed", reason=f"It exited with status {status}.", cause=cause)
    timeline.agent(agent, LegStarted(run=run, scope=scope))
    live(timeline, agent, run, turns=turns)
    timeline.agent(agent, inferred_end(run, 1, [seen], 0))
    return next(each for each in incidents(timeline, "failed") if each.run == run)


def succeed(timeline, agent, *, scope=""):
    run_once(timeline, agent, f"success{next(_NUMBERS)}", scope=scope)
