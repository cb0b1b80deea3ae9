import pytest

from ops_bus.events.runs import (
    HandedOff,
    Heartbeat,
    LegEnded,
    LegStarted,
    SidecarAlive,
    StatusChanged,
    ToolUsed,
    TurnTaken,
)
from ops_bus.events.turns import ToolCall, Turn
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.watch.state import Gap
from tests.support.timeline import EVENING, Timeline


@pytest.fixture
def night():
    timeline = Timeline()
    timeline.agent("scout", LegStarted(run="r", budget=300))
    return timeline


def state(night, run="r"):
    return night.get(Run, run).state


def incident_states(night):
    return [(incident.kind, incident.state) for incident in night.rows(Incident)]


def beating(night, run="r", **fields):
    return lambda: night.agent("scout", Heartbeat(run=run, **fields))


def test_a_silent_leg_is_lost_at_its_deadline_and_not_before(night):
    night.wait(89.9)
    assert state(night) == "running"
    night.wait(0.2)
    assert state(night) == "lost"
    assert incident_states(night) == [("lost", "open")]


def test_a_loss_is_dated_at_its_deadline(night):
    night.wait(88)
    night.wait(5)
    assert night.get(Run, "r").ended_at == pytest.approx(EVENING + 90)


def test_a_heartbeat_reverses_lost_and_the_history_keeps_both(night):
    night.wait("2m")
    beating(night)()
    assert [note.became for note in night.rows(Note, parent="r")] == ["running", "lost", "running"]
    assert incident_states(night) == [("lost", "cleared")]


def test_a_late_turn_counts_and_does_not_revive_a_lost_leg(night):
    night.wait("2m")
    night.agent("scout", TurnTaken(run="r", turn=Turn(kind="text")))
    assert (state(night), night.get(Run, "r").turns) == ("lost", 1)


def test_a_late_end_corrects_lost(night):
    night.wait("2m")
    night.agent("scout", LegEnded(run="r", outcome="done"))
    assert state(night) == "done"


@pytest.mark.parametrize(
    "late",
    [
        Heartbeat(run="r"),
        LegStarted(run="r", via="python"),
        HandedOff(run="r"),
        StatusChanged(run="r", status="running"),
        LegEnded(run="r", outcome="done"),
    ],
)
def test_an_ended_leg_never_runs_again(night, late):
    night.agent("scout", LegEnded(run="r", outcome="silent_stop"), late)
    night.wait("5m")
    assert state(night) == "silent_stop"


@pytest.mark.parametrize("order", [1, -1])
def test_a_legs_own_verdict_beats_the_exit_status(night, order):
    ends = [
        LegEnded(run="r", outcome="silent_stop", reason="two empty replies"),
        LegEnded(run="r", outcome="done", inferred=True, exit_status=0),
    ]
    night.agent("scout", *ends[::order])
    assert (state(night), night.get(Run, "r").reason) == ("silent_stop", "two empty replies")
    assert night.get(Leg, "r/1").exit_status == 0


def test_a_slow_successor_is_no_incident(night):
    night.agent("scout", HandedOff(run="r"))
    night.wait(84)
    assert state(night) == "handing_off"
    night.wait("5m", beating(night, leg=2))
    assert (state(night), night.get(Run, "r").legs, incident_states(night)) == ("running", 2, [])


def test_a_successor_that_never_starts_is_one_dropped_handoff_naming_leg_and_turn(night):
    night.agent("scout", *[TurnTaken(run="r", turn=Turn(kind="tools"))] * 12, HandedOff(run="r"))
    night.wait("1h")
    assert incident_states(night) == [("handoff_dropped", "open")]
    assert "leg 1 handed off after turn 12" in night.get(Run, "r").reason


def test_a_very_late_successor_reverses_a_dropped_handoff(night):
    night.agent("scout", HandedOff(run="r"))
    night.wait("5m")
    beating(night, leg=2)()
    assert (state(night), night.get(Leg, "r/1").state) == ("running", "handed_off")
    assert incident_states(night) == [("handoff_dropped", "cleared")]


