"""Which tasks nothing could ever close."""

import heapq
from typing import Any

import click

from ops_bus.formatting import LOCAL, format_iso
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_rows, say
from ops_console.cli.tasks.sources import Sources, read_sources
from ops_console.task_lists.comparing import PROBLEMS, TaskVersions, problem_of

OLDEST = 10

_HEADINGS = {
    "no_condition": "No condition anywhere",
    "boilerplate": "Only a boilerplate condition",
    "empty_in_one": "A condition in one source, empty in another (`tasks sync` fills it)",
    "differ": "Conditions that differ (`tasks settle` decides)",
}


@click.command(epilog=examples("tasks check", "tasks check --json"))
@click.option(
    "--limit", type=click.IntRange(min=0), default=50, help="Tasks to print of each kind; JSON has all."
)
@json_option
def check(limit: int, as_json: bool) -> None:
    """Report closing conditions that are missing or disagree.

    It reads every list again, and exits 1 if it finds any.
    """
    report = _report(read_sources())
    if as_json:
        print_json(report)
    else:
        _print(report, limit)
    if report["tasks"]:
        raise click.exceptions.Exit(1)


def _report(sources: Sources) -> dict[str, Any]:
    judged = ((task, problem_of(task, sources.boilerplate)) for task in sources.tasks)
    found = [_row(task) | {"problem": problem} for task, problem in judged if problem]
    still_open = [task for task in sources.tasks if task.is_open]
    oldest = heapq.nsmallest(OLDEST, still_open, key=lambda task: task.since or float("inf"))
    return {
        "examined": len(sources.tasks),
        "open": len(still_open),
        **{problem: sum(row["problem"] == problem for row in found) for problem in PROBLEMS},
        "sources": {name: len(file.entries) for name, file in sources.files.items()},
        "tasks": found,
        "oldest_open": [
            {"id": task.id, "since": format_iso(task.since, LOCAL), "subject": task.subject}
            for task in oldest
        ],
    }


def _row(task: TaskVersions) -> dict[str, Any]:
    conditions = task.values_of("done_when") | dict.fromkeys(task.empty_in("done_when"))
    return {"id": task.id, "subject": task.subject, "open": task.is_open, "conditions": conditions}


def _print(report: dict[str, Any], limit: int) -> None:
    lists = ", ".join(f"{name} ({count:,})" for name, count in report["sources"].items()) or "none"
    say(f"Examined {report['examined']:,} tasks, {report['open']:,} of them open. Lists read: {lists}.")
    for problem in PROBLEMS:
        say(f"\n{_HEADINGS[problem]}: {report[problem]:,}")
        rows = sorted(
            (row for row in report["tasks"] if row["problem"] == problem), key=lambda row: not row["open"]
        )
        if rows[:limit]:
            columns = ["id", "open", "subject"] + ([] if problem == "no_condition" else ["conditions"])
            print_rows(
                [row | {"conditions": _in_words(row)} for row in rows[:limit]],
                columns,
                as_json=False,
                empty="",
            )
        if len(rows) > limit > 0:
            say(f"and {len(rows) - limit:,} more")
    say("\nOldest open tasks")
    print_rows(report["oldest_open"], ["id", "since", "subject"], as_json=False, empty="None is open.")


def _in_words(row: dict[str, Any]) -> str:
    return " | ".join(f"{name}: {condition or '(empty)'}" for name, condition in row["conditions"].items())
