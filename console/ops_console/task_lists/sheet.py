"""Reads a list in CSV, JSON or JSON Lines as rows of cells, under the column names that the file uses.

A sheet's constructor raises BadList. Its `with_cells` gives the file's text with some cells set, by index
of row, and all else as it was written.
"""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final, NamedTuple

Cells = dict[str, object]

# Where a file has several names for one field, the earliest here is taken.
_NAMES = {
    "id": "id taskid issueid issuekey key number issue ticket no #",
    "subject": "subject title summary task taskname name",
    "state": "state status",
    "priority": "priority prio",
    "detail": "detail details description body",
    "done_when": "donewhen closingcondition stopcondition closecondition condition definitionofdone "
    "acceptancecriteria",
    "source": "source",
    "parent": "parent parentid parenttask",
    "not_before": "notbefore scheduledfor",
    "created_at": "createdat created createdon openedat opened date",
    "closed_at": "closedat closed closedon completedat resolvedat",
}

_SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # Lines.

# A spreadsheet would run such a cell. An apostrophe before it keeps it text, and is not part of the value.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

_SPACE = re.compile(r"\s*")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')
_OPENING = re.compile(r'\{(?:(\r\n|\r|\n)([ \t]*))?\s*"(?:[^"\\]|\\.)*"(\s*:[ \t]*)')


class BadList(ValueError):
    """A list cannot be read or written. The message names the place and the cause."""


class SheetRow(NamedTuple):
    """One task as the file has it."""

    place: str  # Such as "line 7".
    cells: Cells


class CsvSheet:
    """A table below its header. Each row is known by its span of lines, so that it can be rewritten alone."""

    def __init__(self, text: str) -> None:
        self._lines = io.StringIO(text, newline="").readlines()
        top, self._separator = _find_header(self._lines)
        (self._header_span, self._header), *records = self._records_from(top)
        self._names = _distinct(self._header)
        with_words = [(span, cells) for span, cells in records if any(map(str.isalnum, "".join(cells)))]
        tasks = [(span, cells) for span, cells in with_words if cells != self._header]
        self._spans = [span for span, _ in tasks]
        self.rows = [self._row(span, cells) for span, cells in tasks]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        added = dict.fromkeys(name for cells in changes.values() for name in cells if name not in self._names)
        names, lines = [*self._names, *added], self._lines.copy()
        if added:
            self._rewrite(lines, self._header_span, [*self._header, *added])
        for index in range(len(self.rows)) if added else changes:
            cells = _split(self._lines[self._spans[index]], self._separator)
            cells += [""] * (len(names) - len(cells))
            for name, value in changes.get(index, {}).items():
                cells[names.index(name)] = f"'{value}" if _FORMULA.match(str(value)) else str(value)
            self._rewrite(lines, self._spans[index], cells)
        return "".join(lines)

    def _records_from(self, top: int) -> Iterator[tuple[slice, list[str]]]:
        reader = csv.reader(self._lines[top:], delimiter=self._separator, skipinitialspace=True, strict=True)
        start = top
        try:
            for cells in reader:
                yield slice(start, start := top + reader.line_num), cells
        except csv.Error as error:
            raise BadList(f"line {start + 1}: {error}; is a quotation mark unmatched?") from None

    def _row(self, span: slice, cells: list[str]) -> SheetRow:
        place = f"line {span.start + 1}"
        if any(cell.strip() for cell in cells[len(self._names) :]):
            raise BadList(
                f"{place} has {len(cells)} cells, and the header {len(self._names)}: "
                f"put quotation marks around text that holds {self._separator!r}"
            )
        values = (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells)
        return SheetRow(place, dict.fromkeys(self._names, "") | dict(zip(self._names, values, strict=False)))

    def _rewrite(self, lines: list[str], span: slice, cells: list[str]) -> None:
        old = "".join(self._lines[span])
        quotes_all = self._lines[self._header_span.start].startswith('"') and old.startswith('"')
        quoting: Final = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
        new = io.StringIO()
        csv.writer(new, delimiter=self._separator, quoting=quoting).writerow(cells)
        ending = old[len(old.rstrip("\r\n")) :]
        lines[span] = [new.getvalue().removesuffix("\r\n") + ending] + [""] * (span.stop - span.start - 1)


