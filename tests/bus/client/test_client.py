"""The client against a real local server, with no service."""

import asyncio
import os
import signal
import subprocess
import sys

import msgspec
import pytest

import ops_bus
from ops_bus.client.clients import Client
from ops_bus.client.shipper import QuestionRefused
from ops_bus.events import codec
from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.events.runs import Heartbeat
from ops_bus.messages import Answer, Inbox, Message, Question
from ops_bus.outbox import OutboxFolder
from ops_bus.subjects import QUESTIONS, Role, Sender, inbox_subject
from tests.support.bus import linked, local_bus, log_of, read_log, titles
from tests.support.processes import eventually, eventually_async

PRELUDE = """
import os, ops_bus
from ops_bus.events.findings import FindingRaised
client = ops_bus.connect("scout")
def find(title): client.publish(FindingRaised(title=title))
"""


def run_agent(script):
    command = [sys.executable, "-c", PRELUDE + script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


def test_events_arrive_in_order_with_the_ids_on_their_receipts(home, server):
    with ops_bus.connect("scout") as client:
        receipts = [client.publish(FindingRaised(title=str(number))) for number in range(3000)]
        assert client.flush(30)
    stored = log_of(home)
    assert titles(stored) == [str(number) for number in range(3000)]
    assert [(item.source, item.place) for item in stored] == receipts
    assert {item.sender for item in stored} == {Sender(Role.AGENT, "scout")}
    assert OutboxFolder(home).names() == []


def test_the_largest_events_get_through(home, server):
    with ops_bus.connect("scout") as client:
        for _ in range(20):
            client.publish(FindingRaised(title="big", evidence="x" * (codec.MAX_EVENT_BYTES - 100)))
        assert client.flush(30)
    assert len(log_of(home)) == 20


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (FindingRaised(title=" "), r"\$\.title"),
        (FindingRaised(title="x", severity="dire"), "dire"),
        (FindingRaised(title="x", evidence="x" * 300_000), "the limit is 262,144"),
        (FindingRaised(title="x", evidence=object()), "cannot encode"),
        (FindingDecided(finding="f", decision="file"), "comes from the operator"),
    ],
)
def test_a_bad_event_is_refused_before_it_is_written(home, event, cause):
    with ops_bus.connect("scout") as client, pytest.raises(codec.BadEvent, match=cause):
        client.publish(event)
    assert OutboxFolder(home).names() == []


def test_a_heartbeat_skips_the_outbox_even_as_a_first_and_only_word(home, server):
    with ops_bus.connect("scout") as client:
        client.beat(Heartbeat(run="r"))
        assert client.flush(30)
    assert [(item.source, item.event) for item in eventually(lambda: log_of(home))] == [
        ("", Heartbeat(run="r"))
    ]
    assert not OutboxFolder(home).path.exists()


def test_a_bus_that_starts_later_gets_the_events_but_no_stale_heartbeat(home):
    with ops_bus.connect("scout") as client:
        client.publish(FindingRaised(title="early"))
        client.beat(Heartbeat(run="r"))
        assert not client.flush(30)
        with local_bus(home):
            assert [item.event for item in eventually(lambda: log_of(home))] == [FindingRaised(title="early")]


def test_the_first_heartbeat_after_an_outage_does_not_wait_for_the_next_retry(home, monkeypatch):
    monkeypatch.setattr("ops_bus.client.shipper.RETRY_AFTER", 3600)
    with ops_bus.connect("scout") as client:
        eventually(lambda: client.trouble)
        with local_bus(home):
            client.beat(Heartbeat(run="r"))
            assert [item.event for item in eventually(lambda: log_of(home), seconds=10)] == [
                Heartbeat(run="r")
            ]


def test_killing_the_server_loses_nothing(home, server):
    with ops_bus.connect("scout") as client:
        for number in range(30):
            client.publish(FindingRaised(title=str(number)))
            if number % 10 == 5:
                eventually(lambda: client.connected)
                os.kill(server.pid, signal.SIGKILL)
                eventually(lambda: server.pid is None)
                server.start()
        eventually(lambda: client.flush(10))
    assert titles(log_of(home)) == [str(n) for n in range(30)]


