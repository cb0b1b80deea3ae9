"""The views, the page that each kind of row opens, and where `:` leads."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any

from ops_console.kernel import Row
from ops_console.queries.nights import span_just_ended, span_of, span_on
from ops_console.rules.challenges.rows import Challenge, Claim
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night
from ops_console.store.errors import NotFound
from ops_console.tui.layout.page import Page
from ops_console.tui.layout.panel import link_of
from ops_console.tui.pages import audit, challenges, claims, findings, incidents, runs, tasks, tonight, turns
from ops_console.tui.pages.nights import NightPage
from ops_console.tui.reading.context import PageContext
from ops_console.tui.state import Trail


def views() -> list[Page]:
    return [
        Page("Tonight", tonight.tonight_view),
        Page("Runs", runs.runs_view),
        Page("Findings", findings.findings_view),
        Page("Challenges", challenges.challenges_view),
        Page("Incidents", incidents.incidents_view),
        Page("Tasks", tasks.tasks_view),
        audit.AuditView(),
    ]


VIEWS = [page.title for page in views()]
_VIEW_OF_PANEL = {view: view for view in VIEWS} | {
    "Legs": "Tonight",
    "Schedules": "Runs",
    "Claims": "Findings",
    "Sensors": "Tasks",
    "Patterns": "Tasks",
    "Fires": "Audit",
}
PLACES = [*map(str.lower, _VIEW_OF_PANEL), "report"]

_PAGES: dict[type, Callable[[Any], Page]] = {
    Run: runs.run_page,
    Finding: findings.finding_page,
    Challenge: challenges.challenge_page,
    Incident: incidents.incident_page,
    Task: tasks.task_page,
    Sensor: tasks.sensor_page,
    Claim: claims.claim_page,
    Fire: audit.fire_page,
    Leg: lambda leg: runs.run_page(Run(id=leg.run, state="unknown", agent=leg.agent)),
    Night: lambda night: NightPage(lambda context: span_of(night)),
    turns.RunEntry: turns.moment_page,
}
_FOUND_BY_ID: tuple[type[Row], ...] = (Run, Finding, Challenge, Incident, Task, Sensor, Claim, Fire)
_YEARS = range(1971, 9000)


def last_report() -> Page:
    return NightPage(lambda context: span_just_ended(context.record, context.now))


def page_for(item: object) -> Page | None:
    subject = item if type(item) in _PAGES else link_of(item)
    return _PAGES[type(subject)](subject) if type(subject) in _PAGES else None


def destination(typed: str, context: PageContext) -> Callable[[Trail], None]:
    """Raises NotFound."""
    word, _, words = typed.partition(" ")
    if panel := next((panel for panel in _VIEW_OF_PANEL if panel.lower().startswith(word.lower())), None):
        return lambda trail: _show_panel(trail, panel, words)
    page = last_report() if "report".startswith(typed.lower()) else _night(typed) or _row(context, typed)
    return lambda trail: trail.open(page)


def _show_panel(trail: Trail, panel: str, words: str) -> None:
    trail.switch(_VIEW_OF_PANEL[panel])
    trail.page.focus = panel
    trail.page.panel_states[panel].filter = words


def _night(typed: str) -> Page | None:
    with suppress(ValueError):
        if (day := date.fromisoformat(typed)).year in _YEARS:
            return NightPage(lambda context: span_on(context.record, day))
    return None


def _row(context: PageContext, typed: str) -> Page:
    for kind in _FOUND_BY_ID:
        with suppress(NotFound):
            return _PAGES[kind](context.record.find(kind, typed))
    raise NotFound(f"{typed!r} is not a view, a date such as 2026-12-24, or the start of exactly one id")
