"""How long an agent's dead runs lived. Bars of one length point to a time limit that nobody declared."""

from ops_bus.durations import format_duration
from ops_bus.incident_kinds import BAD_ENDINGS
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.ink import Span, dim, line_of
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.panels import Panel, Said, prose
from ops_console.tui.reading import Reading

_SHOWN = 30
_BESIDE = 50


def _lived(run: Run) -> float:
    return max((run.ended_at or run.at) - run.at, 0)


def lifespans(reading: Reading, incident: Incident) -> Panel[Said] | None:
    def load() -> list[Run]:
        runs = reading.record.rows(
            Run, parent=incident.agent, state=BAD_ENDINGS, newest_first=True, limit=_SHOWN
        )
        return list(runs)

    dead = reading.unhurried(("dead", incident.agent), load) if incident.agent else []
    if len(dead) < 2:
        return None
    longest, room = max(map(_lived, dead)) or 1, min(max(reading.width - _BESIDE, 10), 70)
    lines = []
    for run in dead:
        length = round(_lived(run) / longest * room)
        picture = [
            Span("━" * length, "accent" if run.id == incident.run else "info"),
            Span("✖".ljust(room - length + 2), "bad"),
        ]
        facts = f"{format_duration(_lived(run)):>6}  leg {run.legs:<2} turn {run.turns:<4}"
        lines.append(
            Said(run.id, line_of(dim(f"{reading.when(run.at):>6} "), picture, facts, state_of(run)), run)
        )
    return prose("Lifespans", lines, note=f"the latest {len(dead)} runs of {incident.agent} that died")
