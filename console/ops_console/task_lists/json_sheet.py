"""Reads and rewrites a list in JSON or JSON Lines."""

import json
import re
from typing import Any

from ops_console.task_lists.sheet import BadList, Cells, SheetRow, columns_of

_SPACE = re.compile(r"\s*")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')
_OPENING = re.compile(r'\{(?:(\r\n|\r|\n)([ \t]*))?\s*"(?:[^"\\]|\\.)*"(\s*:[ \t]*)')


class JsonSheet:
    """An array of tasks, an object that holds one or has ids for keys, or one task after another."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._objects: list[Cells] = []  # In the order of their closing braces.
        values = self._decode()
        found = _tasks_in(values[0]) if len(values) == 1 else [("", value) for value in values]
        self._tasks = [task for _, task in found]
        self.rows = [_row(number, key, task) for number, (key, task) in enumerate(found, 1)]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        spans = dict(zip(map(id, self._objects), self._object_spans(), strict=True))
        pieces, done = [], 0
        for index in sorted(changes):
            start, end = spans[id(self._tasks[index])]
            pieces += [
                self._text[done:start],
                _dumped_like(self._text[start:end], self._tasks[index] | changes[index]),
            ]
            done = end
        return "".join(pieces) + self._text[done:]

    def _decode(self) -> list[Any]:
        decoder, values, position = json.JSONDecoder(object_hook=self._keep), [], 0
        try:
            while (space := _SPACE.match(self._text, position)) and space.end() < len(self._text):
                value, position = decoder.raw_decode(self._text, space.end())
                values.append(value)
        except json.JSONDecodeError as error:
            raise BadList(
                f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}"
            ) from None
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


def _row(number: int, key: str, task: Any) -> SheetRow:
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
