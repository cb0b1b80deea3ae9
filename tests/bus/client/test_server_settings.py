"""A shared bus that its operator has set up in their own way, on the usual nats-server and the newest."""

import asyncio
import random
from contextlib import ExitStack

import pytest

import ops_agents
from ops_bus.client import fitting, jetstream, streams
from ops_bus.client.link import BusDown
from ops_bus.config.schema import config_from
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.tasks import TaskAdded
from ops_bus.outbox import Shipment, frame, shipments
from ops_bus.server import checked_program
from ops_bus.subjects import STREAM, Role, Sender
from ops_console.publishing import Publisher
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.rows import Task
from tests.support.bus import linked, read_log, titles
from tests.support.cluster import single_server
from tests.support.processes import eventually
from tests.support.sid import newest_server
from tests.support.watch import QUICK, watching

SCOUT = Sender(Role.AGENT, "scout")
JETSTREAM = 'jetstream { store_dir: "store" }\n'


def account(limits="", jetstream="enabled"):
    users = "users: [{user: ann, password: pw}]"
    return f"accounts {{ A {{ {users}, jetstream: {jetstream}, limits {{ {limits} }} }} }}\nno_auth_user: ann"


@pytest.fixture(params=[checked_program, newest_server], ids=["usual", "newest"])
def serve(request, tmp_path):
    """Starts a server with these settings, and returns the config of a host that uses it."""
    with ExitStack() as servers:

        def start(settings="", **bus):
            url = servers.enter_context(single_server(tmp_path, JETSTREAM + settings, request.param()))
            return config_from({"bus": {"url": url, "max_megabytes": 8, **bus}})

        yield start


@pytest.mark.parametrize(
    ("settings", "of_stream"),
    [
        ("max_payload: 256KB", {}),
        ("max_payload: 8KB", {}),
        (account("max_payload: 64KB"), {}),
        ("", {"max_msg_size": 16_000}),
    ],
    ids=["256 KB", "8 KB", "an account's", "the stream's"],
)
async def test_a_backlog_ships_under_any_limit_and_a_huge_event_loses_only_text(
    home, serve, settings, of_stream
):
    config = serve(settings)
    written = [FindingRaised(title=str(number), evidence="e" * 2000) for number in range(300)]
    written[7] = FindingRaised(title="7", key="kept", evidence="first " + "é" * 131_042 + " last")
    async with linked(home, config) as link:
        await jetstream.ensure_stream(link, config)
        await streams.update(link, (await streams.describe(link, STREAM))["config"] | of_stream)
        backlog = b"".join(frame(place, codec.encode(event)) for place, event in enumerate(written))
        for shipment in shipments("file", backlog):
            await jetstream.store(link, SCOUT, shipment)
        stored = await read_log(link)
    assert titles(stored) == [event.title for event in written]
    assert [item.place for item in stored] == list(range(300))
    cut = stored[7].event
    assert (cut.key, cut.evidence[:6], cut.evidence[-5:]) == ("kept", "first ", " last")
    assert fitting.CUT in cut.evidence


async def test_a_checkpoint_travels_under_a_small_limit(home, serve):
    checkpoint = random.Random(1).randbytes(300_000)
    async with linked(home, serve("max_payload: 16KB")) as link:
        await jetstream.put_object(link, "scout", "run", checkpoint)
        assert await jetstream.get_object(link, "scout", "run") == checkpoint


async def test_a_limit_that_nothing_fits_is_an_error(home, serve):
    config = serve()
    async with linked(home, config) as link:
        await jetstream.ensure_stream(link, config)
        await streams.update(link, (await streams.describe(link, STREAM))["config"] | {"max_msg_size": 10})
        with pytest.raises(BusDown, match="takes not even"):
            await jetstream.store(link, SCOUT, Shipment("s", 0, [codec.encode(FindingRaised(title="a"))]))


