"""What heads every page: the night, whether it is being watched, and why the data may be stale."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from ops_bus.formatting import format_rough_duration, format_share
from ops_console.health import CATCHING_UP, Presence, find_service
from ops_console.queries.nights import NightSpan, span_of, spend_of
from ops_console.queries.spend import cost_in_words
from ops_console.queries.watch import watched_share
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.rules.spend import Amount
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.pages.needs import need_rows
from ops_console.tui.pages.outcome import night_to_tell
from ops_console.tui.pages.parts import night_name
from ops_console.tui.reading.context import PageContext


class Banner(NamedTuple):
    """A warning across the screen, below the tabs."""

    text: str
    tone: str


class HeaderData(NamedTuple):
    """What the header shows, as of one reading of the record."""

    facts: list[Text] = []
    banner: Banner | None = None
    badges: dict[str, int] = {}  # By view: how many rows wait for the operator.
    has_service: bool = True


def read_header(context: PageContext) -> HeaderData:
    service, waiting = find_service(context.home), [need.link for need in need_rows(context)]
    is_live = service is not None and not service.why_not_watching()
    badges = {
        "Incidents": sum(isinstance(row, Incident) for row in waiting),
        "Challenges": sum(isinstance(row, Challenge) for row in waiting),
    }
    return HeaderData(list(_facts(context, is_live)), _banner(context, service), badges, bool(service))


def _facts(context: PageContext, is_live: bool) -> Iterator[Text]:
    night, ended = context.tonight, night_to_tell(context)
    if is_live and night:
        yield line_of(toned("● watching", "good"), dim("" if ended else _coverage(context, night)))
    else:
        yield toned("✖ not watching", "bad bold")
    if ended:  # Its outcome is on screen, so every figure says which night it is of.
        yield line_of(night_name(ended.date), _spend(context, ended, ": "))
        if night:
            yield line_of(dim(f"tonight{_ending(context, night)}"), _spend(context, span_of(night), ": "))
    elif night:
        yield line_of(night_name(night.date), dim(_ending(context, night)))
        yield _spend(context, span_of(night))


def _ending(context: PageContext, night: Night) -> str:
    left = night.ends_at - context.now
    return f" ends in {format_rough_duration(left)}" if left > 0 else " is over"


def _spend(context: PageContext, span: NightSpan, before: str = "") -> Text:
    rows = [row for night in span.nights if (row := spend_of(context.record, "night", night.id))]
    if not rows:
        return Text()
    warning = {"fine": "", "warned": " near the limit", "over": " over the limit"}[rows[-1].level]
    return line_of(
        dim(before), cost_in_words(sum((row.amount for row in rows), Amount())), toned(warning, "bad")
    )


def _coverage(context: PageContext, night: Night) -> str:
    """The share of the night that was watched, counted from when the watch first ran."""
    began = max(night.at, context.watch.at if context.watch else 0)
    share = format_share(watched_share(context.record, span_of(night)._replace(began_at=began), context.now))
    return f" ({share} since {context.when(began)})" if began > night.at else f" ({share})"


def _banner(context: PageContext, service: Presence | None) -> Banner | None:
    if service is None:
        return _stale(context, "the service is not running; `ops-console up` starts it")
    if (cause := service.why_not_watching()) == CATCHING_UP:
        return Banner(f"Syncing: {cause}.", "warn")
    if cause:
        return _stale(context, cause)
    if service.trouble:
        return Banner(service.trouble, "warn")
    return Banner(context.config_trouble, "warn") if context.config_trouble else None


def _stale(context: PageContext, cause: str) -> Banner:
    if context.watch is None:
        return Banner(f"Not watching: {cause}.", "bad")
    return Banner(f"Stale for {context.age(context.watch.ticked_at)}: {cause}.", "bad")
