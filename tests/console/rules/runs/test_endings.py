"""Witnesses that speak in any order, and run ids that are used again."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.legs.endings import inferred_end
from ops_bus.endings import Evidence, decide, shows_an_end
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, Progressed, StopOrdered
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.rules.inbox import inbox_of
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from tests.support.endings import EVIDENCE
from tests.support.timeline import Timeline


def unseen(night):
    return [each.kind for each in night.rows(Incident) if each.is_open]


def use(night, outcome, pid):
    night.agent("backup", LegStarted(run="nightly", pid=pid), LegEnded(run="nightly", outcome=outcome))


@given(
    st.data(), st.lists(EVIDENCE.filter(lambda each: each.sign != "looped"), max_size=5).filter(shows_an_end)
)
def test_the_order_of_arrival_changes_neither_the_ending_nor_what_needs_you(data, evidence):
    night, ending = Timeline(), decide(evidence)
    for each in data.draw(st.permutations(evidence)):
        assert night.agent("scout", inferred_end("r", 1, [each], 0)) is None
        if data.draw(st.booleans()):
            night.restart()
    run = night.get(Run, "r")
    assert (run.state, run.reason) == ending[:2]
    assert unseen(night) == [ending.outcome] * (ending.outcome in BAD_ENDINGS)


PART = Evidence(witness="part", sign="done", reason="Fine.")
CRASH = Evidence(witness="exit", sign="crashed", reason="Status 3.")


def test_after_a_part_the_run_goes_on_with_the_commands_budget():
    night = Timeline()
    night.agent("scout", LegStarted(run="r", budget=3600), LegStarted(run="r", budget=5))
    night.agent("scout", inferred_end("r", 1, [PART], 1), Heartbeat(run="r", budget=3600))
    assert (night.get(Run, "r").state, night.get(Leg, "r/1").budget) == ("running", 3600)


def test_a_parts_done_hides_no_failure_however_and_whenever_it_is_told():
    told = [inferred_end("r", 1, each, 0) for each in ([PART], [PART, CRASH])]
    for events in permutations([*told, LegEnded(run="r", outcome="done")]):
        (night := Timeline()).agent("scout", *events)
        assert (night.get(Run, "r").reason, unseen(night)) == ("Status 3.", ["failed"])


def test_what_the_wrapper_adds_to_a_legs_own_reason_is_kept():
    added = Evidence(witness="own", sign="stopped", reason="Told to. But process 7 could not be ended.")
    own = LegEnded(run="r", outcome="stopped", reason="Told to.")
    for events in permutations([own, inferred_end("r", 1, [added], 0)]):
        (night := Timeline()).agent("scout", *events)
        assert night.get(Run, "r").reason == added.reason


def test_an_ending_that_was_recorded_without_evidence_stays():
    night = Timeline()
    night.agent("scout", LegEnded(run="r", outcome="stopped", reason="Closed."))
    night.restart()
    night.agent("scout", inferred_end("r", 1, [Evidence(witness="transcript", sign="failed")], 0))
    assert (night.get(Run, "r").state, night.get(Run, "r").reason) == ("stopped", "Closed.")


@pytest.mark.parametrize("pause", ["1s", "1d"])
@pytest.mark.parametrize("pids", [(None, None), (7, 8)])
@pytest.mark.parametrize("outcomes", [("done", "failed"), ("failed", "done")])
def test_an_id_used_twice_hides_no_failure(outcomes, pids, pause):
    night = Timeline()
    for outcome, pid in zip(outcomes, pids, strict=True):
        use(night, outcome, pid)
        night.sleep(pause)
    assert [(each.kind, each.state) for each in night.rows(Incident)] == [("failed", "open")]


def test_the_same_failure_under_the_same_id_is_news_again():
    night = Timeline()
    use(night, "failed", 7)
    night.operator(IncidentAcknowledged(incident=night.rows(Incident)[0].id))
    night.sleep("1d")
    night.agent("backup", LegEnded(run="nightly", outcome="failed"))
    assert unseen(night) == ["failed"]


def test_the_second_use_of_an_id_is_watched_like_any_run():
    night = Timeline()
    use(night, "done", 7)
    night.agent("backup", LegStarted(run="nightly", pid=8))
    night.wait("5m", lambda: night.agent("backup", Heartbeat(run="nightly")))
    night.operator(StopOrdered(run="nightly", leg=2))
    (order,) = inbox_of(night.world, "backup").messages
    assert (night.get(Run, "nightly").state, order.is_for("nightly", 1)) == ("running", True)
    night.wait("5m")
    assert [leg.state for leg in night.rows(Leg)] == ["done", "lost"]


def test_a_schedule_counts_each_use_of_an_id():
    night = Timeline('[agents.backup]\nevery = "1h"')
    for pid in range(4):
        use(night, "done", pid + 1)
        night.wait("1h")
    assert unseen(night) == []


def test_a_start_that_its_end_has_outrun_is_no_second_use():
    night = Timeline()
    night.agent("backup", LegEnded(run="r", outcome="done"))
    night.wait("1h")
    night.agent("backup", LegStarted(run="r", pid=7))
    assert (night.get(Run, "r").state, night.get(Run, "r").legs) == ("done", 1)


@pytest.mark.parametrize(("events", "expected"), [([Progressed(run="r")], []), ([], ["no_progress"])])
def test_work_without_turns_is_stalled_only_if_it_shows_no_progress(events, expected):
    night = Timeline()
    night.wait("20m", lambda: night.agent("backup", Heartbeat(run="r"), *events))
    assert unseen(night) == expected


@pytest.mark.parametrize(("via", "pause"), [("", "1s"), ("command", "1d")])
def test_a_second_use_that_dies_is_lost_however_it_began(via, pause):
    night = Timeline()
    use(night, "done", None)
    night.sleep(pause)
    night.agent("backup", LegStarted(run="nightly", via=via))
    night.wait("5m")
    assert unseen(night) == ["lost"]
