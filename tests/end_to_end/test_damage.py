"""Harm to the stream or the record is said aloud, and has a way back."""

import asyncio
import resource
import shutil
import sqlite3
import time
from contextlib import closing
from unittest.mock import AsyncMock, Mock

import psutil
import pytest

from ops_bus.client.clients import Client
from ops_bus.client.jetstream import ensure_stream
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat
from ops_bus.server import LocalServer
from ops_bus.subjects import STREAM, Role, Sender
from ops_console.health import Health, find_service
from ops_console.rules.findings.rows import Finding
from ops_console.service.folding import LogReader
from ops_console.service.launching import NotReady
from ops_console.store.transaction import StreamMark
from tests.support.bus import linked
from tests.support.faults import LEGS, await_tick, kill_service, service_pid
from tests.support.processes import eventually
from tests.support.timeline import incidents
from tests.support.watch import Watch, watching


def add(watch, title):
    with Client(Sender(Role.AGENT, "scout"), watch.home) as client:
        client.publish(FindingRaised(title=title))
        assert client.flush(30)


def await_findings(watch, *titles):
    eventually(
        lambda: {each.title: each.sightings for each in watch.rows(Finding)} == dict.fromkeys(titles, 1)
    )


def harm_stream(watch, act):
    async def harm():
        async with linked(watch.home) as link:
            await getattr(link.jsm(), act)(STREAM)

    asyncio.run(harm())


def test_a_deleted_stream_is_a_blind_spot_and_the_watch_goes_on(home):
    with watching(home.folder, LEGS) as watch:
        add(watch, "before")
        await_findings(watch, "before")
        harm_stream(watch, "delete_stream")
        (blind_spot,) = eventually(lambda: incidents(watch, "blind_spot"))
        assert "deleted or restored" in blind_spot.reason
        add(watch, "after")
        await_findings(watch, "before", "after")


def test_a_trimmed_stream_is_a_blind_spot_and_the_shipped_files_fill_it(home):
    with watching(home.folder, LEGS + '[bus]\nretention = "1s"') as watch:  # The server forgets ids as soon.
        kill_service(watch)
        add(watch, "trimmed")
        time.sleep(2)
        harm_stream(watch, "purge_stream")
        watch.configure(LEGS)
        watch.up()
        (blind_spot,) = eventually(lambda: incidents(watch, "blind_spot"))
        assert "had left the stream" in blind_spot.reason
        await_findings(watch, "trimmed")


def test_a_stream_restored_from_an_older_copy_is_a_blind_spot_and_counts_nothing_twice(home, tmp_path):
    with watching(home.folder, LEGS) as watch:
        add(watch, "old")
        await_findings(watch, "old")
        shutil.copytree(store := home.folder / "bus/jetstream", tmp_path / "copy")
        add(watch, "newer")
        await_findings(watch, "old", "newer")
        watch.down()
        shutil.rmtree(store)
        shutil.copytree(tmp_path / "copy", store)
        watch.up()
        add(watch, "newest")
        await_findings(watch, "old", "newer", "newest")
        assert len(incidents(watch, "blind_spot")) == 1


@pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit")
def test_a_full_disk_shows_in_status_and_the_watch_resumes_when_there_is_room(home):
    with watching(home.folder, LEGS) as watch:
        service = psutil.Process(service_pid(watch))
        service.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        eventually(lambda: "cannot write the record" in watch.cli("status", status=None).output)
        add(watch, "meanwhile")
        assert not watch.rows(Finding)
        service.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        await_findings(watch, "meanwhile")
        eventually(lambda: not watch.json("status", status=None)["troubles"])


def test_trouble_is_announced_even_when_no_new_file_can_be_made(home, monkeypatch):
    health = Health(home)
    with monkeypatch.context() as full_disk:
        full_disk.setattr("os.open", Mock(side_effect=OSError("No space left on device")))
        health.report("record", "no room")
    assert find_service(home).trouble == "no room"


def test_a_service_that_can_open_no_file_survives_reporting_it(home, monkeypatch):
    health = Health(home)
    monkeypatch.setattr("pathlib.Path.open", Mock(side_effect=OSError("Too many open files")))
    monkeypatch.setattr("os.open", Mock(side_effect=OSError("Too many open files")))
    health.report("bus", "cannot connect")
    monkeypatch.undo()
    assert health.presence.troubles == {"bus": "cannot connect"}


def test_a_damaged_record_stops_the_service_aloud_and_a_backup_and_the_stream_rebuild_it(home, tmp_path):
    with watching(home.folder, LEGS) as watch:
        add(watch, "in the backup")
        await_findings(watch, "in the backup")
        watch.cli("backup", "create", backup := tmp_path / "backup.db")
        add(watch, "only on the stream")
        await_findings(watch, "in the backup", "only on the stream")
        watch.down()
        with closing(sqlite3.connect(home.database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        content = home.database.read_bytes()
        home.database.write_bytes(content[:4096].ljust(len(content), b"\xff"))
        with pytest.raises(NotReady, match=r"is damaged.*backup restore"):
            watch.up()
        watch.cli("backup", "restore", backup)
        watch.up()
        await_findings(watch, "in the backup", "only on the stream")
        await_tick(watch, time.time())
        assert not incidents(watch, "blind_spot")


def test_a_record_from_a_newer_version_is_refused_untouched(home, tmp_path):
    with closing(sqlite3.connect(tmp_path / "record.db")) as connection:
        connection.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE future (x); PRAGMA user_version = 999"
        )
        files = [home.folder / name for name in ("record.db", "record.db-wal")]
        for file in files:  # As a crash leaves them.
            shutil.copy(tmp_path / file.name, file)
    before = [file.read_bytes() for file in files]
    with pytest.raises(NotReady, match="newer ops-console"):
        Watch(home.folder).up()
    assert [file.read_bytes() for file in files] == before


async def test_a_stream_that_is_numbered_anew_is_read_again_for_whatever_has_an_id(home):
    """As when replicas disagree: the mark names one message, and bears the time of a later one."""
    beat, breaks = codec.encode_batch([codec.encode(Heartbeat(run="r"))]), AsyncMock()
    finding = codec.encode_batch([codec.encode(FindingRaised(title="passed over"))], "file")

    async def read(link, mark, count):
        await (feed := LogReader(link, mark, breaks)).open()
        found = []
        while len(found) < count:
            assert await feed.wait(30)
            while delivery := await feed.take():
                found.append(delivery)
        return found

    server = LocalServer(home)
    server.start()
    try:
        async with linked(home) as link:
            await ensure_stream(link, Config())
            for payload in (beat, finding, beat, beat):
                await link.request("ops.log.agent.scout", payload, 30)
            marks = [delivery.mark for delivery in await read(link, StreamMark(), 4)]
            again = await read(link, StreamMark(1, marks[2].stamp), 2)
    finally:
        server.stop()
    assert [delivery.payload for delivery in again] == [finding, beat]
    assert again[-1].mark == marks[3]
    breaks.assert_awaited_once()
