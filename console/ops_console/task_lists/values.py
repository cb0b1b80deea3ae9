"""Reads a cell as text, a priority or a state, in the words that people and trackers use."""

import json
import re
import unicodedata
from collections.abc import Iterator

from ops_bus.events.tasks import LOWEST_PRIORITY
from ops_console.task_lists.columns import plain

NOTHING = {"", "-", "–", "—", "n/a", "na", "nan", "nat", "null", "none"}

_STATE_WORDS = {
    "open": "open opened new todo pending queued ready backlog active running doing inprogress started "
    "inreview reopened deferred waiting checking triage unstarted notstarted planned indeterminate "
    "selectedfordevelopment underreview nostatus",
    "blocked": "blocked onhold stuck",
    "done": "done closed completed complete resolved finished fixed merged "
    "shipped released deployed delivered",
    "failed": "failed error",
    "dropped": "dropped cancelled canceled wontfix wontdo duplicate rejected obsolete abandoned notplanned "
    "declined invalid cannotreproduce notabug notaproblem worksasdesigned worksasintended",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}
_PRIORITY_WORDS = {
    1: "blocker critical urgent highest",
    2: "high major",
    3: "medium normal",
    4: "low minor",
    5: "lowest trivial",
}
_PRIORITIES = {word: priority for priority, words in _PRIORITY_WORDS.items() for word in words.split()}
_NO_PRIORITY = {"nopriority", "undefined", "unprioritized", "unprioritised", "unset"}
_TICKS = {"x", "✓", "✔", "☑", "☒", "✅", "[x]", "- [x]", ":white_check_mark:", ":heavy_check_mark:"}
_BOXES = {"☐", "⬜", "[ ]", "[]", "- [ ]", ":white_large_square:"}
_YES = {*_TICKS, "true", "yes", "y", "1", "1.0"}
_NO = {*NOTHING, *_BOXES, "false", "no", "n", "0", "0.0"}
_DATE_AFTER = re.compile(r" \(?\d[\d./-]+\)?$")
_TICK_BEFORE = re.compile(r"^(?:(?:- )?\[x\]|:\w+:) ")


def text_of(value: object) -> str:
    if isinstance(value, str) and value.isascii() and value.isprintable():  # Most cells, and without a copy.
        return value.strip()
    if value is None or value == [] or value == {} or value != value:  # The last is NaN.
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\xa0", " ").replace("\0", "")
    return unicodedata.normalize("NFC", text).strip()


def name_of(value: object) -> str:
    """As `text_of`, but an API may give a state, a priority, a parent or a description as an object."""
    if isinstance(value, dict):
        if value.get("type") == "doc":
            return text_of("".join(_prose(value)))
        names = (value.get(key) for key in ("identifier", "name", "key", "url", "number", "id"))
        value = next(filter(None, names), value)
    return text_of(value)


def _prose(node: object) -> Iterator[str]:
    """The words of a document in Jira's own format."""
    if isinstance(node, dict):
        yield str(node.get("text", ""))
        for child in content if isinstance(content := node.get("content"), list) else ():
            yield from _prose(child)
        yield "\n" if node.get("type") in ("paragraph", "heading", "codeBlock", "hardBreak") else ""


def state_named(word: str) -> str | None:
    """By its word, or else its tick or empty box. A date may follow, as in `Done (2026-12-01)`."""
    word = _DATE_AFTER.sub("", _as_typed(word))
    marked = "done" if word in _TICKS else "open" if word in _BOXES else None
    return marked or _STATES.get(plain(_TICK_BEFORE.sub("", word)))


def yes_or_no(text: str) -> bool | None:
    word = _as_typed(text)
    return True if word in _YES else False if word in _NO else None


def _as_typed(text: str) -> str:
    """An emoji keyboard adds an invisible character to a tick."""
    return text[:200].casefold().replace("\ufe0f", "")


def priority_of(text: str) -> int | None:
    """Raises ValueError."""
    word = unicodedata.normalize("NFKC", text).casefold()
    if word in NOTHING or plain(word) in _NO_PRIORITY:
        return None
    numbered = re.fullmatch(r"p?(\d+)[\s:(-]+[a-z ]+\)?|[a-z ]+[\s:(-]+p(\d+)\)?", word[:80])  # P2 - High
    try:
        digits = (numbered[1] or numbered[2]) if numbered else word.removeprefix("p")
        number = _PRIORITIES.get(plain(word)) or float(digits)
    except ValueError:
        number = -1
    if not 0 <= number <= LOWEST_PRIORITY or number % 1:
        allowed = f"a number from 1 to {LOWEST_PRIORITY}, P1, high or low"
        raise ValueError(f"priority {text[:80]!r} is not {allowed}")
    return max(int(number), 1)
