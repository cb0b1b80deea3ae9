"""A report in words: a title, a summary and sections, which each format and the console then lay out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ops_bus.formatting import counted, format_ago, format_cost, format_date, format_duration, format_share
from ops_console.kernel import Row
from ops_console.queries.findings import backlog_warning
from ops_console.queries.needs import Need
from ops_console.report.model import ChallengeLine, FindingLine, Report, Spending
from ops_console.rules.book import BOOK
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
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
_MAX_NEW = 30
_MAX_LINES = 10  # Of a list that only informs. What needs the operator, and what was filed, is never cut.


class ReportLine(NamedTuple):
    """One line of a section. With a `kind` and an `id`, it is about that row."""

    text: str
    kind: type[Row] | None = None
    id: str = ""
    after_id: str = ""

    def as_text(self, *, with_id: bool) -> str:
        cited = f"[{self.id}]" if self.id and with_id else ""
        return " ".join(filter(None, [self.text, cited, self.after_id]))


class Section(NamedTuple):
    """A heading, which is a name and its figures, and the lines below it."""

    name: str
    figures: str
    lines: Sequence[ReportLine] = ()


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
        return f"{format_share(report.watched)} watched"
    gaps = sum(spot.kind == "not_watching" for spot in report.blind_spots) - 1  # One is the time before it.
    return f"the watch began {format_ago(first, report.made_at)}" + (" and has had gaps" if gaps > 0 else "")


def _verdict(report: Report) -> str:
    """Gives the all-clear only for what was watched."""
    if needs := len(report.needs_you):
        return f"{needs} {'needs' if needs == 1 else 'need'} you"
    if not report.watched and not report.first_watched_at:
        return "nobody was watching"
    is_partial = any(spot.kind in ("not_watching", "events_missing") for spot in report.blind_spots)
    return "nothing seen needs you" if is_partial else "nothing needs you"


def sections_of(report: Report) -> list[Section]:
    def lines(findings: Iterable[FindingLine]) -> list[ReportLine]:
        return [_finding(each, report) for each in findings]

    needs = _listed("Needs you", [_need(need, report.made_at) for need in report.needs_you])
    filed = Section("Filed", f"{len(report.filed)} of {report.cap}", lines(report.filed))
    is_only_here = any(not finding.delivery for finding in report.filed)
    filed_since = _listed("Filed tonight", lines(report.filed_tonight))
    admitted = _listed("Admitted, to be filed when tonight ends", lines(report.admitted))
    new = _cut(
        _listed("New or worse, with no slot", [_finding(each, report, is_news=True) for each in report.new]),
        _MAX_NEW,
    )
    named = {each.id for each in report.new}
    older = lines(each for each in report.waiting if each.id not in named)
    return [
        *([filed, needs] if is_only_here else [needs, filed]),
        *(section for section in (filed_since, admitted, new) if section.lines),
        _cut(Section("Waiting", _backlog(report, new=len(report.waiting) - len(older)), older)),
        _cut(Section("Runs", _counts(report.runs), _runs_by_agent(report))),
        Section("Incidents", tally(BOOK, report.incidents) or "none"),
        Section("Nudges", _counts({_NUDGES[state]: count for state, count in report.nudges.items()})),
        _cut(_listed("Challenges", list(map(_challenge, report.challenges)))),
        _cut(_spend(report.spend)),
        _listed("Blind spots", [ReportLine(spot.text) for spot in report.blind_spots]),
    ]


def _listed(name: str, lines: list[ReportLine]) -> Section:
    return Section(name, str(len(lines) or "none"), lines)


def _backlog(report: Report, new: int) -> str:
    count = f"{len(report.waiting):,}" if report.waiting else "none"
    warning = backlog_warning(sum(each.state == "waiting" for each in report.waiting), report.cap)
    return count + (f", with {new:,} of the new ones" if new else "") + (f"; {warning}" if warning else "")


def _cut(section: Section, most: int = _MAX_LINES) -> Section:
    kept, rest = section.lines[:most], len(section.lines) - most
    return section._replace(lines=[*kept, ReportLine(f"and {rest:,} more")]) if rest > 1 else section


def _need(need: Need, now: float) -> ReportLine:
    if not need.id:
        return ReportLine(need.text)
    when = format_ago(need.at, now) + (", now over" if need.is_over else "")
    text = f"{need.agent + ': ' if need.agent else ''}{one_line(need.text, 400)} ({when})"
    return ReportLine(text, Incident if need.incidents else Challenge, need.id)


def _finding(finding: FindingLine, report: Report, *, is_news: bool = False) -> ReportLine:
    is_unseen = finding.last_seen_at < report.began_at
    remarks = [
        finding.agent,
        f"was {finding.worse_than}" if finding.worse_than else "",
        f"one of {finding.group_size:,} with one cause" if finding.group_size > 1 else "",
        f"seen {finding.sightings} times" if finding.sightings > 1 else "",
        f"last seen {format_ago(finding.last_seen_at, report.made_at)}" if is_unseen else "",
        f"waited {counted(finding.nights_waited, 'night')}" if finding.nights_waited else "",
        finding.state if finding.state not in ("filed", "admitted", "waiting") else "",
        "filed before" if is_news and finding.state == "filed" else "",
        _REVIEWS[finding.review] if finding.review else "",
        "over the cap" if finding.over_cap else "",
    ]
    text = f"{finding.severity}: {one_line(finding.title, 200)} ({', '.join(filter(None, remarks))})"
    return ReportLine(text, Finding, finding.id, after_id=finding.delivery)


def _challenge(challenge: ChallengeLine) -> ReportLine:
    about = f'{challenge.by} on "{one_line(challenge.title, 200)}"'
    return ReportLine(
        f"{challenge.state}: {about}: {one_line(challenge.question, 300)}", Challenge, challenge.id
    )


def _runs_by_agent(report: Report) -> list[ReportLine]:
    troubled_first = sorted(report.runs_by_agent.items(), key=lambda item: set(item[1]) <= _UNREMARKABLE)
    return [ReportLine(f"{agent}: {_counts(states)}") for agent, states in troubled_first]


def _spend(spend: Spending) -> Section:
    if not (tokens := sum(spend.tokens.values())) and not spend.known_usd:
        return Section("Spend", "none reported")
    cost = format_cost(spend.cost_usd)
    if spend.cost_usd is None:
        cost = f"at least {format_cost(spend.known_usd)}" if spend.known_usd else "cost unknown"
    dearest_first = sorted(spend.by_agent.items(), key=lambda item: -(item[1] or 0))
    lines = [ReportLine(f"{agent}: {format_cost(usd)}") for agent, usd in dearest_first]
    return Section("Spend", f"{cost}, {counted(tokens, 'token')}", lines)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()) or "none"
