"""The columns, panels and kinds of page that several pages share."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from rich.text import Text, TextType

from ops_bus.formatting import format_date
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.queries.agents import Agent
from ops_console.queries.tries import RECENT, Retries, endings_since, story_of
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.runs.rows import Run
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim, joined, line_of, toned, wrapped
from ops_console.tui.drawing.signs import in_words, sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

R = TypeVar("R", bound=Row)

_LABEL = 10
MAX_RELATED = 200


def row_page(draw: Callable[[PageContext, R], Bands], *, focus: str = "") -> Callable[[R], Page]:
    """Makes pages that follow one row as it changes. If the row is pruned, it stays as it was when opened."""

    def page_of(row: R) -> Page:
        def latest(context: PageContext) -> R:
            return context.record.get(type(row), row.id) or row

        title = f"{row.table} {row.id[:16]}"
        return Page(title, lambda context: draw(context, latest(context)), latest, focus=focus)

    return page_of


def text_page(title: str, heading: str, text: str) -> Page:
    return Page(title, lambda context: [[prose(heading, paragraph(text, context.width))]])


def paragraph(text: str, width: int, tone: str = "") -> list[Text]:
    return [toned(part, tone) for part in wrapped(text, width)]


def facts(width: int, *pairs: tuple[str, TextType], title: str | None = None) -> Iterator[Text]:
    """Labelled values, below a bold title. A plain string wraps, and an empty value is left out."""
    if title is not None:
        yield from paragraph(title, width, "bold")
    for label, value in pairs:
        lines: Iterable[TextType] = wrapped(value, width - _LABEL - 1) if isinstance(value, str) else [value]
        for number, line in enumerate(lines if value else ()):
            yield line_of(dim(("" if number else label).ljust(_LABEL) + " "), line)


def excerpt(width: int, label: str, text: str, *, lines: int = 1) -> Iterator[Text | TextRow]:
    """A labelled text of any length, in so many lines. If it is cut, it opens to the whole."""
    parts = wrapped(one_line(text, width * (lines + 1)), width - _LABEL - 1) if text else ()
    is_cut = len(parts) > lines or "\n" in text.strip()
    for number, part in enumerate([*parts[: lines - 1], " ".join(parts[lines - 1 :])]):
        for line in facts(width, ("" if number else label, line_of(part))):
            yield TextRow(label, line, in_full=text) if is_cut and not number else line


def details(
    name: str, row: Row, lines: Iterable[TextType | TextRow], *, leads: bool = False
) -> Panel[TextRow]:
    """The main panel of a row's page, with the row's id and state in its frame."""
    return prose(name, lines, note=line_of(dim(f"{row.id}  "), state_of(row)), weight=2, leads=leads)


def summary(row: Row) -> str:
    """Any row in one line: whose it is, and what it is about."""
    if isinstance(row, Challenge):  # Its title is that of its target, which other challenges may share.
        return f"{row.by}: {row.thread[0].text[:500]} (on {row.title[:200]})"

    def first_of(*names: str) -> str:
        return next(filter(None, (getattr(row, name, "") for name in names)), "")

    about = first_of("title", "subject", "why", "reason") or (
        in_words(row.state) if isinstance(row, Agent) else row.id
    )
    return f"{first_of('agent', 'by', 'hook', 'table')}: {about[:500]}"


def night_name(day: str) -> str:
    return f"night of {format_date(date.fromisoformat(day))}"


def verdict(row: Row, party: str, detail: str = "") -> Text:
    """What came of a review or a delivery."""
    return joined([state_of(row), party, dim(detail or row.reason)])


def recent_retries(context: PageContext) -> Retries:
    return context.cached("retries", lambda: Retries(context.record, context.now - RECENT))


def story_cell(context: PageContext) -> Callable[[Run], Text]:
    """Why a run is as it is. Its tries and its retry are set back from that."""
    retries = recent_retries(context)
    endings = context.cached("endings", lambda: endings_since(context.record, context.now - RECENT))

    def cell(run: Run) -> Text:
        first, *rest = story_of(run, retries, endings.get(run.id, ())) or [""]
        return joined([first, *map(dim, rest)])

    return cell


def state_column(width: int = 17) -> Column[Any]:
    return Column("state", width, lambda row: (sign_of(row).rank, row.state), state_of)


def cause_column(cell: Callable[[Any], TextType]) -> Column[Any]:
    return Column("why", 0, lambda row: str(cell(row)), cell, wraps=True)


def name_column(title: str = "agent", field: str = "", *, needs: int = 0) -> Column[Any]:
    """The name of an agent, a host or the like. It is in the field `title`, unless `field` is given."""
    return Column(title, 16, attrgetter(field or title), snug=True, needs=needs)


def reason_column(title: str = "reason", tone: str = "") -> Column[Any]:
    return Column(title, 0, lambda row: row.reason, tone=tone)


def age_column(context: PageContext, field: str = "at", *, needs: int = 0) -> Column[Any]:
    at = attrgetter(field)
    return Column(
        "age", 4, lambda row: -at(row), lambda row: dim(context.age(at(row))), right=True, needs=needs
    )


def id_column(needs: int = 130) -> Column[Any]:
    return Column("id", 14, lambda row: row.id, tone="dim", snug=True, needs=needs)


def count_column(title: str, value: Callable[[Any], int], *, needs: int = 0) -> Column[Any]:
    def cell(row: Any) -> Text:
        return toned(f"{value(row):,}", "" if value(row) else "faint")

    return Column(title, max(len(title), 4) + 1, value, cell, right=True, needs=needs)


def worst_first(rows: Iterable[R], then: Callable[[R], Any] = lambda row: 0) -> list[R]:
    return sorted(rows, key=lambda row: (sign_of(row).rank, then(row)))


def first_then_rest(context: PageContext, kind: type[R], first: list[R]) -> Iterator[R]:
    """`first`, and then every other row of the kind, newest first. Those are read only when wanted."""
    yield from first
    shown = {row.id for row in first}
    yield from (row for row in context.record.rows(kind, newest_first=True) if row.id not in shown)


class RelatedRow(NamedTuple):
    """A line of the Related panel."""

    id: str
    at: float
    text: str
    link: Row


def related(context: PageContext, rows: Iterable[Row | None]) -> Panel[RelatedRow] | None:
    distinct = {f"{row.table} {row.id}": row for row in rows if row}
    items = [RelatedRow(key, row.at, summary(row), row) for key, row in distinct.items()]
    columns: list[Column[RelatedRow]] = [
        Column("kind", 9, lambda each: each.link.table, tone="dim"),
        Column("state", 17, lambda each: f"  {each.link.state}", lambda each: state_of(each.link), snug=True),
        Column("what", 0, lambda each: each.text),
        age_column(context),
    ]
    return Panel("Related", columns, items[:MAX_RELATED], headed=False) if items else None


def history(context: PageContext, row: Row) -> Panel[TextRow] | None:
    notes = context.record.rows(Note, parent=row.id, newest_first=True, limit=MAX_RELATED)
    lines = [TextRow(note.id, line_of(dim(f"{context.when(note.at):>6}  "), note.reason)) for note in notes]
    return prose("History", lines) if lines else None
