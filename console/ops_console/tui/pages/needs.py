"""The "Needs you" panel: what waits for the operator, a line for each cause."""

from typing import NamedTuple

from rich.text import Text

from ops_bus.formatting import counted
from ops_console.kernel import Row
from ops_console.queries.needs import needs_you
from ops_console.report.blind_spots import hooks_that_are_off
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.rules.silences import Silence
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.drawing.signs import sign_for, sign_of
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_ROOMY = 100
_KIND_RANKS = {
    "diagnosis": 0,
    "critical_finding": 0,
    "critical_waiting": 0,
    "needs_you": 0,
    "rate_limited": 2,
}


class NeedRow(NamedTuple):
    """A `Need` with the rows that it names."""

    id: str
    at: float
    agent: str
    text: str
    is_over: bool
    link: Row
    covers: list[Row]  # The incidents or challenges that it stands for.


def kind_rank(kind: str) -> int:
    """A sort key for kinds of incident, the worst first."""
    return _KIND_RANKS.get(kind, 1)


def need_rows(context: PageContext) -> list[NeedRow]:
    def load() -> list[NeedRow]:
        record = context.record
        rows: dict[str, Row] = {row.id: row for row in (*record.open(Incident), *record.open(Challenge))}
        found = []
        needs = needs_you(record, context.now)
        for need in sorted(needs, key=lambda need: (need.is_over, kind_rank(need.kind))):
            covers = [rows[each] for each in (*need.incidents, *need.challenges)]
            found.append(
                NeedRow(need.id, need.at, need.agent, need.text, need.is_over, rows[need.id], covers)
            )
        return found

    return context.cached("needs", load)


def others_on_its_line(context: PageContext, row: Row) -> list[Row]:
    """The other rows that its line under "Needs you" stands for."""
    lines = (need.covers for need in need_rows(context) if any(each.id == row.id for each in need.covers))
    return [other for covers in lines for other in covers if other.id != row.id]


def needs_panel(context: PageContext) -> Panel[NeedRow]:
    columns: list[Column[NeedRow]] = [
        Column("", 1, lambda need: need.link.state, _glyph),
        Column("agent", 12 if context.width < _ROOMY else 20, _who, snug=True),
        parts.cause_column(_words),
        parts.age_column(context),
    ]
    needs, hushed = need_rows(context), context.cached("hushed", lambda: _hushed(context))
    return Panel(
        "Needs you",
        columns,
        needs,
        footnote=hushed,
        empty="" if needs else _all_clear(context, hushed),
        headed=False,
        leads=True,
        tone="bad" if needs else "",
    )


def _glyph(need: NeedRow) -> Text:
    sign = sign_for("cleared") if need.is_over else sign_of(need.link)
    return toned(sign.glyph, sign.tone)


def _who(need: NeedRow) -> str:
    agents = {each.agent for each in need.covers if isinstance(each, Incident)} - {""}
    return need.agent or (f"{len(agents):,} agents" if agents else "")


def _words(need: NeedRow) -> Text:
    """What follows the cause is set back from it."""
    cause = need.link.reason if need.text.startswith(need.link.reason) else ""
    over = " · now over" if need.is_over and need.link.state == "cleared" else ""
    rest = need.text.removeprefix(cause) + over
    return line_of(cause, toned(rest, "good" if need.is_over else "dim")) if cause else line_of(rest)


def _hushed(context: PageContext) -> str:
    """What the operator has asked not to be told. Without it, an all-clear would say too much."""
    record, mute = context.record, Silence.id_of_mute("")
    in_force = (each.id for each in record.rows(Silence) if (each.due_at or 0) > context.now)
    muted = sorted(each.removeprefix(mute) for each in in_force if each.startswith(mute))
    silenced = _counts(context).get("silenced")
    told = []
    if muted:
        told.append(f"{len(muted):,} agents are muted" if muted[1:] else f"{muted[0]} is muted")
    if silenced:
        told.append(f"{counted(silenced, 'incident')} {'are' if silenced > 1 else 'is'} silenced")
    return " and ".join(told)


def _all_clear(context: PageContext, hushed: str) -> Text:
    if context.why_unknown:
        return line_of(toned("? ", "bad"), f"Not known: {context.why_unknown}.")
    if spots := context.cached("hooks off", hooks_that_are_off):
        return line_of(toned("? ", "warn"), " ".join(f"{spot.text}." for spot in spots))
    if context.config_trouble:
        return line_of(
            toned("! ", "warn"), "The config file is not in force.", dim(" Nothing else needs you.")
        )
    if hushed:
        return line_of(toned("○ ", "info"), dim("Nothing needs you, but "), toned(f"{hushed}.", "warn"))
    imported = _counts(context).get("history")
    history = f" Imported history has {counted(imported, 'incident')}; 5 lists them." if imported else ""
    return line_of(toned("✓ ", "good"), dim(f"Nothing needs you.{history}"))


def _counts(context: PageContext) -> dict[str, int]:
    return context.cached("incident counts", lambda: context.record.count_by_state(Incident))
