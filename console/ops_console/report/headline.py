"""A report's title, and its summary, which never reads as an all-clear while anything has failed."""

from collections import Counter
from datetime import date

from ops_bus.formatting import (
    counted,
    format_ago,
    format_date,
    format_day_clock,
    format_duration,
    format_share,
)
from ops_bus.times import checked_zone
from ops_console.queries.needs import Need
from ops_console.report.lines import failures_behind
from ops_console.report.model import Report
from ops_console.report.tries import unfinished_in_brief


def title_of(report: Report) -> str:
    if report.is_period:
        zone = checked_zone(report.timezone)
        began, ended = (format_day_clock(at, zone, year=True) for at in (report.began_at, report.ends_at))
        return f"Agents from {began} to {ended}"
    title = f"Night of {night_in_words(report.night)}"
    if not report.finished:
        title += f" (unfinished: it ends in {format_duration(report.ends_at - report.made_at)})"
    return title


def night_in_words(night: str) -> str:
    return format_date(date.fromisoformat(night), year=True)


def summary_of(report: Report) -> str:
    runs = counted(sum(report.runs.values()), "run")
    runs += f" ({len(report.recovered):,} recovered)" if report.recovered else ""
    night = [
        *_verdict(report),
        *unfinished_in_brief(report),
        f"{len(report.filed)} filed",
        runs,
        _coverage(report),
    ]
    return "; ".join(filter(None, [", ".join(night), *_other_times(report)]))


def is_later(need: Need, report: Report) -> bool:
    """It arose after the night ended, and is about none of the night's failures."""
    return report.finished and need.at >= report.ends_at and not failures_behind(need, report)


def _verdict(report: Report) -> list[str]:
    """Gives the all-clear only for what was watched, and only after what is being kept quiet."""
    runs = sum((Counter(each.standing) for each in report.failures), Counter[str]())
    quiet = _counted(
        {
            "silenced failure": runs["silenced"],
            "imported failure": runs["imported"],
            "silenced incident": report.silenced,
        }
    )
    seen = _counted({"acknowledged failure": runs["acknowledged"]})
    if own := sum(not is_later(need, report) for need in report.needs_you):
        return [_need_you(own), *quiet]
    if not report.watched and not report.first_watched_at:
        return [*quiet, *seen, "nobody was watching"]
    if report.needs_you or report.failures_since:
        return [*quiet, *seen]
    is_partial = any(
        spot.kind in ("not_watching", "events_missing", "hooks_off") for spot in report.blind_spots
    )
    nothing = "nothing else" if quiet else "nothing"
    return [*quiet, f"{nothing} seen needs you" if is_partial else f"{nothing} needs you", *seen]


def _counted(by_noun: dict[str, int]) -> list[str]:
    return [counted(count, noun) for noun, count in by_noun.items() if count]


def _other_times(report: Report) -> list[str]:
    later = sum(is_later(need, report) for need in report.needs_you)
    since = sum(each.count for each in report.failures_since)
    before = sum(each.count for each in report.history.failures) if report.history else 0
    return [
        f"{_need_you(later, more=later < len(report.needs_you))} now" if later else "",
        f"{counted(since, 'failure')} since it ended" if since else "",
        f"imported history ends with {counted(before, 'failure')}" if before else "",
    ]


def _need_you(count: int, *, more: bool = False) -> str:
    return f"{count}{' more' if more else ''} {'needs' if count == 1 else 'need'} you"


def _coverage(report: Report) -> str:
    """On the first night, a share of all 24 hours would read as a fault."""
    first = report.first_watched_at
    if first is None or report.watched == 1:
        return f"{format_share(report.watched)} watched"
    gaps = sum(spot.kind == "not_watching" for spot in report.blind_spots) - 1  # One is the time before it.
    return f"the watch began {format_ago(first, report.made_at)}" + (" and has had gaps" if gaps > 0 else "")
