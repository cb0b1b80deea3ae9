"""The first screen."""

from operator import length_hint
from typing import Any

from ops_console.queries.nights import span_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import Fragment, Line, dim
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Panel, prose
from ops_console.tui.pages import activity, nights
from ops_console.tui.pages.findings import tonights_findings
from ops_console.tui.pages.legs import live_legs
from ops_console.tui.pages.needs import needs
from ops_console.tui.pages.strips import strips
from ops_console.tui.reading.context import PageContext

_TALL = 34  # Lines of screen from which the picture of the night has room.
_BESIDE_AGENTS = 9  # The masthead, a banner and the hints, and the picture's frame, spend and axis.


def tonight_view(context: PageContext) -> Bands:
    if not any(list(context.record.rows(kind, limit=1)) for kind in (Run, Finding, Incident)):
        return welcome(context)
    said = context.cached("remarks", lambda: activity.remarks(context))
    ended = nights.unacknowledged(context)
    pictured = span_of(ended[0]) if ended else nights.tonight(context)
    lists: Bands = [
        [nights.outcome(context, ended) if ended else None],
        [needs(context)],
        [live_legs(context, activity.latest_by_run(said))],
        [tonights_findings(context), activity.chatter(context, said)],
    ]
    if context.height < _TALL:
        return lists
    return [*lists, [strips(context, pictured, most=_room_for_agents(context.height, lists))]]


def _room_for_agents(height: int, lists: Bands) -> int:
    """A share of the screen, or more if the lists leave more."""
    taken = sum(max(map(_height_of, band)) for band in lists)
    return max((height - 21) // 3, height - taken - _BESIDE_AGENTS)


def _height_of(panel: Panel[Any] | None) -> int:
    return panel.height_for(length_hint(panel.items)) if panel else 0


_WAYS = (
    ("Watch a coding agent's sessions", "attach claude-code", "or codex, or gemini"),
    ("Watch any command", "run --agent nightly -- ./job.sh", ""),
    ("See last night now", "import ~/.claude/projects", "or ctrl+p, import"),
    ("Play a night with scripted agents", "demo", ""),
)
_WIDTH = 64


def welcome(context: PageContext) -> Bands:
    lines: list[Line] = [[Fragment("☾  The night watch is ready for its first agent.", "accent bold")], []]
    for purpose, command, aside in _WAYS:
        typed = [Fragment("  $ ", "faint"), Fragment(f"ops-console {command}", "info"), dim(f"   {aside}")]
        lines += [[Fragment(purpose, "bold")], typed, []]
    lines += [[dim("In Python: "), Fragment('with ops_agents.leg("site-check") as leg: ...', "info")], []]
    lines.append([dim("This page gives way as soon as a run begins.")])
    margin = Fragment(" " * max((context.width - _WIDTH) // 2, 0))
    above: list[Line] = [[]] * max((context.height - 6 - len(lines)) * 2 // 5, 0)
    return [[prose("Welcome", above + [[margin, *line] for line in lines])]]
