"""Reads the tasks of a list file, and writes the file back."""

import codecs
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ops_agents.atomic import write_atomically
from ops_bus.events.tasks import Listing
from ops_console.task_lists.csv_sheet import CsvSheet
from ops_console.task_lists.dates import day_comes_first
from ops_console.task_lists.json_sheet import JsonSheet
from ops_console.task_lists.sheet import BadList, Cells, TaskSheet, columns_of, plain
from ops_console.task_lists.values import DATES, MAX_ID, fields_of, id_of, is_known_state, listing_of

MAX_BYTES = 64 * 1024 * 1024
MAX_ROWS = 250_000
MAX_PROBLEMS = 10


class Entry(NamedTuple):
    """One task of a list."""

    id: str  # As it is written.
    listing: Listing
    rows: tuple[int, ...]  # Several, if the file repeats the task word for word.


class ListFile:
    """A list as it was read. `entries` go by the id in lower case, as lists are matched. Raises BadList."""

    def __init__(self, path: Path, day_first: bool | None = None) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        self.unknown_states: set[str] = set()
        try:
            self._bytes = _read(path)
            self.text = self._bytes.decode("utf-8-sig")
            self._sheet = _sheet_of(self.text, path)
            self._read_rows(day_first)
        except OSError as error:
            raise BadList(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = self._bytes.count(b"\n", 0, error.start) + 1
            raise BadList(f"{path}: line {line} is not UTF-8 text: save it as CSV UTF-8 or as JSON") from None
        except BadList as error:
            raise BadList(f"{path}: {error}") from None
        self.columns = columns_of(
            tuple(dict.fromkeys(name for row in self._sheet.rows for name in row.cells))
        )

    def text_with(self, changes: dict[str, dict[str, object]]) -> str:
        """The text with these fields set, by the key of their entry."""
        cells: dict[int, Cells] = {}
        for key, fields in changes.items():
            for index in self.entries[key].rows:
                columns = self.columns | columns_of(tuple(self._sheet.rows[index].cells))
                cells[index] = {columns.get(field, field): value for field, value in fields.items()}
        return self._sheet.with_cells(cells) if cells else self.text

    def encoded(self, text: str) -> bytes:
        mark = codecs.BOM_UTF8 if self._bytes.startswith(codecs.BOM_UTF8) else b""
        # Half a character goes back into its JSON escape.
        return mark + text.encode(errors="backslashreplace")

    def replace_with(self, text: str) -> Path:
        """Backs the file up and replaces it. Returns the backup."""
        if _read(self.path) != self._bytes:
            raise BadList(f"{self.path} changed while it was being compared, and was left alone: try again")
        backup = self.path.with_name(f"{self.path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.bak")
        shutil.copy2(self.path, backup)
        write_atomically(self.path, self.encoded(text), keep_mode=True)
        return backup

    def _read_rows(self, day_first: bool | None) -> None:
        rows = self._sheet.rows
        if len(rows) > MAX_ROWS:
            raise BadList(f"it has {len(rows):,} rows; the limit is {MAX_ROWS:,}")
        fields = [fields_of(row.cells) for row in rows]
        if day_first is None:
            day_first = day_comes_first(each.get(name, "") for each in fields for name in DATES)
        problems = []
        for index, row in enumerate(rows):
            try:
                self._read_row(index, fields[index], day_first)
            except ValueError as error:
                problems.append(f"{row.place}: {error}")
            if len(problems) == MAX_PROBLEMS:
                break
        if problems:
            raise BadList("\n".join(problems))

    def _read_row(self, index: int, fields: dict[str, str], day_first: bool | None) -> None:
        task_id = id_of(fields.get("id", ""))
        if plain(task_id) in ("total", "totals", "sum") and not fields.get("subject"):
            return
        if not 0 < len(task_id) <= MAX_ID:
            raise ValueError(f"a task needs an id, of {MAX_ID} characters at most")
        listing = listing_of(self._sheet.rows[index].cells, fields, day_first)
        known = self.entries.get(task_id.casefold(), Entry(task_id, listing, ()))
        if known.listing != listing:
            raise ValueError(
                f"id {task_id} is also in {self._sheet.rows[known.rows[0]].place}, with other values"
            )
        self.entries[task_id.casefold()] = known._replace(rows=(*known.rows, index))
        if not is_known_state(fields.get("state", "")):
            self.unknown_states.add(fields["state"])


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise BadList(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    return path.read_bytes()


def _sheet_of(text: str, path: Path) -> TaskSheet:
    if not text.strip():
        raise BadList("it is empty")
    suffix, start = path.suffix.lower(), "".join(text.lstrip()[:200].split())
    is_json = suffix in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', "[{", "[]"))
    return JsonSheet(text) if is_json else CsvSheet(text)
