"""Commands over a year of history, each as a process of its own. `OPS_YEAR` names a year that was kept."""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from ops_bus.formatting import DAY
from ops_console.search.index import FOLDER
from tests.benchmarks.figure import Figure
from tests.support.watch import COMMAND, Watch
from tests.support.year import CONFIG, RARE_WORD, RUNS, Year

LONG_PAST = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 200 * DAY))
# What is timed: its name, its arguments, and a text that its answer must have.
COMMANDS = (
    ("`runs search` for a word that was said once", ["runs", "search", RARE_WORD], f"a {RARE_WORD}"),
    ("`runs search` for the commonest word", ["runs", "search", "the"], "shop-fixer"),
    ("`runs search` for a phrase", ["runs", "search", "no space left on device"], "rsync"),
    ("`runs search` for a phrase that nobody said", ["runs", "search", "the class is left-padded"], "No run"),
    ("`report` of the last night", ["report"], "shop-fixer"),
    ("`report` of a night long past", ["report", "--night", LONG_PAST], "100% watched"),
    ("`report --since 7d`", ["report", "--since", "7d"], "shop-fixer"),
    ("`report --since 7d --markdown`", ["report", "--since", "7d", "--markdown"], "shop-fixer"),
    ("`agents list`", ["agents", "list"], "30 agents"),
    ("`agents show`", ["agents", "show", "shop-fixer"], "Latest runs"),
)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        kept = os.environ.get("OPS_YEAR")
        watch = Watch(Path(kept), CONFIG) if kept else Year(Path(folder)).live()
        index = watch.home.folder / FOLDER
        shutil.rmtree(index, ignore_errors=True)
        seconds, used = _timed(watch, *COMMANDS[0][1:])
        yield Figure(f"The first search among {RUNS:,} runs, which makes the index", seconds, "s")
        yield Figure("  of the processor", used, "s")
        for name, path in (("record", watch.home.database), ("output", watch.home.output), ("index", index)):
            size = sum(file.stat().st_size for file in [path, *path.glob("*")])
            yield Figure(f"The size of the {name}", size / 1e6, "MB")
        for name, *command in COMMANDS:
            seconds, used = map(median, zip(*(_timed(watch, *command) for _ in range(5)), strict=True))
            yield Figure(name, seconds, "s", at_most=1)
            yield Figure("  of the processor", used, "s")


def _timed(watch, arguments, expected):
    began, used = time.perf_counter(), _childrens_seconds()
    result = subprocess.run([*COMMAND, *arguments], env=watch.environment, capture_output=True, text=True)
    assert expected in result.stdout, result.stdout + result.stderr
    return time.perf_counter() - began, _childrens_seconds() - used


def _childrens_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
