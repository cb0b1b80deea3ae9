"""Notices a scope that kept to its agent's schedule and has stopped, while runs in other scopes go on."""

import re

from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import DAY, format_weekday_clock
from ops_bus.ids import content_id
from ops_bus.times import Timetable
from ops_console.kernel import Queues, Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import (
    Incident,
    clear_incident,
    find_incident,
    holding_incident,
    raise_incident,
)
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import (
    MISSED_RUN,
    MissedRun,
    Schedule,
    due_after,
    earliness,
    is_a_start,
)
from ops_console.rules.schedules.turnover import SETTLED_AFTER
from ops_console.rules.watch.state import WatchState, is_watching

KEPT = 3  # Due times in a row, after which a scope is expected at the next.
KEPT_ALONE = 7  # The same for one that ran alone, since scopes may take turns in short stretches.
COUNTED_FOR = 7 * DAY  # Then a stopped scope is forgotten, but its incident stays until it is seen.
MAX_SCOPES = 1000  # Of one agent.
_LATEST = 0.75  # Of a period. A later start belongs to the next due time, as when scopes take turns.
_PASSING = re.compile(  # The name of a pull request, an issue or a topic branch.
    r"(?:[#!]|(?<![a-z])(?:pr|mr|pulls?|(?:pull|merge)[-_ ]?requests?|issues?|tickets?)[-_/: ]?)\d"
    r"|^(?:refs/heads/)?(?:feat|feature|fix|bugfix|hotfix|chore|dependabot|renovate)/",
    re.IGNORECASE,
)


class ScopeStreak(Row):
    """One scope of a scheduled agent, which has started for each due time since `at`."""

    table = "scope_streak"
    is_open = True

    agent: str
    scope: str
    schedule: str  # In words.
    expected_at: float
    started_at: float
    counted_at: float  # The latest start that counted: an extra one does not.
    kept: int = 1
    shared: int = 0  # For how many due times another scope ran too, up to `KEPT`.
    lag: float = 0  # The latest that it has started after a due time, as when it waits for other scopes.
    is_excused: bool = False  # It has been let off once since it started, for an outage of the watch.
    missing_since: float | None = None

    @property
    def queues(self) -> Queues:
        return ((self.agent, ()),)


@on(PolicyApplied)
def follow_new_schedules(world: World, event: PolicyApplied, sender: Sender) -> None:
    for streak in world.open(ScopeStreak):
        if (schedule := world.get(Schedule, streak.agent)) is None:
            world.remove(streak)
        elif schedule.reason != streak.schedule:  # The times have changed, and the scopes have not.
            period = _period(_timetable(world, streak.agent), schedule.expected_at)
            streak = world.update(streak, schedule=schedule.reason, lag=min(streak.lag, _LATEST * period))
            _expect(world, streak, schedule.expected_at)
    for incident in filter(_is_of_a_scope, world.open(Incident)):
        if world.get(Schedule, incident.agent) is None:
            clear_incident(world, MISSED_RUN, incident.key, "the schedule was removed")


def _is_of_a_scope(each: Incident) -> bool:
    """Whether it tells that one scope has stopped."""
    return each.kind == MISSED_RUN.name and each.key == MissedRun.key_of(each.agent, each.scope)


@on_change(Run)
def note_start_in_scope(world: World, before: Run | None, run: Run) -> None:
    if not is_a_start(before, run) or (schedule := world.get(Schedule, run.agent)) is None:
        return
    if (run := world.require(Run, run.id)).is_job:
        return
    scope = run.scope
    turnover = schedule.turnover.after_start(run.id, scope, world.now)
    world.update(schedule, turnover=turnover)
    if _PASSING.search(scope):  # It ends when it is merged or closed, however long it has lasted.
        return
    key, timetable = MissedRun.key_of(run.agent, scope), _timetable(world, run.agent)
    clear_incident(world, MISSED_RUN, key, f"run {run.id} started")
    if streak := world.get(ScopeStreak, key):
        _extend(world, streak, timetable, turnover.other_at)
    elif world.queue_length(ScopeStreak, run.agent) < MAX_SCOPES:
        streak = world.create(
            ScopeStreak,
            id=key,
            agent=run.agent,
            scope=scope,
            schedule=schedule.reason,
            expected_at=world.now,
            started_at=world.now,
            counted_at=world.now,
        )
        _expect(world, streak, due_after(timetable, world.now))


def _extend(world: World, streak: ScopeStreak, timetable: Timetable, other_at: float) -> None:
    expected_at, period = due_after(timetable, world.now), _period(timetable, streak.expected_at)
    is_extra = (
        expected_at == streak.expected_at if timetable.cron else world.now - streak.counted_at < period / 2
    )
    if not is_extra:
        late = world.now - streak.expected_at
        lag = late if streak.kept < KEPT and streak.lag < late < _LATEST * period else streak.lag
        is_shared = other_at > streak.started_at - period / 2  # Scopes that start together have no order.
        shared = min(streak.shared + is_shared, KEPT)
        streak = world.update(streak, kept=streak.kept + 1, shared=shared, lag=lag, counted_at=world.now)
        if streak.kept == 2:
            schedule = world.require(Schedule, streak.agent)
            world.update(schedule, turnover=schedule.turnover.after_arrival(streak.at, period))
    streak = world.update(streak, started_at=world.now, is_excused=False, missing_since=None)
    _expect(world, streak, expected_at)


