"""Framework agents against a real service."""

import pytest

import ops_agents
from ops_agents.adapters import Halted
from tests.support.frameworks import FETCH, FRAMEWORKS, Play
from tests.support.processes import eventually


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_the_operator_sees_the_run_and_stops_it(watch, framework):
    def run():
        return next((row for row in watch.json("runs", "list") if row["id"] == leg.run_id), {})

    def stop():
        eventually(run)
        watch.cli("runs", "stop", leg.run_id)
        eventually(lambda: not leg.has_time())

    with pytest.raises(Halted), ops_agents.leg("checker") as leg:
        await framework(Play("", FETCH, "Never asked for.", during_tool=stop), leg)

    eventually(lambda: run()["state"] == "stopped")
    assert [run()[count] for count in ("turns", "nudges", "tool_calls")] == [2, 1, 1]
    assert run()["tokens"] == {"input": 80, "output": 20, "cache_read": 120, "cache_write": 0}
