"""Harm to the stream or the record is said aloud, and has a way back."""

import asyncio
import json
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
from ops_bus.events.runs import Heartbeat, LegEnded, TurnTaken
from ops_bus.events.turns import Tokens, Usage
from ops_bus.server import LocalServer
from ops_bus.subjects import STREAM, Role, Sender
from ops_console.doctor import examine
from ops_console.health import Health, find_service
from ops_console.rules.findings.rows import Finding
from ops_console.service.folding import LogReader
from ops_console.service.launching import NotReady, start_service
from ops_console.store import charges, packs
from ops_console.store.files import is_damaged
from ops_console.store.transaction import StreamMark
from tests.support.bus import linked
from tests.support.commands import cli
from tests.support.faults import LEGS, await_tick, kill_service, service_pid
from tests.support.processes import eventually
from tests.support.timeline import Timeline, incidents
from tests.support.turns import measure_turn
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


def test_up_says_that_a_service_of_another_version_is_running(home):
    holder = Health(home)
    of_release = {"pid": holder.presence.pid, "born": time.time(), "ready": True}
    (home.folder / "service/presence.json").write_text(json.dumps(of_release))
    with pytest.raises(NotReady, match=r"another version.*ops-console down"):
        start_service(home)
    assert "another version" in cli("report", status=1).stdout


@pytest.fixture(params=["event_packs", "charge_packs"])
def backup_of_damaged(request, home, tmp_path):
    """A sound backup of the home's record, in which one bit of a pack has since flipped."""
    night = Timeline(path=home.database)
    usage = Usage(message="m-1", cost_usd=0.01, tokens=Tokens(input=5))
    night.agent("scout", TurnTaken(run="r", turn=measure_turn("text", text="Done.", usage=usage)))
    night.agent("scout", LegEnded(run="r", outcome="done"))
    record = night.commit()
    record.write(packs.packing(record.connection, 0, record.clock().position))
    record.write(charges.packing(record.connection, night.now))
    cli("backup", "create", backup := str(tmp_path / "backup.db"))
    data = bytearray(record.scalar(f"SELECT data FROM {request.param}"))
    data[len(data) // 2] ^= 1
    record.write([(f"UPDATE {request.param} SET data = ?", [(data,)])])
    record.connection.close()
    return backup


def test_a_flipped_bit_in_a_pack_is_damage_that_a_backup_mends(home, backup_of_damaged):
    assert next(each for each in examine(home) if each.check == "record").verdict == "failed"
    assert "is damaged" in cli("backup", "create", status=None).stderr
    assert json.loads(cli("backup", "restore", backup_of_damaged, "--json").stdout)["how"] == "rebuilt"
    assert not is_damaged(home.database)


@pytest.mark.parametrize("backup_of_damaged", ["event_packs"], indirect=True)
def test_force_applies_a_config_whose_replay_fails(home, backup_of_damaged):
    home.config.write_text("[findings]\ncap = 9")
    assert "Queued" not in cli("config", "apply", status=1).stderr
    told = cli("config", "apply", "--force").stderr
    assert "the replay failed" in told and "Queued" in told
