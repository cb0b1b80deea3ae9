"""`runs logs`: a run's output, whole or as it comes."""

import socket
import sys
import time
from collections.abc import Iterator

import click
import psutil

from ops_agents.output.file import remark
from ops_bus.home import Home
from ops_console.cli.access import find, read, warn_if_stale
from ops_console.cli.options import command, ids_of, wants_json
from ops_console.cli.output import say_json, to_json, warn
from ops_console.queries.output import Output, kept_stamp, output_of
from ops_console.queries.runs import legs_of
from ops_console.queries.views import View
from ops_console.queries.watch import why_unknown
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record

_LOOK_EVERY = 0.1


@command("logs", "runs logs r-4wg", "runs logs r-4wg --follow", "runs logs r-4wg --raw | jq .type")
@click.argument("typed", metavar="RUN", shell_complete=ids_of("run"))
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the run ends.")
@click.option("--raw", is_flag=True, help="Print an agent CLI's JSON stream as JSON.")
def logs(typed: str, follow: bool, raw: bool) -> None:
    """Print a run's output, with secrets masked.

    If this host has no file of it, prints the excerpts in the record, and says where the rest is. JSON keys:
    run, text, source (file or record), left_out_bytes, note. With `--follow`, each addition is one line of
    JSON.
    """
    warn_if_stale()
    run, begun = find(Run, typed), ""
    for output, is_last in _pieces(run, follow=follow, raw=raw):
        text = output.text + (f"{output.unfinished}\n" if is_last and output.unfinished else "")
        if not wants_json():
            begun = _print_on(begun, text + ("" if is_last else output.unfinished))
        elif not follow:
            say_json(_view(run, output, text))
        elif text or is_last:
            click.echo(to_json(_view(run, output, text), indent=None))
    if output.note and not wants_json():  # Beside a whole file it is no part of the answer.
        click.echo(remark(output.note), nl=False, err=output.source == "file")


def _pieces(run: Run, *, follow: bool, raw: bool) -> Iterator[tuple[Output, bool]]:
    """Each with whether it is the last. The run's state is read first, so nothing can come after that."""
    home, output, seen = Home.find(), None, None
    while True:
        with read() as record, record.snapshot():
            run = record.find(Run, run.id)
            is_last = not follow or not run.is_open or _is_over_unseen(home, record, run)
            now = kept_stamp(home, run.id), run
            if is_news := is_last or now != seen:
                output, seen = output_of(home, record, run, output, raw=raw), now
        if output and is_news:  # With the record closed, since a pager may keep us waiting.
            yield output, is_last
        if is_last:
            return
        time.sleep(_LOOK_EVERY)


def _is_over_unseen(home: Home, record: Record, run: Run) -> bool:
    """With the watch down, the record would never say that the run has ended."""
    legs = legs_of(record, run)[-1:]
    if any(leg.pid and leg.host == socket.gethostname() and psutil.pid_exists(leg.pid) for leg in legs):
        return False
    if why := why_unknown(home, record):
        warn(f"It is not known whether the run goes on: {why}.")
    return bool(why)


def _print_on(begun: str, text: str) -> str:
    """`begun` is the unfinished line that has been printed, and with which the text may start again."""
    if begun.startswith(text):
        return begun
    click.echo(text.removeprefix(begun) if text.startswith(begun) else _in_place_of(text), nl=False)
    return text.rpartition("\n")[2]


def _in_place_of(text: str) -> str:
    """A progress bar stays on its line on a terminal."""
    return f"\r\x1b[K{text}" if sys.stdout.isatty() else f"\n{text}"


def _view(run: Run, output: Output, text: str) -> View:
    return {
        "run": run.id,
        "text": text,
        "source": output.source,
        "left_out_bytes": output.left_out,
        "note": output.note,
    }
