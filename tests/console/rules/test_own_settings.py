"""What [agents.NAME.legs] and [agents.NAME.loops] change for one agent, and leave alone for the others."""

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_bus.config.schema import Config
from ops_bus.events.runs import Heartbeat, SidecarAlive, ToolUsed
from ops_console.calibration.scores import liveness_scores, loop_scores
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.state import Consequence
from tests.support.timeline import Timeline, incidents, live

OWN = """
[agents.fast.legs]
heartbeat = "1s"
lost_after = "3s"
[agents.slow.legs]
heartbeat = "5m"
lost_after = "15m"
[agents.slow.loops]
same_call = 12
"""


def lost(timeline):
    return [each.agent for each in incidents(timeline, "lost")]


def all_alive():
    timeline = Timeline(OWN)
    for agent in ("fast", "plain", "slow"):
        live(timeline, agent, agent)
    return timeline


def test_each_agent_is_lost_after_its_own_silence():
    timeline = all_alive()
    for wait, expected in ((2, 0), (2, 1), (85, 1), (2, 2), (808, 2), (2, 3)):
        timeline.wait(wait)
        assert lost(timeline) == ["fast", "plain", "slow"][:expected]
    found = {each.setting: len(each.cases) for each in liveness_scores(timeline.commit())}
    assert found["legs.lost_after"] == found["agents.slow.legs.lost_after"] == 1


def test_an_outage_loses_no_leg_whose_deadline_is_shorter_than_the_global_tick():
    timeline = all_alive()
    timeline.wait(1)
    timeline.sleep("1h")
    timeline.wait(1)
    assert lost(timeline) == []


def test_an_outage_is_blamed_only_within_each_agents_own_deadline():
    timeline = all_alive()
    timeline.sleep("1h")
    timeline.wait("5m")
    live(timeline, "plain", "later")
    timeline.wait("11m")
    blamed = {each.run: bool(timeline.get(Consequence, each.id)) for each in incidents(timeline, "lost")}
    assert blamed == {"fast": True, "plain": True, "later": False, "slow": True}


def test_a_sidecar_that_pauses_does_not_lose_a_fast_agents_session():
    timeline = Timeline(OWN)

    def sidecar_alive():
        timeline.sidecar("laptop", SidecarAlive(every=1))

    timeline.wait(5, sidecar_alive)
    timeline.agent("fast", Heartbeat(run="r", sidecar="laptop"))
    timeline.wait(10)
    timeline.wait(1.4, sidecar_alive)
    assert timeline.get(Run, "r").state == "unobserved"
    timeline.wait(3, sidecar_alive)
    assert lost(timeline) == ["fast"]


def test_a_loop_goes_by_the_agents_own_threshold():
    timeline, call = Timeline(OWN), Intake(Config()).call(Call("ls", "x", "nothing", False))
    for times, expected in ((11, ["plain"]), (1, ["plain", "slow"])):
        for agent in ("plain", "slow"):
            timeline.agent(agent, *[ToolUsed(run=agent, call=call)] * times)
        assert [each.agent for each in incidents(timeline, "loop")] == expected
    found = {each.setting: (each.threshold, len(each.cases)) for each in loop_scores(timeline.commit())}
    assert (found["loops.same_call"], found["agents.slow.loops.same_call"]) == ((5, 1), (12, 1))
