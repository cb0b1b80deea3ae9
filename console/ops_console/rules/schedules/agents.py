"""Holds an agent to its schedule: notices a run that never starts, and runs that start too often."""

from ops_bus.config.agents import AgentTable
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_duration, format_weekday_clock
from ops_bus.ids import content_id
from ops_bus.times import Timetable
from ops_console.kernel import Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.turnover import Turnover
from ops_console.rules.watch.state import WatchState, is_watching

MISSED_RUN = IncidentKind(
    "missed_run",
    raised="A scheduled or requested run did not start in time, or one of the agent's usual scopes did not.",
    clears="A run starts, in that scope.",
    is_noun=True,
    from_silence=True,
)
TOO_OFTEN = IncidentKind(
    "too_often",
    raised="An agent starts `too_often` runs in one scope where its schedule has one.",
    clears="It keeps to its schedule for two periods.",
)
EARLY = 60  # Seconds by which a host's clock may run ahead of the bus's.
SMALL_STEP = 3 * 3600  # As for cron: a clock that goes back by less repeats no fixed time.
BACKLOG = 1  # Starts that arrive closer than this were held in an outbox, and say nothing about pace.


class Schedule(Row):
    """When the agent with this id is next expected to start. `reason` is its schedule in words."""

    table = "schedule"
    is_open = True

    expected_at: float = 0.0
    started_at: float | None = None
    owed_at: float | None = None  # The latest due time that was missed. A job makes up for it.
    turnover: Turnover = Turnover()

    @property
    def next_at(self) -> float:
        return self.expected_at if self.owed_at is None else self.owed_at


class MissedRun(Row):
    """A run that was expected at `at` did not start in time."""

    table = "absence"
    parent_field = "agent"

    agent: str
    scope: str | None = None  # Set if only this scope's run was missed.

    @staticmethod
    def key_of(agent: str, scope: str | None) -> str:
        """Of its incident."""
        return agent if scope is None else f"{agent}/{scope}"


class RecentStarts(Row):
    """The latest starts of one agent in one scope."""

    table = "pace"

    starts: tuple[float, ...] = ()


@on(PolicyApplied)
def follow_schedules(world: World, event: PolicyApplied, sender: Sender) -> None:
    declared = {name: table for name, table in world.policy.agents.items() if table.is_scheduled}
    for schedule in world.open(Schedule):
        if schedule.id not in declared:
            world.remove(schedule)
            clear_incident(world, MISSED_RUN, schedule.id, "the schedule was removed")
    for name, table in declared.items():
        timetable = table.timetable(world.policy.night)
        words = timetable.words(with_zone=True)
        known = world.get(Schedule, name) or world.create(Schedule, id=name)
        # A restart applies the policy again, and must not put off a run that is already late.
        expected_at = known.expected_at if known.reason == words else timetable.next_after(world.now)
        if known.reason != words or known.due is None:
            owed_at = known.owed_at if known.reason == words else None
            _expect(world, world.update(known, reason=words, owed_at=owed_at), expected_at)


def follow_clock(world: World, schedule: Schedule, started_at: float | None) -> None:
    """After the calendar was set back. `started_at` is by the old one."""
    table = world.policy.agents[schedule.id]
    timetable, served = table.timetable(world.policy.night), started_at or 0
    is_repeat = timetable.is_fixed and 0 < served - world.now < SMALL_STEP
    following = timetable.next_after(served if is_repeat else world.now)
    if schedule.owed_at and schedule.owed_at > world.now:
        world.update(schedule, owed_at=None)
    is_off_timetable = table.cron and schedule.expected_at > world.now
    _expect(world, schedule, following if is_off_timetable else min(schedule.expected_at, following))


def is_a_start(before: Run | None, run: Run) -> bool:
    is_reused = before is not None and before.legs == run.earlier_legs > 0 and not before.is_open
    return (before is None or is_reused) and not run.imported


@on_change(Run)
def note_start(world: World, before: Run | None, run: Run) -> None:
    if not is_a_start(before, run) or (schedule := world.get(Schedule, run.agent)) is None:
        return
    if world.require(Run, run.id).is_job:
        return  # Its start has been counted, by `serve`.
    table = world.policy.agents[run.agent]
    timetable = table.timetable(world.policy.night)
    ahead = schedule.expected_at - world.now
    is_early = bool(table.cron) and 0 < ahead <= earliness(timetable, schedule.expected_at)
    after = schedule.expected_at if is_early else world.now
    _expect(world, world.update(schedule, started_at=world.now, owed_at=None), timetable.next_after(after))
    clear_incident(world, MISSED_RUN, run.agent, f"run {run.id} started")
    if table.too_often:
        _check_pace(world, world.require(Run, run.id), schedule, table)


