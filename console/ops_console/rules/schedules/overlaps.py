"""Notices runs of one agent and scope that pile up, because each outlasts the time until the next."""

from itertools import islice, pairwise
from typing import NamedTuple

from ops_bus.events.runs import BY_TELEMETRY, Heartbeat
from ops_bus.formatting import format_duration
from ops_bus.times import Timetable
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.incidents import IncidentKind, clear_incident, holding_incident, job_of, raise_incident
from ops_console.rules.runs.rows import ENDED, Leg, Run
from ops_console.rules.schedules.agents import due_after

OVERLAP = IncidentKind(
    "overlap",
    raised="Three scheduled runs in one scope are alive at once, or two for as long as `grace`. With no "
    "schedule, it takes four that look started by cron.",
    clears="At most one is left.",
    is_noun=True,
    needs_heartbeats=True,
)
PILE = 3  # Runs of this many due times need not overlap for as long as `grace`.
UNDECLARED_PILE = 4
_LOOKED_AT = 100  # Of a job's open runs, at either end.
_JITTER = 5  # Seconds between cron's starts,
_START_UP = 20  # and after the full minute.
_NO_SESSION = ("", "python", "command", BY_TELEMETRY)


class _AtWork(NamedTuple):
    since: float
    heard_at: float
    run: Run


@on(Heartbeat)
def look_for_pile(world: World, event: Heartbeat, sender: Sender) -> None:
    """Only heartbeats show that runs are alive together: starts may come from an outbox, and ends later."""
    run = world.require(Run, event.run)
    if not _is_watched(world, run) or (count := world.queue_length(Run, job := job_of(run))) < 2:
        return
    if count > 2 * PILE and run not in (world.first_in(Run, job), world.queue_at(Run, job, count - 1)):
        return  # Or a crowd would cost its square.
    runs, timetable = _at_work(world, job), _timetable(world, run)
    pile = _scheduled_pile(world, runs, timetable) if timetable else _cron_pile(runs, run.command)
    known = holding_incident(world, OVERLAP, job) if pile else None
    if len(pile) > (len(known.evidence["runs"]) if known else 0):
        apart = format_duration(round(pile[1].since - pile[0].since))
        reason = (
            f"runs overlap{f' in {run.scope}' if run.scope else ''}: {len(pile)} are at work at once, and "
            f"the oldest for {format_duration(world.now - pile[0].since)}; the next started {apart} after it"
        )
        evidence = {"runs": [each.run.id for each in pile], "scope": run.scope}
        raise_incident(world, OVERLAP, job, reason, agent=run.agent, scope=run.scope, evidence=evidence)


@on_change(Run, to=ENDED)
def clear_overlap(world: World, before: Run | None, run: Run) -> None:
    if run.imported or (before and not before.is_open):
        return
    if (incident := holding_incident(world, OVERLAP, job_of(run))) is None:
        return
    runs, timetable = _at_work(world, job_of(run)), _timetable(world, run)
    left = len(_one_for_each_due_time(runs, timetable) if timetable else runs)
    # One that was acknowledged lasts until a pause, or each start would raise it anew.
    if left <= (incident.state != "acknowledged"):
        clear_incident(world, OVERLAP, incident.key, f"run {run.id} ended, and no runs overlap")


def _is_watched(world: World, run: Run) -> bool:
    table = world.policy.agents.get(run.agent)
    if run.is_job or (table and table.may_overlap) or run.agent in world.policy.workers:
        return False
    return bool(table and table.is_scheduled) or (run.via == "command" and bool(run.command))


def _timetable(world: World, run: Run) -> Timetable | None:
    table = world.policy.agents.get(run.agent)
    return table.timetable(world.policy.night) if table and table.is_scheduled else None


def _at_work(world: World, job: str) -> list[_AtWork]:
    """Oldest first. A session that waits for a person is not at work, and begins anew with each prompt."""
    ends = (islice(world.queue(Run, job, backwards=each), _LOOKED_AT) for each in (False, True))
    found = []
    for run in {run.id: run for end in ends for run in end}.values():
        leg = world.get(Leg, Leg.id_of(run.id, run.legs))
        if leg and run.state not in ("idle", "needs_you"):
            first = world.get(Leg, Leg.id_of(run.id, run.earlier_legs + 1)) if run.earlier_legs else None
            since = max((first or run).at, 0 if run.via in _NO_SESSION else leg.status_at)
            found.append(_AtWork(since, leg.seen_at, run))
    return sorted(found, key=lambda each: each.since)


def _one_for_each_due_time(runs: list[_AtWork], timetable: Timetable) -> list[_AtWork]:
    """Runs that start together are parallel on purpose."""
    firsts, following = [], 0.0
    for each in runs:
        if each.since >= following:
            firsts.append(each)
            due = due_after(timetable, each.since)
            following = due - (due - each.since) / 4
    return firsts


def _scheduled_pile(world: World, runs: list[_AtWork], timetable: Timetable) -> list[_AtWork]:
    """An older run counts once it has been heard since the newest began. It may have died before that."""
    if len(firsts := _one_for_each_due_time(runs, timetable)) < 2:
        return []
    newest = firsts[-1]
    pile = _one_for_each_due_time([each for each in runs if each.heard_at >= newest.since], timetable)
    together = min(each.heard_at for each in pile) - newest.since if len(pile) > 1 else 0
    return pile if len(pile) >= PILE or together >= world.policy.agents[newest.run.agent].grace else []


def _cron_pile(runs: list[_AtWork], command: str) -> list[_AtWork]:
    """With no schedule declared, only cron's own signs will do: one command, on the minute, evenly spaced."""
    same = [each for each in runs if each.run.command == command and each.since % 60 < _START_UP]
    pile = [each for each in same if each.heard_at >= same[-1].since]
    gaps = [later.since - earlier.since for earlier, later in pairwise(pile[-UNDECLARED_PILE:])]
    is_even = len(pile) >= UNDECLARED_PILE and min(gaps) > _START_UP and max(gaps) - min(gaps) <= 2 * _JITTER
    return pile if is_even else []
