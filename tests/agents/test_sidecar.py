"""The sidecar against a real local server, with no service."""

import asyncio
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import ops_agents.sidecar
from ops_agents.jobs.host import Host
from ops_agents.sidecar import run_sidecar, send_heartbeats, ship_leftovers
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import SidecarAlive
from ops_bus.outbox import Outbox, OutboxFolder, post
from ops_bus.subjects import Role, Sender
from tests.support.bus import DEFAULTS, local_bus, log_of, titles
from tests.support.listing import coroutines_taking
from tests.support.processes import eventually, eventually_async
from tests.support.watch import COMMAND

SCOUT = Sender(Role.AGENT, "scout")


@asynccontextmanager
async def sidecar(home, *duties):
    task = asyncio.create_task(run_sidecar(home, DEFAULTS, duties))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
    assert task.cancelled()


def finding(title):
    return codec.encode(FindingRaised(title=title))


async def test_it_ships_what_one_shot_processes_left_in_order(home, server):
    written = [str(number) for number in range(30)]
    async with sidecar(home, ship_leftovers):
        for title in written:
            post(home, SCOUT, finding(title))
            await asyncio.sleep(0.01)
        await eventually_async(lambda: not OutboxFolder(home).names())
    assert titles(await asyncio.to_thread(log_of, home)) == written


async def test_it_leaves_a_live_writer_alone_and_takes_over_when_it_dies(home, server):
    alive = Outbox(home, SCOUT)
    alive.append(finding("the writer's"))
    post(home, SCOUT, finding("left"))
    (OutboxFolder(home).path / ".DS_Store").write_text("stray")
    async with sidecar(home, ship_leftovers):
        assert titles(await eventually_async(lambda: log_of(home))) == ["left"]
        alive.abandon()
        await eventually_async(lambda: titles(log_of(home)) == ["left", "the writer's"])


async def test_it_waits_out_a_bus_outage(home, server):
    async with sidecar(home, ship_leftovers, send_heartbeats):
        assert (await eventually_async(lambda: log_of(home)))[0].event == SidecarAlive()
        await asyncio.to_thread(server.stop)
        post(home, SCOUT, finding("meanwhile"))
        await asyncio.to_thread(server.start)
        assert titles(await eventually_async(lambda: log_of(home, "scout"))) == ["meanwhile"]


async def test_a_duty_that_fails_is_logged_and_started_again(home, server, caplog):
    attempts = []

    async def flaky(host):
        attempts.append(host)
        if len(attempts) == 1:
            raise RuntimeError("first time")
        for agent in ("scout", "writer"):
            host.publish(FindingRaised(title=agent), agent)

    async with sidecar(home, flaky):
        await eventually_async(lambda: len(attempts) == 2)
    stored = await eventually_async(lambda: log_of(home))
    assert {(item.sender.name, item.event.title) for item in stored} == {("scout",) * 2, ("writer",) * 2}
    assert "first time" in caplog.text
    assert attempts[0].shipper.connections == 1


async def test_a_second_sidecar_of_one_home_waits_its_turn(home, caplog):
    started = []

    async def duty(host):
        started.append(host)

    first = asyncio.create_task(run_sidecar(home, DEFAULTS, [duty]))
    async with sidecar(home, duty):
        await eventually_async(lambda: started and "another sidecar" in caplog.text)
        assert len(started) == 1
        first.cancel()
        await eventually_async(lambda: len(started) == 2)


def test_the_command_ships_the_findings_of_an_agent_that_was_killed(home):
    script = """
import os, ops_bus
from ops_bus.events.findings import FindingRaised
ops_bus.connect("scout").publish(FindingRaised(title="just in time"))
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with local_bus(home), subprocess.Popen([*COMMAND, "sidecar"]) as process:
        try:
            assert titles(eventually(lambda: log_of(home, "scout"), seconds=60)) == ["just in time"]
        finally:
            process.terminate()
        assert process.wait(30) == 0


def test_no_duty_is_left_out_of_the_list():
    assert coroutines_taking(Host, ops_agents.sidecar) == set(ops_agents.sidecar.DUTIES)
