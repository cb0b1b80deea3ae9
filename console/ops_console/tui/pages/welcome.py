"""The welcome of a home with no history, and the imports and attachments that this user could make."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.text import TextType

from ops_console.queries.nights import has_live_runs
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.reading.context import PageContext

if TYPE_CHECKING:
    from ops_agents.clis.contract import Cli

_WIDTH = 64
_WAYS_IN = (
    ("Watch any command", "run --agent nightly -- ./job.sh", ""),
    ("Read in sessions from elsewhere", "import FOLDER", "or ctrl+p, import"),
    ("Play a night with scripted agents", "demo", ""),
)


class FirstStep(NamedTuple):
    """A command that would work for this user. Enter on its row runs it."""

    id: str  # The command as it is typed.
    purpose: str
    arguments: tuple[str, ...]


def welcome(context: PageContext) -> Bands | None:
    """None once there is anything else to show."""
    if any(list(context.record.rows(kind, limit=1)) for kind in (Run, Finding, Incident)):
        return None
    found = first_steps(context)
    lines: list[TextType] = [toned("☾  The night watch is ready for its first agent.", "accent bold"), ""]
    for purpose, command, remark in _WAYS_IN:
        typed = line_of(toned("  $ ", "faint"), toned(f"ops-console {command}", "info"), dim(f"   {remark}"))
        lines += [toned(purpose, "bold"), typed, *([] if found else [""])]
    lines += [line_of(dim("In Python: "), toned('with ops_agents.leg("site-check") as leg: ...', "info")), ""]
    lines.append(dim("This page gives way as soon as a run begins."))
    margin = " " * ((context.width - _WIDTH) // 2)
    above = [""] * (0 if found else (context.height - 6 - len(lines)) * 2 // 5)
    return [[found], [prose("Welcome", [*above, *(line_of(margin, line) for line in lines)])]]


def first_steps(context: PageContext) -> Panel[FirstStep] | None:
    """They are offered until a run has been watched, so that taking one does not hide the others."""
    if not (steps := context.cached("first steps", lambda: _steps(context.record))):
        return None
    columns: list[Column[FirstStep]] = [
        Column("", 40, lambda step: step.purpose, tone="bold", snug=True),
        Column("", 0, lambda step: step.id, tone="info"),
    ]
    return Panel("Found for you", columns, steps, note="enter does it", headed=False, counted=False, weight=2)


def _steps(record: Record) -> list[FirstStep]:
    if has_live_runs(record) or any(record.rows(Finding, limit=1)):
        return []
    from ops_agents.clis.registry import CLIS  # Slow, and a home that is in use never needs it.

    steps = [step for cli in CLIS.values() for step in _steps_for(cli, record)]
    return sorted(steps, key=lambda step: step.arguments[0] != "import")


def _steps_for(cli: "Cli", record: Record) -> Iterator[FirstStep]:
    history = None
    with suppress(OSError):
        history = cli.history(os.environ)
    if history and not any(record.rows(Run, parent=cli.name, limit=1)):
        purpose = f"See {cli.title}'s past sessions"
        yield FirstStep(f"import {_as_typed(history)}", purpose, ("import", "--", str(history)))
    # An alias or an editor's extension is not on the PATH, but leaves sessions.
    is_installed = history or any(map(shutil.which, cli.grammar.programs.split()))
    with suppress(OSError, ValueError):  # Then `attach` would refuse the file too.
        if cli.dialect and is_installed and not cli.hook_file(cli.settings_file(os.environ)).hook_programs:
            yield FirstStep(f"attach {cli.name}", f"Watch {cli.title} from now on", ("attach", cli.name))


def _as_typed(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
