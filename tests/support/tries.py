"""Runs with several tries, as a wrapper and a sidecar report them."""

from ops_bus.events.jobs import StartBid
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, LegStarted, TryFailed
from ops_console.rules.jobs.starts import offers_to, start_won

LIMIT = "You've hit your usage limit · resets 3:10am"
RED = "check failed: FAILED test_cart.py::test_total"
NO_RETRY_LEFT = "no retry is left"


def begin(timeline, agent, run, leg=1):
    timeline.agent(agent, LegStarted(run=run, leg=leg, via="command", budget=3600, recovers=True))


def pause(timeline, agent, run, leg, trouble, seconds, *, cause="it broke"):
    """Leaves the run in the pause after this try."""
    begin(timeline, agent, run, leg)
    timeline.agent(agent, TryFailed(run=run, leg=leg, trouble=trouble, cause=cause, pause=seconds))


def beat(timeline, agent, run, leg, seconds):
    timeline.wait(seconds, lambda: timeline.agent(agent, Heartbeat(run=run, leg=leg)))


def tried(timeline, agent, run, *setbacks, **ending):
    """Each setback is a trouble and its pause. Without an `ending`, the last try is left running."""
    for leg, (trouble, seconds) in enumerate(setbacks, 1):
        pause(
            timeline, agent, run, leg, trouble, seconds, cause={"limit": LIMIT, "check": RED}.get(trouble, "")
        )
        beat(timeline, agent, run, leg, seconds)
        timeline.agent(agent, HandedOff(run=run, leg=leg))
    begin(timeline, agent, run, last := len(setbacks) + 1)
    if ending:
        timeline.agent(agent, LegEnded(run=run, leg=last, **ending))


def give_up(timeline, agent, run):
    tried(timeline, agent, run, ("crash", 1), outcome="failed", reason="no disk", gave_up=NO_RETRY_LEFT)


def take_start(timeline, agent, outcome=""):
    """A sidecar makes the start that was ordered. Returns the run's id."""
    bid = f"bid-{timeline.world.position}"
    timeline.sidecar(
        "host", StartBid(agent=agent, bid=bid, start=offers_to(timeline.world, "host")[agent].start)
    )
    won = start_won(timeline.world, None, bid, agent)
    begin(timeline, agent, won["run"], won["leg"])
    if outcome:
        timeline.agent(agent, LegEnded(run=won["run"], leg=won["leg"], outcome=outcome, reason="no disk"))
    return won["run"]
