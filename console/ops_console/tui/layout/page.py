"""Pages: bands of panels from top to bottom, with the panels of one band side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from textual.geometry import Region, Size

from ops_console.kernel import Row
from ops_console.tui.layout.cursor import FRAME_WIDTH, Cursor
from ops_console.tui.layout.panel import Panel, PanelData, PanelState, load_panel
from ops_console.tui.reading.context import PageContext

Bands = Sequence[Sequence[Panel[Any] | None]]
_MIN_HEIGHT = 3


class PageData(NamedTuple):
    """A page's panels and its subject, as of one reading of the record."""

    bands: list[list[PanelData]]
    subject: Row | None = None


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
        return PageData([band for band in bands if band], self._subject(context))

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
        bands, focused, y = self.data.bands, self.focused, 0
        if focused and (self.zoomed or len(bands) * _MIN_HEIGHT > size.height):
            bands = [[focused]]
        for band, height in zip(bands, _heights(bands, size.height), strict=True):
            edges = [size.width * number // len(band) for number in range(len(band) + 1)]
            for data, (left, right) in zip(band, pairwise(edges), strict=True):
                region = Region(left, y, right - left, height)
                yield Cursor(data, self.panel_states[data.panel.name], region, is_focused=data is focused)
            y += height


def _heights(bands: list[list[PanelData]], room: int) -> list[int]:
    """Each band gets the height that it wants, or else its share of what the smaller ones leave."""
    wanted = [max(data.panel.height_for(len(data.items)) for data in band) for band in bands]
    weights = [band[0].panel.weight for band in bands]
    # Height that nobody wants goes to the main table, which may yet grow, or else to the bottom.
    tables = [index for index, band in enumerate(bands) if band[0].panel.headed and weights[index] > 1]
    spare = tables[0] if tables else -1
    heights = [min(_MIN_HEIGHT, room)] * len(bands)
    for _ in range(room - sum(heights) if bands else 0):
        wanting = [index for index, height in enumerate(heights) if height < wanted[index]]
        heights[min(wanting, key=lambda index: (heights[index] - 2) / weights[index], default=spare)] += 1
    return heights


def half_width(context: PageContext) -> int:
    """The width of the text in a panel that shares its band with one other."""
    return (context.width + FRAME_WIDTH) // 2 - FRAME_WIDTH
