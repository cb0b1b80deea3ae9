"""A page is bands of panels, from top to bottom; the panels of one band stand side by side."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from textual.geometry import Region, Size

from ops_console.kernel import Row
from ops_console.tui.layout.panel import Panel, PanelData, PanelState, load_panel
from ops_console.tui.reading.context import PageContext

Bands = Sequence[Sequence[Panel[Any] | None]]
MIN_HEIGHT = 3
FRAME_WIDTH = 5  # Two borders, two cells for the cursor and the mark, and a margin.


class PageData(NamedTuple):
    """A page as of one reading."""

    bands: list[list[PanelData]]
    subject: Row | None = None


class Page:
    """`subject` gives the row that the whole page is about, as it is now."""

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
        self.spread = PageData([])
        self._draw = draw
        self._subject = subject

    def read(self, context: PageContext) -> PageData:
        bands = [
            [load_panel(panel, self.panel_states[panel.name]) for panel in band if panel]
            for band in self._draw(context)
        ]
        return PageData([band for band in bands if band], self._subject(context))

    @property
    def sheets(self) -> list[PanelData]:
        return [sheet for band in self.spread.bands for sheet in band]

    @property
    def focused(self) -> PanelData | None:
        """The panel chosen, or else the first that has rows."""
        ranked = sorted(self.sheets, key=lambda sheet: (sheet.panel.name != self.focus, not sheet.items))
        return ranked[0] if ranked else None

    def arranged(self, size: Size) -> list[tuple[PanelData, Region]]:
        bands = self.spread.bands
        if self.focused and (self.zoomed or len(bands) * MIN_HEIGHT > size.height):
            bands = [[self.focused]]
        placed, y = [], 0
        for band, height in zip(bands, _heights(bands, size.height), strict=True):
            edges = [size.width * number // len(band) for number in range(len(band) + 1)]
            placed += [
                (sheet, Region(left, y, right - left, height))
                for sheet, left, right in zip(band, edges, edges[1:], strict=False)
            ]
            y += height
        return placed


def _heights(bands: list[list[PanelData]], room: int) -> list[int]:
    """Each band gets what it wants, or else its share of what the modest ones leave."""
    wanted = [max(sheet.wanted_height for sheet in band) for band in bands]
    weights = [band[0].panel.weight for band in bands]
    # Height that nobody wants goes to the main table, which may yet grow, or else to the bottom.
    tables = [index for index, band in enumerate(bands) if band[0].panel.headed and weights[index] > 1]
    spare = tables[0] if tables else -1
    heights = [min(MIN_HEIGHT, room)] * len(bands)
    for _ in range(room - sum(heights) if bands else 0):
        wanting = [index for index, height in enumerate(heights) if height < wanted[index]]
        heights[min(wanting, key=lambda index: (heights[index] - 2) / weights[index], default=spare)] += 1
    return heights


def half_width(context: PageContext) -> int:
    """That of the text in a panel which shares its band with one other."""
    return (context.width + FRAME_WIDTH) // 2 - FRAME_WIDTH
