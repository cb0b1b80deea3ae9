"""Pages: bands of panels from top to bottom, with the panels of one band side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from textual.geometry import Region, Size

from ops_console.kernel import Row
from ops_console.queries.runs import runs_behind
from ops_console.rules.runs.rows import Run
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.heights import Claim, share_out
from ops_console.tui.layout.panel import Panel, PanelData, PanelState, link_of, load_panel
from ops_console.tui.layout.table import FRAME_WIDTH, Table
from ops_console.tui.reading.context import PageContext

Bands = Sequence[Sequence[Panel[Any] | None]]
_ENOUGH_ROWS = 5


class PageData(NamedTuple):
    """A page's panels and its subject, as of one reading of the record."""

    bands: list[list[PanelData]]
    subject: Row | None = None
    runs: Mapping[str, Run] = {}  # Those behind its incidents, since a key cannot read the record.


class Page:
    """One screen of the console. `draw` gives its panels, and `subject` the row that it is about, if any."""

    def __init__(
        self,
        title: str,
        draw: Callable[[PageContext], Bands],
        subject: Callable[[PageContext], Row | None] = lambda context: None,
        *,
        focus: str = "",
    ) -> None:
        self.title = title
        self.panel_states: defaultdict[str, PanelState] = defaultdict(PanelState)
        self.focus = focus  # The name of a panel.
        self.zoomed = False
        self.data = PageData([])
        self._draw = draw
        self._subject = subject

    def read(self, context: PageContext) -> PageData:
        bands = [
            [load_panel(panel, self.panel_states[panel.name]) for panel in band if panel]
            for band in self._draw(context)
        ]
        subject = self._subject(context)
        lists = (data.items for band in bands for data in band if isinstance(data.items, list))
        rows = [subject, *(link_of(item) for items in lists for item in items)]
        return PageData([band for band in bands if band], subject, runs_behind(context.record, rows))

    @property
    def panels(self) -> list[PanelData]:
        return [data for band in self.data.bands for data in band]

    @property
    def focused(self) -> PanelData | None:
        """The panel chosen, or else the first that has rows."""
        return min(
            self.panels, key=lambda data: (data.panel.name != self.focus, not data.items), default=None
        )

    def lay_out(self, size: Size) -> Iterator[Cursor]:
        """Gives each panel that is shown its region, and so its cursor."""
        focused, y = self.focused, 0
        shown = [[focused]] if focused and self.zoomed else self.data.bands
        bands = [_side_by_side(band, size.width) for band in shown]
        heights = share_out([_claim(band, focused, size.height) for band in bands], size.height)
        for band, height in zip(bands, heights, strict=True):
            x = 0
            for table in band if height else ():
                state, region = self.panel_states[table.data.panel.name], Region(x, y, table.width, height)
                yield Cursor(table, state, region, is_focused=table.data is focused)
                x += table.width
            y += height


def _side_by_side(band: list[PanelData], width: int) -> list[Table]:
    edges = [width * number // len(band) for number in range(len(band) + 1)]
    return [Table(data, right - left) for data, (left, right) in zip(band, pairwise(edges), strict=True)]


def _claim(band: list[Table], focused: PanelData | None, room: int) -> Claim:
    first, wanted = band[0].data.panel, max(table.wanted_height(room) for table in band)
    return Claim(
        wanted=wanted,
        least=min(wanted, first.height_for(min(first.weight, _ENOUGH_ROWS))),
        weight=first.weight,
        leads=first.leads,
        grows=first.headed and first.weight > 1,
        is_empty=not any(table.data.items or table.data.panel.warns for table in band),
        is_focused=any(table.data is focused for table in band),
    )


def half_width(context: PageContext) -> int:
    """The width of the text in a panel that shares its band with one other."""
    return (context.width + FRAME_WIDTH) // 2 - FRAME_WIDTH
