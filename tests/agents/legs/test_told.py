"""Which span is of a call that a leg has reported."""

import time

import pytest

from ops_agents.legs.told import ToldCalls
from ops_bus.events.runs import TurnTaken
from ops_bus.events.turns import Tokens, Turn, Usage


def usage(id="", input=1000, output=20):
    return Usage(tokens=Tokens(input=input, output=output), message=id)


def turn(usage):
    return TurnTaken(run="r", turn=Turn(kind="text", usage=usage))


@pytest.mark.parametrize(
    ("told", "heard", "ago", "is_the_same"),
    [
        (usage("a"), usage("a", 7, 7), 5, True),
        (usage("renamed"), usage("a"), 5, True),
        (usage("b"), usage("a", input=7), 5, False),
        (usage(), usage("a", input=7), 5, True),
        (usage(), usage("a", 7, 7), 5, False),
        (None, usage("a"), 5, True),
        (None, usage("a"), -60, False),
    ],
)
def test_a_span_is_matched_by_its_id_or_else_by_its_counts_and_its_time(
    tmp_path, told, heard, ago, is_the_same
):
    leg, receiver = ToldCalls(tmp_path / "told"), ToldCalls(tmp_path / "told")
    assert leg.admits(turn(told))
    assert bool(receiver.claim(heard.message, heard, time.time() - ago)) is is_the_same
    assert receiver.claim(heard.message, heard, time.time() - ago) is None


def test_a_call_that_was_heard_first_is_kept_back_once(tmp_path):
    assert ToldCalls(tmp_path / "told").claim("a", usage(), time.time()) is None
    assert [ToldCalls(tmp_path / "told").admits(turn(usage("a"))) for _ in range(2)] == [False, True]
