"""What needs the operator. This is its one definition: the report and the first screen both show it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import tzinfo
from itertools import chain
from typing import TypeVar

from ops_bus.fingerprints import shape_of
from ops_bus.value import Value
from ops_console.queries.findings import kept_from_a_slot
from ops_console.queries.incidents import muted_until
from ops_console.queries.tries import RECENT, Retries, sequel_of
from ops_console.rules.book import BOOK
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.diagnosis import DIAGNOSIS
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.wording import counted_of, lead_of, tally, words_for, words_of_challenge
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.watch.state import Consequence
from ops_console.store.record import Record

T = TypeVar("T")

MAX_APART = 3  # More lines than this that differ only in their agent or scope become one.
_OF_OPEN_INCIDENTS = """
    SELECT consequence.data FROM rows AS consequence JOIN rows AS incident USING (id)
    WHERE consequence.kind = 'consequence' AND incident.kind = 'incident' AND incident.resident
"""


class Need(Value, omit_defaults=False):
    """One cause. `id` is the row to open, and acknowledging every one of `incidents` settles it."""

    id: str
    kind: str  # A kind of incident, `outage`, `challenge`, `not_watching` or `config`.
    agent: str  # Empty unless it concerns exactly one.
    text: str
    at: float
    incidents: tuple[str, ...] = ()  # Empty for a challenge, which needs a ruling.
    challenges: tuple[str, ...] = ()  # Those that it stands for.
    is_over: bool = False  # It cleared, or its job worked again, before anyone had seen it.


def needs_you(record: Record, now: float = 0) -> list[Need]:
    """Incidents neither acknowledged nor silenced, and challenges left to the operator; newest first.

    With the watch off the record's clock stands still, and only `now` tells that a silence has run out.
    """
    now = max(now, record.clock().now)
    needs, zone = list(_of_challenges(record)), record.policy().night.zone
    unseen = {each.id: each for each in record.open(Incident)}
    outages: defaultdict[tuple[str, str], list[Incident]] = defaultdict(list)
    lines: defaultdict[Hashable, list[Incident]] = defaultdict(list)
    consequences = {each.id: each for each in record.select(Consequence, _OF_OPEN_INCIDENTS)}
    overspent = {each.run: each for each in unseen.values() if each.kind == "over_spend"}
    for incident in (each for each in unseen.values() if not _is_silenced(record, each, now)):
        consequence = consequences.get(incident.id)
        if consequence and consequence.is_outage:
            outages[consequence.cause, consequence.reason].append(incident)
            continue
        # A diagnosis stands for its runs, and a run that ended over its limit for the warning before it.
        lead = unseen.get(consequence.cause) if consequence else None
        lead = lead or (overspent.get(incident.run) if incident.kind == "spend" else None) or incident
        lines[_line_of(incident if _is_silenced(record, lead, now) else lead)].append(incident)
    needs += [_of_outage(reason, incidents) for (_, reason), incidents in outages.items()]
    failed_at = min((each.at for each in unseen.values() if each.kind in BAD_ENDINGS), default=now)
    retries = Retries(record, max(failed_at, now - RECENT))
    needs += [_of_incidents(record, alike, zone, retries) for alike in _with_crowds_joined(lines.values())]
    return sorted(needs, key=lambda need: (need.is_over, -need.at, need.id))


def of_the_watch(why_unknown: str, now: float) -> list[Need]:
    """A watch that cannot tell what needs the operator needs them itself. No row stands for that."""
    text = f"Not watching: {why_unknown}"
    return [Need(id="", kind="not_watching", agent="", text=text, at=now)] if why_unknown else []


def of_the_config(trouble: str, now: float) -> list[Need]:
    """What the operator wrote is not what runs, and only they can mend that. No row stands for it."""
    return [Need(id="", kind="config", agent="", text=trouble, at=now)] if trouble else []


def _is_silenced(record: Record, incident: Incident, now: float) -> bool:
    """That a silenced trouble is over is news, unless its agent is muted."""
    if incident.state == "cleared" and incident.silenced_until > now:
        return muted_until(record, incident.agent, now) is not None
    return incident.state == "silenced" and incident.silenced_until > now


def _line_of(incident: Incident) -> Hashable:
    """One for each cause in each scope. Incidents about no run have one for each kind and agent."""
    if incident.run or incident.kind == DIAGNOSIS.name:
        return incident.series, incident.state == "cleared"
    return _line_of_kind(incident.kind), incident.agent or incident.id, incident.state == "cleared"


def _with_crowds_joined(lines: Iterable[list[Incident]]) -> Iterator[list[Incident]]:
    """One symptom in many agents, or one cause in many scopes, is one event that has hit them all."""

    def sort_of(alike: list[Incident]) -> Hashable:
        last = alike[-1]
        words = shape_of(last.reason) if last.run or last.kind == DIAGNOSIS.name else ""
        return _line_of_kind(last.kind), words, last.state == "cleared"

    for crowd in _grouped(lines, sort_of):
        yield from crowd if len(crowd) <= MAX_APART else [list(chain.from_iterable(crowd))]


def _line_of_kind(kind: str) -> str:
    return kind_named(BOOK, kind).line or kind


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _of_incidents(record: Record, alike: list[Incident], zone: tzinfo, retries: Retries) -> Need:
    named = [each for each in alike if each.kind != "spend"] or alike
    lead = lead_of(named)
    return Need(
        id=lead.id,
        kind=lead.kind,
        agent=lead.agent if all(each.agent in (lead.agent, "") for each in named) else "",
        text=" · ".join(filter(None, [words_for(BOOK, named, zone), *sequel_of(record, lead, retries)])),
        at=max(each.last_at for each in named),
        incidents=tuple(each.id for each in sorted(alike, key=lambda each: each is not lead)),
        is_over=all(each.is_over for each in counted_of(named)),
    )


def _of_outage(outage: str, consequences: list[Incident]) -> Need:
    return Need(
        id=consequences[0].id,
        kind="outage",
        agent="",
        text=f"{outage}; put down to that: {tally(BOOK, [each.kind for each in consequences])}",
        at=max(each.last_at for each in consequences),
        incidents=tuple(each.id for each in consequences),
        is_over=all(each.state == "cleared" for each in consequences),
    )


def _of_challenges(record: Record) -> Iterator[Need]:
    """A line for each finding that has a slot, or would have one. All other challenges share one."""
    unsettled = list(record.rows(Challenge, state=FOR_OPERATOR))
    kept_out, rest = kept_from_a_slot(record) if unsettled else set(), []
    for alike in _grouped(unsettled, lambda challenge: challenge.target):
        finding = record.get(Finding, alike[0].target)
        if finding and (finding.id in kept_out or finding.state in ("admitted", "filed")):
            yield _of_alike_challenges(alike, "challenges to one finding")
        else:
            rest += alike
    if rest:
        yield _of_alike_challenges(rest, "unsettled challenges that keep nothing from a slot")


def _of_alike_challenges(alike: list[Challenge], what: str) -> Need:
    latest = max(alike, key=lambda challenge: challenge.thread[-1].at)
    text, is_one_agent = words_of_challenge(latest), len({each.by for each in alike}) == 1
    return Need(
        id=latest.id,
        kind="challenge",
        agent=latest.by if is_one_agent else "",
        text=f"{len(alike):,} {what}; the latest: {text}" if alike[1:] else text,
        at=latest.thread[-1].at,
        challenges=tuple(each.id for each in alike),
    )
