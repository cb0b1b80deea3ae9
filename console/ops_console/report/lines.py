"""The lines and sections that reports are made of, and the words for each kind of line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ops_bus.formatting import counted, format_ago, format_cost, format_day_clock
from ops_bus.times import checked_zone
from ops_console.kernel import Row
from ops_console.queries.needs import Need
from ops_console.queries.tries import giving_up, retried_as, tries_in_words
from ops_console.report.model import ChallengeLine, Cost, Failure, FindingLine, NudgeLine, Report, Spending
from ops_console.rules.book import BOOK
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.notify.wording import tally
from ops_console.rules.runs.rows import Run
from ops_console.text import one_line

_REVIEWS = {
    "pending": "review pending",
    "not_reviewed": "not reviewed",
    "passed": "passed review",
    "challenged": "challenged in review",
}
_MAX_AGENTS = 8


class ReportLine(NamedTuple):
    """One line of a section. With a `kind` and an `id`, it is about that row."""

    text: str
    kind: type[Row] | None = None
    id: str = ""
    after_id: str = ""
    cause: str = ""  # What a program said. It leads the line, word for word.

    def as_text(self, *, with_id: bool) -> str:
        cited = f"[{self.id}]" if self.id and with_id else ""
        return " ".join(filter(None, [self.cause, self.text, cited, self.after_id]))


class Section(NamedTuple):
    """A heading, which is a name and its figures, and the lines or the table below it."""

    name: str
    figures: str
    lines: Sequence[ReportLine] = ()
    table: Sequence[Sequence[str]] = ()  # Its first row is the header.
    remark: str = ""  # A sentence for a reader who does not know the product.


def unless_empty(*sections: Section) -> list[Section]:
    return [each for each in sections if each.lines]


def listed(name: str, lines: list[ReportLine]) -> Section:
    return Section(name, f"{len(lines):,}" if lines else "none", lines)


def cut(section: Section, most: int) -> Section:
    kept, rest = section.lines[:most], len(section.lines) - most
    return section._replace(lines=[*kept, ReportLine(f"and {rest:,} more")]) if rest > 1 else section


def counts(by_name: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in by_name.items()) or "none"


def bare_failure_line(failure: Failure, timezone: str) -> ReportLine:
    """What happened, and nothing of what followed."""
    place = f" ({one_line(failure.scope, 100)})" if failure.scope else ""
    last = format_day_clock(failure.last_at, checked_zone(timezone))
    when = f"the last on {last}" if failure.count > 1 else last
    text = f"— {tally(BOOK, failure.endings)} in {_named(failure.agents)}{place}, {when}"
    return ReportLine(text, Run, failure.run, cause=one_line(failure.cause, 400))


def failure_line(failure: Failure, timezone: str, *, need: Need | None = None) -> ReportLine:
    """With a `need`, it stands in for that need's own line."""
    standing = [
        (f"{count:,} " if count < failure.count else "") + name.replace("needs_you", "not yet acknowledged")
        for name, count in failure.standing.items()
        if not (need and name == "needs_you")
    ]
    others = len(set(need.incidents) - set(failure.incidents)) if need else 0
    facts = [
        _tries(failure),
        ", ".join(standing),
        f"{others:,} more at other times" if others and need and len(failure.needs) == 1 else "",
        retried_as(failure.retried_as, failure.retry_state or "") if failure.retried_as else "",
        _recovery(failure, timezone),
        f"run {failure.run}" if need else "",
    ]
    line = bare_failure_line(failure, timezone)
    line = line._replace(text="; ".join(filter(None, [line.text, *facts])))
    return line._replace(kind=Incident, id=need.id) if need else line


def failures_section(name: str, failures: Sequence[Failure], timezone: str) -> Section:
    runs = counted(sum(each.count for each in failures), "run")
    figures = f"{runs}, {counted(len(failures), 'cause')}" if failures else "none"
    return Section(name, figures, [failure_line(each, timezone) for each in failures])


def repeating_section(report: Report) -> Section:
    lines = [
        ReportLine(f"— in {each.agent}; {each.state}", Incident, each.id, cause=one_line(each.reason, 400))
        for each in report.repeating
    ]
    return listed("Still meeting one error, though the runs end well", lines)


def _tries(failure: Failure) -> str:
    took = f"had {tries_in_words(failure.tries)}" if failure.tries > 1 else ""
    words = giving_up(failure.gave_up or "", failure.tries) or took
    return f"the last {'was ' * (failure.tries == 1)}{words}" if words and failure.count > 1 else words


def _recovery(failure: Failure, timezone: str) -> str:
    if failure.recovered_at:
        return f"worked again on {format_day_clock(failure.recovered_at, checked_zone(timezone))}"
    if failure.worked_since:
        return f"only {_named(failure.worked_since)} worked again"
    return "has not worked since"


def _named(agents: Sequence[str]) -> str:
    rest = len(agents) - _MAX_AGENTS
    return f"{', '.join(agents[:_MAX_AGENTS])} and {rest:,} more" if rest > 1 else ", ".join(agents)


def failures_behind(need: Need, report: Report) -> list[Failure]:
    return [each for each in report.failures if need.id in each.needs]


def need_line(need: Need, now: float) -> ReportLine:
    if not need.id:
        return ReportLine(need.text)
    when = format_ago(need.at, now) + (", now over" if need.is_over else "")
    text = f"{need.agent + ': ' if need.agent else ''}{one_line(need.text, 400)} ({when})"
    return ReportLine(text, Incident if need.incidents else Challenge, need.id)


def nudge_line(nudge: NudgeLine) -> ReportLine:
    return ReportLine(f'{nudge.agent} answered: "{one_line(nudge.answer, 200)}"', Run, nudge.run)


def cost_in_full(cost: Cost | Spending) -> str:
    if cost.cost_usd is None and cost.known_usd:
        return f"at least {format_cost(cost.known_usd)}"
    return format_cost(cost.cost_usd)


def cost_of_all(spend: Spending) -> str:
    """Empty if nothing was reported."""
    if not (any(spend.tokens.values()) or spend.known_usd):
        return ""
    return cost_in_full(spend) if spend.cost_usd is not None or spend.known_usd else "cost unknown"


def total_in_words(spend: Spending) -> str:
    cost = cost_of_all(spend)
    return f"{cost}, {counted(sum(spend.tokens.values()), 'token')}" if cost else "none reported"


def finding_line(finding: FindingLine, report: Report, *, is_news: bool = False) -> ReportLine:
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


def challenge_line(challenge: ChallengeLine) -> ReportLine:
    about = f'{challenge.by} on "{one_line(challenge.title, 200)}"'
    return ReportLine(
        f"{challenge.state}: {about}: {one_line(challenge.question, 300)}", Challenge, challenge.id
    )