@when_due(ScopeStreak, calendar=True)
def pass_scopes_deadline(world: World, streak: ScopeStreak) -> None:
    if is_watching(world.get(WatchState, "watch"), world.now):
        if until := _reason_to_wait(world, streak):
            world.update(streak, due_at=until)
        else:
            judge_scope(world, streak)
    elif streak.is_excused:  # Or a watch that is off at every due time would never notice.
        world.update(streak, due=world.watch + world.policy.legs.lost_after)
    else:
        _expect_next(world, world.update(streak, is_excused=True))


def _reason_to_wait(world: World, streak: ScopeStreak) -> float | None:
    """Until when, if it is too soon to tell that the scope was left out."""
    schedule, grace = world.require(Schedule, streak.agent), world.policy.agents[streak.agent].grace
    if _holds(world, streak.agent) or not _is_expected(world, streak):
        return None
    if not _is_covered(world, streak):  # The whole agent may have stopped, which is one incident.
        return max(schedule.due_at or 0, world.now + 1)
    # A script that takes its scopes one after another may not have come to this one yet.
    latest = world.get(Run, schedule.turnover.latest_run)
    busy_at = latest.ended_at if latest and latest.ended_at else world.now
    until = min(busy_at + grace, _timetable(world, streak.agent).next_after(streak.expected_at))
    return until if until > world.now else None


@when_due(ScopeStreak)
def judge_scope(world: World, streak: ScopeStreak) -> None:
    incident = find_incident(world, MISSED_RUN, streak.id) if streak.missing_since else None
    if incident and (not incident.is_open or world.now - (streak.missing_since or 0) > COUNTED_FOR):
        _let_go(world, streak)  # To acknowledge it is to retire the scope.
    elif not _is_expected(world, streak):
        _let_go(world, streak)
    elif _holds(world, streak.agent) or not _is_covered(world, streak):
        _expect_next(world, streak)
    else:
        _miss(world, streak)


def _let_go(world: World, streak: ScopeStreak) -> None:
    world.remove(streak)
    if streak.kept > 1:
        schedule = world.require(Schedule, streak.agent)
        world.update(schedule, turnover=schedule.turnover.after_departure(streak.kept))


def _miss(world: World, streak: ScopeStreak) -> None:
    agent, scope, zone = streak.agent, streak.scope, _timetable(world, streak.agent).zone
    since = streak.missing_since or streak.expected_at
    reason = (
        f"no run started {f'in {scope}' if scope else 'without a scope'} for "
        f"{format_weekday_clock(since, zone)} or since ({streak.schedule}), though other scopes ran; "
        "acknowledge this if it was retired"
    )
    evidence = {"expected_at": streak.expected_at, "last_started_at": streak.started_at, "scope": scope}
    raise_incident(world, MISSED_RUN, streak.id, reason, agent=agent, scope=scope, evidence=evidence)
    missed_id = content_id("a", streak.id, streak.expected_at)
    world.create(MissedRun, id=missed_id, at=streak.expected_at, agent=agent, scope=scope, reason=reason)
    _expect_next(world, world.update(streak, missing_since=since))


def follow_clock(world: World, streak: ScopeStreak) -> None:
    """After the calendar was set back."""
    streak = world.update(streak, missing_since=streak.missing_since if _holds(world, streak.id) else None)
    _expect(world, streak, due_after(_timetable(world, streak.agent), world.now))


def _is_expected(world: World, streak: ScopeStreak) -> bool:
    """Whether it has shown that it runs at every due time, and not in turn with other scopes."""
    if streak.kept < KEPT:
        return False
    if streak.missing_since or streak.started_at - streak.at >= SETTLED_AFTER:
        return True
    turnover = world.require(Schedule, streak.agent).turnover
    is_steady = streak.shared >= KEPT - 1 or streak.kept >= KEPT_ALONE
    return is_steady and not turnover.explains_leaving(streak.kept, world.now)


def _is_covered(world: World, streak: ScopeStreak) -> bool:
    """Whether another scope has started for the due time that this one has not."""
    started_at = world.require(Schedule, streak.agent).started_at or 0
    timetable = _timetable(world, streak.agent)
    early = timetable.every / 2 if timetable.every else earliness(timetable, streak.expected_at)
    return started_at >= streak.expected_at - early


def _holds(world: World, key: str) -> bool:
    return holding_incident(world, MISSED_RUN, key) is not None


def _expect(world: World, streak: ScopeStreak, at: float) -> None:
    wait = _LATEST * _period(_timetable(world, streak.agent), at)
    if streak.kept >= KEPT:
        wait = streak.lag + world.policy.agents[streak.agent].grace
    world.update(streak, expected_at=at, due_at=max(at + wait, world.now + 1), due=None)


def _expect_next(world: World, streak: ScopeStreak) -> None:
    timetable = _timetable(world, streak.agent)
    behind = (world.now - streak.expected_at) % timetable.every if timetable.every else 0
    _expect(world, streak, timetable.next_after(world.now - behind))


def _timetable(world: World, agent: str) -> Timetable:
    return world.policy.agents[agent].timetable(world.policy.night)


def _period(timetable: Timetable, due: float) -> float:
    return timetable.next_after(due) - due
