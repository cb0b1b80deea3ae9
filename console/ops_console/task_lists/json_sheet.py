"""A list in JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ops_console.task_lists.columns import columns_of
from ops_console.task_lists.sheet import (
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_VALUES,
    BadList,
    Cells,
    Edit,
    SheetRow,
    edited,
    require_at_most,
)

_SPACE = re.compile(r"\s*")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_BRACE = re.compile(_STRING + "|[{}]")
_MEMBER = re.compile(rf"\s*[{{,](?P<indent>\s*)(?P<name>{_STRING})(?P<colon>\s*:\s*)")


class JsonSheet:
    """An array of tasks, an object that holds one or has ids for keys, or several of either in a row."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._objects: list[Cells] = []  # In the order of their closing braces.
        require_at_most(MAX_VALUES, sum(map(text.count, ",[{")), "values")
        documents = self._decode()
        found = _tasks_in(documents[0] if len(documents) == 1 else documents)
        require_at_most(MAX_ROWS, len(found), "rows")
        self._tasks = [task for _, task in found]
        self.rows = [_row(number, key, task) for number, (key, task) in enumerate(found, 1)]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        starts = dict(zip(map(id, self._objects), self._object_starts(), strict=True))
        escaped = "\\u" in self._text and self._text.isascii()
        edits: list[Edit] = []
        for index, cells in changes.items():
            task = self._tasks[index]
            for number, (name, value) in enumerate(cells.items()):
                holder = task if name in task else _nested_fields(task) or task
                edit = self._edit(starts[id(holder)], name, json.dumps(value, ensure_ascii=escaped))
                edits.append(edit._replace(text=f", {edit.text}") if number and not holder else edit)
        return edited(self._text, edits)

    def _edit(self, start: int, name: str, value: str) -> Edit:
        """Replaces the member's value, or adds a member that is laid out like the last one."""
        end, last, replacement = start, None, None
        while member := _MEMBER.match(self._text, end):
            last, (_, end) = member, json.JSONDecoder().raw_decode(self._text, member.end())
            if json.loads(member["name"]) == name:  # Of a repeated name, the last counts.
                replacement = Edit(member.end(), end, value)
        if last is None:
            return Edit(start + 1, start + 1, f"{json.dumps(name)}: {value}")
        indent = last["indent"] or (last["colon"].partition(":")[2] if last.start() == start else "")
        return replacement or Edit(end, end, f",{indent}{json.dumps(name)}{last['colon']}{value}")

    def _decode(self) -> list[Any]:
        decoder = json.JSONDecoder(object_hook=self._keep, parse_float=_as_written)
        documents, position = [], 0
        try:
            while (space := _SPACE.match(self._text, position)) and space.end() < len(self._text):
                document, position = decoder.raw_decode(self._text, space.end())
                documents.append(document)
                require_at_most(MAX_ROWS, len(documents), "rows")
        except BadList:
            raise
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadList(f"{place} is not valid JSON: {error.msg}") from None
        except ValueError:
            raise BadList("the JSON holds a number that is too long") from None
        return documents

    def _keep(self, value: Cells) -> Cells:
        self._objects.append(value)
        return value

    def _object_starts(self) -> Iterator[int]:
        starts = []
        for token in _STRING_OR_BRACE.finditer(self._text):
            if token[0] == "{":
                starts.append(token.start())
            elif token[0] == "}":
                yield starts.pop()


def _as_written(number: str) -> str | float:
    """Task 1.10 is not task 1.1."""
    return float(number) if "e" in number.lower() else number


def _tasks_in(document: Any) -> list[tuple[str, Any]]:
    """Each task with its key, or with "" if the tasks have no ids for keys."""
    if isinstance(document, list):  # Of tasks, or of the pages in which an API gave them.
        require_at_most(MAX_ROWS, len(document), "rows")
        pages = (each if isinstance(each, list) else [each] for each in document)
        return [("", task) for page in pages for task in page]
    if not isinstance(document, dict):
        return [("", document)]
    if isinstance(document.get("tasks"), list | dict):
        return _tasks_in(document["tasks"])
    if len(document) <= MAX_COLUMNS and "id" in columns_of(tuple(document)):
        return [("", document)]
    require_at_most(MAX_ROWS, len(document), "rows")
    arrays = {name: value for name, value in document.items() if isinstance(value, list)}
    if "issues" in arrays or len(arrays) == 1:
        return _tasks_in(arrays.get("issues", next(iter(arrays.values()))))
    return list(document.items())


def _nested_fields(task: Cells) -> Cells:
    """Jira's API keeps all but the ids in an inner object."""
    fields = task.get("fields")
    return fields if isinstance(fields, dict) and "summary" in fields else {}


def _row(number: int, key: str, task: Any) -> SheetRow:
    if not isinstance(task, dict):
        raise BadList(f"record {number} is not an object with an id")
    cells: Cells = {"id": key} | task if key else task
    if nested := _nested_fields(task):
        cells = nested | {name: value for name, value in cells.items() if name != "fields"}
    require_at_most(MAX_COLUMNS, len(cells), f"columns, in record {number}")
    return SheetRow(f"record {number}", columns_of(tuple(cells)), cells)
