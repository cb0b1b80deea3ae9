"""A sidecar that is killed at any point, and a host that loses power."""

import os
from collections import Counter
from itertools import count

import pytest

from ops_agents.hooks.spool import NOTES, PROGRESS
from ops_bus import disk, outbox
from ops_bus.events.runs import StopOrdered
from ops_bus.home import Home
from ops_bus.outbox import FileName, OutboxFolder
from ops_console.kernel.bookkeeping import OutboxProgress
from ops_console.rules.runs.rows import Run
from tests.support.sessions import Cli, Night
from tests.support.transcripts import ClaudeFile, text, tool_use


class Killed(BaseException):
    pass


@pytest.fixture
def fuse(monkeypatch):
    """Once `fuse.left` more changes to the disk have been made, no further one is."""

    class Fuse:
        left = float("inf")

    def counted(change):
        def call(*args, **options):
            Fuse.left -= 1
            if Fuse.left < 0:
                raise Killed
            return change(*args, **options)

        return call

    for name in ("replace", "remove", "pwrite"):
        monkeypatch.setattr(os, name, counted(getattr(os, name)))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(outbox.Reserve, "set_aside", lambda _: None)
    return Fuse


def session(home, has_transcript):
    """Leaves the notes and the transcript of a session, and yields wherever the sidecar is to look."""
    file = ClaudeFile(home.folder.with_suffix(".jsonl"))
    cli = Cli(home, transcript=file.user().path if has_transcript else None).begin()
    file.reply("m1", tool_use("a")).result("a").reply("m2", tool_use("b")).result("b")
    cli.tool(), cli.tool(), cli.PreCompact(trigger="auto")
    yield
    file.reply("m3", text(""))
    cli.stop("")
    file.reply("m4", text("Done."))
    cli.stop("Done."), cli.SessionEnd()
    yield


def ship_leftovers(night):
    folder = OutboxFolder(night.home)
    for name in sorted(map(FileName.parse, folder.names())):
        night.ship(name.sender.name, name.source, (folder.path / str(name)).read_bytes())


def played(home, fuse, has_transcript, changes):
    """What the record holds of the session, and whether the sidecar was killed on the way."""
    night, was_killed = Night(home), False
    for _ in session(home, has_transcript):
        fuse.left = changes
        try:
            night.run()
        except Killed:
            was_killed, fuse.left = True, float("inf")
            ship_leftovers(night)
            night.restart_sidecar()
            night.run()
        changes, fuse.left = fuse.left, float("inf")
    run, sources = night.timeline.get(Run, "s1"), night.timeline.rows(OutboxProgress)
    assert all(len(each.ranges) == 1 and each.ranges[0][0] == 0 for each in sources), "events are missing"
    kinds = Counter(entry.type for entry in night.timeline.commit().entries(run="s1"))
    del kinds["usage"]  # A restarted sidecar may repeat one, which counts once by its message's id.
    counts = run.state, run.turns, run.tool_calls, run.compactions, run.nudges
    return (counts, run.tokens, kinds), was_killed


@pytest.mark.parametrize(
    ("has_transcript", "file_bytes"),
    [(False, outbox.MAX_FILE_BYTES), (True, 1)],
    ids=["notes alone", "a transcript, and a new outbox file for each event"],
)
def test_all_counts_once_wherever_the_sidecar_is_killed(
    tmp_path, monkeypatch, fuse, has_transcript, file_bytes
):
    monkeypatch.setattr(outbox, "MAX_FILE_BYTES", file_bytes)
    expected, _ = played(Home.at(tmp_path / "whole"), fuse, has_transcript, float("inf"))
    assert expected[0] == ("done", 4 if has_transcript else 2, 2, 1, 1)
    for changes in count():
        found, was_killed = played(Home.at(tmp_path / str(changes)), fuse, has_transcript, changes)
        assert found == expected, f"killed after {changes} changes"
        if not was_killed:
            break
    assert changes > 20


@pytest.fixture
def synced(home, monkeypatch):
    """The folder of each file that is synced."""
    folders = []

    def fsync(descriptor):
        files = (each for each in home.folder.rglob("*") if each.is_file())
        status = os.fstat(descriptor)
        folders.extend(each.parent.name for each in files if os.path.samestat(each.stat(), status))

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(disk, "sync", fsync)
    return folders


def test_work_in_progress_waits_for_no_disk(home, synced):
    night, cli = Night(home), Cli(home).begin()
    cli.PreToolUse(), cli.tool(), cli.stop(""), cli.tool(), cli.stop("Done.", agent_id="a-subagent")
    assert synced == []
    night.run()
    synced.clear()
    cli.tool()
    assert (night.run().state, synced) == ("running", [])


@pytest.mark.parametrize("event", ["Stop", "StopFailure", "SessionEnd"])
def test_an_ending_is_synced_in_its_note_and_again_before_that_is_removed(home, synced, monkeypatch, event):
    night, cli = Night(home), Cli(home).begin()
    night.run()
    getattr(cli, event)(last_assistant_message="Done.")
    assert synced == [NOTES]
    remove = os.remove
    monkeypatch.setattr(os, "remove", lambda path: (synced.append("removed"), remove(path)))
    night.relay.publish_notes()
    assert synced[-2:] == [PROGRESS, "removed"]


def test_the_end_of_a_leg_is_synced_before_its_progress_forgets_it(home, synced):
    night, cli = Night(home), Cli(home).begin()
    cli.stop("Done."), cli.SessionEnd()
    night.relay.publish_notes()
    synced.clear()
    assert (night.run().state, synced) == ("done", [PROGRESS, "outbox", PROGRESS])


def test_a_halt_at_a_tool_is_an_ending_too(home, synced):
    night, cli = Night(home), Cli(home).begin()
    night.run()
    night.timeline.operator(StopOrdered(run="s1"))
    night.run()
    assert (cli.PreToolUse()["continue"], synced) == (False, [NOTES])