class JsonSheet:
    """An array of tasks, an object that holds one or has ids for keys, or one task after another."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._objects: list[Cells] = []  # In the order of their closing braces.
        values = self._decode()
        found = _tasks_in(values[0]) if len(values) == 1 else [("", value) for value in values]
        self._tasks = [task for _, task in found]
        self.rows = [_json_row(number, key, task) for number, (key, task) in enumerate(found, 1)]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        spans = dict(zip(map(id, self._objects), self._object_spans(), strict=True))
        pieces, done = [], 0
        for index in sorted(changes):
            start, end = spans[id(self._tasks[index])]
            task = self._tasks[index] | changes[index]
            pieces += [self._text[done:start], _dumped_like(self._text[start:end], task)]
            done = end
        return "".join(pieces) + self._text[done:]

    def _decode(self) -> list[Any]:
        decoder, values, position = json.JSONDecoder(object_hook=self._keep), [], 0
        try:
            while (space := _SPACE.match(self._text, position)) and space.end() < len(self._text):
                value, position = decoder.raw_decode(self._text, space.end())
                values.append(value)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadList(f"{place} is not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise BadList("the JSON is nested too deeply, or holds a number that is too long") from None
        return values

    def _keep(self, value: Cells) -> Cells:
        self._objects.append(value)
        return value

    def _object_spans(self) -> list[tuple[int, int]]:
        starts, spans = [], []
        for token in _STRING_OR_BRACE.finditer(self._text):
            if token[0] == "{":
                starts.append(token.start())
            elif token[0] == "}":
                spans.append((starts.pop(), token.end()))
        return spans


def plain(word: str) -> str:
    """The word without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", word).casefold()) or word.strip()


@lru_cache(maxsize=256)
def columns_of(names: tuple[str, ...]) -> dict[str, str]:
    """For each field that the file has, what the file calls it."""
    by_plain = {plain(name): name for name in reversed(names)}
    found = {field: next(filter(by_plain.get, known.split()), "") for field, known in _NAMES.items()}
    return {field: by_plain[word] for field, word in found.items() if word}


def _split(lines: list[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise BadList(str(error)) from None


def _find_header(lines: list[str]) -> tuple[int, str]:
    """Its index and separator. Not by `csv.Sniffer`, which a comma in a name or a short row misleads."""
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in _SEPARATORS:
            columns = columns_of(tuple(_split([line], separator)))
            if "id" in columns and len(columns) > 1:
                return number, separator
    raise BadList(f"none of the first {HEADER_WITHIN} lines is a header with id and a column such as subject")


def _distinct(header: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        seen[name if name.strip() and name not in seen else f"{name} (column {number})".strip()] = None
    return list(seen)


def _tasks_in(document: Any) -> list[tuple[str, Any]]:
    """Each task with its key, or with "" if the tasks have no ids for keys."""
    if isinstance(document, list):
        return [("", task) for task in document]
    if not isinstance(document, dict):
        return [("", document)]
    if isinstance(document.get("tasks"), list | dict):
        return _tasks_in(document["tasks"])
    if "id" in columns_of(tuple(document)):
        return [("", document)]
    arrays = [value for value in document.values() if isinstance(value, list)]
    return _tasks_in(arrays[0]) if len(arrays) == 1 else list(document.items())


def _json_row(number: int, key: str, task: Any) -> SheetRow:
    if not isinstance(task, dict):
        raise BadList(f"record {number} is not an object with an id")
    return SheetRow(f"record {number}", {"id": key} | task if key else task)


def _dumped_like(old: str, task: Cells) -> str:
    """The object, laid out as `old` is."""
    opening = _OPENING.match(old)
    newline, inner, colon = opening.groups() if opening else (None, "", ": ")
    escaped = "\\u" in old and old.isascii()
    if not newline:
        return json.dumps(task, ensure_ascii=escaped, separators=("," + colon.partition(":")[2], colon))
    outer = old[old.rindex(newline) + len(newline) : -1]
    outer = "" if outer.strip() else outer
    text = json.dumps(task, ensure_ascii=escaped, indent=inner.removeprefix(outer), separators=(",", colon))
    return text.replace("\n", newline + outer)
