"""A run's later leg may be heard before its first, whose events still wait in an outbox."""

from ops_bus.events.runs import HandedOff, LegEnded, LegStarted
from ops_console.rules.runs.rows import Run
from tests.support.timeline import incidents


def test_its_ending_counts_and_says_nothing_of_an_earlier_failure_of_the_job(timeline):
    timeline.agent("scout", LegStarted(run="old"), LegEnded(run="old", outcome="failed"))
    timeline.wait("10s")
    timeline.agent("scout", LegStarted(run="new", leg=2))
    assert timeline.agent("scout", LegEnded(run="new", leg=2, outcome="done")) is None
    timeline.agent("scout", LegStarted(run="new"), HandedOff(run="new"))
    timeline.wait("5m")
    assert timeline.get(Run, "new").state == "done"
    assert [(each.run, each.recovered_by) for each in incidents(timeline, "failed")] == [("old", "")]
