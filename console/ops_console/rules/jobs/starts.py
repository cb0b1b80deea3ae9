"""Gives each start to one sidecar, and follows its run. A job has one run at a time."""

from typing import Any

from ops_bus.events.jobs import Offer, StartBid
from ops_bus.events.runs import TryFailed
from ops_console.kernel import Sender, World, answers, on, on_change
from ops_console.rules.incidents import clear_incident, close_incident
from ops_console.rules.jobs.requests import key_of_request, want_no_answer
from ops_console.rules.jobs.rows import Start, open_run_of, starts_of
from ops_console.rules.runs.endings import INCIDENT_OF_ENDING
from ops_console.rules.runs.liveness import Sidecar
from ops_console.rules.runs.orders import order_to_end
from ops_console.rules.runs.rows import PRESUMED, REPORTED, Leg, Run
from ops_console.rules.schedules.agents import MISSED_RUN, Schedule, excuse, serve
from ops_console.rules.spend import night_is_spent

LAST_PART = 1 / 4  # Of a start's time. It is kept for the run's first event to reach the log.


def offers_to(world: World, host: str) -> dict[str, Offer | None]:
    """For each agent that has a table, or a run that the operator wants again. It is asked for very often."""
    soon = world.now + world.policy.legs.heartbeat
    wanted = {start.agent for start in world.open(Start) if start.state == "wanted"}
    wanted.update(schedule.id for schedule in world.open(Schedule) if schedule.next_at <= soon)
    return dict.fromkeys(world.policy.agents) | {agent: _offer(world, agent, host) for agent in wanted}


def _offer(world: World, agent: str, host: str) -> Offer | None:
    jobs = [each for each in starts_of(world, agent, "taken", "begun") if each.is_job]
    is_free = not open_run_of(world, agent) and all(_may_follow(world, each, host) for each in jobs)
    lost = tuple(each.run for each in jobs)
    for start in starts_of(world, agent, "wanted"):
        if (is_free or not start.is_job) and not (start.cause == "challenge" and night_is_spent(world)):
            before = tuple(filter(None, (*(lost if start.is_job else ()), start.of)))
            return Offer(start=start.id, cause=start.cause, of=start.of, is_job=start.is_job, lost=before)
    if is_free and (schedule := world.get(Schedule, agent)):
        return Offer(
            cause="schedule", lost=lost, not_before=schedule.next_at if schedule.next_at > world.now else None
        )
    return None


def _may_follow(world: World, last: Start, host: str) -> bool:
    """Only its own host can see whether a lost run's command lives, so that goes first until it is late."""
    if last.state == "taken":
        return False
    sidecar, schedule = world.get(Sidecar, last.host), world.get(Schedule, last.agent)
    is_late = schedule is None or schedule.owed_at is not None
    return host == last.host or is_late or sidecar is None or sidecar.is_silent(world)


@on(StartBid)
def grant(world: World, event: StartBid, sender: Sender) -> None:
    offer = _offer(world, event.agent, sender.name)
    if offer is None or offer.start != event.start or offer.not_before:
        return
    start = world.get(Start, offer.start) if offer.start else None
    start = start or world.create(
        Start, id=Leg.id_of(event.bid, 1), state="wanted", agent=event.agent, cause="schedule", run=event.bid
    )
    due = world.watch + world.policy.legs.lost_after
    world.move_unnoted(start, "take", bid=event.bid, host=sender.name, taken_at=world.now, due=due)
    if start.is_job and start.cause != "resume":
        want_no_answer(world, start.agent)  # This run is shown the challenges, whatever it is started for.


@answers("start")
def start_won(world: World, sender: Sender, bid: str, agent: str) -> dict[str, Any]:
    start = next((each for each in starts_of(world, agent, "taken") if each.bid == bid), None)
    if start is None or (start.due or 0) - world.watch < LAST_PART * world.policy.legs.lost_after:
        return {"state": "over"}
    return {"state": "taken", "run": start.run, "leg": start.leg}


@on_change(Run)
def follow_run(world: World, before: Run | None, run: Run) -> None:
    if not (world.count_resident(Start) or run.agent in world.policy.agents):
        return  # No sidecar can have started it.
    run = world.require(Run, run.id)
    for start in starts_of(world, run.agent, "wanted", "taken"):
        if start.run == run.id and world.get(Leg, start.id):
            run = _begin(world, start, run)
    if before is None and run.agent in world.policy.agents:
        run = _take_back(world, run)
    if run.state in REPORTED or (run.state in PRESUMED and not run.is_job):
        _close(world, run)
    elif run.is_job and run.is_open and before and before.state in PRESUMED:
        _fence_off(world, run)


def _begin(world: World, start: Start, run: Run) -> Run:
    for lost in starts_of(world, start.agent, "begun") if start.is_job else ():
        if lost.is_job:
            world.move_unnoted(lost, "close")
    world.move_unnoted(start, "begin", due=None)
    retry_of = start.of if start.cause == "retry" else run.retry_of
    verb = {"resume": "resumed", "retry": f"started as a retry of {start.of}"}.get(start.cause, "started")
    world.note(run, f"{verb} on {start.host}: {start.reason or 'it was due'}")
    clear_incident(world, MISSED_RUN, key_of_request(run.agent), f"run {run.id} started")
    if start.is_job and start.cause != "resume":
        serve(world, run.agent, start.taken_at, f"run {run.id} started")
    return world.update(run, is_job=start.is_job, retry_of=retry_of)


def _take_back(world: World, run: Run) -> Run:
    """If its start was given up, the run had begun all the same, on a host that was then cut off."""
    start = world.get(Start, Leg.id_of(run.id, 1))
    if start is None or (start.state, start.cause, start.agent) != ("dropped", "schedule", run.agent):
        return run
    if all(each.taken_at < start.taken_at for each in starts_of(world, run.agent, "taken", "begun")):
        return _begin(world, start, run)
    _fence_off(world, run := world.update(run, is_job=True))
    return run


def _close(world: World, run: Run) -> None:
    for start in starts_of(world, run.agent, "begun"):
        if start.run == run.id:
            world.move_unnoted(start, "close")
            if start.of and run.state != "stopped":
                _settle_failure(world, start, run)
            if start.is_job and run.order == "stop":  # What waited for this run must not undo the stop.
                serve(world, run.agent, world.now, f"run {run.id} was stopped")
                want_no_answer(world, run.agent)


def _settle_failure(world: World, start: Start, run: Run) -> None:
    """Whoever asked for a run again has seen its failure. If this one failed too, that is told anew."""
    legs = (
        world.require(Leg, start.id).number - 1
        if start.cause == "resume"
        else world.require(Run, start.of).legs
    )
    leg = world.get(Leg, Leg.id_of(start.of, legs))
    if leg and (kind := INCIDENT_OF_ENDING.get(leg.state)):
        close_incident(world, kind, leg.id, f"its {start.cause}, {start.reason}, is {run.state}")


def _fence_off(world: World, run: Run) -> None:
    """It was lost, and has come back."""
    others = (each for each in starts_of(world, run.agent, "taken", "begun") if each.run != run.id)
    if successor := next((each for each in others if each.is_job), None):
        order_to_end(world, run, "stop", f"Stop: this run was lost, and {successor.run} has taken its place.")


@on(TryFailed)
def allow_for_recovery(world: World, event: TryFailed, sender: Sender) -> None:
    if (run := world.require(Run, event.run)).is_job:
        excuse(world, run.agent, event.pause)
