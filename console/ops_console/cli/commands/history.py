"""`import`: puts past runs on the record, and tells of their latest nights."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from ops_bus.events.base import Event
from ops_bus.events.history import EndImported, RunImported
from ops_bus.formatting import counted
from ops_bus.home import Home
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput
from ops_console.cli.options import command, night_table
from ops_console.cli.output import progress_bar, say, say_json, warn
from ops_console.config import load_config
from ops_console.rules.runs.rows import Run

if TYPE_CHECKING:
    from ops_console.importing.importer import ImportSummary


@command("import", "import ~/.claude/projects ~/.codex/sessions", "import runs.jsonl.gz --json")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_history(paths: tuple[Path, ...]) -> None:
    """Import past runs, transcripts and logs of hook fires.

    PATHS are files or folders, plain or gzip: sessions of Claude Code, Codex, Gemini CLI or OpenCode, the
    `fires.jsonl` of fscars, or JSON Lines with one run a line:

    `{"id": "AGENT/17", "turns": [{"text": "Hi", "after_user": true, "tools": [{"name": "get", "args": {},
    "result": "200", "error": false}]}]}`

    Only id, turns and a tool's name are required. An import alerts nobody, and repeating it adds nothing. Bad
    lines and lines over 64 MiB are skipped; an unreadable or unknown path exits 2. JSON keys: files,
    other_files, runs, turns, fires, new_turns, new_events, skipped, skipped_lines, errors, refused, applied,
    loops.
    """
    from ops_agents.intake import Intake
    from ops_console.importing.importer import Importer, files_at
    from ops_console.publishing import Publisher

    home = Home.find()
    intake = Intake(load_config(home.config))
    bar = progress_bar("Importing", in_bytes=True, transient=False)
    with read() as record, Publisher(home) as publisher, bar as advance:
        total = sum(file.stat().st_size for path in paths for file in files_at(path)) if advance else 0
        importer = Importer(record, intake, lambda done: advance(done, total) if advance else None)
        sent: dict[str, Run] = {}
        applied, refusals = publisher.write(_noting_runs(importer.events(paths), sent))
    summary = importer.summary
    loops = _count_loops(importer.run_ids) if applied else None
    _warn_of(summary, refusals)
    say_json({**msgspec.to_builtins(summary), "refused": len(refusals), "applied": applied, "loops": loops})
    if summary.files:
        say(_in_words(summary, loops))
        _say_latest_nights(importer.run_ids, {} if applied else sent)
    if not applied:
        warn("Queued: it is applied once the service runs (`ops-console up`).")
    if summary.errors:
        raise BadInput("\n".join(summary.errors))


def _noting_runs(events: Iterable[Event], runs: dict[str, Run]) -> Iterator[Event]:
    """Notes what the events tell of each run, since the record does not while they are queued."""
    from ops_console.rules.history import first_told, merged

    for event in events:
        if isinstance(event, RunImported):
            runs.setdefault(event.run, first_told(event, time.time()))
        if isinstance(event, RunImported | EndImported) and event.run in runs:
            runs[event.run] = merged(runs[event.run], event)
        yield event


def _say_latest_nights(run_ids: set[str], queued: dict[str, Run]) -> None:
    from ops_console.report.imported import latest_nights

    with read() as record:
        runs = [
            run for each in run_ids if (run := queued.get(each) or record.get(Run, each)) and run.imported
        ]
        for block in latest_nights(record, runs, night_table(record), time.time()):
            say(f"\n{block}")


def _count_loops(run_ids: set[str]) -> int:
    from ops_console.rules.loops.verdicts import LoopScores

    with read() as record:
        return sum(bool(scores.sightings) for run in run_ids if (scores := record.get(LoopScores, run)))


def _warn_of(summary: "ImportSummary", refusals: list[str]) -> None:
    for problem in summary.skipped_lines:
        warn(f"Skipped {problem}")
    if unnamed := summary.skipped - len(summary.skipped_lines):
        warn(f"Skipped {unnamed:,} more.")
    if refusals:
        warn(f"The service refused {counted(len(refusals), 'event')}. The first: {refusals[0]}")


def _in_words(summary: "ImportSummary", loops: int | None) -> str:
    files = " and ".join(f"{counted(count, 'file')} of {name}" for name, count in summary.files.items())
    sentences = [f"Read {files}."]
    if summary.runs:
        turns = f"{counted(summary.turns, 'turn')} ({summary.new_turns:,} new)"
        sentences.append(f"{counted(summary.runs, 'run')}, {turns}.")
    if summary.fires:
        sentences.append(f"{counted(summary.fires, 'fire')}.")
    if not summary.new_events:
        sentences.append("Nothing was added.")
    if summary.skipped:
        sentences.append(f"Skipped {counted(summary.skipped, 'line')}.")
    if summary.other_files:
        sentences.append(f"Passed over {counted(summary.other_files, 'other file')}.")
    if loops:
        sentences.append(f"{counted(loops, 'run')} looped: see `ops-console incidents list`.")
    return " ".join(sentences)
