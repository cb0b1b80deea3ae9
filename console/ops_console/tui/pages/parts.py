"""What the pages are made of."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, dim, joined, line_of, plain, wrapped
from ops_console.tui.drawing.signs import glyph, in_words, sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

R = TypeVar("R", bound=Row)

_LABEL = 10
MAX_RELATED = 200


def row_page(row: R, draw: Callable[[PageContext, R], Bands], *, focus: str = "") -> Page:
    """A page that follows one row as it changes. If the row is pruned, it stays as it was when opened."""

    def latest(context: PageContext) -> R:
        return context.record.get(type(row), row.id) or row

    return Page(
        f"{row.table} {row.id[:16]}", lambda context: draw(context, latest(context)), latest, focus=focus
    )


def paragraph(text: str, width: int, tone: str = "", indent: LineLike = "") -> list[Line]:
    return [
        line_of(indent, Fragment(part, tone)) for part in wrapped(text, width - len(plain(line_of(indent))))
    ]


def facts(width: int, *pairs: tuple[str, LineLike]) -> Iterator[Line]:
    """Labelled values. Plain text wraps, and what is empty is left out."""
    for label, value in pairs:
        if not plain(line_of(value)):
            continue
        parts: Iterable[LineLike] = wrapped(value, width - _LABEL - 1) if isinstance(value, str) else [value]
        for number, part in enumerate(parts):
            yield line_of(dim(("" if number else label).ljust(_LABEL) + " "), part)


def headline(row: Row) -> str:
    """What the row is about, in its own words."""
    return next(filter(None, (getattr(row, name, "") for name in ("title", "subject", "reason"))), row.id)


def who(row: Row) -> str:
    return next(filter(None, (getattr(row, name, "") for name in ("agent", "by", "hook"))), "")


def summary(row: Row) -> str:
    return f"{who(row) or row.table}: {headline(row)[:500]}"


def verdict(row: Row, party: str, detail: str = "") -> Line:
    """What came of a review or a delivery."""
    return joined([state_of(row), party, dim(detail or row.reason)])


def state_column(width: int = 17) -> Column[Any]:
    return Column("state", width, lambda row: (sign_of(row).rank, row.state), state_of)


def glyph_column() -> Column[Any]:
    return Column("", 1, lambda row: sign_of(row).rank, glyph)


def agent_column(title: str = "agent", field: str = "agent", *, needs: int = 0) -> Column[Any]:
    return Column(title, 16, lambda row: getattr(row, field), snug=True, needs=needs)


def age_column(context: PageContext, field: str = "at", *, needs: int = 0) -> Column[Any]:
    return Column(
        "age",
        4,
        lambda row: -getattr(row, field),
        lambda row: dim(context.age(getattr(row, field))),
        right=True,
        needs=needs,
    )


def id_column(needs: int = 130) -> Column[Any]:
    return Column("id", 14, lambda row: row.id, lambda row: dim(row.id), snug=True, needs=needs)


def count_column(title: str, value: Callable[[Any], int], *, needs: int = 0) -> Column[Any]:
    def cell(row: Any) -> Fragment:
        return Fragment(f"{value(row):,}", "" if value(row) else "faint")

    return Column(title, max(len(title), 4) + 1, value, cell, right=True, needs=needs)


def first_then_rest(context: PageContext, kind: type[R], first: list[R]) -> Iterator[R]:
    """`first`, and then every other row of the kind, newest first. Those are read only when wanted."""

    def rest() -> Iterator[R]:
        shown = {row.id for row in first}
        yield from (row for row in context.record.rows(kind, newest_first=True) if row.id not in shown)

    return chain(first, rest())


class RelatedRow(NamedTuple):
    id: str
    at: float
    kind: str
    text: str
    link: Row


def related(context: PageContext, rows: Iterable[Row | None]) -> Panel[RelatedRow] | None:
    distinct = {f"{row.table} {row.id}": row for row in rows if row}
    items = [RelatedRow(key, row.at, row.table, summary(row), row) for key, row in distinct.items()]
    columns: list[Column[RelatedRow]] = [
        Column("kind", 9, lambda each: each.kind, lambda each: dim(in_words(each.kind))),
        Column("state", 17, lambda each: f"  {each.link.state}", lambda each: state_of(each.link), snug=True),
        Column("what", 0, lambda each: each.text),
        age_column(context),
    ]
    return Panel("Related", columns, items[:MAX_RELATED], headed=False) if items else None


def history(context: PageContext, row: Row) -> Panel[TextRow] | None:
    notes = list(context.record.rows(Note, parent=row.id, newest_first=True, limit=MAX_RELATED))
    lines = [TextRow(note.id, line_of(dim(f"{context.when(note.at):>6}  "), note.reason)) for note in notes]
    return prose("History", lines) if lines else None


def text_page(title: str, heading: str, text: str) -> Page:
    return Page(title, lambda context: [[prose(heading, paragraph(text, context.width))]])
