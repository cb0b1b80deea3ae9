"""The first screen."""

from operator import length_hint
from typing import Any

from ops_console.report.spans import span_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.tui.page import Bands
from ops_console.tui.pages import chatter, nights
from ops_console.tui.pages.findings import tonights_findings
from ops_console.tui.pages.legs import live_legs
from ops_console.tui.pages.needs import needs
from ops_console.tui.pages.strips import strips
from ops_console.tui.pages.welcome import welcome
from ops_console.tui.panels import Panel
from ops_console.tui.reading import Reading

_TALL = 34  # Lines of screen from which the picture of the night has room.
_BESIDE_AGENTS = 9  # The masthead, a banner and the hints, and the picture's frame, spend and axis.


def tonight_view(reading: Reading) -> Bands:
    if not any(list(reading.record.rows(kind, limit=1)) for kind in (Run, Finding, Incident)):
        return welcome(reading)
    said = reading.unhurried("remarks", lambda: chatter.remarks(reading))
    ended = nights.unacknowledged(reading)
    pictured = span_of(ended[0]) if ended else nights.tonight(reading)
    lists: Bands = [
        [nights.outcome(reading, ended) if ended else None],
        [needs(reading)],
        [live_legs(reading, chatter.latest_by_run(said))],
        [tonights_findings(reading), chatter.chatter(reading, said)],
    ]
    if reading.height < _TALL:
        return lists
    return [*lists, [strips(reading, pictured, most=_room_for_agents(reading.height, lists))]]


def _room_for_agents(height: int, lists: Bands) -> int:
    """A share of the screen, or more if the lists leave more."""
    taken = sum(max(map(_height_of, band)) for band in lists)
    return max((height - 21) // 3, height - taken - _BESIDE_AGENTS)


def _height_of(panel: Panel[Any] | None) -> int:
    return panel.height_for(length_hint(panel.items)) if panel else 0
