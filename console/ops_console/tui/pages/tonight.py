"""The Tonight view."""

from operator import length_hint
from typing import Any

from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Panel
from ops_console.tui.pages.activity import activity_panel, recent_activity
from ops_console.tui.pages.finding_lists import news_panel, tonights_findings
from ops_console.tui.pages.legs import live_legs
from ops_console.tui.pages.needs import needs_panel
from ops_console.tui.pages.nights import tonight
from ops_console.tui.pages.outcome import night_to_tell, outcome
from ops_console.tui.pages.strips import strips
from ops_console.tui.pages.welcome import first_steps, welcome
from ops_console.tui.reading.context import PageContext

_TALL = 34  # Lines of screen from which the picture of the night has room.
_BESIDE_AGENTS = 9  # The header, a banner and the hints, and the picture's frame, spend and axis.


def tonight_view(context: PageContext) -> Bands:
    if greeting := welcome(context):
        return greeting
    activity = context.cached("activity", lambda: recent_activity(context))
    needs, told, news = needs_panel(context), outcome(context), news_panel(context)
    ongoing: Bands = [
        [first_steps(context)],
        [live_legs(context, activity)],
        [tonights_findings(context), activity_panel(context, activity)],
    ]
    # The last gives way first. In the morning, the night just ended matters more than the one that has begun.
    lists: Bands = [[needs], [told], [news], *ongoing] if told else [[needs], *ongoing, [news]]
    if context.height < _TALL:
        return lists
    pictured = night_to_tell(context) or tonight(context)
    return [*lists, [strips(context, pictured, most=_room_for_agents(context.height, lists))]]


def _room_for_agents(height: int, lists: Bands) -> int:
    """A share of the screen, or more if the lists leave more."""
    taken = sum(max(map(_height_of, band)) for band in lists)
    return max((height - 21) // 3, height - taken - _BESIDE_AGENTS)


def _height_of(panel: Panel[Any] | None) -> int:
    return panel.height_for(length_hint(panel.items)) if panel else 0
