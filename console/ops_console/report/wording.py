"""A report as headed lists of plain lines, which each format then escapes in its own way."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ops_bus.formatting import format_ago, format_cost, format_date, format_duration
from ops_console.queries.needs import Need
from ops_console.report.model import FindingLine, Report, Spending
from ops_console.rules.book import BOOK
from ops_console.rules.notify.wording import tally
from ops_console.text import one_line

_NUDGES = {
    "worked": "worked",
    "ignored": "ignored",
    "waiting": "not yet answered",
    "unknown": "with no sequel",
}
_REVIEWS = {
    "pending": "review pending",
    "not_reviewed": "not reviewed",
    "passed": "passed review",
    "challenged": "challenged in review",
}
_UNREMARKABLE = {"done", "running", "idle", "unknown"}
MAX_LINES = 10  # Of a list that only informs. What needs the operator, and what was filed, is never cut.


class Section(NamedTuple):
    heading: str
    lines: Sequence[str] = ()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def title_of(report: Report) -> str:
    title = f"Night of {format_date(date.fromisoformat(report.night), year=True)}"
    if not report.finished:
        title += f" (unfinished: it ends in {format_duration(report.ends_at - report.made_at)})"
    return title


def summary_of(report: Report) -> str:
    runs = counted(sum(report.runs.values()), "run")
    return f"{_verdict(report)}, {len(report.filed)} filed, {runs}, {_coverage(report)}"


def _coverage(report: Report) -> str:
    """On the first night, a share of all 24 hours would read as a fault."""
    first = report.first_watched_at
    if first is None or report.watched == 1:
        return f"{int(report.watched * 1000) / 10:g}% watched"  # Rounded down: 100% means no gap.
    gaps = sum(spot.kind == "not_watching" for spot in report.blind_spots) - 1  # One is the time before it.
    return f"the watch began {format_ago(first, report.made_at)}" + (" and has had gaps" if gaps > 0 else "")


def _verdict(report: Report) -> str:
    """It gives the all-clear only for what was watched."""
    if needs := len(report.needs_you):
        return f"{needs} {'needs' if needs == 1 else 'need'} you"
    if not report.watched and not report.first_watched_at:
        return "nobody was watching"
    is_partial = any(spot.kind in ("not_watching", "events_missing") for spot in report.blind_spots)
    return "nothing seen needs you" if is_partial else "nothing needs you"


def sections_of(report: Report) -> list[Section]:
    needs = _listed("Needs you", [_need(need, report.made_at) for need in report.needs_you])
    filed = Section(f"Filed: {len(report.filed)} of {report.cap}", list(map(_finding, report.filed)))
    is_only_here = any(not finding.delivery for finding in report.filed)
    filed_since = _listed("Filed tonight", list(map(_finding, report.filed_tonight)))
    admitted = _listed("Admitted, to be filed when tonight ends", list(map(_finding, report.admitted)))
    challenges = [f'{each.state}: {each.by} on "{each.title}" [{each.id}]' for each in report.challenges]
    return [
        *([filed, needs] if is_only_here else [needs, filed]),
        *(section for section in (filed_since, admitted) if section.lines),
        _cut(_listed("Waiting", list(map(_finding, report.waiting)))),
        _cut(Section(f"Runs: {_counts(report.runs)}", _runs_by_agent(report))),
        Section(f"Incidents: {tally(BOOK, report.incidents) or 'none'}"),
        Section(f"Nudges: {_counts({_NUDGES[state]: count for state, count in report.nudges.items()})}"),
        _cut(_listed("Challenges", challenges)),
        _cut(_spend(report.spend)),
        _listed("Blind spots", [spot.text for spot in report.blind_spots]),
    ]


def _listed(name: str, lines: list[str]) -> Section:
    return Section(f"{name}: {len(lines) or 'none'}", lines)


def _cut(section: Section) -> Section:
    rest = len(section.lines) - MAX_LINES
    return section._replace(lines=[*section.lines[:MAX_LINES], f"and {rest:,} more"]) if rest > 1 else section


def _need(need: Need, now: float) -> str:
    when = format_ago(need.at, now) + (", now over" if need.is_over else "")
    return f"{need.agent + ': ' if need.agent else ''}{one_line(need.text, 400)} ({when}) [{need.id}]"


def _finding(finding: FindingLine) -> str:
    remarks = [
        finding.agent,
        f"seen {finding.sightings} times" if finding.sightings > 1 else "",
        f"waited {counted(finding.nights_waited, 'night')}" if finding.nights_waited else "",
        finding.state if finding.state not in ("filed", "admitted", "waiting") else "",
        _REVIEWS[finding.review] if finding.review else "",
        "over the cap" if finding.over_cap else "",
    ]
    title, said = one_line(finding.title, 200), ", ".join(filter(None, remarks))
    return f"{finding.severity}: {title} ({said}) [{finding.id}] {finding.delivery}".rstrip()


def _runs_by_agent(report: Report) -> list[str]:
    troubled_first = sorted(report.runs_by_agent.items(), key=lambda item: set(item[1]) <= _UNREMARKABLE)
    return [f"{agent}: {_counts(states)}" for agent, states in troubled_first]


def _spend(spend: Spending) -> Section:
    if not (tokens := sum(spend.tokens.values())) and not spend.known_usd:
        return Section("Spend: none reported")
    cost = format_cost(spend.cost_usd)
    if spend.cost_usd is None:
        cost = f"at least {format_cost(spend.known_usd)}" if spend.known_usd else "cost unknown"
    dearest_first = sorted(spend.by_agent.items(), key=lambda item: -(item[1] or 0))
    lines = [f"{agent}: {format_cost(usd)}" for agent, usd in dearest_first]
    return Section(f"Spend: {cost}, {counted(tokens, 'token')}", lines)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()) or "none"
