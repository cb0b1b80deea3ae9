"""A period's report as sections, worded for a reader who has never used the product."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ops_bus.formatting import counted, format_count, format_share
from ops_console.report.lines import (
    ReportLine,
    Section,
    cost_in_full,
    counts,
    cut,
    failures_behind,
    failures_section,
    finding_line,
    listed,
    need_line,
    repeating_section,
    total_in_words,
    unless_empty,
)
from ops_console.report.model import Cost, Failure, Report
from ops_console.report.tries import tries_sections
from ops_console.rules.runs.endings import BAD_ENDINGS

_MAX_LINES = 50
_JARGON = {
    "silent_stop": "A silent stop is a run that ended with no answer.",
    "lost": "A lost run is one that stopped giving signs of life.",
    "handoff_dropped": "A dropped handoff is a run whose next process never started.",
    "over_spend": "Over spend means that a run reached its limit on cost.",
}


def introduction(report: Report) -> str:
    runs = _outcomes(report.runs)
    ran = f"{counted(len(report.runs_by_agent), 'agent')} made {counted(runs.total(), 'run')}"
    rest = f", and {runs['other']:,} did neither" if runs["other"] else ""
    sentences = [
        "What the AI agents and scripts that run unattended did in this period.",
        f"{ran}: {runs['done']:,} succeeded, {runs['failed']:,} failed{rest}." if runs else "No agent ran.",
        f"They were watched for {format_share(report.watched)} of the time.",
        f"Times are in {report.timezone}.",
    ]
    return " ".join(sentences)


def period_sections(report: Report) -> list[Section]:
    recovered = [each for each in report.failures if each.recovered_at]
    broken = [each for each in report.failures if not each.recovered_at]
    needs = [
        need_line(each, report.made_at) for each in report.needs_you if not failures_behind(each, report)
    ]
    filed = listed("Findings filed", [finding_line(each, report) for each in report.filed])
    spots = listed("What was not watched", [ReportLine(spot.text) for spot in report.blind_spots])
    explained = [_JARGON[state] for state in report.runs if state in _JARGON]
    return [
        _what_ran(report),
        _failed("What failed, and has not worked since", broken, report, explained),
        _failed("What failed, and then recovered", recovered, report, [] if broken else explained),
        *tries_sections(report),
        *unless_empty(repeating_section(report), listed("What else needs a person now", needs)),
        filed._replace(remark="A finding is a problem that an agent came across. The worst few are filed."),
        _costs("Cost by agent", total_in_words(report.spend), "Agent", report.spend.agents),
        _costs("Cost by model", counted(len(report.spend.models), "model"), "Model", report.spend.models),
        spots._replace(remark="Trouble at these times, or of these kinds, may be missing from this page."),
    ]


def _outcomes(states: Mapping[str, int]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for state, count in states.items():
        outcomes["failed" if state in BAD_ENDINGS else state if state == "done" else "other"] += count
    return outcomes


def _what_ran(report: Report) -> Section:
    by_agent = {agent: _outcomes(states) for agent, states in report.runs_by_agent.items()}
    table = [["Agent", "Runs", "Succeeded", "Failed", "Neither"]]
    for agent, runs in sorted(by_agent.items(), key=lambda item: -item[1]["failed"]):
        states = report.runs_by_agent[agent].items()
        other = {state: count for state, count in states if state not in ("done", *BAD_ENDINGS)}
        figures = (f"{count:,}" for count in (runs.total(), runs["done"], runs["failed"]))
        table.append([agent, *figures, counts(other) if other else "0"])
    return Section("What ran", counted(sum(report.runs.values()), "run"), table=table if by_agent else ())


def _failed(name: str, failures: Sequence[Failure], report: Report, explained: list[str]) -> Section:
    remark = " ".join(["Each line begins with the cause, and ends with the id of its last run.", *explained])
    return cut(failures_section(name, failures, report.timezone)._replace(remark=remark), _MAX_LINES)


def _costs(name: str, figures: str, column: str, costs: Sequence[Cost]) -> Section:
    rows = [[each.name, cost_in_full(each), format_count(sum(each.tokens.values()))] for each in costs]
    if not rows:
        return Section(name, "none reported")
    return Section(name, figures, table=[[column, "Cost", "Tokens"], *rows])
