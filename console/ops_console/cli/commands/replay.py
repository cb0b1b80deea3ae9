"""`replay`, and the differences that it and `config apply` print."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ops_bus.home import Home
from ops_bus.times import Duration
from ops_console.cli.errors import Failure
from ops_console.cli.options import Parsed, examples, json_option
from ops_console.cli.output import print_json, print_table, progress_bar, say
from ops_console.config import load_config
from ops_console.queries.views import View, fields

if TYPE_CHECKING:
    from ops_console.replay.running import ComparedIncident, Diff


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        pass
    try:
        return time.time() - Duration.parse(text)
    except ValueError:
        raise ValueError(f"{text!r} is neither a date such as 2026-12-01 nor an age such as 30d") from None


@click.command(
    "replay",
    epilog=examples("replay --config new.toml", "replay --config new.toml --since 30d", "replay --json"),
)
@click.option(
    "--config",
    "path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to try. By default this home's, which shows what an upgrade changes.",
)
@click.option("--since", type=Parsed("date or age", _moment), help="Report only what happened since then.")
@json_option
def command(path: Path | None, since: float | None, as_json: bool) -> None:
    """Try a config on the recorded history, and list the incidents kept, gained and lost.

    Changes nothing. Exits 1 if an incident labelled real would be lost or can no longer be judged.
    """
    from ops_console.replay.running import try_config

    home = Home.find()
    config = load_config(path or home.config)
    with progress_bar("Replaying") as advance:
        diff = try_config(home, config, since=since, on_progress=advance)
    if as_json:
        print_json(diff_view(diff))
    else:
        print_diff(diff, with_kept=True)
    if diff.endangered:
        raise Failure(danger_of(diff))


def diff_view(diff: "Diff") -> View:
    lists = fields(diff, "kept gained lost unjudged findings")
    return {
        "events": diff.events,
        "counts": {name: len(each) for name, each in lists.items()},
        **lists,
        "endangered": [case.id for case in diff.endangered],
        "caveats": diff.caveats,
    }


def print_diff(diff: "Diff", *, with_kept: bool = False) -> None:
    """The verdict comes last, where it stays on the screen."""
    _print_cases("Kept", diff.kept if with_kept else [])
    _print_cases("Gained", diff.gained)
    _print_cases("Lost", diff.lost)
    _print_cases("Could not be judged", diff.unjudged)
    if diff.findings:
        say(f"Findings filed differently ({len(diff.findings):,})")
        cells = [[each.id, each.severity, each.recorded, each.replayed, each.title] for each in diff.findings]
        print_table(["ID", "SEVERITY", "RECORDED", "REPLAYED", "TITLE"], cells)
        say()
    for caveat in diff.caveats:
        say(f"Not judged: {caveat}")
    if diff.forfeited:
        say(f"The policy in force already loses or cannot judge {len(diff.forfeited):,} of the real ones.")
    say(
        f"Replayed {diff.events:,} events. Incidents: {len(diff.kept):,} kept, {len(diff.gained):,} gained, "
        f"{len(diff.lost):,} lost, {len(diff.unjudged):,} not judged. "
        + ("No difference." if diff.is_empty else f"Findings filed differently: {len(diff.findings):,}.")
    )


def danger_of(diff: "Diff") -> str:
    """Why this config is refused, in one sentence. Empty if it is not."""
    ids = [case.id for case in diff.endangered]
    named = ", ".join(ids[:5]) + (", …" if len(ids) > 5 else "")
    count = f"{len(ids)} incident{'s' * (len(ids) > 1)}"
    return f"{count} labelled real would be lost or can no longer be judged: {named}" if ids else ""


def _print_cases(title: str, cases: Sequence["ComparedIncident"]) -> None:
    if not cases:
        return
    say(f"{title} ({len(cases):,})")
    ordered = sorted(cases, key=lambda case: case.label != "real")
    cells = [[case.id, case.kind, case.label or "-", case.run or "-", _evidence(case)] for case in ordered]
    print_table(["ID", "KIND", "LABEL", "RUN", "EVIDENCE"], cells)
    say()


def _evidence(case: "ComparedIncident") -> str:
    return f"{case.doubt}; it was: {case.reason}" if case.doubt else case.reason
