"""Panels: titled lists, whose items are either the rows of a table or lines of text."""

import heapq
from collections.abc import Callable, Iterable, Sequence, Sized
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec
from rich.text import Text, TextType

from ops_console.kernel import Row
from ops_console.rules.challenges.rows import Challenge
from ops_console.tui.drawing.lines import toned
from ops_console.tui.drawing.signs import in_words
from ops_console.tui.layout.document import Document, DocumentRow

WINDOW = 1000  # Rows loaded at first. Reaching the last of them loads more.


class Item(Protocol):
    """Anything that a panel lists. With a `link` field, it stands for that row of the record."""

    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=Item)


class TextRow(NamedTuple):
    """A line of prose or of a chart, which may stand for a row."""

    id: str
    line: TextType
    link: Row | None = None
    covers: Sequence[Row] = ()  # Further rows that it stands for.
    in_full: str = ""  # The text that it is cut from, which it opens to.

    @property
    def is_spacer(self) -> bool:
        """It only sets the others apart, unlike an empty line of a paragraph."""
        return self.line == ""


@dataclass(frozen=True)
class Column(Generic[T]):
    """How one column of a table is sized, sorted and drawn."""

    title: str
    width: int  # 0: a share of what the others leave.
    value: Callable[[T], Any]  # What it sorts by, and shows in `tone` unless there is a `cell`.
    cell: Callable[[T], TextType] | None = None
    tone: str = ""
    right: bool = False
    snug: bool = False  # No wider than its longest value.
    needs: int = 0  # Left out of a panel narrower than this.
    wraps: bool = False  # It takes more lines in the selected row, and in others where there is room.

    def draw(self, item: T) -> TextType:
        if self.cell:
            return self.cell(item)
        text = str(self.value(item))
        return toned(text, self.tone) if self.tone else text


@dataclass(frozen=True)
class Panel(Generic[T]):
    """What a page lists under one name. `items` come worst first, and may be a lazy walk over the record."""

    name: str
    columns: Sequence[Column[T]]
    items: Iterable[T]
    note: TextType | Callable[[Sequence[T]], TextType] = ""  # Follows the name.
    footnote: TextType = ""  # As `Text`, it is a warning, and shows even if there are no items.
    empty: TextType = "Nothing here."
    headed: bool = True
    counted: bool = True
    weight: int = 1  # Its share of a screen that is too low for all, and the fewest rows worth showing.
    leads: bool = False  # It has all the lines that it wants before those below it have a share.
    rests_at: int = 0  # The cursor's row until the operator moves it. -1 stays with the last, as more come.
    tone: str = ""

    @property
    def warns(self) -> bool:
        return isinstance(self.footnote, Text) and bool(self.footnote)

    def height_for(self, rows: int) -> int:
        return 2 + (rows + self.headed if rows else 1)


def prose(name: str, lines: Iterable[TextType | TextRow], **options: Any) -> Panel[TextRow]:
    """A panel of lines of text."""
    items = [
        each if isinstance(each, TextRow) else TextRow(str(number), each) for number, each in enumerate(lines)
    ]
    column = Column[TextRow]("", 0, lambda row: str(row.line), lambda row: row.line)
    return Panel(name, [column], items, headed=False, counted=False, **options)


def pager(name: str, document: Document, **options: Any) -> Panel[DocumentRow]:
    """A panel of one long text, in which the filter finds and hides nothing."""
    column = Column[DocumentRow]("", 0, lambda row: row.line.plain, lambda row: row.line)
    return Panel(name, [column], document, headed=False, counted=False, **options)


Query = tuple[str, int | None, bool]  # The filter, the column to sort by, and whether backwards.
UNCHANGED: Query = ("", None, False)


@dataclass
class PanelState:
    """The operator's cursor, marks, filter and order in a panel. It outlives each reading of the record."""

    index: int = 0
    selected: str | None = None  # The id at `index`, which the cursor follows when rows move.
    is_chosen: bool = False  # The operator has moved the cursor off the row at which it rests.
    top: int = 0
    marked: set[str] = field(default_factory=set)
    filter: str = ""
    sort: int | None = None
    backwards: bool = False
    limit: int = WINDOW
    shown_query: Query = UNCHANGED


class PanelData(NamedTuple):
    """A panel with its items filtered, sorted and loaded."""

    panel: Panel[Any]
    items: Sequence[Any]
    has_more: bool
    total: int | None  # None: not known without reading them all.
    query: Query


def load_panel(panel: Panel[Any], state: PanelState) -> PanelData:
    items, state = panel.items, copy(state)  # The operator may go on typing meanwhile.
    if isinstance(items, Document):
        return PanelData(
            panel, items.searched_for(state.filter), False, len(items), (state.filter, None, False)
        )
    if words := in_words(state.filter).casefold().split():
        items = (item for item in items if _matches(item, words))
    total = len(items) if isinstance(items, Sized) else None
    if panel.rests_at and total:  # Its end must be there.
        state.limit = max(state.limit, total)
    if state.sort is None:
        loaded = list(islice(items, state.limit + 1))
    else:
        first = heapq.nlargest if state.backwards else heapq.nsmallest
        loaded = first(state.limit + 1, items, key=panel.columns[state.sort].value)
    has_more, loaded = len(loaded) > state.limit, loaded[: state.limit]
    panel = replace(panel, items=(), columns=[_measured(column, loaded) for column in panel.columns])
    query = (state.filter, state.sort, state.backwards)
    return PanelData(panel, loaded, has_more, total if has_more else len(loaded), query)


def _measured(column: Column[Any], items: list[Any]) -> Column[Any]:
    if not column.snug:
        return column
    longest = max(map(len, map(column.value, items)), default=0)
    return replace(column, width=min(column.width, max(longest, len(column.title) + 1)))


def _matches(item: Any, words: list[str]) -> bool:
    """Every word occurs in the item, and none that begins with `!`."""
    text = in_words(_text_of(item)).casefold()
    return all(word[1:] not in text if word[0] == "!" and word[1:] else word in text for word in words)


def _text_of(item: Any) -> str:
    if isinstance(item, TextRow):
        return str(item.line)
    if isinstance(item, Row):
        posts = [post.text for post in item.thread] if isinstance(item, Challenge) else []
        return " ".join([each for each in msgspec.structs.astuple(item) if isinstance(each, str)] + posts)
    return " ".join(str(each) for each in item if isinstance(each, str | Text))


def link_of(item: Any) -> Row | None:
    """The row that an item is, or stands for."""
    return item if isinstance(item, Row) else getattr(item, "link", None)


def is_selectable(item: Any) -> bool:
    return bool(item.link or item.in_full) if isinstance(item, TextRow) else not isinstance(item, DocumentRow)