def serve(world: World, agent: str, at: float, how: str) -> None:
    """A job has settled all its due times up to `at`. A start before its time moves no schedule."""
    if (schedule := world.get(Schedule, agent)) and schedule.next_at <= at:
        timetable = world.policy.agents[agent].timetable(world.policy.night)
        following = timetable.next_after(timetable.slot_of(schedule.next_at, at))
        _expect(world, world.update(schedule, started_at=world.now, owed_at=None), following)
        clear_incident(world, MISSED_RUN, agent, how)


def excuse(world: World, agent: str, seconds: float) -> None:
    """The time that a job's run waits to try again does not make the next start late."""
    if (schedule := world.get(Schedule, agent)) and schedule.due_at:
        world.update(schedule, due_at=schedule.due_at + seconds)


@when_due(Schedule, calendar=True)
def pass_deadline(world: World, schedule: Schedule) -> None:
    if is_watching(world.get(WatchState, "watch"), world.now):
        miss(world, schedule)
    else:  # The run may have started during the gap, with its events still in an outbox.
        world.update(schedule, due=world.watch + world.policy.legs.lost_after)


@when_due(Schedule)
def miss(world: World, schedule: Schedule) -> None:
    agent, table = schedule.id, world.policy.agents[schedule.id]
    expected = format_weekday_clock(schedule.expected_at, table.timetable(world.policy.night).zone)
    reason = f"no run started within {format_duration(table.grace)} of {expected} ({schedule.reason})"
    if (leg := world.first_in(Leg, agent)) and world.require(Run, leg.run).is_job:
        reason += f": its run {leg.run} is still open"
    evidence = {"expected_at": schedule.expected_at, "last_started_at": schedule.started_at}
    at = schedule.expected_at + table.grace
    raise_incident(world, MISSED_RUN, agent, reason, agent=agent, evidence=evidence, at=min(at, world.now))
    missed_id = content_id("a", agent, schedule.expected_at)
    world.create(MissedRun, id=missed_id, at=schedule.expected_at, agent=agent, reason=reason)
    world.update(schedule, owed_at=schedule.expected_at)
    _expect(world, schedule, _first_not_yet_late(world, schedule, table))


@when_due(RecentStarts, calendar=True)
def clear_too_often(world: World, recent: RecentStarts) -> None:
    clear_incident(world, TOO_OFTEN, recent.id, "it keeps to its schedule again")


def _check_pace(world: World, run: Run, schedule: Schedule, table: AgentTable) -> None:
    starts_id = f"{run.agent}/{run.scope}"
    recent = world.get(RecentStarts, starts_id) or world.create(RecentStarts, id=starts_id)
    if recent.starts and world.now - recent.starts[-1] < BACKLOG:
        return
    starts = world.update(recent, starts=(*recent.starts, world.now)[-table.too_often :]).starts
    timetable = table.timetable(world.policy.night)
    if len(starts) == table.too_often and world.now < timetable.next_after(starts[0]):
        actual = (world.now - starts[0]) / (len(starts) - 1)
        reason = f"starts every {format_duration(actual)}, but is declared as {schedule.reason}"
        evidence = {"starts": len(starts), "seconds_apart": round(actual, 1), "scope": run.scope}
        raise_incident(world, TOO_OFTEN, starts_id, reason, agent=run.agent, evidence=evidence)
        world.update(recent, due_at=timetable.next_after(timetable.next_after(world.now)))


def _expect(world: World, schedule: Schedule, at: float) -> None:
    world.update(schedule, expected_at=at, due_at=at + world.policy.agents[schedule.id].grace, due=None)


def _first_not_yet_late(world: World, schedule: Schedule, table: AgentTable) -> float:
    after = max(schedule.expected_at, world.now - table.grace)
    if table.every:
        after -= (after - schedule.expected_at) % table.every
    return table.timetable(world.policy.night).next_after(after)


def earliness(timetable: Timetable, due: float) -> float:
    """How long before a cron time a start may come, and count for it."""
    return min(EARLY, (timetable.next_after(due) - due) / 10)


def due_after(timetable: Timetable, start: float) -> float:
    """The due time after the one that a start is for."""
    due = timetable.next_after(start)
    return timetable.next_after(due) if timetable.cron and due - start <= earliness(timetable, due) else due