@pytest.mark.parametrize("late", [HandedOff(run="r"), LegEnded(run="r", outcome="stopped")])
def test_the_late_end_of_leg_one_leaves_leg_two_alone(night, late):
    night.agent("scout", LegStarted(run="r", leg=2), late)
    night.wait("5m", beating(night, leg=2))
    assert (state(night), incident_states(night)) == ("running", [])


def test_concurrent_runs_of_one_agent_have_their_own_deadlines(night):
    night.wait("2m", beating(night, "other"))
    assert (state(night), state(night, "other")) == ("lost", "running")


def test_another_agent_cannot_speak_for_a_run(night):
    assert "belongs to scout" in night.agent("rival", LegEnded(run="r", leg=2, outcome="failed"))
    assert (state(night), night.get(Leg, "r/2")) == ("running", None)


def test_a_tool_that_blocks_ten_minutes_is_alive_and_one_that_never_returns_makes_no_progress(night):
    night.wait("10m", beating(night))
    night.agent("scout", ToolUsed(run="r", call=ToolCall(name="build")))
    night.wait("14m", beating(night))
    assert incident_states(night) == []
    night.wait("1h", beating(night))
    assert (state(night), incident_states(night)) == ("running", [("no_progress", "open")])


def test_an_idle_session_is_no_incident(night):
    night.agent("scout", StatusChanged(run="r", status="idle"))
    night.wait("1h", beating(night))
    assert (state(night), incident_states(night)) == ("idle", [])


def test_a_permission_prompt_that_sits_is_one_incident_with_the_request(night):
    night.agent("scout", StatusChanged(run="r", status="needs_you", reason="may I run rm?"))
    night.wait("2h", beating(night))
    (incident,) = night.rows(Incident)
    assert (state(night), incident.kind, incident.occurrences) == ("needs_you", "needs_you", 1)
    assert "may I run rm?" in incident.reason


def test_a_rate_limit_is_raised_again_if_the_leg_is_still_idle_after_the_reset(night):
    night.agent("scout", StatusChanged(run="r", status="rate_limited", until=EVENING + 3600))
    night.wait("1h", beating(night))
    assert incident_states(night) == [("rate_limited", "open")]
    night.wait("20m", beating(night))
    assert incident_states(night) == [("rate_limited", "closed"), ("idle_after_reset", "open")]


def test_after_the_host_sleeps_only_the_leg_that_never_resumes_is_lost(night):
    beating(night, "awake")()
    night.sleep("8h")
    night.wait(5)
    assert state(night) == "running"
    night.wait("2m", beating(night, "awake"))
    assert (state(night), state(night, "awake")) == ("lost", "running")
    (gap,) = night.rows(Gap)
    assert gap.until - gap.at == pytest.approx(8 * 3600, abs=10)


def test_a_clock_that_steps_back_gives_no_alarm_and_no_negative_age(night):
    night.now -= 3600
    night.wait("10m", beating(night))
    assert incident_states(night) == []
    assert night.world.now >= night.get(Leg, "r/1").seen_at >= EVENING


def test_a_session_is_lost_if_its_sidecar_lives_and_unobserved_if_not(night):
    def sidecar_alive():
        night.sidecar("laptop", SidecarAlive())

    sidecar_alive()
    beating(night, sidecar="laptop")()
    night.wait("10m")
    assert (state(night), incident_states(night)) == ("unobserved", [("unobserved", "open")])
    night.wait("2m", sidecar_alive)
    assert (state(night), incident_states(night)) == ("lost", [("unobserved", "cleared"), ("lost", "open")])


def test_a_shorter_wait_holds_for_a_leg_that_is_silent_already():
    timeline = Timeline('[legs]\nlost_after = "1h"')
    timeline.agent("site", Heartbeat(run="r"))
    timeline.configure('[legs]\nlost_after = "1m"')
    timeline.wait("61s")
    assert timeline.get(Run, "r").state == "lost"
