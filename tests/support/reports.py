"""Reports of a timeline, and the runs that they tell of."""

from ops_bus.events.history import EndImported, RunImported
from ops_bus.events.runs import LegEnded, LegStarted
from ops_console.queries.nights import span_just_ended
from ops_console.report.building import build_report
from tests.support.timeline import EVENING

MORNING = EVENING - 13 * 3600  # The night of 24 December begins.


def report_of(timeline, span=span_just_ended, **options):
    return build_report(timeline.commit(), span(timeline.record, timeline.now), timeline.now, **options)


def fail(timeline, agent, run, cause, scope=""):
    """A minute later, so that runs have an order."""
    timeline.wait("1m")
    timeline.agent(agent, LegStarted(run=run, scope=scope), LegEnded(run=run, outcome="failed", reason=cause))


def imported(timeline, run, at, cause="", *, outcome="failed", lasting=60):
    timeline.operator(
        RunImported(run=run, agent="codex", at=at - lasting),
        EndImported(run=run, at=at, outcome=outcome, reason=cause),
    )
