"""`runs search`: the runs whose cause, replies, calls or output have a text."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext

import click
from rich.cells import cell_len

from ops_bus.formatting import LOCAL, counted, format_timestamp
from ops_bus.home import Home
from ops_console.cli.access import read, warn_if_stale
from ops_console.cli.errors import BadInput
from ops_console.cli.options import command, since_option
from ops_console.cli.output import progress_bar, say, say_json, say_rows, warn
from ops_console.search.hits import DEFAULT_LIMIT, LOOSE, MAX_LINE, Hit, search
from ops_console.search.index import Index
from ops_console.search.matching import queries_for
from ops_console.text import one_line

COLUMNS = ("run", "agent", "at", "text")
_NARROWEST = 30


@command(
    "search",
    "runs search left-pad",
    """runs search "KeyError: 'region'" --since 7d""",
    "runs search no space left --agent backup --json",
    # A text may begin with a dash, and `-h` would be found in the middle of `-Wshadow`.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--agent", default="", help="Only this agent's runs.")
@since_option
@click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help=f"Only the newest runs, this many. By default {DEFAULT_LIMIT}.",
)
def search_runs(words: tuple[str, ...], agent: str, since: float | None, limit: int | None) -> None:
    """Find a text in causes, replies, calls and output.

    Lists each run once, with its newest matching line. The text may be part of a word; case and accents do
    not matter, and no character is special. JSON keys: run, agent, at, text.
    """
    if words == ("-h",):
        say(click.get_current_context().get_help())
        return
    with BadInput.instead_of(ValueError):
        queries = queries_for(typed := " ".join(words))
    with read() as record:
        index = _caught_up(Index(Home.find(), record))
        most = DEFAULT_LIMIT if limit is None else limit
        results = search(record, index, queries, agent=agent, since=since, limit=most)
    warn_if_stale()
    if results.is_loose:
        warn(LOOSE)
    among = (f" of {agent}" if agent else "") + ("" if since is None else " since then")
    say_json([hit.view() for hit in results.hits])
    empty = "" if results.has_more else f"No run{among} has the text: {one_line(typed)}"
    say_rows(_rows(results.hits), COLUMNS, empty)
    if results.has_more and limit is None:
        warn(f"These are the newest {counted(most, 'run')} that have it. --limit lists more.")


def _caught_up(index: Index) -> Index:
    is_long = index.backlog > 2
    index.tidy()
    with progress_bar("Indexing") if is_long else nullcontext() as progress:
        if (trouble := index.complete(progress, backwards=True)) and is_long:
            warn(f"Searching without the index, which is slower: {trouble}.")
    return index


def _rows(hits: Sequence[Hit]) -> list[dict[str, str]]:
    """On a terminal, a line is cut round its match. The table would cut off its end."""
    leads = [(hit.run.id, hit.run.agent, format_timestamp(hit.at, LOCAL)) for hit in hits]
    taken = sum(max(map(cell_len, column)) + 2 for column in zip(COLUMNS, *leads, strict=False))
    room = max(shutil.get_terminal_size().columns - taken, _NARROWEST) if sys.stdout.isatty() else MAX_LINE
    return [
        dict(zip(COLUMNS, (*lead, hit.line.cut_to(room)), strict=True))
        for lead, hit in zip(leads, hits, strict=True)
    ]
