"""The one function that decides how a leg ended."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.endings import OUTCOMES, Evidence, Sign, Witness, decide
from tests.support.endings import EVIDENCE


def seen(*said):
    return [Evidence(witness=witness, sign=sign) for witness, sign in map(str.split, said)]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ((), "failed"),
        (("exit exited",), "done"),
        (("exit exited", "transcript torn"), "failed"),
        (("hooks torn", "transcript done"), "done"),
        (("hooks done", "transcript torn"), "done"),
        (("hooks done", "transcript unfinished"), "silent_stop"),
        (("hooks quit", "transcript failed"), "failed"),
        (("stream done", "stream denied", "exit exited"), "failed"),
        (("stream done", "transcript abandoned"), "silent_stop"),
        (("stream done", "exit crashed"), "failed"),
        (("transcript interrupted", "hooks torn"), "stopped"),
        (("transcript interrupted", "exit crashed"), "failed"),
        (("transcript interrupted", "exit crashed", "exit out_of_time"), "out_of_time"),
        (("exit stopped", "exit crashed"), "stopped"),
        (("own done", "exit crashed"), "done"),
        (("own done", "own failed"), "failed"),
        (("part done", "exit exited"), "done"),
        (("part done", "exit crashed"), "failed"),
        (("part done", "own done", "exit out_of_time"), "out_of_time"),
        (("part done", "own failed", "exit exited"), "failed"),
    ],
)
def test_what_witnesses_that_disagree_come_to(said, outcome):
    assert decide(seen(*said)).outcome == outcome


def test_every_sign_has_an_outcome():
    assert set(OUTCOMES) == set(get_args(Sign))


@given(st.data(), st.lists(EVIDENCE, max_size=len(get_args(Witness)) * 2))
def test_neither_order_nor_repeats_matter(data, evidence):
    assert decide(data.draw(st.permutations(evidence * 2))) == decide(evidence)


@given(st.lists(EVIDENCE))
def test_done_and_stopped_have_to_be_earned(evidence):
    earned_by = {"done": {"done", "exited"}, "stopped": {"stopped", "interrupted", "quit"}}
    signs = {each.sign for each in evidence}
    outcome = decide(evidence).outcome
    assert outcome not in earned_by or signs & earned_by[outcome]
