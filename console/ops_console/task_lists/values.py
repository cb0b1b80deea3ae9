"""Converts the cells of one row to a `Listing`."""

import json
import re
import unicodedata
from typing import Any

import msgspec

from ops_bus.events.tasks import LOWEST_PRIORITY, Listing
from ops_console.task_lists.dates import AmbiguousDate, moment_of
from ops_console.task_lists.sheet import Cells, columns_of, plain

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
_PRIORITIES = {
    "critical": 1,
    "urgent": 1,
    "highest": 1,
    "high": 2,
    "medium": 3,
    "normal": 3,
    "low": 4,
    "lowest": 5,
}
_NO_NUMBER = {"", "-", "–", "—", "n/a", "na", "nan", "nat", "null", "none"}
_NO_DATE = {*_NO_NUMBER, "0", "true", "false"}
_WHOLE = re.compile(r"(\d+)\.0+")


def text_of(value: object) -> str:
    if value is None or value == [] or value == {} or value != value:  # The last is NaN.
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\xa0", " ").replace("\0", "")
    return unicodedata.normalize("NFC", text).strip()


def id_of(text: str) -> str:
    """A spreadsheet may have made 12.0 of 12."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def fields_of(cells: Cells) -> dict[str, str]:
    return {field: text_of(cells[column]) for field, column in columns_of(tuple(cells)).items()}


def is_known_state(word: str) -> bool:
    return not word or plain(word) in _STATES


def listing_of(cells: Cells, fields: dict[str, str], day_first: bool | None) -> Listing:
    """Raises ValueError."""
    values: dict[str, Any] = fields | {name: _date(name, fields.get(name, ""), day_first) for name in DATES}
    values["priority"] = _priority(fields.get("priority", ""))
    values["parent"] = id_of(fields.get("parent", ""))
    values["state"] = _state(fields.get("state", ""), has_closed=values["closed_at"] is not None)
    known = columns_of(tuple(cells)).values()
    other = [
        (text_of(name), text)
        for name, value in cells.items()
        if name not in known and (text := text_of(value))
    ]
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
        raise ValueError(
            f"priority {text[:80]!r} is not a number from 1 to {LOWEST_PRIORITY}, P1, high or low"
        )
    return max(int(number), 1)


def _date(name: str, text: str, day_first: bool | None) -> float | None:
    try:
        return None if text.casefold() in _NO_DATE else moment_of(text, day_first=day_first)
    except AmbiguousDate as error:
        raise ValueError(f"{name} {error}: import with --day-first or --month-first") from None
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
