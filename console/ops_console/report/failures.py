"""Runs that ended badly, grouped by cause, with what has become of each cause since."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from ops_console.queries.needs import Need
from ops_console.queries.nights import ended_at, next_success
from ops_console.queries.tries import Retries, effort_of, endings_of
from ops_console.report.model import Failure, Standing
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS, fingerprint_of
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Attempt
from ops_console.store.record import Record


def failures_among(record: Record, runs: Iterable[Run], needs: Iterable[Need] = ()) -> list[Failure]:
    """One for each cause in each scope. Those that have not recovered come first, and then the latest."""
    need_of = {incident: need.id for need in needs for incident in need.incidents}
    groups = defaultdict(list)
    for run in sorted((run for run in runs if run.state in BAD_ENDINGS), key=ended_at):
        groups[fingerprint_of(run), run.scope].append(run)
    if not groups:
        return []
    retries = Retries(record, min(ended_at(alike[-1]) for alike in groups.values()))
    failures = [_failure(record, alike, need_of, retries) for alike in groups.values()]
    return sorted(failures, key=lambda each: (each.recovered_at is not None, -each.last_at, each.run))


def _failure(record: Record, alike: list[Run], need_of: dict[str, str], retries: Retries) -> Failure:
    latest, last_by_agent = alike[-1], {run.agent: run for run in alike}
    worked = {agent: at for agent, run in last_by_agent.items() if (at := next_success(record, run))}
    incidents = {run.id: each for run in alike if (each := _incident_of(record, run))}
    ids = [each.id for each in incidents.values()]
    retry = retries.latest_of(latest.id)
    return Failure(
        cause=latest.why,
        scope=latest.scope,
        agents=sorted(last_by_agent),
        count=len(alike),
        endings=dict(Counter(run.state for run in alike).most_common()),
        run=latest.id,
        runs=[run.id for run in alike],
        incidents=ids,
        first_at=ended_at(alike[0]),
        last_at=ended_at(latest),
        standing=dict(Counter(_standing(record, run, incidents.get(run.id), need_of) for run in alike)),
        needs=list(dict.fromkeys(need_of[each] for each in reversed(ids) if each in need_of)),
        worked_since=sorted(worked),
        recovered_at=max(worked.values()) if len(worked) == len(last_by_agent) else None,
        tries=effort_of(latest, endings_of(record, latest)).tries,
        gave_up=latest.gave_up or None,
        retried_as=retry.id if retry else None,
        retry_state=retry.state if retry else None,
    )


def _incident_of(record: Record, run: Run) -> Incident | None:
    raised = record.rows(Incident, parent=run.id, newest_first=True)
    return next((each for each in raised if each.kind == run.state), None)


def _standing(record: Record, run: Run, incident: Incident | None, needed: Collection[str]) -> Standing:
    if run.imported:
        return "imported"
    if incident and incident.id in needed:
        return "needs_you"
    if (attempt := record.get(Attempt, run.id)) and attempt.is_set_back:
        return "requeued"
    return "silenced" if incident and incident.is_open else "acknowledged"
