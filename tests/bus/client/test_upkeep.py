"""What is sent again, and what is thrown away, after the server has acknowledged it."""

import asyncio
from datetime import timedelta

import pytest

import ops_bus
from ops_bus.client import retention, streams, upkeep
from ops_bus.client.jetstream import ensure_stream
from ops_bus.config.schema import config_from
from ops_bus.events.findings import FindingRaised
from ops_bus.frames import FileName
from ops_bus.outbox import Outbox
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.subjects import STREAM, Role, Sender
from tests.support.bus import linked, local_bus, log_of, titles
from tests.support.cluster import single_server
from tests.support.power import lose_stream
from tests.support.processes import eventually, eventually_async

SCOUT = Sender(Role.AGENT, "scout")


def test_a_live_agent_sends_again_what_a_restarted_server_has_lost(home):
    with ops_bus.connect("scout") as client:
        with local_bus(home):
            client.publish(FindingRaised(title="acknowledged"))
            eventually(lambda: client.flush(10))
        lose_stream(home)
        with local_bus(home):
            assert titles(eventually(lambda: log_of(home))) == ["acknowledged"]


async def test_a_shipped_file_goes_only_once_a_service_has_both_its_ends(home, monkeypatch):
    monkeypatch.setattr(upkeep, "KEEP_SHIPPED", 0)
    monkeypatch.setattr(upkeep, "SHIPPED_EVERY", 0.01)
    folder, folded = OutboxFolder(home), {"whole": {0, 1}, "beheaded": {1}, "unasked": None}
    for agent in folded:
        outbox = Outbox(home, Sender(Role.AGENT, agent))
        for body in (b"a", b"b"):
            outbox.append(body)
        outbox.confirm(outbox.oldest_unshipped()[2])
        outbox.close()
    (folder.path / str(FileName.new(SCOUT))).touch()  # As a power cut leaves one.

    async def is_folded(sender, source, place):
        return folded[sender.name] and place in folded[sender.name]

    def agents_in(path):
        return [file.name.split(".")[2] for file in path.iterdir()]

    expiry = asyncio.create_task(upkeep.expire_shipped(home, is_folded))
    await eventually_async(lambda: agents_in(folder.path) == ["beheaded"] and len(folder.spent()) == 1)
    expiry.cancel()
    assert agents_in(folder.shipped) == ["unasked"]


@pytest.mark.parametrize(("days_since", "first_kept"), [(6, 1), (8, 4)])
async def test_messages_from_the_future_go_when_the_one_after_them_is_overdue(
    home, tmp_path, monkeypatch, days_since, first_kept
):
    read, shifts = retention._message, [365, 365, 365, -days_since, -1, 0]

    async def misdated(link, sequence):
        message = await read(link, sequence)
        message.time += timedelta(shifts[sequence - 1])
        return message

    monkeypatch.setattr(retention, "_message", misdated)
    with single_server(tmp_path, 'jetstream { store_dir: "store" }') as url:
        config = config_from({"bus": {"url": url, "max_megabytes": 8}})
        async with linked(home, config) as link:
            await ensure_stream(link, config)
            for _ in shifts:
                await link.request(SCOUT.log_subject, b"", 30)
            before = await streams.describe(link, STREAM)
            await retention.drop_overdue(link)
            after = await streams.describe(link, STREAM)
    assert (after["state"]["first_seq"], after["config"]) == (first_kept, before["config"])
