import pytest

from ops_bus.events.runs import (
    HandedOff,
    Heartbeat,
    LegEnded,
    LegStarted,
    MessageReceived,
    Nudged,
    NudgeOrdered,
    StopOrdered,
    TurnTaken,
)
from ops_bus.events.turns import Turn
from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_console.rules.inbox import InboxMessage, inbox_of
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Run
from tests.support.timeline import Timeline


@pytest.fixture
def night():
    timeline = Timeline()
    timeline.agent("scout", LegStarted(run="r"))
    return timeline


def pending(night):
    return inbox_of(night.world, "scout").messages


def letters(night):
    return [(letter.message.kind, letter.state) for letter in night.rows(InboxMessage)]


def test_a_nudge_is_sent_then_received_and_counts_once(night):
    night.operator(NudgeOrdered(run="r", text="go on"))
    assert letters(night) == [("nudge", "sent")]
    night.agent("scout", *[MessageReceived(message=pending(night)[0].id)] * 2)
    assert (letters(night), pending(night), night.get(Run, "r").nudges) == ([("nudge", "received")], (), 1)


def test_only_the_addressee_can_take_a_message(night):
    night.operator(StopOrdered(run="r"))
    assert "not addressed" in night.agent("rival", MessageReceived(message=pending(night)[0].id))


def test_an_agent_cannot_give_the_operators_orders(night):
    assert "may not send" in night.agent("scout", StopOrdered(run="r"))


@pytest.mark.parametrize("asked_after", [1, 120])
def test_a_stop_for_a_killed_leg_is_undelivered(night, asked_after):
    night.wait(asked_after)
    night.operator(StopOrdered(run="r"))
    night.wait("2m")
    assert (night.get(Run, "r").state, letters(night)) == ("lost", [("stop", "undelivered")])


def test_a_stop_waits_for_a_lost_leg_that_returns(night):
    night.wait("2m")
    night.operator(StopOrdered(run="r"))
    night.agent("scout", Heartbeat(run="r"))
    assert [message.kind for message in pending(night)] == ["stop"]


def test_a_stop_binds_the_successor_of_a_leg_that_took_it_and_handed_off(night):
    night.operator(StopOrdered(run="r"))
    night.agent("scout", MessageReceived(message=pending(night)[0].id), HandedOff(run="r"))
    night.wait(1)
    night.agent("scout", LegStarted(run="r", leg=2))
    assert [message.is_for("r", 2) for message in pending(night)] == [True]


def test_a_stop_for_one_leg_is_not_for_the_next(night):
    night.operator(StopOrdered(run="r", leg=1))
    night.agent("scout", HandedOff(run="r"), LegStarted(run="r", leg=2))
    assert not any(message.is_for("r", 2) for message in pending(night))
    assert "has ended" in night.operator(StopOrdered(run="r", leg=1))


def test_an_ended_run_takes_no_order(night):
    night.agent("scout", LegEnded(run="r", outcome="done"))
    assert "has ended" in night.operator(NudgeOrdered(run="r"))


@pytest.mark.parametrize(
    ("reply", "outcome"), [("text", "worked"), ("empty", "ignored"), ("error", "waiting")]
)
def test_a_nudge_is_judged_by_the_next_reply(night, reply, outcome):
    night.agent("scout", Nudged(run="r", cause="blank"), TurnTaken(run="r", turn=Turn(kind=reply)))
    assert [nudge.state for nudge in night.rows(Nudge)] == [outcome]


def test_an_agent_that_ignores_its_nudge_gets_one_nudge_and_one_incident_across_a_restart(night):
    empty = TurnTaken(run="r", turn=Turn(kind="empty"))
    night.agent("scout", empty, Nudged(run="r", cause="blank"))
    night.restart()
    night.agent("scout", empty, LegEnded(run="r", outcome="silent_stop"))
    night.wait("1h")
    assert (night.get(Run, "r").nudges, len(night.rows(Incident)), letters(night)) == (1, 1, [])


def test_a_silence_survives_a_restart_and_a_flap_and_then_runs_out(night):
    night.wait("2m")
    (incident,) = night.rows(Incident)
    night.operator(IncidentSilenced(incident=incident.id, seconds=600))
    night.agent("scout", Heartbeat(run="r"))
    night.restart()
    night.wait("9m")
    assert night.get(Incident, incident.id).state == "silenced"
    night.wait("1m")
    assert [(each.state, each.occurrences) for each in night.rows(Incident)] == [("open", 2)]


def test_a_cause_that_returns_after_its_incident_was_closed_is_a_new_incident(night):
    night.wait("2m")
    night.agent("scout", Heartbeat(run="r"))
    night.operator(IncidentAcknowledged(incident=night.rows(Incident)[0].id))
    night.wait("2m")
    assert [incident.state for incident in night.rows(Incident)] == ["closed", "open"]


def test_a_nudge_keeps_the_words_that_answered_it(timeline):
    answer = TurnTaken(run="r9", turn=Turn(kind="text", text="I am unable\nto continue."))
    timeline.agent("fixer", Nudged(run="r9", cause="blank"), answer)
    assert [(each.reason, each.answer) for each in timeline.rows(Nudge, parent="r9")] == [
        ("the agent answered", "I am unable to continue.")
    ]