def test_with_no_bus_an_agent_hears_the_home_and_the_remedy_once(home):
    ended = run_agent("for n in range(3): find('x'); client.flush(5)")
    (line,) = ended.stderr.splitlines()
    assert str(home.folder) in line and "`ops-console up`" in line
    assert len(OutboxFolder(home).names()) == 1


def test_an_agent_that_never_closes_still_ships_at_exit(home, server):
    assert run_agent("find('last words')").stderr == ""
    assert titles(log_of(home)) == ["last words"]


def test_a_bus_named_by_host_is_reached_even_from_an_exit_handler(home, server):
    port, token = server.endpoint()
    home.config.write_text(f'[bus]\nurl = "nats://{token}@localhost:{port}"')
    assert run_agent("find('last words')").stderr == ""
    assert titles(log_of(home)) == ["last words"]


def test_a_frozen_server_does_not_keep_an_agent_from_exiting(home, server):
    freeze = f"find('a'); assert client.flush(30); os.kill({server.pid}, {signal.SIGSTOP})\n"
    ended = run_agent(
        freeze + "for n in range(40): client.publish(FindingRaised(title='b', evidence='x' * 200_000))"
    )
    assert "Traceback" not in ended.stderr
    assert OutboxFolder(home).names()


def test_with_an_unwritable_outbox_events_ship_from_memory(home, server, caplog):
    OutboxFolder(home).path.write_text("in the way")
    with ops_bus.connect("scout") as client:
        for title in "abc":
            client.publish(FindingRaised(title=title))
            assert client.flush(30)
    assert titles(log_of(home)) == ["a", "b", "c"]
    assert ["cannot write" in message for message in caplog.messages] == [True]


def test_a_broken_config_is_a_warning(home, server, caplog):
    home.config.write_text("[findings]\ncpa = 1")
    with ops_bus.connect("scout") as client:
        client.publish(FindingRaised(title="a"))
        assert client.flush(30)
    assert "findings.cpa" in caplog.text


def test_a_forked_child_has_its_own_outbox_and_link(home, server):
    ended = run_agent("""
find("before"); client.flush(30)
for child in range(3):
    if os.fork() == 0:
        find(f"child {child}")
        raise SystemExit
    os.wait()
find("after")
""")
    stored = log_of(home)
    assert titles(stored) == ["before", "child 0", "child 1", "child 2", "after"]
    assert len({(item.source, item.place) for item in stored}) == 5
    assert "Traceback" not in ended.stderr


def test_an_event_published_after_closing_is_left_for_the_sidecar(home):
    client = ops_bus.connect("scout")
    client.close()
    client.publish(FindingRaised(title="late"))
    assert (len(OutboxFolder(home).names()), client.flush(), client.ask("x")) == (1, False, None)


def test_a_name_that_would_change_the_subject_is_refused(home):
    with pytest.raises(ValueError, match="not a valid name"):
        Client(Sender(Role.AGENT, "a.b"), home)


async def test_the_async_client_publishes_asks_and_follows_its_inbox(home, server):
    waiting, pushed = (Message(id=name, kind="nudge", text=name) for name in ("waiting", "pushed"))
    answers = {"inbox": Answer(value=Inbox(messages=(waiting,))), "secret": Answer(error="not for you")}

    async def answer(message):
        assert message.reply.startswith("ops.reply.agent.scout.")
        question = msgspec.msgpack.decode(message.data, type=Question)
        await message.respond(
            msgspec.msgpack.encode(answers.get(question.topic, Answer(value=question.args)))
        )

    async with linked(home) as service:
        questions = await service.subscribe(QUESTIONS, cb=answer)
        await service.flush()
        async with ops_bus.connect_async("scout") as client:
            assert await eventually_async(client.inbox) == (waiting,)
            await service.publish(inbox_subject("scout"), b"not an inbox")
            await service.publish(inbox_subject("scout"), msgspec.msgpack.encode(Inbox(messages=(pushed,))))
            await eventually_async(lambda: client.inbox() == (pushed,))
            assert await asyncio.gather(*(client.ask("echo", 30, n=n) for n in range(3))) == [
                {"n": n} for n in range(3)
            ]
            with pytest.raises(QuestionRefused, match="not for you"):
                await client.ask("secret", 30)
            await questions.drain()
            assert await client.ask("echo") is None
            await client.publish(FindingRaised(title="async"))
            assert await client.flush(30)
        assert titles(await read_log(service)) == ["async"]
