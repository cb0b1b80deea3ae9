"""Reads a list's file, and writes it back with nothing changed but the cells that are set."""

import codecs
import os
import stat
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ops_agents.atomic import PRIVATE, Draft
from ops_console.task_lists.csv_sheet import CsvSheet, find_header
from ops_console.task_lists.entries import Entries
from ops_console.task_lists.json_sheet import JsonSheet
from ops_console.task_lists.markdown_sheet import MarkdownSheet, NoTable, begins_table
from ops_console.task_lists.sheet import MAX_BYTES, MAX_LINES, BadList, Cells, Sheet, require_at_most
from ops_console.task_lists.values import text_of

JSON_TYPES, MARKDOWN_TYPES = (".json", ".jsonl", ".ndjson"), (".md", ".markdown")

# PowerShell's `>` and Excel's "Unicode text" write UTF-16.
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


class ListFile:
    """A list as it was read. `entries` go by the id in lower case. Raises BadList."""

    def __init__(self, path: Path, day_first: bool | None = None) -> None:
        self.path = path
        try:
            self._bytes = _read(path)
            self._mark = next(filter(self._bytes.startswith, _ENCODINGS), b"")
            self.text = self._bytes.removeprefix(self._mark).decode(_ENCODINGS[self._mark])
            self._sheet = _sheet_of(self.text, path)
            entries = Entries(self._sheet.rows, day_first)
        except OSError as error:
            raise BadList(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise BadList(f"{path}: line {line} is not UTF-8 text: save it as CSV UTF-8 or as JSON") from None
        except RecursionError:
            raise BadList(f"{path}: the JSON is nested too deeply") from None
        except BadList as error:
            raise BadList(f"{path}: {error}") from None
        self.entries, self.unknown, self.disputed = entries.by_id, entries.unknown, entries.disputed
        layouts = {id(row.columns): row.columns for row in reversed(self._sheet.rows)}
        self.columns = {field: names[0] for each in layouts.values() for field, names in each.items()}

    def is_blank(self, key: str, field: str) -> bool:
        """Not so for a cell that says "no priority" or "n/a", although that gives its field no value."""
        rows = (self._sheet.rows[index] for index in self.entries[key].rows)
        return not any(
            text_of(row.cells.get(name)) for row in rows for name in row.columns.get(field, ())[:1]
        )

    def text_with(self, changes: dict[str, dict[str, object]]) -> str:
        """The text with these fields set, by the key of their entry."""
        cells: dict[int, Cells] = {}
        for key, fields in changes.items():
            for index in self.entries[key].rows:
                own = {field: names[0] for field, names in self._sheet.rows[index].columns.items()}
                columns = self.columns | own
                cells[index] = {columns.get(field, field): value for field, value in fields.items()}
        return self._sheet.with_cells(cells) if cells else self.text

    def encoded(self, text: str) -> bytes:
        return self._mark + text.encode(_ENCODINGS[self._mark])

    def replace_with(self, text: str) -> Path:
        """Backs the file up and replaces it. Returns the backup."""
        if _read(self.path) != self._bytes:
            raise BadList(f"{self.path} changed while it was being compared, and was left alone: try again")
        backup = self.path.with_name(f"{self.path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.bak")
        self.write_copy(backup, self.text)
        if self.path.stat().st_nlink > 1:
            self._overwrite(self.encoded(text), backup)
        else:
            self.write_copy(self.path, text)
        return backup

    def _overwrite(self, content: bytes, backup: Path) -> None:
        """A new file would leave hard links behind. The list grows first, so a full disk spoils nothing."""
        size = len(self._bytes)
        try:
            try:
                with self.path.open("ab") as file:
                    file.write(content[size:])
            except OSError:
                os.truncate(self.path, size)
                raise
            with self.path.open("r+b") as file:
                file.write(content)
                file.truncate()
                os.fsync(file.fileno())
        except OSError as error:
            raise BadList(
                f"{self.path} cannot be written: {error.strerror}. Its backup is {backup}"
            ) from None

    def write_copy(self, target: Path, text: str) -> None:
        """The copy appears whole, and is open to the same people as the list."""
        own = self.path.stat()
        try:
            with Draft(target, PRIVATE) as draft:
                draft.write(self.encoded(text))
                for owner in (own.st_uid, -1):  # Only root may give a file away.
                    with suppress(OSError):
                        os.fchown(draft.fileno(), owner, own.st_gid)
                os.fchmod(draft.fileno(), stat.S_IMODE(own.st_mode))
                draft.flush()
                os.fsync(draft.fileno())
        except OSError as error:
            raise BadList(f"{target} cannot be written: {error.strerror}") from None


def _read(path: Path) -> bytes:
    if not stat.S_ISREG(path.stat().st_mode):
        raise BadList("it is not a regular file, so it could not be read again: save the list first")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise BadList(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    return content


def _sheet_of(text: str, path: Path) -> Sheet:
    if not text.strip():
        raise BadList("it is empty")
    suffix, start = path.suffix.lower(), "".join(text.lstrip()[:200].split())
    if suffix in JSON_TYPES or start.startswith(('{"', "[{", "[[", "[]")):
        return JsonSheet(text)
    require_at_most(MAX_LINES, max(text.count("\n"), text.count("\r")), "lines")
    if suffix in MARKDOWN_TYPES:
        with suppress(NoTable):
            return MarkdownSheet(text)
    _, top, separator = find_header(text)
    return MarkdownSheet(text) if separator == "|" and begins_table(text, top) else CsvSheet(text)
