"""`ops-console import` on copies of real transcripts, from the command's start until all is in the record."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from ops_console.rules.runs.rows import Run
from tests.benchmarks.figure import Figure
from tests.support.paths import SHARED_DATA
from tests.support.transcripts import expected_counts
from tests.support.watch import watching

IDS = re.compile(rb'("(?:id|sessionId|turn_id|uuid|parentUuid|call_id|tool_use_id)": ?")')


def measure():
    if not SHARED_DATA.exists():
        print(f"  no transcripts at {SHARED_DATA}")
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rate, _ = imported(folder / "many", *many_files(folder / "files", copies=20))
        yield Figure("import of 540 transcripts", rate, "MB/s", at_least=10)
        _, small = imported(folder / "small", *one_file(folder / "small.jsonl", copies=10))
        rate, large = imported(folder / "large", *one_file(folder / "large.jsonl", copies=100))
        yield Figure("import of one transcript of 270 MB", rate, "MB/s", at_least=10)
        yield Figure("its peak memory", large, "MB")
        yield Figure("the same, against that for a tenth of the file", large / small, "times", at_most=1.25)


def copy_of(name, number):
    """With ids of its own, so that nothing in it is passed over as already known."""
    return IDS.sub(rb"\g<1>%d-" % number, (SHARED_DATA / "transcripts" / name).read_bytes())


def many_files(folder, copies):
    folder.mkdir()
    expected = expected_counts(SHARED_DATA)
    for number in range(copies):
        for name in expected:
            (folder / f"{number}-{name.replace('/', '-')}").write_bytes(copy_of(name, number))
    return folder, copies * sum(counts.turns for counts in expected.values())


def one_file(path, copies):
    name = "claude-code/spotter-long.jsonl"
    with path.open("wb") as file:
        file.writelines(copy_of(name, number) for number in range(copies))
    return path, copies * expected_counts(SHARED_DATA)[name].turns


def imported(home, path, turns):
    """Megabytes a second, and the command's peak memory."""
    size = sum(map(os.path.getsize, path.iterdir() if path.is_dir() else [path]))
    with watching(home, config="") as watch:
        began, peak = time.perf_counter(), 0
        with watch.spawn("import", path, stdout=subprocess.DEVNULL) as command:
            process = psutil.Process(command.pid)
            while command.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        seconds = time.perf_counter() - began
        assert sum(run.turns for run in watch.rows(Run)) == turns
    return size / 1e6 / seconds, peak / 1e6
