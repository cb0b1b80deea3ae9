"""The page of a search's results."""

from typing import NamedTuple

from ops_console.rules.runs.rows import Run
from ops_console.search.hits import LOOSE, Results, search
from ops_console.search.index import Index
from ops_console.search.matching import Line, queries_for
from ops_console.store.errors import NotFound
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_MOST = 500
_WIDE = 110  # From here on there is room for the state.


class _Found(NamedTuple):
    id: str
    agent: str
    at: float
    text: str
    start: int
    link: Run


class SearchPage(Page):
    """Raises NotFound for a text that cannot be searched for. It only reads the index."""

    def __init__(self, typed: str) -> None:
        try:
            self._queries = queries_for(typed)
        except ValueError as error:
            raise NotFound(f"{error}; try `:search connection refused`") from error
        self._typed = one_line(typed)
        super().__init__("search", self._bands)

    def _search(self, context: PageContext) -> Results:
        return search(context.record, Index(context.home, context.record), self._queries, limit=_MOST)

    def _bands(self, context: PageContext) -> Bands:
        known = context.in_background(self, self._search)
        results = known or Results()
        found = [_Found(hit.run.id, hit.run.agent, hit.at, *hit.line, hit.run) for hit in results.hits]
        remarks = [LOOSE if results.is_loose else "", f"Only the newest {_MOST}." if results.has_more else ""]
        empty = "No run has this text in its cause, replies, calls or output." if known else "Searching…"
        columns, footnote = _columns(context, found), " ".join(remarks).strip()
        return [[Panel("Found", columns, found, note=self._typed, footnote=footnote, empty=empty)]]


def _columns(context: PageContext, found: list[_Found]) -> list[Column[_Found]]:
    names = max((len(each.agent) for each in found), default=0)
    columns: list[Column[_Found]] = [
        Column("when", 8, lambda each: -each.at, lambda each: dim(context.when(each.at))),
        Column("agent", min(max(names, 6), parts.name_column().width), lambda each: each.agent),
    ]
    if context.width >= _WIDE:
        columns.append(Column("state", 17, lambda each: each.link.state, lambda each: state_of(each.link)))
    room = max(context.width - sum(column.width + 2 for column in columns), 10)
    text = Column[_Found](
        "text", 0, lambda each: each.text, lambda each: one_line(Line(each.text, each.start).cut_to(room))
    )
    return [*columns, text]
