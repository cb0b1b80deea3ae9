"""A replay in the terminal, for `replay` and `config apply`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.cli.output import print_table, say
from ops_console.replay.differences import ComparedIncident, Diff
from ops_console.replay.running import check_policy


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """It shows only if stderr is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Replaying", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def replay_with_progress(home: Home, config: Config) -> Diff:
    """`check_policy`, with a progress bar."""
    with progress_bar() as advance:
        return check_policy(home, config, on_progress=advance)


def diff_data(diff: Diff) -> dict[str, object]:
    lists = {name: getattr(diff, name) for name in ("kept", "gained", "lost", "unjudged", "findings")}
    return {
        "events": diff.events,
        "counts": {name: len(each) for name, each in lists.items()},
        **lists,
        "endangered": [case.id for case in diff.endangered],
        "caveats": diff.caveats,
    }


def print_diff(diff: Diff, *, with_kept: bool = False) -> None:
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


def danger_of(diff: Diff) -> str:
    """Why this config is refused, in one sentence. Empty if it is not."""
    ids = [case.id for case in diff.endangered]
    named = ", ".join(ids[:5]) + (", …" if len(ids) > 5 else "")
    count = f"{len(ids)} incident{'s' * (len(ids) > 1)}"
    return f"{count} labelled real would be lost or can no longer be judged: {named}" if ids else ""


def _print_cases(title: str, cases: Sequence[ComparedIncident]) -> None:
    if not cases:
        return
    say(f"{title} ({len(cases):,})")
    ordered = sorted(cases, key=lambda case: case.label != "real")
    cells = [[case.id, case.kind, case.label or "-", case.run or "-", _evidence(case)] for case in ordered]
    print_table(["ID", "KIND", "LABEL", "RUN", "EVIDENCE"], cells)
    say()


def _evidence(case: ComparedIncident) -> str:
    return f"{case.doubt}; it was: {case.reason}" if case.doubt else case.reason
