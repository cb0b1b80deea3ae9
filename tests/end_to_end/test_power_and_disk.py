"""Endings and findings outlast a power cut and a full disk."""

import os
import shutil
import subprocess
import sys

import pytest

import ops_agents
import ops_bus
from ops_bus.client import shipper
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded
from ops_bus.frames import unframe
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.reserve import Reserve
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from tests.support.bus import local_bus
from tests.support.power import Disk, lose_stream
from tests.support.processes import eventually
from tests.support.timeline import incidents
from tests.support.watch import COMMAND, FREE_PORT, QUICK, watching


def states(watch):
    return {run.agent: run.state for run in watch.rows(Run)}


def test_what_the_server_had_acknowledged_comes_back_after_a_cut_and_a_long_night(home, monkeypatch):
    disk, folder, tokens = Disk(monkeypatch), OutboxFolder(home), []
    with local_bus(home):
        with ops_agents.leg("scout") as leg:
            leg.finding("Broken")
            leg.done()
        with ops_agents.leg("chain") as leg:
            leg.handoff({"page": 7}, start=tokens.append)
    disk.cut(folder.path, folder.shipped, home.folder / "handoffs")
    lose_stream(home)
    for path in folder.spent():
        os.utime(path, (0, 0))
    with watching(home.folder, QUICK) as watch:
        with ops_agents.leg("chain", resume=tokens[0]) as leg:
            assert leg.checkpoint == {"page": 7}
            leg.done()
        eventually(lambda: states(watch) == {"scout": "done", "chain": "done"})
        assert [(each.title, each.sightings) for each in watch.rows(Finding)] == [("Broken", 1)]


def test_a_finding_and_an_ending_are_synced_when_their_call_returns_and_a_turn_is_not(home, monkeypatch):
    disk = Disk(monkeypatch)
    with ops_agents.leg("scout") as leg:
        syncs = []
        for call in (leg.turn, leg.finding, leg.turn, leg.done):
            call("Some words")
            syncs.append(disk.syncs)
    assert syncs == [0, 1, 1, 2]


def test_a_burst_of_findings_shares_its_syncs_and_loses_none(home, monkeypatch):
    monkeypatch.setattr(shipper, "SYNCS_A_SECOND", 0)
    monkeypatch.setattr(shipper, "SYNC_REST_AFTER", 3600)
    disk = Disk(monkeypatch)
    written = [*(FindingRaised(title=str(number)) for number in range(50)), LegEnded(run="r", outcome="done")]
    with ops_bus.connect("scout") as client:
        for event in written:
            client.publish(event)
    disk.cut(folder := OutboxFolder(home).path)
    (file,) = folder.iterdir()
    assert ([codec.decode(body) for _, body in unframe(file.read_bytes())], disk.syncs) == (written, 1)


FULL_DISK = """
set -e
mount -t tmpfs -o size=8m,mode=700 none "$OPS_CONSOLE_HOME"
cd "$OPS_CONSOLE_HOME"
printf %s "$CONFIG" > config.toml
"$@" run --agent before -- true
cat /dev/zero > fill || true
"$@" run --agent during -- sh -c 'exit 3' || echo "status $?"
"$1" -c "$KILLED_LEG" || true
rm fill
cp -a . "$COPY"
"""
KILLED_LEG = """
import os, ops_agents
leg = ops_agents.leg("python").__enter__()
leg.finding("Broken")
leg.done()
os.kill(os.getpid(), 9)
"""


def test_runs_that_end_on_a_full_disk_are_recorded_once_there_is_room(home, tmp_path):
    alone = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    given = {"CONFIG": FREE_PORT, "KILLED_LEG": KILLED_LEG, "COPY": str(tmp_path / "copy")}
    command = [*alone, "sh", "-c", FULL_DISK, "sh", *COMMAND]
    ran = subprocess.run(command, env=os.environ | given, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "status 3\n"), ran.stderr
    assert ran.stderr.count("reserve instead") == 2
    with watching(tmp_path / "copy") as watch:
        eventually(lambda: states(watch) == {"before": "done", "during": "failed", "python": "done"})
        assert [each.title for each in watch.rows(Finding)] == ["Broken"]


def test_events_that_nothing_could_hold_are_a_blind_spot(home):
    Reserve(home).path.mkdir()
    OutboxFolder(home).path.write_text("in the way")
    subprocess.run([sys.executable, "-c", KILLED_LEG], capture_output=True)
    OutboxFolder(home).path.unlink()
    with watching(home.folder) as watch:
        (blind_spot,) = eventually(lambda: incidents(watch, "blind_spot"))
        assert "events of agent python were lost" in blind_spot.reason
        assert blind_spot.reason in [
            spot["text"] for spot in watch.json("report", status=None)["blind_spots"]
        ]
