"""What heads every page: the night, whether it is being watched, and why the data may be stale."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from ops_bus.config.file import BadConfig, read_config
from ops_console.health import Presence, find_service
from ops_console.queries.policy import edits_not_in_force
from ops_console.report.blind_spots import unwatched
from ops_console.report.spans import span_of
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.incidents import Incident
from ops_console.rules.spend.rows import Amount, Spend
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.ticks import is_watching
from ops_console.text import dollars
from ops_console.tui.drawing.ink import Line, Span, dim, roughly
from ops_console.tui.pages.needs import causes
from ops_console.tui.reading import Reading


class Status(NamedTuple):
    facts: list[Line] = []
    banner: Span | None = None
    badges: dict[str, int] = {}  # By view: how many rows wait for the operator.
    has_service: bool = True


def status_of(reading: Reading) -> Status:
    service, waiting = find_service(reading.home), [cause.link for cause in causes(reading)]
    is_live = service is not None and is_watching(reading.watch, reading.now)
    badges = {
        "Incidents": sum(isinstance(row, Incident) for row in waiting),
        "Challenges": sum(isinstance(row, Challenge) for row in waiting),
    }
    return Status(list(_facts(reading, is_live)), _banner(reading, service, is_live), badges, bool(service))


def _facts(reading: Reading, is_live: bool) -> Iterator[Line]:
    night = reading.tonight
    if is_live and night:
        yield [Span("● watching", "good"), dim(_coverage(reading, night))]
    else:
        yield [Span("✖ not watching", "bad bold")]
    if night:
        yield [Span(night_name(night.date)), dim(f" {_ending(night, reading.now)}")]
        if spend := reading.record.get(Spend, Spend.id_of("night", night.id)):
            warning = {"fine": "", "warned": " near the limit", "over": " over the limit"}[spend.level]
            yield [Span(cost_of(spend.amount)), Span(warning, "bad")]


def _coverage(reading: Reading, night: Night) -> str:
    began = max(night.at, reading.watch.at if reading.watch else 0)
    gaps = unwatched(reading.record, span_of(night)._replace(began_at=began), reading.now)
    share = 1 - sum(until - since for since, until, _ in gaps) / max(reading.now - began, 1e-9)
    percent = f"{int(share * 1000) / 10:g}%"  # Rounded down: 100% means no gap.
    return f" ({percent} since {reading.when(began)})" if began > night.at else f" ({percent})"


def _banner(reading: Reading, service: Presence | None, is_live: bool) -> Span | None:
    if service is None:
        return _stale(reading, "the service is not running; `ops-console up` starts it")
    if service.trouble:
        return Span(service.trouble, "warn") if is_live else _stale(reading, service.trouble)
    if not service.ready:
        return Span("Syncing: the service is catching up with the log.", "warn")
    if not is_live:
        return _stale(reading, "the service is silent; see `ops-console doctor`")
    return reading.unhurried("edits", lambda: _edits(reading))


def _edits(reading: Reading) -> Span | None:
    try:
        edits = edits_not_in_force(read_config(reading.home.config), reading.record)
    except BadConfig as error:
        return Span(f"The config file is not in force: {error}", "warn")
    return Span(f"Edited but not in force (ctrl+p, apply): {', '.join(edits)}", "warn") if edits else None


def _stale(reading: Reading, cause: str) -> Span:
    if reading.watch is None:
        return Span(f"Not watching: {cause}.", "bad")
    return Span(f"Stale for {reading.age(reading.watch.ticked_at)}: {cause}.", "bad")


def _ending(night: Night, now: float) -> str:
    return f"ends in {roughly(night.ends_at - now)}" if night.ends_at > now else "is over"


def night_name(day: str) -> str:
    began = date.fromisoformat(day)
    return f"night of {began.day} {began:%b}"


def cost_of(amount: Amount) -> str:
    """A cost that is only partly known is a lower bound."""
    return f"{dollars(amount.usd)}+" if amount.unpriced and amount.usd else dollars(amount.cost_usd)
