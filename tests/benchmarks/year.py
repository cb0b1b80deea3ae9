"""Commands over a year of history, each as a process of its own.

`OPS_YEAR` names a year that was kept. The year with heartbeats and labels is then kept in it, as `labelled`.
"""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from ops_bus.formatting import DAY
from ops_console.rules.runs.rows import Run
from ops_console.search.index import FOLDER
from tests.benchmarks.figure import Figure
from tests.support.labelled_year import LabelledYear
from tests.support.terminal import on_terminal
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
SCREENFUL = 50  # Lines.
LISTS = (
    "runs list",
    "runs list --json",
    "runs list --state done --state failed",
    "runs list --agent shop-fixer",
    "runs list --since 200d",
    "incidents list",
    "findings list",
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
            yield from _figures(name, 1, _timed, watch, *command)
        yield from _lists(watch)
        yield from _calibrations(watch)


def _lists(watch):
    for command in LISTS:
        yield from _figures(f"`{command} | head`", 0.5, _into_head, watch, command.split())
    for width in (80, 160):
        name = f"`runs list` to its first screenful, {width} columns wide"
        seconds = median(_until_shown(watch, ["runs", "list"], width, "\n", SCREENFUL) for _ in range(5))
        yield Figure(name, seconds, "s", at_most=0.5)
    oldest = watch.rows(Run, limit=1)[0].id
    for command in LISTS[:2]:
        yield from _figures(f"`{command}` to its end", 2, _timed, watch, command.split(), oldest)


def _calibrations(plain):
    folder = plain.home.folder / "labelled"
    watch = Watch(folder, CONFIG) if folder.exists() else LabelledYear(folder).live()
    yield from _figures("`calibrate`, with no heartbeats", 5, _timed, plain, ["calibrate"], "No proposal")
    for command, bound in (("calibrate", 5), ("calibrate same_call", 1)):
        name = f"`{command}`, with heartbeats and labels, pruned"
        yield from _figures(name, bound, _timed, watch, command.split(), "REAL CAUGHT")
    for name, text, bound in (("its progress bar", "Calibrating", 0.5), ("its end", "replay --config", 5)):
        seconds = median(_until_shown(watch, ["calibrate"], 120, text) for _ in range(3))
        yield Figure(f"`calibrate` on a terminal, to {name}", seconds, "s", at_most=bound)


def _figures(name, bound, timed, *arguments):
    seconds, used = map(median, zip(*(timed(*arguments) for _ in range(5)), strict=True))
    yield Figure(name, seconds, "s", at_most=bound)
    yield Figure("  of the processor", used, "s")


def _into_head(watch, arguments):
    """Until the command has ended, since a shell waits for that."""
    began, used = time.perf_counter(), _childrens_seconds()
    with watch.spawn(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert all(process.stdout.readline() for _ in range(SCREENFUL))
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    return time.perf_counter() - began, _childrens_seconds() - used


def _until_shown(watch, arguments, width, text, times=1):
    began = time.monotonic()
    with on_terminal([*COMMAND, *arguments], watch.environment, (width, SCREENFUL)) as terminal:
        return terminal.expect_match(rf"(?s)\A(?>.*?{text}){{{times}}}")[0] - began


def _timed(watch, arguments, expected):
    began, used = time.perf_counter(), _childrens_seconds()
    result = subprocess.run([*COMMAND, *arguments], env=watch.environment, capture_output=True, text=True)
    assert expected in result.stdout, result.stdout + result.stderr
    return time.perf_counter() - began, _childrens_seconds() - used


def _childrens_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
