"""Starts that are asked for: by the operator, or by a challenge that awaits a job's answer."""

from ops_bus.events.jobs import Cause, ResumeOrdered, RetryOrdered, StartOrdered
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_duration
from ops_bus.ids import content_id
from ops_console.kernel import Refused, Sender, World, on, when_due
from ops_console.rules.incidents import raise_incident
from ops_console.rules.jobs.rows import Start, open_run_of, starts_of
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.agents import MISSED_RUN
from ops_console.rules.watch.nights import tonight

ANSWERS_A_NIGHT = 5  # Starts of one job for challenges. Two agents could keep each other running for ever.
_WHERE = {
    True: "does a host's config give it a command?",
    False: "only the host that ran it has its command, and it needs a sidecar",
}


@on(StartOrdered)
def order_start(world: World, event: StartOrdered, sender: Sender) -> None:
    if event.agent not in world.policy.agents:
        raise Refused(why_no_job(event.agent))
    _want(world, event.agent, "operator", _unused(world, event.run), sender)


def why_no_job(agent: str) -> str:
    return f"{agent} is no job: give [agents.{agent}] a command, and run `ops-console config apply`"


@on(RetryOrdered)
def order_retry(world: World, event: RetryOrdered, sender: Sender) -> None:
    old = _ended(world, event.of)
    _want(world, old.agent, "retry", _unused(world, event.run), sender, old)


@on(ResumeOrdered)
def order_resume(world: World, event: ResumeOrdered, sender: Sender) -> None:
    old = world.update(_ended(world, event.run), order=None)  # A lost run may still have a stop.
    _want(world, old.agent, "resume", old.id, sender, old)


def _unused(world: World, run: str) -> str:
    if world.get(Run, run) or world.get(Start, Leg.id_of(run, 1)):
        raise Refused(f"{run} is in use: each start needs a new id")
    return run


def why_not_again(run: Run) -> str:
    """Why the record alone shows that a run cannot be retried or resumed, or nothing."""
    if run.is_open:
        return f"run {run.id} is still {run.state.replace('_', ' ')}: stop it first"
    if run.imported or not (run.is_job or run.via == "command"):
        return f"run {run.id} was not started by `ops-console run` or as a job, so its command is not known"
    return ""


def _ended(world: World, run_id: str) -> Run:
    if why := why_not_again(run := world.require(Run, run_id)):
        raise Refused(why)
    return run


def _want(world: World, agent: str, cause: Cause, run: str, sender: Sender, old: Run | None = None) -> None:
    is_job, of = (old.is_job, old.id) if old else (True, "")
    if is_job and (busy := open_run_of(world, agent)):
        raise Refused(f"{agent} is at work in run {busy}, and a job never overlaps itself")
    for other in starts_of(world, agent, "wanted", "taken"):
        is_idle_wish = (other.cause, other.state) == ("challenge", "wanted")
        if not is_idle_wish and (other.is_job if is_job else other.of == of):
            raise Refused(f"{agent} is about to start already, as run {other.run}")
    legs, earlier = (old.legs, old.earlier_legs) if old and cause == "resume" else (0, 0)
    world.create(
        Start,
        id=Leg.id_of(run, legs + 1),
        state="wanted",
        reason=f"asked for by {sender.name}",
        agent=agent,
        cause=cause,
        run=run,
        leg=legs + 1 - earlier,
        of=of,
        is_job=is_job,
        due=world.watch + world.policy.legs.lost_after,
    )


def want_answer(world: World, agent: str) -> None:
    """If the agent is a job, it is started once its last run has ended. Only a host knows whether it is."""
    if agent not in world.policy.agents or any(each.cause == "challenge" for each in _wanted(world, agent)):
        return
    runs = (content_id("r", agent, tonight(world).id, number) for number in range(ANSWERS_A_NIGHT))
    if run := next((each for each in runs if not world.get(Start, Leg.id_of(each, 1))), None):
        reason = "a challenge awaits its answer"
        world.create(
            Start,
            id=Leg.id_of(run, 1),
            state="wanted",
            reason=reason,
            agent=agent,
            cause="challenge",
            run=run,
        )


def want_no_answer(world: World, agent: str) -> None:
    for start in _wanted(world, agent):
        if start.cause == "challenge":
            world.remove(start)


def _wanted(world: World, agent: str) -> list[Start]:
    return starts_of(world, agent, "wanted")


def key_of_request(agent: str) -> str:
    return f"{agent} on request"


@on(PolicyApplied)
def drop_removed(world: World, event: PolicyApplied, sender: Sender) -> None:
    for start in world.open(Start):
        if start.state == "wanted":
            _drop_if_removed(world, start)


def _drop_if_removed(world: World, start: Start) -> None:
    if start.is_job and start.agent not in world.policy.agents:
        world.move_unnoted(start, "drop", reason=f"[agents.{start.agent}] was removed", due=None)


@when_due(Start)
def pass_deadline(world: World, start: Start) -> None:
    """A sidecar may die between winning a start and making it, and then it is on offer again."""
    patience = world.policy.legs.lost_after
    if start.state == "wanted":
        what = {"retry": f"the retry of {start.of}", "resume": f"the next leg of {start.of}"}
        reason = f"no sidecar started {what.get(start.cause, 'it')} in {format_duration(patience)}"
        world.move_unnoted(start, "drop", reason=(reason := f"{reason}: {_WHERE[start.is_job]}"))
        raise_incident(world, MISSED_RUN, key_of_request(start.agent), reason, agent=start.agent)
    elif start.cause == "schedule":  # The schedule is still due.
        world.move_unnoted(start, "drop", reason=f"{start.host} took it, and no run began")
    else:
        due = None if start.cause == "challenge" else world.watch + patience
        _drop_if_removed(world, world.move_unnoted(start, "lapse", bid="", due=due))
