import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.intake import Intake, ending, excerpt
from ops_agents.replies.reply import Call, Reply
from ops_bus import credentials
from ops_bus.config.schema import Config, config_from
from ops_bus.events import codec
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import LegEnded, ToolUsed, TurnTaken
from ops_bus.events.turns import CallMeasures, Repetition, Tokens, ToolCall, Turn, TurnMeasures, Usage
from tests.support.replies import prose
from tests.support.turns import measure_call, measure_turn

BODY = (
    "Zq7Xw3Lk9Pm2Vn8Rt5Yb1Hc6Jd4Fg0Sa2Ue8"  # Joined to its prefixes here, so no scanner takes it for a key.
)


@given(st.integers(0, 1500), st.integers(0, 1500))
def test_no_cut_leaves_part_of_a_secret(before, after):
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{BODY}\n" * 40 + "-----END PRIVATE KEY-----"
    for secret in (f"sk-{BODY}", f"sk-{BODY * 3} " * 20, key):
        kept = excerpt(f"{'.' * before} {secret} {'.' * after}", 300)
        assert len(kept) <= 300
        assert not any(BODY[start : start + 6] in kept for start in range(len(BODY) - 5))


@given(st.integers(0, 1500), st.integers(0, 1500))
def test_no_cut_leaves_part_of_a_long_credential_or_of_a_coloured_token(before, after):
    credentials.learn({f"{BODY} " * 30: "$LONG"})
    coloured = "".join(f"\x1b[38;5;196m{each}\x1b[0m" for each in f"ghp_{BODY}")
    for secret in (f"{BODY} " * 30, coloured):
        text = f"{'.' * before} {secret} {'.' * after}"
        kept = excerpt(text, 300) + ending(text, 300)
        assert not any(BODY[start : start + 6] in kept for start in range(len(BODY) - 5))
        assert "\x1b" not in kept


def test_output_that_was_cut_inside_a_credential_loses_the_piece():
    credentials.learn({BODY: "$PIN"})
    assert (
        ending(f"{BODY[9:]} was refused, and so was {BODY[:20]}\n", 99) == "$PIN was refused, and so was $PIN"
    )


def test_secrets_are_masked_in_every_field_that_travels():
    text = f"retry with sk-{BODY} now. " * 40
    turn = measure_turn(
        "tools", text=text, reasoning=text, cause=text, calls=[measure_call("a", {"x": text}, text)]
    )
    assert turn.measures.text.fragment
    assert BODY[:8].encode() not in codec.encode(TurnTaken(run="r", turn=turn))


def test_without_text_only_scores_travel():
    text = "confidential plans. " * 100
    call = measure_call("write", {"body": text}, text, keep_text=False)
    turn = measure_turn("tools", text=text, reasoning=text, calls=[call], keep_text=False)
    assert b"confid" not in codec.encode(TurnTaken(run="r", turn=turn))
    assert turn.measures.text.copies > 50


def test_the_largest_turn_fits_an_event_and_counts_all_its_calls():
    text = "🙂🙃" * 50_000
    calls = (Call(text, {"x": text}, text),) * 300
    turn = Intake(Config()).turn(Reply("tools", cause=text, text=text, reasoning=text, calls=calls))
    assert codec.decode(codec.encode(TurnTaken(run="r", turn=turn))).turn.call_count == 300


ANY_TEXT = st.text(st.characters(exclude_categories=())) | st.builds(
    str.__mul__, st.text(), st.integers(0, 500)
)
ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary() | ANY_TEXT | st.just(object()),
    lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT | st.integers() | st.none(), inner),
    max_leaves=5,
)


@given(ANY_TEXT, ANYTHING, ANYTHING)
def test_whatever_an_agent_says_makes_a_valid_event(text, args, result):
    event = TurnTaken(
        run="r", turn=measure_turn("tools", text=text, calls=[measure_call(text, args, result)])
    )
    assert codec.decode(codec.encode(event)) == event


