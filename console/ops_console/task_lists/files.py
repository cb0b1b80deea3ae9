"""Reads the rows of a list file as tasks, and writes the file back."""

import codecs
import json
import re
import shutil
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ops_agents.atomic import write_atomically
from ops_bus.events.tasks import LOWEST_PRIORITY, Listing
from ops_console.task_lists.dates import AmbiguousDate, day_comes_first, moment_of
from ops_console.task_lists.sheet import BadList, Cells, CsvSheet, JsonSheet, columns_of, plain

MAX_BYTES = 64 * 1024 * 1024
MAX_ROWS = 250_000
MAX_PROBLEMS = 10

DATES = ("not_before", "created_at", "closed_at")
MAX_ID = 200
MAX_OTHER_COLUMNS, MAX_OTHER_TEXT = 50, 500

_STATE_WORDS = {
    "open": "open new todo pending queued ready backlog active running doing inprogress started inreview "
    "reopened deferred waiting checking",
    "blocked": "blocked onhold stuck",
    "done": "done closed completed complete resolved finished fixed merged",
    "failed": "failed error",
    "dropped": "dropped cancelled canceled wontfix wontdo duplicate rejected obsolete abandoned",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}
_PRIORITY_WORDS = {1: "critical urgent highest", 2: "high", 3: "medium normal", 4: "low", 5: "lowest"}
_PRIORITIES = {word: priority for priority, words in _PRIORITY_WORDS.items() for word in words.split()}
_NO_NUMBER = {"", "-", "–", "—", "n/a", "na", "nan", "nat", "null", "none"}
_NO_DATE = {*_NO_NUMBER, "0", "true", "false"}
_WHOLE = re.compile(r"(\d+)\.0+")


class ListEntry(NamedTuple):
    """One task of a list."""

    id: str  # As it is written.
    listing: Listing
    rows: tuple[int, ...]  # Several, if the file repeats the task word for word.


class ListFile:
    """A list as it was read. `entries` go by the id in lower case, as lists are matched. Raises BadList."""

    def __init__(self, path: Path, day_first: bool | None = None) -> None:
        self.path = path
        self.entries: dict[str, ListEntry] = {}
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
        names = dict.fromkeys(name for row in self._sheet.rows for name in row.cells)
        self.columns = columns_of(tuple(names))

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
        fields = [_fields_of(row.cells) for row in rows]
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
        rows, task_id = self._sheet.rows, _id_of(fields.get("id", ""))
        if plain(task_id) in ("total", "totals", "sum") and not fields.get("subject"):
            return
        if not 0 < len(task_id) <= MAX_ID:
            raise ValueError(f"a task needs an id, of {MAX_ID} characters at most")
        listing = _listing_of(rows[index].cells, fields, day_first)
        known = self.entries.get(task_id.casefold(), ListEntry(task_id, listing, ()))
        if known.listing != listing:
            raise ValueError(f"id {task_id} is also in {rows[known.rows[0]].place}, with other values")
        self.entries[task_id.casefold()] = known._replace(rows=(*known.rows, index))
        if (state := fields.get("state")) and plain(state) not in _STATES:
            self.unknown_states.add(state)


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise BadList(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    return path.read_bytes()


def _sheet_of(text: str, path: Path) -> CsvSheet | JsonSheet:
    if not text.strip():
        raise BadList("it is empty")
    suffix, start = path.suffix.lower(), "".join(text.lstrip()[:200].split())
    is_json = suffix in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', "[{", "[]"))
    return JsonSheet(text) if is_json else CsvSheet(text)


def text_of(value: object) -> str:
    if value is None or value == [] or value == {} or value != value:  # The last is NaN.
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\xa0", " ").replace("\0", "")
    return unicodedata.normalize("NFC", text).strip()


def _id_of(text: str) -> str:
    """A spreadsheet may have made 12.0 of 12."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def _fields_of(cells: Cells) -> dict[str, str]:
    return {field: text_of(cells[column]) for field, column in columns_of(tuple(cells)).items()}


def _listing_of(cells: Cells, fields: dict[str, str], day_first: bool | None) -> Listing:
    """Raises ValueError."""
    values: dict[str, Any] = fields | {name: _date(name, fields.get(name, ""), day_first) for name in DATES}
    values["priority"] = _priority(fields.get("priority", ""))
    values["parent"] = _id_of(fields.get("parent", ""))
    values["state"] = _state(fields.get("state", ""), has_closed=values["closed_at"] is not None)
    known = columns_of(tuple(cells)).values()
    unknown = ((text_of(name), text_of(value)) for name, value in cells.items() if name not in known)
    other = [(name, text) for name, text in unknown if text]
    values["other"] = {name[:MAX_ID]: text[:MAX_OTHER_TEXT] for name, text in other[:MAX_OTHER_COLUMNS]}
    try:
        return msgspec.convert(values, Listing)
    except msgspec.ValidationError as error:
        raise ValueError(f"a value is too long: {error}") from None


def _state(word: str, *, has_closed: bool) -> str:
    state = _STATES.get(plain(word), "done" if has_closed else "open" if word else "")
    return "failed" if state == "blocked" and has_closed else state


def _priority(text: str) -> int | None:
    word = unicodedata.normalize("NFKC", text).casefold()
    if word in _NO_NUMBER:
        return None
    try:
        number = _PRIORITIES.get(plain(word)) or float(word.removeprefix("p"))
    except ValueError:
        number = -1
    if not 0 <= number <= LOWEST_PRIORITY or number % 1:
        allowed = f"a number from 1 to {LOWEST_PRIORITY}, P1, high or low"
        raise ValueError(f"priority {text[:80]!r} is not {allowed}")
    return max(int(number), 1)


def _date(name: str, text: str, day_first: bool | None) -> float | None:
    try:
        return None if text.casefold() in _NO_DATE else moment_of(text, day_first=day_first)
    except AmbiguousDate as error:
        raise ValueError(f"{name} {error}: import with --day-first or --month-first") from None
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
