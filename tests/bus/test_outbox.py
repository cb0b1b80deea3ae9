import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.outbox import (
    DROPPED,
    KEEP_SHIPPED,
    MAX_SHIPMENT_BYTES,
    FileName,
    Outbox,
    OutboxFolder,
    frame,
    post,
    shipments,
    unframe,
)
from ops_bus.subjects import Role, Sender

SCOUT = Sender(Role.AGENT, "scout")

bodies = st.lists(st.binary(min_size=1, max_size=60), min_size=1, max_size=12)


def framed(written):
    return b"".join(frame(place, body) for place, body in enumerate(written))


def ship(outbox):
    shipped = []
    while unshipped := outbox.oldest_unshipped():
        shipped += [body for _, body in unframe(unshipped[1])]
        outbox.confirm(unshipped[2])
    return shipped


def leftovers(home):
    found = []
    for name in sorted(map(FileName.parse, OutboxFolder(home).names())):
        with OutboxFolder(home).claim(name) as frames:
            found += [body for _, body in unframe(frames or b"")]
    return found


def kept(home):
    return list((home.folder / "shipped").glob("*"))


@given(bodies, st.data())
def test_a_torn_tail_costs_only_the_event_that_was_being_written(written, data):
    cut = data.draw(st.integers(0, len(framed(written))))
    whole = [body for place, body in enumerate(written) if len(framed(written[: place + 1])) <= cut]
    assert [body for _, body in unframe(framed(written)[:cut])] == whole


@given(bodies, st.data())
def test_a_damaged_byte_costs_one_event_and_the_others_keep_their_ids(written, data):
    damaged = bytearray(framed(written))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    read = [
        pair
        for shipment in shipments("s", bytes(damaged))
        for pair in enumerate(shipment.bodies, shipment.first)
    ]
    assert len(read) == len(written) - 1
    assert set(read) < set(enumerate(written))


@given(st.lists(st.binary(max_size=40) | st.just(frame(0, b"x")[:4]) | st.just(bytes(12))), bodies)
def test_noise_before_the_frames_invents_no_event_and_hides_none(noise, written):
    assert list(unframe(b"".join(noise) + framed(written))) == list(enumerate(written))


def test_a_shipment_stays_well_below_the_largest_message():
    written = [b"x" * 200_000] * 5 + [b"y"] * 1200
    packed = list(shipments("s", framed(written)))
    assert max(sum(map(len, shipment.bodies)) for shipment in packed) <= MAX_SHIPMENT_BYTES
    assert [body for shipment in packed for body in shipment.bodies] == written


def test_an_id_is_the_file_and_the_place_in_it(home):
    outbox = Outbox(home, SCOUT)
    first, second = outbox.append(b"a"), outbox.append(b"b")
    assert (first.place, second) == (0, (first.source, 1))


def test_a_file_is_left_alone_until_its_writer_lets_go(home):
    outbox = Outbox(home, SCOUT)
    outbox.append(b"a")
    assert leftovers(home) == []
    outbox.close()
    assert leftovers(home) == [b"a"]


def test_one_shot_files_are_private_and_sort_in_the_order_written(home):
    written = [b"%d" % number for number in range(20)]
    for body in written:
        post(home, SCOUT, body)
    assert leftovers(home) == written
    assert {path.stat().st_mode & 0o777 for path in OutboxFolder(home).path.iterdir()} == {0o600}


def test_threads_share_an_outbox_across_rotations(home, monkeypatch):
    monkeypatch.setattr("ops_bus.outbox.MAX_FILE_BYTES", 1000)
    outbox, written = Outbox(home, SCOUT), [b"%d" % number for number in range(1000)]
    with ThreadPoolExecutor(4) as threads:
        receipts = set(threads.map(outbox.append, written))
    assert len(receipts) == 1000
    assert sorted(ship(outbox)) == sorted(written)
    outbox.close()
    assert len(kept(home)) == len({receipt.source for receipt in receipts}) > 10


def test_a_shipped_file_is_kept_five_minutes_and_then_removed(home, monkeypatch):
    outbox = Outbox(home, SCOUT)
    outbox.append(b"a")
    ship(outbox)
    outbox.close()
    now, uptime = time.time(), time.monotonic()
    for later, files in ((KEEP_SHIPPED - 5, 1), (KEEP_SHIPPED + 5, 0)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        monkeypatch.setattr(time, "monotonic", lambda later=later: uptime + later)
        OutboxFolder(home).tidy()
        assert (len(kept(home)), leftovers(home)) == (files, [])


def test_a_file_shipped_before_the_last_boot_is_sent_again(home):
    outbox = Outbox(home, SCOUT)
    outbox.append(b"a")
    ship(outbox)
    outbox.close()
    os.utime(kept(home)[0], (0, 0))
    OutboxFolder(home).tidy()
    assert leftovers(home) == [b"a"]


def test_a_disk_that_fills_in_mid_write_loses_nothing_and_warns_once(home, monkeypatch, caplog):
    outbox, write = Outbox(home, SCOUT), os.pwrite
    outbox.append(b"before")
    monkeypatch.setattr(os, "pwrite", lambda descriptor, data, offset: write(descriptor, data[:-2], offset))
    outbox.append(b"during")
    assert ship(outbox) == [b"before", b"during"]
    outbox.append(b"still")
    assert ship(outbox) == [b"still"]
    monkeypatch.setattr(os, "pwrite", write)
    outbox.append(b"after")
    outbox.close()
    assert leftovers(home) == [b"after"]
    assert len(caplog.records) == 1


def test_past_its_limits_the_outbox_says_so_and_stops_growing(home, monkeypatch, caplog):
    monkeypatch.setattr("ops_bus.outbox.MAX_FILE_BYTES", 10_000)
    monkeypatch.setattr("ops_bus.outbox.MAX_MEMORY_BYTES", 30_000)
    monkeypatch.setattr("ops_bus.outbox.MAX_WAITING_BYTES", 50_000)
    outbox = Outbox(home, SCOUT)
    receipts = [outbox.append(b"x" * 1000) for _ in range(200)]
    assert receipts[-1] == DROPPED
    assert len(ship(outbox)) == 200 - receipts.count(DROPPED) <= 80
    assert ["at its limit" in caplog.messages[0], "dropped" in caplog.messages[1]] == [True, True]
    assert outbox.append(b"room again") != DROPPED


def test_a_post_warns_that_it_could_not_write(home, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "pwrite", full)
    post(home, SCOUT, b"a")
    assert "cannot write" in caplog.text
    assert leftovers(home) == []


@pytest.mark.parametrize("name", [".DS_Store", "1.agent.a", "x.agent.a.s", "1.king.a.s", "1.agent.a b.s"])
def test_a_stray_file_is_no_outbox(name):
    assert FileName.parse(name) is None


def test_the_outbox_imports_nothing_slow():
    script = "import sys, ops_bus.outbox; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"nats", "asyncio", "msgspec", "logging"} & set(loaded.split())
