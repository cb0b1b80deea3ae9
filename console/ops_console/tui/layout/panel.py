"""A panel is a titled list: a table, or prose and pictures as a list of lines."""

import heapq
from collections.abc import Callable, Iterable, Sequence, Sized
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from ops_console.kernel import Row
from ops_console.tui.drawing.lines import Line, LineLike, line_of, plain
from ops_console.tui.drawing.signs import in_words

WINDOW = 1000  # Rows loaded at first. Reaching the last of them loads more.


class Item(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=Item)


class TextRow(NamedTuple):
    """A line of prose or of a picture, which may stand for a row."""

    id: str
    line: Line
    link: Row | None = None
    covers: Sequence[Row] = ()  # Further rows that it stands for.


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    width: int  # 0: a share of what the others leave.
    value: Callable[[T], Any]  # What it sorts by, and shows unless there is a `cell`.
    cell: Callable[[T], LineLike] | None = None
    right: bool = False
    snug: bool = False  # No wider than its longest value.
    needs: int = 0  # Left out of a panel narrower than this.

    def ink(self, item: T) -> LineLike:
        return self.cell(item) if self.cell else str(self.value(item))


@dataclass(frozen=True)
class Panel(Generic[T]):
    """`items` come worst first, and may be a lazy walk over the whole record."""

    name: str
    columns: Sequence[Column[T]]
    items: Iterable[T]
    note: LineLike | Callable[[Sequence[T]], LineLike] = ""  # Follows the name.
    footnote: str = ""
    empty: LineLike = "Nothing here."
    headed: bool = True
    counted: bool = True
    weight: int = 1  # Its share of a screen that is too low for all.
    tone: str = ""

    def height_for(self, rows: int) -> int:
        return 2 + (rows + self.headed if rows else 1)


Query = tuple[str, int | None, bool]


@dataclass
class PanelState:
    """How the operator has set a panel. It outlives each reading, and a visit to another page."""

    index: int = 0
    selected: str | None = None  # The id at `index`, which the cursor follows when rows move.
    is_chosen: bool = False  # The operator has moved the cursor off the first row.
    top: int = 0
    marked: set[str] = field(default_factory=set)
    filter: str = ""
    sort: int | None = None
    backwards: bool = False
    limit: int = WINDOW
    shown_by: Query = ("", None, False)

    @property
    def query(self) -> Query:
        return self.filter, self.sort, self.backwards


class PanelData(NamedTuple):
    """A panel with its rows filtered, sorted and loaded."""

    panel: Panel[Any]
    items: list[Any]
    has_more: bool
    total: int | None  # None: not known without reading them all.
    made_by: Query

    @property
    def wanted_height(self) -> int:
        return self.panel.height_for(len(self.items))


def load_panel(panel: Panel[Any], outlook: PanelState) -> PanelData:
    items, outlook = panel.items, copy(outlook)  # The operator may go on typing meanwhile.
    if words := in_words(outlook.filter).casefold().split():
        items = (item for item in items if _matches(item, words))
    total = len(items) if isinstance(items, Sized) else None
    if outlook.sort is None:
        loaded = list(islice(items, outlook.limit + 1))
    else:
        first = heapq.nlargest if outlook.backwards else heapq.nsmallest
        loaded = first(outlook.limit + 1, items, key=panel.columns[outlook.sort].value)
    has_more, loaded = len(loaded) > outlook.limit, loaded[: outlook.limit]
    panel = replace(panel, items=(), columns=[_measured(column, loaded) for column in panel.columns])
    return PanelData(panel, loaded, has_more, total if has_more else len(loaded), outlook.query)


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
        return plain(item.line)
    fields = msgspec.structs.astuple(item) if isinstance(item, msgspec.Struct) else item
    return " ".join([each for each in fields if isinstance(each, str)])


def link_of(item: Any) -> Row | None:
    """The row that an item is, or stands for."""
    return item if isinstance(item, Row) else getattr(item, "link", None)


def is_selectable(item: Any) -> bool:
    return not isinstance(item, TextRow) or item.link is not None


def prose(name: str, lines: Iterable[LineLike | TextRow], **options: Any) -> Panel[TextRow]:
    items = [
        each if isinstance(each, TextRow) else TextRow(str(number), line_of(each))
        for number, each in enumerate(lines)
    ]
    column = Column[TextRow]("", 0, lambda said: plain(said.line), lambda said: said.line)
    return Panel(name, [column], items, headed=False, counted=False, **options)
