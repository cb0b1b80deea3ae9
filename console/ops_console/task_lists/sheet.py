"""The contract of a list's format: rows of cells, under the column names that the file uses."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple, Protocol

Cells = dict[str, object]

# Where a file has several names for one field, the earliest here is taken.
_NAMES = {
    "id": ("id", "taskid", "issueid", "issuekey", "key", "number", "issue", "ticket", "no", "#"),
    "subject": ("subject", "title", "summary", "task", "taskname", "name"),
    "state": ("state", "status"),
    "priority": ("priority", "prio"),
    "detail": ("detail", "details", "description", "body"),
    "done_when": (
        "donewhen",
        "closingcondition",
        "stopcondition",
        "closecondition",
        "condition",
        "definitionofdone",
        "acceptancecriteria",
    ),
    "source": ("source",),
    "parent": ("parent", "parentid", "parenttask"),
    "not_before": ("notbefore", "scheduledfor"),
    "created_at": ("createdat", "created", "createdon", "openedat", "opened", "date"),
    "closed_at": ("closedat", "closed", "closedon", "completedat", "resolvedat"),
}


class BadList(ValueError):
    """A list cannot be read or written. The message names the place and the cause."""


class SheetRow(NamedTuple):
    """One task as the file has it."""

    place: str  # Such as "line 7".
    cells: Cells


class TaskSheet(Protocol):
    """The parsed text of a list. Its constructor raises BadList."""

    rows: list[SheetRow]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        """The file's text with these cells set, by index of row. All else stays as it was written."""


def plain(word: str) -> str:
    """The word without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", word).casefold()) or word.strip()


@lru_cache(maxsize=256)
def columns_of(names: tuple[str, ...]) -> dict[str, str]:
    """For each field that the file has, what the file calls it."""
    by_plain = {plain(name): name for name in reversed(names)}
    found = {field: [by_plain[each] for each in known if each in by_plain] for field, known in _NAMES.items()}
    return {field: columns[0] for field, columns in found.items() if columns}
