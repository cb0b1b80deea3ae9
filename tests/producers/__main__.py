"""Plays real producers of OpenTelemetry against a real watch, and judges every night in the morning."""

import os
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tests.clis import sandbox
from tests.clis.morning import settled_record, tell
from tests.producers.night import CONFIG
from tests.producers.producers import FOLDER
from tests.producers.table import NIGHTS
from tests.support.processes import eventually
from tests.support.watch import watching


@click.command()
@click.option("--only", default="", help="A regular expression for PRODUCER/WAY/TITLE.")
@click.option("--jobs", default=2 * os.cpu_count(), help="Nights at a time.")
@click.option("--keep", is_flag=True, help="Keep the nights' folders, even if all are right.")
def main(only, jobs, keep):
    sandbox.enter(FOLDER, "producers")
    nights = [night for night in NIGHTS if re.search(only, night.name)]
    if not nights:
        raise click.UsageError(f"no night to play matches {only!r}")
    folder, began = Path(tempfile.mkdtemp(prefix="producers-")), time.monotonic()
    faults = play(nights, folder, jobs)
    nights.sort(key=lambda night: night.name)
    wrong = sum(tell(night.name, ", ".join(night.states), faults[night.name]) for night in nights)
    click.echo(f"{len(nights) - wrong} of {len(nights)} nights are right ({time.monotonic() - began:.0f} s).")
    if keep or wrong:
        click.echo(f"The nights are kept in {folder}, and the watch's home is {folder / 'watch'}.")
    else:
        shutil.rmtree(folder)
    sys.exit(bool(wrong))


def play(nights, folder, jobs):
    """The faults of each night, by its name."""
    with watching(folder / "watch", CONFIG + "".join(night.config() for night in nights)) as watch:
        url = eventually(lambda: watch.json("status")["otlp_url"])
        with ThreadPoolExecutor(jobs) as pool:
            played = [pool.submit(night.play, folder, watch, url) for night in nights]
            for each in played:
                each.add_done_callback(lambda _: click.echo(".", nl=False, err=True))
        click.echo(err=True)
        record = settled_record([watch])
    return {
        night.name: [repr(each.exception())] if each.exception() else [*night.faults(each.result(), *record)]
        for night, each in zip(nights, played, strict=True)
    }


if __name__ == "__main__":
    main()
