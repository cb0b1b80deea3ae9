"""A leg's own decisions, in the test mode and its virtual time."""

import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops_agents
from ops_bus import ids
from ops_bus.events.findings import ChallengeAnswered, ChallengePressed, ClaimMade, DefenceAccepted
from ops_bus.events.runs import LegEnded, MessageReceived, Nudged, TurnTaken
from tests.support.paths import DOCS
from tests.support.replies import anthropic, chat, text

WORK = {"tools": ["fetch"]}
SECRET = "sk-" + "a1" * 20


@pytest.fixture
def leg(seen):
    with ops_agents.leg("scout", scope="shop", budget="100s") as leg:
        yield leg


def test_tools_may_be_none_as_in_a_message_without_calls(leg):
    assert leg.turn("All is well.", tools=None).action == "done"


def test_an_empty_reply_is_nudged_and_a_second_in_a_row_is_a_silent_stop(seen, leg):
    first, second = leg.turn(""), leg.turn("<think>hm")
    leg.done("too late")
    assert (first.action, first.history, second.action) == ("nudge", [], "stop")
    assert "say that you are done" in first.message
    assert (seen.outcome, len(seen.of(Nudged)), leg.has_time()) == ("silent_stop", 1, False)
    assert "Two empty replies in a row (reasoning only)" in seen.reason


@given(st.lists(st.sampled_from(["empty", "work", "handoff"]), max_size=16), st.integers(0, 3))
def test_nudges_are_bounded_and_handoffs_change_nothing(acts, most):
    def actions(acts):
        taken = []
        with ops_agents.testing.watch(f"replies.max_nudges = {most}"):
            for stretch in " ".join(acts).split("handoff"):
                with ops_agents.leg("scout") as leg:
                    for act in stretch.split():
                        taken.append(leg.turn("", tools=["fetch"] * (act == "work")).action)
                        if taken[-1] == "stop":
                            return taken
                    leg.handoff()
        return taken

    taken = actions(acts)
    assert taken == actions([act for act in acts if act != "handoff"])
    assert taken.count("nudge") <= most
    assert "nudge nudge" not in " ".join(taken)
    assert "done" not in taken


@pytest.mark.parametrize("reply", [anthropic(stop="refusal"), ConnectionError("reset")])
def test_refusals_and_errors_are_never_nudged_and_fail_the_run_unless_a_retry_works(seen, reply):
    with ops_agents.leg("scout") as leg:
        assert leg.turn(reply).action == "stop"
    assert (seen.outcome, seen.of(Nudged)) == ("failed", [])
    with ops_agents.leg("scout") as leg:
        leg.turn(reply)
        leg.turn("Done.")
    assert seen.outcome == "done"


def test_a_cut_off_reply_is_continued_by_a_message_and_a_paused_one_by_itself(seen, leg):
    cut_off = leg.turn(chat("So", "length"))
    seen.send("nudge", "Hurry.")
    paused = leg.turn(anthropic(text("So"), stop="pause_turn"))
    assert (cut_off.action, paused.action) == ("continue", "continue")
    assert cut_off.message and not paused.message


@pytest.mark.parametrize(
    ("work", "outcome"),
    [
        (lambda leg, seen: None, "silent_stop"),
        (lambda leg, seen: leg.finding("Broken"), "done"),
        (lambda leg, seen: leg.turn("All is well."), "done"),
        (lambda leg, seen: (leg.finding("Broken"), leg.turn("", **WORK)), "silent_stop"),
        (lambda leg, seen: (leg.turn("", **WORK), leg.tool("fetch", {}, "ok"), leg.turn("")), "silent_stop"),
        (lambda leg, seen: leg.turn(chat("So", "length")), "silent_stop"),
        (lambda leg, seen: (leg.turn("", **WORK), seen.advance(61)), "out_of_time"),
        (lambda leg, seen: (leg.turn("", **WORK), seen.advance(40), leg.has_time()), "out_of_time"),
        (lambda leg, seen: (seen.advance(61), leg.turn("All is well.")), "done"),
        (lambda leg, seen: (leg.turn(""), leg.done()), "done"),
    ],
)
def test_leaving_the_block_is_done_only_after_a_conclusion(seen, work, outcome):
    with ops_agents.leg("scout", budget=60) as leg:
        work(leg, seen)
    assert [ending.outcome for ending in seen.of(LegEnded)] == [outcome]


