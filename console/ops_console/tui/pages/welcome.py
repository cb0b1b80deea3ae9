"""The welcome, which stands in for the Tonight view in a home with no history."""

from rich.text import TextType

from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import prose
from ops_console.tui.reading.context import PageContext

_WELCOME_WIDTH = 64
_FIRST_STEPS = (
    ("Watch a coding agent's sessions", "attach claude-code", "or codex, or gemini"),
    ("Watch any command", "run --agent nightly -- ./job.sh", ""),
    ("See last night now", "import ~/.claude/projects", "or ctrl+p, import"),
    ("Play a night with scripted agents", "demo", ""),
)


def welcome(context: PageContext) -> Bands | None:
    """None once there is anything else to show."""
    if any(list(context.record.rows(kind, limit=1)) for kind in (Run, Finding, Incident)):
        return None
    lines: list[TextType] = [toned("☾  The night watch is ready for its first agent.", "accent bold"), ""]
    for purpose, command, remark in _FIRST_STEPS:
        typed = line_of(toned("  $ ", "faint"), toned(f"ops-console {command}", "info"), dim(f"   {remark}"))
        lines += [toned(purpose, "bold"), typed, ""]
    lines += [line_of(dim("In Python: "), toned('with ops_agents.leg("site-check") as leg: ...', "info")), ""]
    lines.append(dim("This page gives way as soon as a run begins."))
    margin = " " * ((context.width - _WELCOME_WIDTH) // 2)
    above = [""] * ((context.height - 6 - len(lines)) * 2 // 5)
    return [[prose("Welcome", [*above, *(line_of(margin, line) for line in lines)])]]
