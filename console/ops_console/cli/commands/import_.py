"""`import`: reading history into the record."""

from pathlib import Path

import click
import msgspec

from ops_agents.intake import Intake
from ops_bus.formatting import counted
from ops_bus.home import Home
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, progress_bar, say, warn
from ops_console.config import load_config
from ops_console.importing.importer import Importer, ImportSummary, files_at
from ops_console.rules.loops.verdicts import LoopScores


@click.command(
    "import",
    epilog=examples("import ~/.claude/projects ~/.codex/sessions", "import runs.jsonl.gz --json"),
)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@json_option
def command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Read recorded runs, transcripts and fire logs into the record.

    PATHS are files or folders, plain or gzip, and each is recognised by its content. History alerts
    no one, and importing the same again adds nothing.
    """
    from ops_console.publishing import Publisher

    home = Home.find()
    intake = Intake(load_config(home.config))
    bar = progress_bar("Importing", in_bytes=True, transient=False)
    with read() as record, Publisher(home) as publisher, bar as advance:
        total = sum(file.stat().st_size for path in paths for file in files_at(path)) if advance else 0
        importer = Importer(
            record, intake, on_progress=lambda done: advance(done, total) if advance else None
        )
        applied, refusals = publisher.write(importer.events(paths))
    summary = importer.summary
    loops = _count_loops(importer.run_ids) if applied else None
    _warn_of(summary, refusals)
    if as_json:
        print_json(
            {**msgspec.to_builtins(summary), "refused": len(refusals), "applied": applied, "loops": loops}
        )
    elif summary.files:
        say(_in_words(summary, loops))
    if not applied:
        warn("Queued: it is applied once the service runs (`ops-console up`).")
    if summary.errors:
        raise BadInput("\n".join(summary.errors))


def _count_loops(run_ids: set[str]) -> int:
    with read() as record:
        return sum(bool(scores.sightings) for run in run_ids if (scores := record.get(LoopScores, run)))


def _warn_of(summary: ImportSummary, refusals: list[str]) -> None:
    for problem in summary.skipped_lines:
        warn(f"Skipped {problem}")
    if unnamed := summary.skipped - len(summary.skipped_lines):
        warn(f"Skipped {unnamed:,} more.")
    if refusals:
        warn(f"The service refused {counted(len(refusals), 'event')}. The first: {refusals[0]}")


def _in_words(summary: ImportSummary, loops: int | None) -> str:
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