@pytest.mark.parametrize(
    ("error", "outcome"), [(KeyError(SECRET), "failed"), (SystemExit(3), "failed"), (SystemExit(0), "done")]
)
def test_an_exception_passes_through_and_fails_the_run(seen, error, outcome):
    with pytest.raises(type(error)), ops_agents.leg("scout") as leg:
        leg.turn("Done.")
        raise error
    assert seen.outcome == outcome
    assert SECRET not in seen.reason


@given(st.floats(1, 60))
def test_time_runs_out_while_there_is_still_room_for_a_turn(lap):
    with ops_agents.testing.watch() as seen, ops_agents.leg("scout", budget=100) as leg:
        while leg.has_time():
            leg.turn("", **WORK)
            seen.advance(lap)
        assert 0 < leg.remaining <= 1.25 * lap + 5


def test_a_late_leg_gets_its_first_turn_but_a_loop_without_turns_ends(seen, leg):
    seen.advance(500)
    assert [leg.has_time(), leg.has_time(), leg.remaining] == [True, False, 0]


def test_each_of_two_concurrent_runs_has_its_own_clock(seen):
    with ops_agents.leg("scout", budget=60) as early:
        seen.advance(50)
        with ops_agents.leg("scout", budget=60) as late:
            seen.advance(20)
            assert (early.remaining, late.remaining) == (0, 40)
            assert early.run_id != late.run_id


def test_a_successor_has_the_checkpoint_the_same_run_and_a_fresh_clock(seen):
    with ops_agents.leg("scout", budget=60) as first:
        seen.advance(55)
        first.handoff({"page": 3, "key": SECRET}, start=[sys.executable])
    assert seen.outcome == "handing_off"
    with ops_agents.leg("scout", scope="another") as stranger:
        assert (stranger.number, stranger.checkpoint) == (1, None)
    with ops_agents.leg("scout", budget=60) as second:
        assert (second.run_id, second.number, second.remaining) == (first.run_id, 2, 60)
        assert second.checkpoint == {"page": 3, "key": SECRET}


def test_reaching_max_legs_is_out_of_time():
    with ops_agents.testing.watch("legs.max_legs = 2") as seen:
        for _ in range(2):
            with ops_agents.leg("scout") as leg:
                leg.handoff()
    assert (leg.number, seen.outcome) == (2, "out_of_time")


def test_mail_reaches_the_model_once_and_is_acknowledged(seen, leg):
    seen.send("nudge", "Look at /cart.")
    seen.send("challenge", "Is it a bot?", about="c-1")
    seen.send("nudge", "Not yours.", run="r-other")
    steps = [leg.turn("", **WORK) for _ in range(2)]
    assert [step.message for step in steps] == ["Look at /cart.\n\nIs it a bot?", ""]
    assert len(seen.of(MessageReceived)) == 2
    assert [message.about for message in leg.inbox()] == ["", "c-1"]
    assert leg.inbox() == []


def test_a_whole_answer_leaves_a_challenge_pending_but_is_reopened_by_a_nudge(seen, leg):
    seen.send("challenge", "Is it a bot?")
    assert (leg.turn("Done.").action, seen.of(MessageReceived)) == ("done", [])
    seen.send("nudge", "Look at /cart too.")
    assert leg.turn("Done.").action == "nudge"


