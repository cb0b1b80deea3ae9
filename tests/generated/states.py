"""docs/reference/states.md, from the comments on each state, and from the kinds of incident."""

from ops_bus import endings, recovery
from ops_bus.events import labels, runs
from ops_console.queries import agents
from ops_console.rules.book import INCIDENT_KINDS
from ops_console.rules.challenges import rows as challenges
from ops_console.rules.findings import rows as findings
from ops_console.rules.incidents import Incident
from ops_console.rules.runs import rows as run_rows
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks import rows as tasks
from tests.generated.markdown import bullets, described, page, table
from tests.generated.source import value_comments

# Each heading, and where its values are declared.
SECTIONS = {
    "Runs": [(runs, "Status"), (run_rows, "RunState"), (endings, "Outcome")],
    "Why a try failed": [(recovery, "Trouble")],
    "Agents": [(agents, "STATES")],
    "Findings": [(findings, "FindingState")],
    "Challenges": [(challenges, "ChallengeState")],
    "Claims": [(challenges.Claim, "state")],
    "Reviews": [(challenges.Review, "state")],
    "Tasks": [(tasks, "TaskState")],
    "Sensors": [(Sensor, "state")],
    "Labels of incidents": [(labels, "IncidentVerdict")],
    "Labels of fires": [(labels, "FireOutcome")],
    "Incidents": [(Incident, "state")],
}


def section(title, places):
    meanings = [each for place in places for each in value_comments(*place).items()]
    return f"## {title}\n\n" + bullets((f"`{name}`", described(name, text)) for name, text in meanings)


def reference():
    kinds = [
        (f"`{name}`", described(name, kind.raised), described(name, kind.clears))
        for name, kind in sorted(INCIDENT_KINDS.items())
    ]
    return page(
        "States and kinds of incident",
        *(section(*each) for each in SECTIONS.items()),
        "## Kinds of incident",
        table(("Kind", "Raised when", "Clears when"), kinds),
    )
