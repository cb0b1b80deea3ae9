import pytest

from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegStarted, TurnTaken
from ops_console.queries.news import bookmark, has_news
from tests.support.timeline import Timeline
from tests.support.turns import measure_call, measure_turn

TURN = TurnTaken(run="r1", turn=measure_turn("tools", calls=[measure_call("ls", {}, "a b c")]))


@pytest.fixture
def timeline():
    timeline = Timeline()
    timeline.agent("scout", LegStarted(run="r1"))
    return timeline


def is_news(timeline, *events, in_view=()):
    since = bookmark(timeline.commit())
    timeline.agent("scout", *events)
    return has_news(timeline.commit(), since, in_view)


def test_a_turn_is_news_only_where_its_run_is_in_view(timeline):
    assert not is_news(timeline, TURN, Heartbeat(run="r1"), in_view=["r2"])
    assert is_news(timeline, TURN, in_view=["r1"])


def test_whatever_is_not_routine_is_news(timeline):
    assert is_news(timeline, FindingRaised(title="The feed is empty"))


def test_routine_events_are_news_when_a_rule_makes_something_of_them(timeline):
    assert is_news(timeline, Heartbeat(run="never-announced"))
    assert is_news(timeline, *[TURN] * 12)  # A loop.


def test_a_tick_is_news_when_a_deadline_passes(timeline):
    since = bookmark(timeline.commit())
    timeline.wait("60s")
    assert not has_news(timeline.commit(), since, ())
    timeline.wait("60s")
    assert has_news(timeline.commit(), since, ())
