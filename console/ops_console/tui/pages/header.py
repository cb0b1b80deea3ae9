"""What heads every page: the night, whether it is being watched, and why the data may be stale."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from ops_bus.config.file import BadConfig
from ops_bus.formatting import format_cost, format_date, format_rough_duration
from ops_console.config import load_config
from ops_console.health import Presence, find_service
from ops_console.queries.nights import span_of
from ops_console.queries.policy import edits_not_in_force
from ops_console.queries.watch import unwatched
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.rules.spend.rows import Amount, Spend
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.state import is_watching
from ops_console.tui.drawing.lines import Fragment, Line, dim
from ops_console.tui.pages.needs import causes
from ops_console.tui.reading.context import PageContext


class HeaderData(NamedTuple):
    facts: list[Line] = []
    banner: Fragment | None = None
    badges: dict[str, int] = {}  # By view: how many rows wait for the operator.
    has_service: bool = True


def read_header(context: PageContext) -> HeaderData:
    service, waiting = find_service(context.home), [cause.link for cause in causes(context)]
    is_live = service is not None and is_watching(context.watch, context.now)
    badges = {
        "Incidents": sum(isinstance(row, Incident) for row in waiting),
        "Challenges": sum(isinstance(row, Challenge) for row in waiting),
    }
    return HeaderData(
        list(_facts(context, is_live)), _banner(context, service, is_live), badges, bool(service)
    )


def _facts(context: PageContext, is_live: bool) -> Iterator[Line]:
    night = context.tonight
    if is_live and night:
        yield [Fragment("● watching", "good"), dim(_coverage(context, night))]
    else:
        yield [Fragment("✖ not watching", "bad bold")]
    if night:
        yield [Fragment(night_name(night.date)), dim(f" {_ending(night, context.now)}")]
        if spend := context.record.get(Spend, Spend.id_of("night", night.id)):
            warning = {"fine": "", "warned": " near the limit", "over": " over the limit"}[spend.level]
            yield [Fragment(cost_of(spend.amount)), Fragment(warning, "bad")]


def _coverage(context: PageContext, night: Night) -> str:
    began = max(night.at, context.watch.at if context.watch else 0)
    gaps = unwatched(context.record, span_of(night)._replace(began_at=began), context.now)
    share = 1 - sum(until - since for since, until, _ in gaps) / max(context.now - began, 1e-9)
    percent = f"{int(share * 1000) / 10:g}%"  # Rounded down: 100% means no gap.
    return f" ({percent} since {context.when(began)})" if began > night.at else f" ({percent})"


def _banner(context: PageContext, service: Presence | None, is_live: bool) -> Fragment | None:
    if service is None:
        return _stale(context, "the service is not running; `ops-console up` starts it")
    if service.trouble:
        return Fragment(service.trouble, "warn") if is_live else _stale(context, service.trouble)
    if not service.ready:
        return Fragment("Syncing: the service is catching up with the log.", "warn")
    if not is_live:
        return _stale(context, "the service is silent; see `ops-console doctor`")
    return context.cached("edits", lambda: _edits(context))


def _edits(context: PageContext) -> Fragment | None:
    try:
        edits = edits_not_in_force(load_config(context.home.config), context.record)
    except BadConfig as error:
        return Fragment(f"The config file is not in force: {error}", "warn")
    return Fragment(f"Edited but not in force (ctrl+p, apply): {', '.join(edits)}", "warn") if edits else None


def _stale(context: PageContext, cause: str) -> Fragment:
    if context.watch is None:
        return Fragment(f"Not watching: {cause}.", "bad")
    return Fragment(f"Stale for {context.age(context.watch.ticked_at)}: {cause}.", "bad")


def _ending(night: Night, now: float) -> str:
    return f"ends in {format_rough_duration(night.ends_at - now)}" if night.ends_at > now else "is over"


def night_name(day: str) -> str:
    return f"night of {format_date(date.fromisoformat(day))}"


def cost_of(amount: Amount) -> str:
    """A cost that is only partly known is a lower bound."""
    return f"{format_cost(amount.usd)}+" if amount.unpriced and amount.usd else format_cost(amount.cost_usd)