def test_a_stop_ends_the_run_and_leaves_no_successor(seen, leg):
    seen.send("stop", "Stopped by ada.")
    assert not leg.has_time()
    leg.handoff("state")
    assert (seen.outcome, seen.reason, seen.token) == ("stopped", "Stopped by ada.", None)


def test_a_stop_meant_for_leg_1_leaves_leg_2_untouched(seen, leg):
    leg.handoff()
    with ops_agents.leg("scout", scope="shop") as second:
        seen.send("stop", run=leg.run_id, leg=1)
        assert second.turn("", **WORK).action == "tools"


@pytest.mark.parametrize(
    "last", [lambda leg: leg.turn("", **WORK), lambda leg: leg.handoff(), lambda leg: leg.done()]
)
def test_a_wrap_up_grants_one_last_turn(seen, leg, last):
    seen.send("wrap_up", "Wrap up.")
    assert (leg.turn("", **WORK).message, leg.has_time()) == ("Wrap up.", True)
    last(leg)
    assert (seen.outcome, leg.has_time()) == ("over_spend", False)


def test_a_finding_is_masked_bounded_and_known_by_its_id_at_once(seen, leg):
    found = leg.finding(
        f"Leak of {SECRET} \udc80", key="leak", severity="HIGH", evidence={"log": "🔥" * 10**6}
    )
    (event,) = seen.findings
    assert found == ids.finding_id("shop", "leak", "") == leg.findings()[0]["id"]
    assert (event.severity, event.run) == ("high", leg.run_id)
    assert SECRET not in event.title


def test_keys_that_differ_only_in_a_secret_stay_apart(seen, leg):
    assert leg.finding("Leak", key=SECRET) != leg.finding("Leak", key=SECRET + "b")
    assert SECRET not in repr(seen.events)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda leg: leg.finding(" "), "the title is blank"),
        (lambda leg: leg.finding("A", severity="urgent"), "low, medium, high, critical"),
        (lambda leg: leg.challenge("f-1", ""), "the question is blank"),
        (lambda leg: ops_agents.leg("two words"), "not a valid name"),
        (lambda leg: ops_agents.leg("scout", budget="soon"), "not a duration"),
        (lambda leg: ops_agents.leg("scout", scope="s" * 2000), "the limit is 1,000"),
    ],
)
def test_a_bad_argument_is_named(leg, call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call(leg)


def test_a_challenge_is_answered_by_its_own_id_or_its_messages(seen, leg):
    seen.send("challenge", "Sure?", about="c-1")
    (message,) = leg.inbox()
    leg.answer(message.id, "Yes.")
    leg.press("c-2", "How?")
    leg.accept("c-2")
    assert seen.events[-3:] == [
        ChallengeAnswered(challenge="c-1", text="Yes."),
        ChallengePressed(challenge="c-2", text="How?"),
        DefenceAccepted(challenge="c-2"),
    ]


def test_a_claim_carries_its_scope_and_run(seen, leg):
    assert leg.claim("visits", 0, method="logs", counts="requests") == ids.claim_id("shop", "visits", "logs")
    made = ClaimMade(key="visits", value=0, method="logs", counts="requests", scope="shop", run=leg.run_id)
    assert seen.of(ClaimMade) == [made]


def test_record_text_false_keeps_the_models_words_off_the_bus():
    with ops_agents.testing.watch("record.text = false") as seen, ops_agents.leg("scout") as leg:
        leg.turn("private", tools=[("fetch", "private")])
        leg.tool("fetch", "private", "private")
        leg.turn(chat(refusal="private"))
    assert len(seen.of(TurnTaken)) == 2
    assert "private" not in repr(seen.events)


async def test_a_leg_works_under_async_with(seen):
    async with ops_agents.leg("scout") as leg:
        leg.turn("Done.")
    assert seen.outcome == "done"


def test_the_manuals_loop_is_nudged_and_then_done(seen):
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "own-agent.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert (seen.outcome, len(seen.findings), len(names["messages"])) == ("done", 1, 2)
