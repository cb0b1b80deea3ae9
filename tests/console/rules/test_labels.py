import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops_bus.events.labels import HookFired, LabelGiven
from ops_bus.events.runs import LegEnded
from ops_bus.subjects import Role, Sender
from ops_console.queries.incidents import refused_writes
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, Label, by_hand
from tests.support.timeline import EVENING, OPERATOR, SERVICE, Timeline

LEVELS = {"none": 0, "auto": 1, "specialized": 2, "manual": 3}


def fired():
    timeline = Timeline()
    timeline.agent("hooks", HookFired(id="f", hook="recall"))
    return timeline


def given_by(producer, rank, value="error_prevented", **fields):
    return LabelGiven(target="f", value=value, rank=rank, producer=producer, **fields)


def standing(timeline):
    label = timeline.get(Label, "f")
    return label.producer, label.rank, label.value


@pytest.mark.parametrize(
    ("first", "second", "is_overwritten"),
    [
        (("a", "auto"), ("b", "specialized", "false_positive"), True),
        (("a", "none"), ("b", "auto", "false_positive"), True),
        (("a", "specialized"), ("b", "auto", "false_positive"), False),
        (("a", "specialized"), ("b", "specialized", "false_positive"), False),
        (("a", "specialized"), ("a", "specialized", "false_positive"), True),
        (("manual", "manual"), ("b", "specialized", "false_positive"), False),
        (("manual", "manual", "unknown"), ("b", "auto"), True),
        (("a", "auto"), ("b", "specialized", "unknown"), False),
        (("a", "auto"), ("a", "auto", "unknown"), False),
        (("a", "specialized"), ("manual", "manual", "unknown"), True),
    ],
)
def test_who_may_overwrite_whom(first, second, is_overwritten):
    timeline = fired()
    timeline.operator(given_by(*first))
    timeline.wait(1)
    timeline.operator(given_by(*second))
    winner = given_by(*(second if is_overwritten else first))
    assert standing(timeline) == (winner.producer, winner.rank, winner.value)
    assert refused_writes(timeline.commit()) == (not is_overwritten)


def test_the_same_verdict_again_keeps_its_time_and_reason():
    timeline = fired()
    timeline.service(given_by("a", "auto", reason="first"))
    before = timeline.get(Label, "f")
    timeline.wait(60)
    timeline.service(given_by("a", "auto", reason="second"))
    assert timeline.get(Label, "f") == before


def test_one_operator_corrects_another_and_an_old_copy_does_not_undo_it():
    timeline = fired()
    timeline.operator(by_hand("f", "error_prevented"))
    timeline.wait(60)
    timeline.send(Sender(Role.OPERATOR, "ada"), by_hand("f", "false_positive"))
    timeline.operator(given_by("", "manual", at=EVENING), given_by("", "manual", "unknown", at=EVENING))
    assert (timeline.get(Label, "f").value, timeline.get(Label, "f").by) == ("false_positive", "ada")


def test_an_operator_can_add_a_reason_to_the_same_verdict():
    timeline = fired()
    for reason in ("", "It knew already.", ""):
        timeline.wait(60)
        timeline.operator(by_hand("f", "false_positive", reason))
    assert timeline.get(Label, "f").reason == "It knew already."


def test_a_label_dated_in_the_future_can_still_be_corrected():
    timeline = fired()
    timeline.operator(given_by("", "manual", at=EVENING + 1e6), by_hand("f", "false_positive"))
    assert standing(timeline)[2] == "false_positive"


def test_only_an_operator_writes_at_manual_rank_and_the_refusal_is_counted():
    timeline = fired()
    assert "only an operator" in timeline.agent("site", by_hand("f", "false_positive"))
    assert "only an operator" in timeline.service(by_hand("f", "false_positive"))
    assert "rank manual only" in timeline.service(given_by("manual", "auto"))
    assert timeline.get(Label, "f") is None
    assert refused_writes(timeline.commit()) == 3


def test_an_agent_cannot_pass_for_the_producer_of_a_label():
    timeline = fired()
    timeline.service(given_by("transcript", "specialized"))
    timeline.agent("transcript", given_by("transcript", "specialized", "false_positive"))
    assert standing(timeline) == ("transcript", "specialized", "error_prevented")


def test_incidents_and_fires_each_have_their_own_values():
    timeline = fired()
    timeline.agent("site", LegEnded(run="r", outcome="failed"))
    (incident,) = timeline.rows(Incident)
    assert "use real, false_positive, unknown" in timeline.operator(by_hand(incident.id, "error_prevented"))
    assert "use error_prevented" in timeline.operator(by_hand("f", "real"))
    assert "no incident or fire" in timeline.operator(by_hand("nothing", "real"))
    assert timeline.operator(by_hand(incident.id, "real")) is None


WRITES = st.tuples(
    st.sampled_from([OPERATOR, SERVICE, Sender(Role.AGENT, "a"), Sender(Role.AGENT, "b")]),
    st.sampled_from(["a", "b", "manual"]),
    st.sampled_from(list(LEVELS)),
    st.sampled_from(FIRE_OUTCOMES),
)


@settings(max_examples=200)
@given(st.lists(WRITES, min_size=4, max_size=15))
def test_precedence_holds_for_any_writers_in_any_order(writes):
    timeline, refusals = fired(), 0
    for sender, name, rank, value in writes:
        before = timeline.get(Label, "f")
        timeline.sleep(1)
        timeline.send(sender, given_by(name, rank, value))
        after = timeline.get(Label, "f")

        is_manual = rank == "manual"
        producer = "manual" if is_manual else f"agent:{sender.name}" if sender.role is Role.AGENT else name
        is_entitled = sender is OPERATOR if is_manual else producer != "manual"
        is_open = before is None or before.value == "unknown"
        outranks = is_open or LEVELS[rank] > LEVELS[before.rank] or producer == before.producer
        if not (is_entitled and outranks and (is_open or value != "unknown" or is_manual)):
            refusals += 1
            assert after == before
        elif before and is_open and value == "unknown":
            assert after.value == "unknown"
        else:
            assert (after.producer, after.rank, after.value) == (producer, rank, value)
    assert refused_writes(timeline.commit()) == refusals
