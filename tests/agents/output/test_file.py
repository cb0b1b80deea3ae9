"""A run's file, and the folder of all of them."""

import os
import time
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.output.file import OutputFile, read_kept
from ops_agents.output.folder import Limits, file_of, files_by_run, path_of, sweep
from ops_bus.config.service import RecordTable

LIMIT = 2000


@pytest.fixture
def file(tmp_path):
    return OutputFile(tmp_path / "r1.log", "r1", LIMIT)


@given(batches=st.lists(st.integers(0, 700), min_size=1, max_size=12))
def test_both_ends_are_kept_within_the_limit_and_the_rest_is_counted(file, batches):
    file.path.unlink(missing_ok=True)
    file, lines, written = OutputFile(file.path, "r1", LIMIT), map("line {}\n".format, count()), b""
    for size in batches:
        text = "".join(islice(lines, size))
        file.add(text)
        written += text.encode()
        kept = read_kept(file.path)
        assert file.path.stat().st_size <= LIMIT
        assert written.startswith(kept.head) and written.endswith(kept.tail)
        assert len(kept.head) + kept.left_out + len(kept.tail) == len(written)
        if kept.left_out:
            assert len(kept.head) > LIMIT // 5 and len(kept.tail) > LIMIT * 0.45
            assert kept.head.endswith(b"\n") and kept.tail.startswith(b"line ")


def test_a_reader_goes_on_from_its_position_after_a_cut(file):
    lines = [f"line {number}\n" for number in range(260)]
    file.add("".join(lines[:200]))
    *_, position = read_kept(file.path).since(0)
    file.add("".join(lines[200:]))
    kept = read_kept(file.path)
    assert kept.left_out and kept.since(position)[0].decode() == "".join(lines[200:])
    assert b" of output left out here]\n" in kept.since(0)[0]


def test_an_unfinished_line_is_replaced(file):
    file.add("begun\n", "10%")
    assert read_kept(file.path).since(0)[:2] == (b"begun\n", b"10%")
    file.add("100%\n")
    assert read_kept(file.path).since(0)[:2] == (b"begun\n100%\n", b"")


def test_the_last_room_on_a_disk_is_left_to_the_command_and_the_gap_is_marked(file, monkeypatch):
    file.add("before\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "statvfs", lambda path: os.statvfs_result((4096, 4096, 10**6, 9, 9, 0, 0, 0, 0, 0)))
        file.add("lost\n")
    file.add("after\n")
    kept = read_kept(file.path)
    assert kept.has_failed
    assert kept.tail.decode().split("\n") == [
        "before",
        "",
        "[ops-console: some output could not be kept here: the disk is nearly full]",
        "after",
        "",
    ]


@pytest.mark.parametrize("run", ["r-1", "../../up", "Nightly/ünï", "x" * 150])
def test_any_id_has_a_private_file_in_the_folder(home, run):
    file_of(home, RecordTable(), run).add("said\n")
    path = path_of(home, run)
    assert (path.parent, path.stat().st_mode & 0o777, list(files_by_run(home))) == (home.output, 0o600, [run])


@pytest.mark.parametrize(
    ("of_all", "age", "left"), [(10**6, 250, "012"), (35_000, 9999, "01"), (1, 9999, "0")]
)
def test_the_oldest_files_go_first(home, of_all, age, left):
    home.output.mkdir()
    for number in range(5):
        (path := home.output / str(number)).write_bytes(bytes(10_000))
        os.utime(path, (time.time() - 100 * number,) * 2)
    sweep(home.output, Limits(10_000, of_all, age))
    assert sorted(each.name for each in home.output.iterdir()) == list(left)
