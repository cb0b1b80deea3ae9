"""Reads a Markdown row as it is shown: `**7**` is task 7, and a row that is struck out is closed."""

import re

from ops_console.task_lists.sheet import SheetRow

# Text keeps its markup, which a worker can read and `tasks sync` copies.
_TEXTS = ("subject", "detail", "done_when")
_MAX_VALUE = 2500  # No id, status or subject is longer, and the patterns are slow on what is.

_STRUCK = re.compile(r"~~([^~]+)~~|<(?:s|del|strike)>([^<]+)</(?:s|del|strike)>")
_LINK = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\[[^\[\]]*\])")
_WRAPPED = re.compile(r"([*_`])(.+)\1|<(?:b|i|em|strong|code)>(.+)</\w+>|<(https?://.+)>")
_MARKS = re.compile(r"[*_`~<\[]")


def without_markup(row: SheetRow) -> SheetRow:
    if not any(_MARKS.search(str(cell)) for cell in row.cells.values()):
        return row
    fields = {name: field for field, names in row.columns.items() for name in names}
    short = {name: text for name, cell in row.cells.items() if len(text := str(cell)) <= _MAX_VALUE}
    naming = (row.columns[field][0] for field in ("id", "subject") if field in row.columns)
    is_struck = any(_is_struck(short.get(name, "")) for name in naming)
    cells = dict(row.cells)
    for name, text in short.items():
        if is_struck and _is_struck(text):
            cells[name] = text = _STRUCK.sub(lambda struck: struck[1] or struck[2], text)
        if name in fields and fields[name] not in _TEXTS:
            # A value that is struck out no longer counts, but its cell is not empty for `tasks sync` to fill.
            cells[name] = _bare(_STRUCK.sub("", _bare(text)).strip()) or "-"
    return row._replace(cells=cells, is_struck=is_struck)


def _is_struck(text: str) -> bool:
    rest, count = _STRUCK.subn("", _bare(text))
    return count > 0 and not any(map(str.isalnum, rest))


def _bare(text: str) -> str:
    text = _LINK.sub(r"\1", text)
    while wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[2] or wrapped[3] or wrapped[4]
    return text
