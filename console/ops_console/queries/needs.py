"""What needs the operator. This is its one definition: the report and the first screen both show it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from ops_bus.value import Value
from ops_console.kernel.memory import R
from ops_console.queries.findings import kept_from_a_slot
from ops_console.rules.book import BOOK
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.notices import line_of, tally
from ops_console.rules.watch.state import Consequence
from ops_console.store.record import Record

MAX_AGENTS_APART = 3  # More agents than this with one kind of incident are one line.


class Need(Value, omit_defaults=False):
    """One cause. `id` is the row to open, and acknowledging every one of `incidents` settles it."""

    id: str
    kind: str  # A kind of incident, `outage`, `challenge` or `not_watching`.
    agent: str  # Empty unless it concerns exactly one.
    text: str
    at: float
    incidents: tuple[str, ...] = ()  # Empty for a challenge, which needs a ruling.
    challenges: tuple[str, ...] = ()  # Those that it stands for.
    is_over: bool = False  # It cleared before anyone had seen it.


def needs_you(record: Record) -> list[Need]:
    """Incidents neither acknowledged nor silenced, and challenges left to the operator; newest first."""
    needs = list(_of_challenges(record))
    unseen = {each.id: each for each in record.open(Incident)}
    explained: defaultdict[str, list[Incident]] = defaultdict(list)
    outages: dict[str, str] = {}
    for incident in list(unseen.values()):
        consequence = record.get(Consequence, incident.id)
        if consequence and (consequence.is_outage or consequence.cause in unseen):
            explained[consequence.cause].append(unseen.pop(incident.id))
            if consequence.is_outage:
                outages[consequence.cause] = consequence.reason
    for cause, consequences in explained.items():
        if cause in outages and (heard := _unsilenced(consequences)):
            needs.append(_of_outage(outages[cause], heard))
        elif cause not in outages and (diagnosis := unseen.pop(cause)).state != "silenced":
            needs.append(_of_incidents([diagnosis], also=consequences))
    needs += _of_the_rest(_unsilenced(unseen.values()))
    return sorted(needs, key=lambda need: (need.is_over, -need.at, need.id))


def of_the_watch(why_unknown: str, now: float) -> list[Need]:
    """A watch that cannot tell what needs the operator needs them itself. No row stands for that."""
    text = f"Not watching: {why_unknown}"
    return [Need(id="", kind="not_watching", agent="", text=text, at=now)] if why_unknown else []


def _unsilenced(incidents: Iterable[Incident]) -> list[Incident]:
    return [incident for incident in incidents if incident.state != "silenced"]


def _of_the_rest(incidents: list[Incident]) -> Iterator[Need]:
    """A run that ended over its spend limit stands for the warning that came first."""
    overspent = {each.run for each in incidents if each.kind == "over_spend"}
    warnings = {each.run: each for each in incidents if each.kind == "spend" and each.run in overspent}
    for alike in _by_cause([each for each in incidents if warnings.get(each.run) is not each]):
        ended = (each.run for each in alike if each.kind == "over_spend")
        yield _of_incidents(alike, also=[warnings.pop(run) for run in ended if run in warnings])


def _by_cause(incidents: list[Incident]) -> Iterable[list[Incident]]:
    for alike in _grouped(incidents, lambda incident: (_line_of_kind(incident.kind), incident.state)):
        by_agent = _grouped(alike, lambda incident: incident.agent or incident.id)
        yield from by_agent if len(by_agent) <= MAX_AGENTS_APART else [alike]


def _line_of_kind(kind: str) -> str:
    return kind_named(BOOK, kind).line or kind


def _grouped(rows: list[R], key: Callable[[R], Hashable]) -> list[list[R]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def _of_incidents(alike: list[Incident], also: Iterable[Incident] = ()) -> Need:
    latest = max(alike, key=lambda incident: incident.last_at)
    agents = {incident.agent for incident in alike} - {""}
    text, count = latest.reason, tally(BOOK, [each.kind for each in alike])
    if len(agents) > 1:
        text = f"{count} in {len(agents)} agents; the latest, {latest.agent}: {text}"
    elif len(alike) > 1:
        text = f"{count}; the latest: {text}"
    return Need(
        id=latest.id,
        kind=latest.kind,
        agent="" if len(agents) > 1 else latest.agent,
        text=text,
        at=latest.last_at,
        incidents=tuple(incident.id for incident in (*alike, *also)),
        is_over=latest.state == "cleared",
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
    line, is_one_agent = line_of(latest), len({each.by for each in alike}) == 1
    return Need(
        id=line.id,
        kind=line.kind,
        agent=line.agent if is_one_agent else "",
        text=f"{len(alike):,} {what}; the latest: {line.text}" if alike[1:] else line.text,
        at=latest.thread[-1].at,
        challenges=tuple(each.id for each in alike),
    )
