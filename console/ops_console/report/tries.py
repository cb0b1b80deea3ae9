"""The runs that needed more than one try: those that recovered, and those that are not done yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ops_bus.formatting import counted, format_cost, format_day_clock
from ops_bus.times import checked_zone
from ops_console.queries.tries import Effort, effort_of, endings_of, is_pausing, summed, tries_in_words
from ops_console.report.lines import ReportLine, Section, cut, unless_empty
from ops_console.report.model import Report, TriedRun
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record
from ops_console.text import one_line

_MAX_LINES = 10


def recovered_among(record: Record, runs: Sequence[Run]) -> list[TriedRun]:
    efforts = ((run, effort_of(run, endings_of(record, run))) for run in runs if run.state == "done")
    return [_tried(run, effort) for run, effort in efforts if effort.tries > 1]


def unfinished_among(record: Record, runs: Sequence[Run]) -> list[TriedRun]:
    """The open runs that wait for the provider, or that have had a failed try."""
    still_open = (run for run in runs if run.is_open)
    return [
        _tried(run, effort_of(run, endings_of(record, run)), record.get(Leg, Leg.id_of(run.id, run.legs)))
        for run in still_open
        if run.setbacks or run.state == "rate_limited"
    ]


def _tried(run: Run, effort: Effort, last: Leg | None = None) -> TriedRun:
    waits = last is not None and last.state == "rate_limited"
    return TriedRun(
        run=run.id,
        agent=run.agent,
        scope=run.scope,
        state=run.state,
        **effort._asdict(),
        cost_usd=run.cost_usd,
        verified_by=run.verified_by or None,
        waits_for=("outage" if is_pausing(last) and last.trouble != "limit" else "limit")
        if last and waits
        else None,
        goes_on_at=last.limited_until if last and waits else None,
    )


def unfinished_in_brief(report: Report) -> list[str]:
    """For the headline."""
    limited = sum(each.waits_for == "limit" for each in report.unfinished)
    counts = {"waiting for a usage limit": limited, "being tried": len(report.unfinished) - limited}
    return [f"{counted(count, 'run')} still {what}" for what, count in counts.items() if count]


def tries_sections(report: Report) -> list[Section]:
    unfinished = Section(
        "Not done yet",
        counted(len(report.unfinished), "run"),
        list(unfinished_lines(report)),
        remark="These runs were held up, and are still open.",
    )
    recovered = Section(
        "Recovered",
        counted(len(report.recovered), "run"),
        list(recovered_lines(report)),
        remark="These runs were held up or failed at first, and then succeeded.",
    )
    return [cut(each, _MAX_LINES) for each in unless_empty(unfinished, recovered)]


def unfinished_lines(report: Report) -> Iterator[ReportLine]:
    zone = checked_zone(report.timezone)
    for each in report.unfinished:
        now = f"still {each.state.replace('_', ' ')}, on try {each.tries}"
        if each.waits_for:
            now = f"still waiting for {'a usage limit' if each.waits_for == 'limit' else 'the provider'}"
            now += f", until {format_day_clock(each.goes_on_at, zone)}" if each.goes_on_at else ""
        before = _effort(each).in_words()
        yield _line([each], now + (f"; before that, {before}" if before else ""))


def recovered_lines(report: Report) -> Iterator[ReportLine]:
    """One for each agent and scope, so that an hourly job does not crowd out the others. Most tries first."""
    by_job = defaultdict(list)
    for each in report.recovered:
        by_job[each.agent, each.scope].append(each)
    for alike in sorted(by_job.values(), key=lambda alike: -sum(each.tries for each in alike)):
        effort = summed(list(map(_effort, alike)))
        tries = tries_in_words(effort.tries)
        done = f"{len(alike):,} runs done after {tries} in all" if alike[1:] else f"done after {tries}"
        yield _line(alike, f"{done}: {effort.in_words()}")


def _effort(run: TriedRun) -> Effort:
    return Effort(run.tries, run.troubles, run.waited, run.resumes)


def _line(alike: Sequence[TriedRun], text: str) -> ReportLine:
    latest, known = alike[-1], [each.cost_usd for each in alike if each.cost_usd is not None]
    place = f" ({one_line(latest.scope, 100)})" if latest.scope else ""
    cost = f"; {'at least ' * (len(known) < len(alike))}{format_cost(sum(known))}" if known else ""
    return ReportLine(f"{latest.agent}{place}: {text}{cost}", Run, latest.run)
