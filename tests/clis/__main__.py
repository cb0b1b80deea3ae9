"""Plays the table against a real watch, and judges every night in the morning."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click

from tests.clis import jobs as job_nights
from tests.clis import recoveries, reviews, sandbox, table, verdict
from tests.clis.morning import settled_record, tell
from tests.clis.night import CONFIG, Night, Shift
from tests.clis.stage import Stage
from tests.support.watch import Watch

CORES = os.cpu_count()
NIGHTS = (*recoveries.NIGHTS, *table.NIGHTS, *job_nights.NIGHTS, *reviews.NIGHTS)

# What `.ci/run` plays.
QUICK = (
    r"/(attached|wrapped)/(healthy|call-then-empty|bad-key)$|/imported/(healthy|subagent)$"
    r"|^(claude-code|codex)/.*/(subagent|sigkill|stop|spend-limit|mcp)$|^gemini/wrapped/nudge$"
    r"|^(claude-code|codex)/reviewer/confined$"
    r"|^(claude-code|codex)/wrapped/retry-(check|kill)$|^opencode/wrapped/retry-check$"
    r"|^gemini/wrapped/retry-bad-key-text$|^claude-code/job/runs-resume$"
)


@click.command()
@click.option("--only", default="", help="A regular expression for PROGRAM/WAY/TITLE, or `quick`.")
@click.option("--mode", type=click.Choice(["idle", "busy", "down"]), default="idle")
@click.option("--jobs", default=3 * CORES, help="Nights at a time.")
@click.option("--keep", is_flag=True, help="Keep the nights' folders, even if all are right.")
def main(only, mode, jobs, keep):
    sandbox.enter()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # After `&`, the wrappers too would ignore it.
    pattern = QUICK if only == "quick" else only
    chosen = [night for night in NIGHTS if re.search(pattern, night.name)]
    nights = [night for night in chosen if not (night.live and mode == "down")]
    if not nights:
        raise click.UsageError(f"no night to play matches {only!r}")
    folder, began = Path(tempfile.mkdtemp(prefix="clis-")), time.monotonic()
    of_agents = [night for night in nights if isinstance(night, Night)]
    of_reviewers = [night for night in nights if not isinstance(night, Night)]
    with ExitStack() as stack:
        for _ in range(CORES if mode == "busy" else 0):
            burner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(burner.kill)
        wrong = report(*play(of_agents, folder, mode, jobs)) if of_agents else 0
        wrong += play_reviews(of_reviewers, folder, min(jobs, CORES))
    if left_out := len(chosen) - len(nights):
        click.echo(f"{left_out} nights need the service during the night, and were left out.")
    click.echo(
        f"{len(nights) - wrong} of {len(nights)} nights are right ({mode}, {time.monotonic() - began:.0f} s)."
    )
    if keep or wrong:
        click.echo(f"The nights are kept in {folder}, and the watch's home is {folder / 'watch'}.")
    else:
        shutil.rmtree(folder)
    sys.exit(bool(wrong))


def play(nights, folder, mode, jobs):
    watch = Watch(folder / "watch", CONFIG + "".join(night.config() for night in nights))
    shifts = []

    def play_one(night):
        stage = Stage(night.program, night.steps, folder / night.name)
        its_watch = Watch(stage.folder / "watch") if night.has_own_watch else watch
        shift = Shift(night, stage, its_watch, is_watched=mode != "down")
        shifts.append(shift)
        shift.play()
        print(".", end="", file=sys.__stderr__, flush=True)  # `read` borrows the usual streams.

    with ExitStack() as stack:
        stack.callback(watch.down)
        stack.callback(close_stages, shifts)
        if mode != "down":
            watch.up()
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(play_one, nights))
        click.echo(err=True)
        watch.up()
        return sorted(shifts, key=lambda shift: shift.night.name), *settled_record(
            {each.watch for each in shifts}
        )


def play_reviews(nights, folder, jobs):
    """Each has a watch of its own, since a watch has one reviewer. Returns how many are wrong."""
    with ThreadPoolExecutor(jobs) as pool:
        played = pool.map(lambda night: night.faults(folder / night.name), nights)
        return sum(tell(night.name, "", faults) for night, faults in zip(nights, played, strict=True))


def close_stages(shifts):
    """Not before the morning, since a last hook may outlive its program."""
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(Shift.close, shifts))


def report(shifts, runs, incidents):
    """Prints each night, and returns how many are wrong."""
    wrong = 0
    for shift in shifts:
        wrong += tell(shift.night.name, shift.night.state, list(verdict.faults(shift, runs, incidents)))
    gaps = Counter(gap for shift in shifts for gap, _ in verdict.gaps(shift))
    for gap, count in gaps.items():
        click.echo(f"{gap.program.name}, in {count} nights: {gap.reason}.")
    return wrong


if __name__ == "__main__":
    main()