def test_arguments_measure_the_same_as_json_text_and_in_any_order():
    assert (
        measure_call("f", '{"b": 2, "a": 1}').measures.call
        == measure_call("f", {"a": 1, "b": 2}).measures.call
    )


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Error: timeout after 3.21s (req_8f3a2)", "Error: timeout after 12.9s (req_77bc1)", True),
        (
            "failed at 2026-12-24T03:11:09Z in /tmp/tmp4x_a",
            "failed at 2026-12-25T04:00:00Z in /tmp/tmpq9",
            True,
        ),
        ("処理に12秒かかり失敗しました", "処理に9秒かかり失敗しました", True),
        ("接続に失敗しました", "接続に成功しました", False),
        ("Error: no such table", "Error: no such column", False),
        ("[(143,)]", "[(122,)]", False),
    ],
)
def test_results_are_compared_without_their_noise(one, other, same):
    assert (
        measure_call("f", "", one).measures.result == measure_call("f", "", other).measures.result
    ) is same


def test_a_healthy_opening_and_ending_do_not_hide_a_loop():
    turn = measure_turn("text", text=prose(9000) + "and so on " * 900 + prose(3000, seed=1))
    assert turn.measures.text.ratio < 0.05
    assert "and so on" in turn.measures.text.fragment


def test_an_event_written_by_hand_is_measured_and_masked():
    call = ToolCall(name="curl", args=f"token={BODY}", result="ok")
    turn = (
        Intake(Config())
        .admit(TurnTaken(run="r", turn=Turn(kind="tools", text="ab" * 5000, tools=(call,))))
        .turn
    )
    assert turn.measures.text.copies > 100
    assert (
        turn.tools[0].args
        == Intake(Config()).admit(ToolUsed(run="r", call=call)).call.args
        == "token=[masked]"
    )


@pytest.mark.parametrize(("listed", "more"), [(0, 8), (3, 5), (60, 4)])
def test_an_admitted_turn_keeps_the_count_of_its_calls(listed, more):
    turn = Turn(kind="tools", tools=(ToolCall(name="ls"),) * listed, more_tools=more)
    assert Intake(Config()).admit(TurnTaken(run="r", turn=turn)).turn.call_count == listed + more


def test_an_admitted_turn_keeps_its_failed_calls_and_its_stated_cost():
    call = ToolCall(name="make", result="no", measures=CallMeasures(version=1, call=7, failed=True))
    usage = Usage(tokens=Tokens(input=10), model="claude-sonnet-4-5", cost_usd=1.5)
    written = Turn(kind="tools", after_user=True, tools=(call,), usage=usage)
    turn = Intake(Config()).admit(TurnTaken(run="r", turn=written)).turn
    assert (turn.tools, turn.usage, turn.after_user) == ((call,), usage, True)


def with_own_measures(text):
    repeated = Repetition(copies=9, fragment=text)
    measures = CallMeasures(version=1, call=7, args=repeated)
    call = ToolCall(name="sh", args=text, result=text, measures=measures)
    turn = Turn(
        kind="refused",
        cause=text,
        text=text,
        tools=(call,),
        usage=Usage(tokens=Tokens(input=1000), model="claude-sonnet-4-20250514"),
        measures=TurnMeasures(version=1, text=repeated, reasoning=repeated),
    )
    return [
        TurnTaken(run="r", turn=turn),
        ToolUsed(run="r", call=call),
        LegEnded(run="r", outcome="done", output=text),
        HookFired(id="h", hook="guard", trigger=text),
    ]


@pytest.mark.parametrize(
    "event", with_own_measures(f"confidential sk-{BODY}"), ids=lambda e: type(e).__name__
)
def test_an_event_that_brings_its_measures_is_still_masked_and_obeys_record_text(event):
    masked = codec.encode(Intake(Config()).admit(event))
    assert b"confidential [masked]" in masked and BODY.encode() not in masked
    assert b"confid" not in codec.encode(Intake(config_from({"record": {"text": False}})).admit(event))


def test_a_turn_that_brings_its_measures_keeps_them_and_is_priced():
    turn = Intake(Config()).admit(with_own_measures("hello")[0]).turn
    assert (turn.measures.text.copies, turn.usage.cost_usd) == (9, pytest.approx(0.003))


def test_a_call_is_dated_by_its_own_time_or_else_by_its_turn():
    turn = Intake(Config()).turn(Reply("tools", calls=(Call("a", at=50), Call("b"))), at=40)
    assert [each.measures.at for each in (turn, *turn.tools)] == [40, 50, 40]


def test_the_price_list_is_not_loaded_by_the_rules_or_by_a_turn_without_usage():
    script = (
        "import sys, ops_console.rules.book; from tests.support.turns import measure_turn;"
        "measure_turn('text', text='hi'); print('genai_prices' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
