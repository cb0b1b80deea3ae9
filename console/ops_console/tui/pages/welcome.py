"""What a home with no history shows."""

from ops_console.tui.drawing.ink import Line, Span, dim
from ops_console.tui.page import Bands
from ops_console.tui.panels import prose
from ops_console.tui.reading import Reading

_WAYS = (
    ("Watch a coding agent's sessions", "attach claude-code", "or codex, or gemini"),
    ("Watch any command", "run --agent nightly -- ./job.sh", ""),
    ("See last night now", "import ~/.claude/projects", "or ctrl+p, import"),
    ("Play a night with scripted agents", "demo", ""),
)
_WIDTH = 64


def welcome(reading: Reading) -> Bands:
    lines: list[Line] = [[Span("☾  The night watch is ready for its first agent.", "accent bold")], []]
    for purpose, command, aside in _WAYS:
        typed = [Span("  $ ", "faint"), Span(f"ops-console {command}", "info"), dim(f"   {aside}")]
        lines += [[Span(purpose, "bold")], typed, []]
    lines += [[dim("In Python: "), Span('with ops_agents.leg("site-check") as leg: ...', "info")], []]
    lines.append([dim("This page gives way as soon as a run begins.")])
    margin = Span(" " * max((reading.width - _WIDTH) // 2, 0))
    above: list[Line] = [[]] * max((reading.height - 6 - len(lines)) * 2 // 5, 0)
    return [[prose("Welcome", above + [[margin, *line] for line in lines])]]
