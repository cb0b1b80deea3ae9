"""A night's report as sections, which each format and the console then lay out.

What happened in a night that is over stands apart from what holds now.
"""

from collections.abc import Iterable, Sequence

from ops_bus.formatting import counted, format_day_clock
from ops_bus.times import checked_zone
from ops_console.queries.findings import backlog_warning
from ops_console.report.headline import is_later, night_in_words
from ops_console.report.lines import (
    ReportLine,
    Section,
    challenge_line,
    cost_in_full,
    counts,
    cut,
    failure_line,
    failures_behind,
    failures_section,
    finding_line,
    listed,
    need_line,
    nudge_line,
    repeating_section,
    total_in_words,
    unless_empty,
)
from ops_console.report.model import Failure, FindingLine, Report, Spending
from ops_console.report.tries import tries_sections
from ops_console.rules.book import BOOK
from ops_console.rules.notify.wording import tally
from ops_console.rules.runs.endings import BAD_ENDINGS

_NUDGES = {
    "worked": "answered",
    "ignored": "ignored",
    "waiting": "not yet answered",
    "unknown": "with no sequel",
}
_UNREMARKABLE = {"done", "running", "idle", "unknown"}
_MAX_NEWS = 30  # Of failures and of new findings.
_MAX_LINES = 10  # Of a list that only informs. What needs the operator, and what was filed, is never cut.


def sections_of(report: Report) -> list[Section]:
    """Those of the night itself."""
    needs, told = _needs(report)
    # "Needs you: none" would mislead above what needs you now.
    trouble = [*(unless_empty(needs) if report.needs_you else [needs]), *_failures(report, told)]
    trouble += [*unless_empty(repeating_section(report)), *tries_sections(report)]
    filed = Section("Filed", f"{len(report.filed)} of {report.cap}", _findings(report.filed, report))
    is_only_here = any(not finding.delivery for finding in report.filed)
    new = listed(
        "New or worse, with no slot", [finding_line(each, report, is_news=True) for each in report.new]
    )
    nudges = counts({_NUDGES[state]: count for state, count in report.nudges.items()})
    return [
        *([filed, *trouble] if is_only_here else [*trouble, filed]),
        *unless_empty(cut(new, _MAX_NEWS)),
        *([] if report.finished else _queue(report)),
        cut(Section("Runs", counts(report.runs), _runs_by_agent(report)), _MAX_LINES),
        Section("Incidents", tally(BOOK, report.incidents) or "none"),
        cut(Section("Nudges", nudges, list(map(nudge_line, reversed(report.nudge_answers)))), _MAX_LINES),
        cut(listed("Challenges", list(map(challenge_line, report.challenges))), _MAX_LINES),
        *(cut(each, _MAX_LINES) for each in _spend(report.spend)),
        listed("Blind spots", [ReportLine(spot.text) for spot in report.blind_spots]),
    ]


def present_title(report: Report) -> str:
    return f"Now, {format_day_clock(report.made_at, checked_zone(report.timezone))}"


def present_sections(report: Report) -> list[Section]:
    """What holds now, and is no part of a night that is over."""
    if not report.finished:
        return []
    needs = [need_line(need, report.made_at) for need in report.needs_you if is_later(need, report)]
    sections = [
        listed("Needs you now", needs),
        _of_failures("Failed since the night ended", report.failures_since, report),
        listed("Filed tonight", _findings(report.filed_tonight, report)),
        *_queue(report),
    ]
    return [section for section in sections if section.figures != "none"]


def _needs(report: Report) -> tuple[Section, list[Failure]]:
    """With the failures that it tells of."""
    own = [need for need in report.needs_you if not is_later(need, report)]
    lines, told = [], []
    for need in own:
        behind = failures_behind(need, report)
        is_one_failure = len(behind) == 1 and need.kind in BAD_ENDINGS
        lines.append(
            failure_line(behind[0], report.timezone, need=need)
            if is_one_failure
            else need_line(need, report.made_at)
        )
        told += behind
    return listed("Needs you", lines), told


def _failures(report: Report, told: Sequence[Failure]) -> list[Section]:
    rest = [each for each in report.failures if each not in told]
    sections = unless_empty(_of_failures("Other failures" if told else "Failures", rest, report))
    if history := report.history:
        name = f"Imported history ends with the night of {night_in_words(history.night)}"
        section = _of_failures(name, history.failures, report)
        whole = ReportLine(f"All of it: `ops-console report --night {history.night}`")
        figures = f"{counted(history.runs, 'run')}, {sum(each.count for each in history.failures):,} failed"
        sections.append(section._replace(figures=figures, lines=[*section.lines, whole]))
    return sections


def _of_failures(name: str, failures: Sequence[Failure], report: Report) -> Section:
    return cut(failures_section(name, failures, report.timezone), _MAX_NEWS)


def _findings(findings: Iterable[FindingLine], report: Report) -> list[ReportLine]:
    return [finding_line(each, report) for each in findings]


def _queue(report: Report) -> list[Section]:
    admitted = listed("Admitted, to be filed when tonight ends", _findings(report.admitted, report))
    named = {each.id for each in report.new}
    older = _findings((each for each in report.waiting if each.id not in named), report)
    waiting = Section("Waiting", _backlog(report, new=len(report.waiting) - len(older)), older)
    return [*unless_empty(admitted), cut(waiting, _MAX_LINES)]


def _backlog(report: Report, new: int) -> str:
    count = f"{len(report.waiting):,}" if report.waiting else "none"
    warning = backlog_warning(sum(each.state == "waiting" for each in report.waiting), report.cap)
    return count + (f" ({new:,} new, listed above)" if new else "") + (f"; {warning}" if warning else "")


def _runs_by_agent(report: Report) -> list[ReportLine]:
    troubled_first = sorted(report.runs_by_agent.items(), key=lambda item: set(item[1]) <= _UNREMARKABLE)
    return [ReportLine(f"{agent}: {counts(states)}") for agent, states in troubled_first]


def _spend(spend: Spending) -> list[Section]:
    agents, models = (
        [ReportLine(f"{each.name}: {cost_in_full(each)}") for each in costs]
        for costs in (spend.agents, spend.models)
    )
    by_model = Section("Spend by model", counted(len(models), "model"), models)
    return [Section("Spend", total_in_words(spend), agents), *unless_empty(by_model)]
