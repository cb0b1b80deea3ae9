import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.disk import take_lock
from ops_bus.frames import MAX_SHIPMENT_BYTES, FileName, frame, shipments, unframe
from ops_bus.outbox import DROPPED, Outbox, post
from ops_bus.outbox_folder import KEEP_SHIPPED, OutboxFolder
from ops_bus.reserve import Reserve
from ops_bus.subjects import Role, Sender

SCOUT = Sender(Role.AGENT, "scout")
YEAR = 365 * 86400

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


def losses(home):
    return [name.sender for name in OutboxFolder(home).losses()]


def kept(home):
    return list((home.folder / "shipped").glob("*"))


@given(bodies, st.data())
def test_a_torn_tail_costs_only_the_event_that_was_being_written(written, data):
    cut = data.draw(st.integers(0, len(framed(written))))
    whole = [body for place, body in enumerate(written) if len(framed(written[: place + 1])) <= cut]
    assert [body for _, body in unframe(framed(written)[:cut])] == whole


@given(bodies, st.data())
def test_a_tail_that_a_power_cut_filled_with_zeros_costs_only_itself(written, data):
    whole = framed(written := [body + b"!" for body in written])
    torn = whole[: data.draw(st.integers(0, len(whole)))]
    assert list(unframe(torn.ljust(len(whole) + 4096, b"\0"))) == list(unframe(torn))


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


def shipped_file(home):
    outbox = Outbox(home, SCOUT)
    outbox.append(b"a")
    ship(outbox)
    outbox.close()


def test_with_no_sidecar_a_shipped_file_is_kept_five_minutes(home, monkeypatch):
    shipped_file(home)
    now = time.time()
    for later, files in ((KEEP_SHIPPED - 60, 1), (KEEP_SHIPPED + 5, 0)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        OutboxFolder(home).tidy()
        assert (len(kept(home)), leftovers(home)) == (files, [])


@pytest.mark.parametrize("step", [YEAR, -YEAR])
def test_no_clock_takes_a_shipped_file_from_a_sidecar(home, monkeypatch, step):
    home.subfolder("sidecar")
    shipped_file(home)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + step)
    OutboxFolder(home).tidy()
    OutboxFolder(home).tidy(resend=True)
    assert leftovers(home) == [b"a"]


def test_files_keep_their_order_when_the_clock_is_set_back(home, monkeypatch):
    now = time.time_ns()
    for body, step in ((b"a", YEAR), (b"b", 0), (b"c", -3)):
        monkeypatch.setattr(time, "time_ns", lambda step=step: now + step * 10**9)
        post(home, SCOUT, body)
    assert leftovers(home) == [b"a", b"b", b"c"]


@pytest.fixture
def outbox_is_full(home, monkeypatch):
    """Until `monkeypatch.undo()`, every write to an outbox file is cut short."""
    write = os.pwrite

    def cut_short(descriptor, data, offset):
        is_reserve = os.path.samestat(os.fstat(descriptor), Reserve(home).path.stat())
        return write(descriptor, data if is_reserve else data[:-2], offset)

    return lambda: monkeypatch.setattr(os, "pwrite", cut_short)


def test_a_disk_that_fills_in_mid_write_loses_nothing_and_warns_once(
    home, outbox_is_full, monkeypatch, caplog
):
    outbox = Outbox(home, SCOUT)
    outbox.append(b"before")
    outbox_is_full()
    outbox.append(b"during")
    assert ship(outbox) == [b"before", b"during"]
    outbox.append(b"still")
    assert ship(outbox) == [b"still"]
    monkeypatch.undo()
    outbox.append(b"after")
    outbox.close()
    assert leftovers(home) == [b"after"]
    assert len(caplog.records) == 1


def test_the_reserve_keeps_the_events_of_killed_writers_with_their_ids(home, outbox_is_full, monkeypatch):
    outbox_is_full()
    writers, written = [Outbox(home, SCOUT) for _ in range(2)], {}
    for number in range(6):
        written[writers[number % 2].append(b"%d" % number)] = b"%d" % number
    for writer in writers:
        writer.abandon()
    folder = OutboxFolder(home)
    Reserve(home).empty_into(folder)
    assert folder.names() == []
    monkeypatch.undo()
    for _ in range(2):
        Reserve(home).empty_into(folder)
    found = [
        ((FileName.parse(path.name).source, place), body)
        for path in folder.path.iterdir()
        for place, body in unframe(path.read_bytes())
    ]
    assert sorted(found) == sorted(written.items())
    assert not any(Reserve(home).path.read_bytes())
    assert losses(home) == []


def test_a_flood_leaves_room_for_an_ending_and_its_loss_is_marked(home, outbox_is_full, monkeypatch, caplog):
    outbox_is_full()
    outbox = Outbox(home, SCOUT)
    for _ in range(50):
        outbox.append(b"t" * 100_000)
    outbox.append(ending := b"e" * 100_000, durable=True)
    assert outbox.at_risk and losses(home) == []
    outbox.close()
    monkeypatch.undo()
    Reserve(home).empty_into(OutboxFolder(home))
    assert leftovers(home)[-1] == ending
    assert "events of scout are lost" in caplog.messages[-1]
    assert [losses(home), losses(home)] == [[SCOUT], []]


@pytest.mark.parametrize("rescue", ["the bus", "the disk", None])
def test_events_in_memory_alone_are_lost_unless_something_takes_them(home, rescue):
    Reserve(home).path.mkdir()
    OutboxFolder(home).path.write_text("in the way")
    outbox = Outbox(home, SCOUT)
    outbox.append(b"a")
    if rescue == "the bus":
        assert ship(outbox) == [b"a"]
    elif rescue == "the disk":
        OutboxFolder(home).path.unlink()
        outbox.close()
        assert leftovers(home) == [b"a"]
    outbox.abandon()  # As when it is killed.
    assert losses(home) == ([] if rescue else [SCOUT])


def test_a_frozen_holder_of_the_reserve_does_not_stop_a_writer(home, outbox_is_full):
    Reserve(home).set_aside()
    outbox_is_full()
    outbox = Outbox(home, SCOUT)
    with Reserve(home).path.open() as held:
        assert take_lock(held.fileno())
        for _ in range(1000):
            outbox.append(b"a")
    assert ship(outbox) == [b"a"] * 1000


def test_past_its_limits_the_outbox_says_so_and_stops_growing(home, monkeypatch, caplog):
    monkeypatch.setattr("ops_bus.outbox.MAX_FILE_BYTES", 10_000)
    monkeypatch.setattr("ops_bus.outbox.MAX_MEMORY_BYTES", 30_000)
    monkeypatch.setattr("ops_bus.outbox_folder.MAX_FOLDER_BYTES", 50_000)
    outbox = Outbox(home, SCOUT)
    receipts = [outbox.append(b"x" * 1000) for _ in range(200)]
    assert receipts[-1] == DROPPED
    assert len(ship(outbox)) == 200 - receipts.count(DROPPED) <= 80
    assert ["at its limit" in caplog.messages[0], "dropped" in caplog.messages[1]] == [True, True]
    assert outbox.append(b"room again") != DROPPED
    assert losses(home) == [SCOUT]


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
