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
from ops_console.cli.pages import PAGE, echo_pages
from ops_console.store.compression import batches
from ops_console.text import one_line, strip_controls

Data = Mapping[str, Any]

_NARROWEST = 16
_SHORT = 200  # `one_line` cuts no text of this length.


class Table:
    """Laid out here, since `rich.table` takes 35 times as long, and cuts ids short on a narrow terminal.

    Its rows may come in pages. A column widens for a later page, and never narrows.
    """

    def __init__(self, header: Sequence[str]) -> None:
        self._header, self._has_begun = header, False
        self._widths = list(map(cell_len, header))

    def lines(self, cells: Iterable[Sequence[object]]) -> list[str]:
        """A line for each row. The first page has the header above them."""
        rows: list[Sequence[str]] = [] if self._has_begun else [self._header]
        rows += ([_cell_line(cell) for cell in row] for row in cells)
        self._has_begun = True
        for column, texts in enumerate(zip(*rows, strict=False)):
            self._widths[column] = max(self._widths[column], *map(_width_of, texts))
        widths = self._widths.copy()
        if sys.stdout.isatty():
            _squeeze(widths, shutil.get_terminal_size().columns)
        return ["  ".join(map(fitted, row, widths)).rstrip() for row in rows]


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
        click.echo("\n".join(Table(header).lines(cells)))


def print_result(data: object, text: str) -> None:
    say_json(data)
    say(text)


def print_rows(rows: Iterable[Data], columns: Sequence[str], empty: str = "") -> None:
    """The JSON has the whole rows. Give a generator: it is printed as it goes, and read in another thread."""
    if wants_json():
        print_json_rows(rows)
        return
    table = Table([column.upper() for column in columns])
    cells = ([row.get(column) for column in columns] for row in rows)
    if not echo_pages("\n".join(table.lines(page)) + "\n" for page in batches(cells, PAGE)):
        say(empty)


def print_json_rows(rows: Iterable[Data]) -> None:
    """For a list that has a table of its own."""
    echo_pages(_json_pages(rows))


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


def _json_pages(rows: Iterable[Data]) -> Iterator[str]:
    """Together they are `to_json` of all the rows."""
    lead = "["
    for page in batches(rows, PAGE):
        yield lead + _indented(page).removeprefix("[").removesuffix("\n]")
        lead = ","
    yield "[]\n" if lead == "[" else "\n]\n"


def _indented(data: object) -> str:
    """As `to_json` gives it. With an indent, `json` does without its C encoder."""
    try:
        return msgspec.json.format(to_json(data, indent=None), indent=2)
    except msgspec.DecodeError:  # Such as NaN, which only `json` writes.
        return to_json(data)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def _cell_line(value: object) -> str:
    text = value if isinstance(value, str) else _cell(value)
    is_plain = len(text) < _SHORT and text.isprintable() and "  " not in text
    return text.strip() if is_plain else one_line(text)


def _width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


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
    if text.isascii() and len(text) <= width:
        return text.ljust(width)
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
