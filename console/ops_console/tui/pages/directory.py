"""The views, the page that each kind of row opens, and the places that `:` goes to."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from ops_console.kernel import Row
from ops_console.queries.agents import Agent, agent_names
from ops_console.queries.nights import span_of, span_on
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
from ops_console.tui.layout.panel import TextRow, link_of
from ops_console.tui.pages import audit, challenges, claims, findings, incidents, runs, tasks, tonight, turns
from ops_console.tui.pages.agent import agent_page
from ops_console.tui.pages.agents import agents_view
from ops_console.tui.pages.finding_lists import findings_view
from ops_console.tui.pages.nights import NightPage, last_report
from ops_console.tui.pages.parts import row_page, text_page
from ops_console.tui.pages.run import run_page
from ops_console.tui.pages.search import SearchPage
from ops_console.tui.reading.context import PageContext


def views() -> list[Page]:
    return [
        Page("Tonight", tonight.tonight_view),
        Page("Runs", runs.runs_view),
        Page("Findings", findings_view),
        Page("Challenges", challenges.challenges_view),
        Page("Incidents", incidents.incidents_view),
        Page("Tasks", tasks.tasks_view),
        audit.AuditView(),
        Page("Agents", agents_view),
    ]


_VIEW_OF_PANEL = {page.title: page.title for page in views()} | {
    "Legs": "Tonight",
    "Schedules": "Runs",
    "Claims": "Findings",
    "Sensors": "Tasks",
    "Patterns": "Tasks",
    "Fires": "Audit",
}
PLACES = [*map(str.lower, _VIEW_OF_PANEL), "report", "search"]

# In the order in which `:` tries an id.
_ROW_PAGES: dict[type[Row], Callable[[Any], Page]] = {
    Run: run_page,
    Finding: row_page(findings.draw_finding),
    Challenge: row_page(challenges.draw_challenge),
    Incident: row_page(incidents.draw_incident),
    Task: row_page(tasks.draw_task),
    Sensor: row_page(tasks.draw_sensor),
    Claim: row_page(claims.draw_claim),
    Fire: row_page(audit.draw_fire),
}
_YEARS = range(1971, 9000)


class PanelAddress(NamedTuple):
    """A panel of one of the views, with a filter for it."""

    view: str
    panel: str
    filter: str


def page_for(item: object) -> Page | None:
    """The page that an item of a panel opens, if any."""
    if isinstance(item, turns.RunEntry):
        return turns.entry_page(item)
    if isinstance(item, TextRow) and item.in_full:
        return text_page("in full", "In full", item.in_full)
    row = link_of(item)
    if isinstance(row, Night):
        return NightPage(lambda context: span_of(row))
    if isinstance(row, Agent):
        return agent_page(row.id)
    if isinstance(row, Leg):
        return run_page(Run(id=row.run, state="unknown", agent=row.agent))
    return _ROW_PAGES[type(row)](row) if row and type(row) in _ROW_PAGES else None


def find_place(typed: str, context: PageContext) -> Page | PanelAddress:
    """The panel, report, search, night, agent or row that was typed after `:`. Raises NotFound."""
    word, _, words = typed.partition(" ")
    for panel, view in _VIEW_OF_PANEL.items():
        if panel.lower().startswith(word.lower()):
            return PanelAddress(view, panel, words)
    if "search".startswith(word.lower()):
        return SearchPage(words)
    if "report".startswith(typed.lower()):
        return last_report()
    with suppress(ValueError):
        if (day := date.fromisoformat(typed)).year in _YEARS:
            return NightPage(lambda context: span_on(context.record, day))
    if typed in agent_names(context.record, context.config):
        return agent_page(typed)
    for kind, page_of in _ROW_PAGES.items():
        with suppress(NotFound):
            return page_of(context.record.find(kind, typed))
    raise NotFound(
        f"{typed!r} is not a view, a date such as 2026-12-24, an agent, or the start of exactly one id"
    )
