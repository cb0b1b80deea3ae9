"""The shipped server config, run as a three-node cluster."""

import asyncio
import random

import msgspec
import pytest

from ops_agents.sidecar import run_sidecar, ship_leftovers
from ops_bus.client import jetstream
from ops_bus.client.clients import Client
from ops_bus.client.link import LINK_ERRORS
from ops_bus.events import codec
from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.home import Home
from ops_bus.messages import Inbox, Message
from ops_bus.outbox import OutboxFolder, post
from ops_bus.subjects import STREAM, Role, Sender, inbox_subject
from tests.support.bus import linked, log_of, read_log, titles
from tests.support.processes import eventually, eventually_async

SITE_CHECK = Sender(Role.AGENT, "site-check")


@pytest.fixture
async def console(cluster):
    async with linked(cluster.home, cluster.config()) as link:
        yield link


@pytest.fixture
async def agent(cluster):
    async with linked(cluster.home, cluster.config("site-check"), SITE_CHECK) as link:
        yield link


async def denial(link, subject):
    await eventually_async(lambda: subject.lower() in str(link.last_error).lower())
    return str(link.last_error)


def test_an_agent_speaks_as_itself(cluster, tmp_path):
    with Client(SITE_CHECK, Home.at(tmp_path), cluster.config("site-check")) as client:
        client.publish(FindingRaised(title="mine"))
        eventually(lambda: client.flush(10))
    assert "mine" in titles(log_of(cluster.home, "site-check", cluster.config()))


def test_an_agent_cannot_act_as_an_operator(cluster, tmp_path):
    operator = Sender(Role.OPERATOR, "ann")
    with Client(operator, Home.at(tmp_path), cluster.config("site-check")) as client:
        client.publish(FindingDecided(finding="f-1", decision="dismiss"))
        assert "permissions violation" in eventually(
            lambda: "permissions" in client.trouble and client.trouble
        )
        client.close(0)
    assert log_of(cluster.home, "ann", cluster.config()) == []


@pytest.mark.parametrize(
    "subject",
    [
        "ops.log.agent.writer",
        "ops.log.service.site-check",
        "ops.log.sidecar.web-1",
        "ops.ask.agent.writer",
        "ops.inbox.writer",
        "ops.inbox.site-check",
        "ops.applied",
        "ops.bucket.writer",
        "$O.ops-checkpoints-writer.C.x",
        "$JS.API.STREAM.MSG.GET.OBJ_ops-checkpoints-writer",
        "$JS.API.STREAM.MSG.GET.OPS",
        "$JS.API.STREAM.PURGE.OPS",
        "$JS.API.CONSUMER.CREATE.OPS",
        "$JS.API.STREAM.CREATE.OBJ_ops-checkpoints-site-check",
        "$JS.API.CONSUMER.CREATE.OBJ_ops-checkpoints-site-check",
        "$JS.API.DIRECT.GET.OBJ_ops-checkpoints-site-check",
    ],
)
async def test_an_agent_may_publish_nowhere_else(agent, subject):
    await agent.publish(subject, b"{}")
    assert "permissions violation for publish" in await denial(agent, subject)


@pytest.mark.parametrize("subject", ["ops.inbox.writer", "ops.inbox.*", "ops.log.>", "ops.reply.>", ">"])
async def test_an_agent_may_read_nothing_but_its_own(agent, subject):
    await agent.subscribe(subject)
    assert "permissions violation for subscription" in await denial(agent, subject)


@pytest.mark.parametrize("order", ["PURGE", "DELETE", "MSG.DELETE"])
async def test_a_reply_subject_gives_an_agent_no_power_over_the_log(console, agent, order):
    await jetstream.serve_buckets(console, replicas=3)
    before = (await console.jsm().stream_info(STREAM)).state.messages
    reply = f"$JS.API.STREAM.{order}.{STREAM}"
    await agent.publish("ops.bucket.site-check", reply=reply)
    for _ in range(2):
        await agent.publish(SITE_CHECK.log_subject, codec.encode_batch([]), reply=reply)
    await agent.request(SITE_CHECK.log_subject, codec.encode_batch([]), timeout=30)
    await asyncio.sleep(0.5)  # An order that is obeyed says nothing, so there is nothing to wait for.
    assert (await console.jsm().stream_info(STREAM)).state.messages == before + 3


async def test_an_agent_reads_its_own_inbox(cluster, console, tmp_path):
    nudge = Message(id="m", kind="nudge", text="Go on")
    with Client(SITE_CHECK, Home.at(tmp_path), cluster.config("site-check")) as client:
        while not client.inbox():
            await console.publish(
                inbox_subject("site-check"), msgspec.msgpack.encode(Inbox(messages=(nudge,)))
            )
            await asyncio.sleep(0.05)
        assert client.inbox() == (nudge,)


async def test_a_confined_agent_keeps_checkpoints_in_its_bucket(console, agent):
    checkpoint = random.Random(1).randbytes(1_500_000)
    await jetstream.serve_buckets(console, replicas=3)
    while not await is_stored(agent, b"replaced"):  # The subscription takes a moment to reach all nodes.
        pass
    await jetstream.put_object(agent, "site-check", "run-1", checkpoint)
    assert await jetstream.get_object(agent, "site-check", "run-1") == checkpoint
    with pytest.raises(KeyError):
        await jetstream.get_object(agent, "site-check", "run-2")


async def is_stored(link, data):
    try:
        await jetstream.put_object(link, "site-check", "run-1", data)
    except LINK_ERRORS:
        return False
    return True


async def test_a_sidecar_ships_for_its_own_agents_only(cluster, console, tmp_path, caplog):
    home = Home.at(tmp_path)
    for name in ("stranger", "writer"):
        post(home, Sender(Role.AGENT, name), codec.encode(FindingRaised(title=name)))
    sidecar = asyncio.create_task(run_sidecar(home, cluster.config("web-1"), [ship_leftovers]))
    await eventually_async(
        lambda: "permissions violation" in caplog.text and len(OutboxFolder(home).names()) == 1
    )
    sidecar.cancel()
    await asyncio.wait([sidecar])
    assert titles(await read_log(console, "writer")) == ["writer"]
    assert await read_log(console, "stranger") == []
    assert ".stranger." in OutboxFolder(home).names()[0]


async def test_the_stream_has_three_replicas(console):
    assert len((await console.jsm().stream_info(STREAM)).cluster.replicas) == 2  # Besides the leader.


def test_killing_the_leader_loses_and_doubles_nothing(cluster, tmp_path):
    with Client(Sender(Role.AGENT, "steady"), Home.at(tmp_path), cluster.config()) as client:
        leader = cluster.leader()
        for number in range(40):
            client.publish(FindingRaised(title=str(number)))
            if number == 20:
                cluster.kill(leader)
            elif number < 20:
                client.flush(10)
        eventually(lambda: client.flush(10), seconds=90)
    cluster.leader()
    assert titles(log_of(cluster.home, "steady", cluster.config())) == [str(number) for number in range(40)]
