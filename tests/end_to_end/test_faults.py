"""Kills, freezes and outages, with real agents at work."""

import asyncio
import time

from ops_bus.server import LocalServer
from ops_console.health import Health
from ops_console.kernel.bookkeeping import Tally
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.watch.state import Gap
from ops_console.service.serving import keep_bus
from tests.support.faults import (
    CLEAN,
    LEGS,
    LOST_AFTER,
    Crew,
    await_tick,
    kill_server,
    kill_service,
    server_pid,
    service_pid,
)
from tests.support.processes import eventually, eventually_async, frozen
from tests.support.timeline import incidents
from tests.support.watch import watching


def test_killing_an_agent_the_service_and_the_server_loses_and_doubles_nothing(home):
    with watching(home.folder, LEGS) as watch, Crew(watch, pause=0.02) as crew:
        kill_server(watch)
        crew.await_work("agent-0")
        crew.kill("agent-0")  # With findings that only its outbox has.
        await_tick(watch, time.time())
        kill_service(watch)
        crew.await_work("agent-1")
        kill_server(watch)
        watch.up()
        assert crew.finish() == [CLEAN]
        assert len(watch.rows(Finding, state="admitted")) == 3


def test_a_bus_that_is_dead_or_frozen_for_long_gets_no_live_leg_declared_lost(home):
    with watching(home.folder, LEGS) as watch, Crew(watch, size=1) as crew:
        with frozen(service_pid(watch)):  # Or it would start the server again at once.
            kill_server(watch)
            time.sleep(LOST_AFTER + 1)
        await_tick(watch, time.time() + 2)
        with frozen(server_pid(watch)):
            time.sleep(LOST_AFTER + 1)
        await_tick(watch, time.time() + 2)
        assert crew.finish() == [CLEAN]
        assert sum(gap.until - gap.at for gap in watch.rows(Gap)) > LOST_AFTER


def test_a_killed_service_comes_back_with_its_incidents_silences_cap_and_counters(home):
    def state():
        counters = {tally.id: tally.value for tally in watch.rows(Tally) if "unwatched" not in tally.id}
        return watch.rows(Incident), watch.rows(Finding), counters

    with watching(home.folder, LEGS) as watch:
        for run in ("one", "two"):
            watch.cli(
                "emit", "--agent", run, stdin=f'{{"type":"leg_ended","run":"{run}","outcome":"failed"}}'
            )
        first, _ = eventually(lambda: len(found := incidents(watch, "failed")) == 2 and found)
        watch.cli("incidents", "silence", first.id, "--for", "1h")
        for title in ("Checkout", "Search"):
            watch.cli("findings", "add", title, "--agent", "scout", "--severity", "critical")
        before = state()
        kill_service(watch)
        watch.up()
        assert state() == before
        assert [incident.state for incident in before[0]] == ["silenced", "open", "open", "open"]
        added = [watch.json("findings", "add", title, "--agent", "scout") for title in ("Cart", "Blog")]
        assert [finding["state"] for finding in added] == ["admitted", "waiting"]


async def test_a_local_server_that_lives_and_stays_useless_is_replaced(home):
    server, health = LocalServer(home), Health(home)
    server.start()
    useless = server.pid
    health.report("bus", "not watching")
    keeping = asyncio.create_task(keep_bus(server, health, patience=1))
    try:
        await eventually_async(lambda: server.pid not in (None, useless))
    finally:
        keeping.cancel()
        server.stop()