async def test_a_bucket_takes_a_size_where_the_account_wants_one_and_a_refusal_is_told(home, serve):
    config = serve(account(jetstream="{ max_file: 12MB, max_bytes_required: true }"))
    async with linked(home, config) as service, linked(home, config, SCOUT) as link:
        await jetstream.ensure_stream(service, config)
        await jetstream.serve_buckets(service, replicas=1)
        await service.flush()
        for number in range(6):  # More than the 4 MB that are left.
            await jetstream.put_object(link, "scout", f"run-{number}", bytes([number]) * 900_000)
        assert await jetstream.get_object(link, "scout", "run-5") == b"\5" * 900_000
        with pytest.raises(BusDown, match="too few for a checkpoint of 5,000,000"):
            await jetstream.put_object(link, "scout", "large", bytes(5_000_000))
        async with linked(home, config, Sender(Role.AGENT, "writer")) as other:
            with pytest.raises(BusDown, match=r"could not create it: (insufficient storage|resource limits)"):
                await jetstream.put_object(other, "writer", "run", b"state")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (account(jetstream="{ max_file: 1MB }"), r"(insufficient storage|resource limits).*max_megabytes"),
        (account(jetstream="disabled"), "JetStream"),
    ],
    ids=["no room", "no JetStream"],
)
async def test_a_stream_that_is_refused_says_why(home, serve, settings, words):
    config = serve(settings)
    async with linked(home, config) as link:
        with pytest.raises(BusDown, match=words):
            await jetstream.ensure_stream(link, config)


async def test_an_update_keeps_the_operators_own_settings(home, serve):
    config = serve()
    own = {
        "description": "Ask Ann",
        "subjects": ["ops.log.*.*", "ours.>"],
        "max_consumers": 40,
        "max_msgs": 10**6,
        "compression": "s2",  # An older server passes over these three.
        "metadata": {"team": "night"},
        "consumer_limits": {"max_ack_pending": 5000},
    }
    async with linked(home, config) as link:
        await streams.create(link, {"name": STREAM, **own})
        before = (await streams.describe(link, STREAM))["config"]
        await jetstream.ensure_stream(link, config)
        after = (await streams.describe(link, STREAM))["config"]
    assert after["description"] == "Ask Ann"
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    assert changed == {"max_age", "max_bytes", "deny_purge", "deny_delete"}


def test_the_watch_reads_the_longer_ack_subject_and_tells_of_an_order_that_cannot_fit(home, tmp_path):
    settings = JETSTREAM + "max_payload: 16KB\nfeature_flags { js_ack_fc_v2: true }"

    async def ack_subject(config):
        async with linked(home, config) as link:
            (message,) = await (await link.jetstream().pull_subscribe("ops.log.*.*")).fetch(timeout=30)
            return message.reply

    with (
        single_server(tmp_path, settings, newest_server()) as url,
        watching(home.folder, f'{QUICK}[bus]\nurl = "{url}"\nmax_megabytes = 8') as watch,
    ):
        assert len(asyncio.run(ack_subject(config_from({"bus": {"url": url}}))).split(".")) >= 11
        with Publisher(home) as publisher:
            publisher.add(FindingRaised(title="Seen"), "scout")
            tasks = [TaskAdded(subject="Huge", detail="x" * 20_000), TaskAdded(subject="Next")]
            (refusal,) = publisher.write(tasks).refusals
        assert "task, too large for the bus" in refusal
        assert [each.title for each in watch.rows(Finding)] == ["Seen"]
        assert [each.subject for each in watch.rows(Task)] == ["Next"]


def test_under_a_low_max_payload_a_stop_arrives_past_a_full_inbox_and_the_doctor_warns(home, tmp_path):
    with single_server(tmp_path, JETSTREAM + "max_payload: 16KB", checked_program()) as url:
        config = f'{QUICK}[bus]\nurl = "{url}"\nmax_megabytes = 8\n'
        with watching(home.folder, config) as watch, ops_agents.leg("scout") as leg:
            eventually(lambda: watch.json("runs", "list"))
            for number in range(6):
                watch.cli("runs", "nudge", leg.run_id, f"{number} " + "word " * 700)
            watch.cli("runs", "stop", leg.run_id)
            eventually(lambda: "stop" in [message.kind for message in leg.inbox()])
            (bus,) = (each for each in watch.json("doctor", status=None) if each["check"] == "bus")
    assert bus["verdict"] == "warning" and "16,384 bytes" in bus["found"]
