"""A second service on the same bus."""

import asyncio
import shutil
import signal
import time

import pytest

from ops_bus.home import Home
from ops_bus.server import LocalServer
from ops_bus.subjects import STREAM
from ops_console.rules.findings.rows import Finding
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record
from tests.support.bus import linked
from tests.support.faults import LEGS, await_tick, name_of
from tests.support.processes import eventually
from tests.support.standby import standby_pair
from tests.support.timeline import incidents
from tests.support.watch import Watch, watching


@pytest.fixture
def bus(tmp_path):
    """A server that no service owns: its home, and the [bus] table that joins it."""
    server = LocalServer(home := Home.at(tmp_path / "server"))
    server.start()
    yield home, f'[bus]\nurl = "{server.endpoint().url}"\ntoken = "{server.endpoint().token}"\n'
    server.stop()


def test_the_standby_finishes_what_a_dead_or_frozen_leader_began_and_nothing_is_filed_twice(tmp_path, bus):
    with standby_pair(tmp_path, bus[1]) as pair:
        pair.fail_over(signal.SIGKILL, "POST")  # The issue is made, and nobody hears of it.
        pair.fail_over(signal.SIGSTOP, "GET")  # It wakes to an answer that says there is no issue yet.
        for watch in pair.watches:
            await_tick(watch, time.time() + 2)
        assert pair.miscounted_issues() == {}
        first, second = (watch.rows(Finding) for watch in pair.watches)
        assert first == second


def test_a_late_service_says_what_it_lacks_unless_it_starts_from_a_backup(tmp_path, bus):
    async def oldest_kept():
        async with linked(bus[0]) as link:
            return (await link.jsm().stream_info(STREAM)).state.first_seq

    config = f'{LEGS}{bus[1]}retention = "1s"\n'
    with watching(tmp_path / "first", config + "[findings]\ncap = 7") as first:
        first.cli("findings", "add", "Old", "--agent", "scout")
        with Record.at(first.home.database) as record:
            sequence = record.stream_mark().sequence
        eventually(lambda: asyncio.run(oldest_kept()) > sequence)
        first.down()
        first.configure(config := config.replace('"1s"', '"1h"'))
        shutil.rmtree(first.home.folder / "shipped")
        first.up()
        first.cli("backup", "create", backup := tmp_path / "backup.db")
        Watch(tmp_path / "restored", config).cli("backup", "restore", backup)

        with watching(tmp_path / "restored", config) as restored:
            assert restored.rows(Finding) == first.rows(Finding)
            assert not blind_spots_of(restored)

        with watching(tmp_path / "bare", config) as bare:
            (blind_spot,) = eventually(lambda: blind_spots_of(bare))
            assert "messages had left the stream before it could read them" in blind_spot.reason
            assert not bare.rows(Finding)
            eventually(lambda: [night.cap for night in bare.rows(Night)] == [7])


def blind_spots_of(watch):
    return [each for each in incidents(watch, "blind_spot") if each.evidence["service"] == name_of(watch)]
