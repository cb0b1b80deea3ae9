"""What commands print. Text loses its controls and JSON is ASCII, so no agent can drive the terminal.

A command says its result both as text and as JSON, and `--json` decides which of the two is printed.
The `say` functions give one of the forms, and the `print` functions both.
"""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click
import msgspec
from rich.cells import cell_len, set_cell_size

from ops_console.cli.options import wants_json
from ops_console.text import one_line, strip_controls

Data = Mapping[str, Any]

_NARROWEST = 16


def warn(text: str) -> None:
    click.echo(strip_controls(text), err=True)


def say(text: str = "") -> None:
    if not wants_json():
        click.echo(strip_controls(text))


def say_json(data: object) -> None:
    if wants_json():
        click.echo(to_json(data))


def to_json(data: object, indent: int | None = 2) -> str:
    return json.dumps(msgspec.to_builtins(data, enc_hook=float), indent=indent).replace("\x7f", "\\u007f")


def say_rows(rows: Iterable[Data], columns: Sequence[str], empty: str = "") -> None:
    """A table of some columns. `empty` says what to do next."""
    if cells := [[row.get(column) for column in columns] for row in rows]:
        say_table([column.upper() for column in columns], cells)
    else:
        say(empty)


def say_table(header: Sequence[str], cells: Sequence[Sequence[object]]) -> None:
    if not wants_json():
        click.echo("\n".join(table_lines(header, cells)))


def table_lines(header: Sequence[str], cells: Sequence[Sequence[object]]) -> list[str]:
    """Laid out here, since `rich.table` takes 35 times as long, and cuts ids short on a narrow terminal."""
    lines = [list(header), *([one_line(_cell(cell)) for cell in row] for row in cells)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]
    if sys.stdout.isatty():
        _squeeze(widths, shutil.get_terminal_size().columns)
    return ["  ".join(map(fitted, line, widths)).rstrip() for line in lines]


def print_result(data: object, text: str) -> None:
    say_json(data)
    say(text)


def print_rows(rows: Iterable[Data], columns: Sequence[str], empty: str = "") -> None:
    """The JSON has the whole rows."""
    if wants_json():
        say_json(list(rows))
    else:
        say_rows(rows, columns, empty)


def print_details(data: Data) -> None:
    """One row: its fields, then a table for each list of mappings in it."""
    say_json(data)
    tables = {name: rows for name, rows in data.items() if _is_table(rows)}
    fields = {name: value for name, value in data.items() if name not in tables and value not in ("", [], {})}
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        say(f"{name:<{width}}  " + _cell(value).replace("\n", "\n" + " " * (width + 2)))
    for name, rows in tables.items():
        say(f"\n{name.replace('_', ' ').capitalize()}")
        say_rows(rows, list(rows[0]))


@contextmanager
def progress_bar(
    title: str, *, in_bytes: bool = False, transient: bool = True
) -> Iterator[Callable[[int, int], None] | None]:
    """Yields a function that takes the amount done and the total, or None unless stderr is a terminal."""
    from rich.console import Console
    from rich.progress import DownloadColumn, MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    columns = (*Progress.get_default_columns(), DownloadColumn() if in_bytes else MofNCompleteColumn())
    with Progress(*columns, console=console, transient=transient) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(_cell, value))
    return str(value)


def _squeeze(widths: list[int], room: int) -> None:
    """Narrow the widest columns, but never the first: it holds the id that one types next."""
    while len(widths) > 1 and sum(widths) + 2 * len(widths) - 2 > room and max(widths[1:]) > _NARROWEST:
        widths[widths.index(max(widths[1:]), 1)] -= 1


def fitted(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
