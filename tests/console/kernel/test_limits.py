"""Floods, limits and clocks that misbehave."""

from unittest.mock import AsyncMock

from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat
from ops_bus.events.watch import IncidentAcknowledged, StreamBroken
from ops_console.health import Health
from ops_console.rules.incidents import Incident
from ops_console.rules.runs import legs
from ops_console.rules.runs.rows import Run
from ops_console.service.folding import Committer, StreamMessage
from ops_console.store.transaction import StreamMark
from ops_console.store.writer import open_writer
from tests.support.timeline import Timeline


def test_one_agent_cannot_use_up_the_legs_of_all_even_within_one_run(monkeypatch):
    monkeypatch.setattr(legs, "MAX_LEGS_PER_AGENT", 3)
    night = Timeline()
    for leg in (1, 2, 3):
        assert night.agent("flood", Heartbeat(run="a", leg=leg)) is None
    assert "3 legs open, which is the limit for one agent" in night.agent("flood", Heartbeat(run="a", leg=4))
    assert night.agent("flood", Heartbeat(run="a", leg=3)) is None
    assert night.agent("scout", Heartbeat(run="b")) is None


def test_at_the_limit_of_open_legs_a_new_one_is_refused_until_there_is_room(monkeypatch):
    monkeypatch.setattr(legs, "MAX_LEGS", 2)
    night = Timeline()
    for name in ("a", "b"):
        night.agent(name, Heartbeat(run=name))
    assert "2 legs are open, which is the limit" in night.agent("c", Heartbeat(run="c"))
    assert night.get(Run, "c") is None
    night.wait("91s")
    assert night.agent("c", Heartbeat(run="c")) is None


def test_a_flood_of_events_does_not_make_time_pass_for_the_others():
    night = Timeline()
    night.agent("scout", Heartbeat(run="quiet"))
    for _ in range(3000):
        night.sleep(0.02)
        night.agent("flood", FindingRaised(title="again"))
    assert night.get(Run, "quiet").state == "running"


def test_a_dead_leg_is_lost_on_time_after_the_clock_was_set_back():
    night = Timeline()
    night.agent("scout", Heartbeat(run="r"))
    night.now -= 86400
    night.wait("50s")
    night.restart()
    assert night.get(Run, "r").state == "running"
    night.wait("45s")
    assert night.get(Run, "r").state == "lost"


def test_breaks_in_a_row_are_one_incident_until_it_has_been_seen():
    night = Timeline()
    night.service(*(StreamBroken(reason="trimmed", since=since) for since in (1, 2)))
    (first,) = night.rows(Incident)
    night.operator(IncidentAcknowledged(incident=first.id))
    night.service(StreamBroken(reason="trimmed", since=3))
    assert [(each.state, each.occurrences) for each in night.rows(Incident)] == [("closed", 2), ("open", 1)]


async def test_time_that_a_flood_has_pushed_out_of_the_stream_counts_against_nobody(home):
    night = Timeline(path=home.database)
    night.agent("scout", Heartbeat(run="quiet"))
    flood = codec.encode(FindingRaised(title="again"))
    remains = [
        StreamMessage(
            "ops.log.agent.flood", flood, StreamMark(1000 * n, int((night.now + 15 * n) * 1e9)), True
        )
        for n in range(1, 20)
    ]
    async with open_writer(home.database) as writer:
        committer = Committer(night.commit(), writer, Health(home))
        assert len(await committer.advance(AsyncMock(take=AsyncMock(side_effect=[*remains, None])))) == len(
            remains
        )
    assert night.record.get(Run, "quiet").state == "running"
