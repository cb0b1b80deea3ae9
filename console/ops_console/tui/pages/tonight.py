"""The Tonight view, and the welcome that stands in for it in a home with no history."""

from operator import length_hint
from typing import Any

from rich.text import TextType

from ops_console.queries.nights import span_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Panel, prose
from ops_console.tui.pages.activity import activity_panel, recent_activity
from ops_console.tui.pages.finding_lists import news_panel, tonights_findings
from ops_console.tui.pages.legs import live_legs
from ops_console.tui.pages.needs import needs_panel
from ops_console.tui.pages.nights import outcome, tonight
from ops_console.tui.pages.strips import strips
from ops_console.tui.reading.context import PageContext

_TALL = 34  # Lines of screen from which the picture of the night has room.
_BESIDE_AGENTS = 9  # The header, a banner and the hints, and the picture's frame, spend and axis.
_WELCOME_WIDTH = 64
_FIRST_STEPS = (
    ("Watch a coding agent's sessions", "attach claude-code", "or codex, or gemini"),
    ("Watch any command", "run --agent nightly -- ./job.sh", ""),
    ("See last night now", "import ~/.claude/projects", "or ctrl+p, import"),
    ("Play a night with scripted agents", "demo", ""),
)


def tonight_view(context: PageContext) -> Bands:
    if not any(list(context.record.rows(kind, limit=1)) for kind in (Run, Finding, Incident)):
        return _welcome(context)
    activity = context.cached("activity", lambda: recent_activity(context))
    ended = list(context.record.rows(Night, state="ended", newest_first=True))
    lists: Bands = [
        [outcome(context, ended) if ended else None],
        [needs_panel(context)],
        [live_legs(context, activity)],
        [tonights_findings(context), activity_panel(context, activity)],
        [news_panel(context)],
    ]
    if context.height < _TALL:
        return lists
    pictured = span_of(ended[0]) if ended else tonight(context)
    return [*lists, [strips(context, pictured, most=_room_for_agents(context.height, lists))]]


def _room_for_agents(height: int, lists: Bands) -> int:
    """A share of the screen, or more if the lists leave more."""
    taken = sum(max(map(_height_of, band)) for band in lists)
    return max((height - 21) // 3, height - taken - _BESIDE_AGENTS)


def _height_of(panel: Panel[Any] | None) -> int:
    return panel.height_for(length_hint(panel.items)) if panel else 0


def _welcome(context: PageContext) -> Bands:
    lines: list[TextType] = [toned("☾  The night watch is ready for its first agent.", "accent bold"), ""]
    for purpose, command, remark in _FIRST_STEPS:
        typed = line_of(toned("  $ ", "faint"), toned(f"ops-console {command}", "info"), dim(f"   {remark}"))
        lines += [toned(purpose, "bold"), typed, ""]
    lines += [line_of(dim("In Python: "), toned('with ops_agents.leg("site-check") as leg: ...', "info")), ""]
    lines.append(dim("This page gives way as soon as a run begins."))
    margin = " " * ((context.width - _WELCOME_WIDTH) // 2)
    above = [""] * ((context.height - 6 - len(lines)) * 2 // 5)
    return [[prose("Welcome", [*above, *(line_of(margin, line) for line in lines)])]]
