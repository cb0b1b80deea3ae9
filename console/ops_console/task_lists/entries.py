"""Reads the rows of a list as tasks."""

import re
from collections import defaultdict
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ops_bus.events.tasks import MAX_ID, Listing
from ops_bus.ids import content_id
from ops_console.rules.tasks.identity import issue_at
from ops_console.rules.tasks.rows import CLOSED
from ops_console.task_lists.columns import plain
from ops_console.task_lists.dates import AmbiguousDate, day_comes_first, moment_of
from ops_console.task_lists.sheet import BadList, SheetRow
from ops_console.task_lists.values import NOTHING, name_of, priority_of, state_named, text_of, yes_or_no

MAX_PROBLEMS = 10
MAX_OTHER_COLUMNS, MAX_OTHER_TEXT = 50, 500

_DATES = ("not_before", "created_at", "closed_at")
_OWN_COLUMNS = (*Listing.__struct_fields__, "id")
_NO_DATE = {*NOTHING, "0", "true", "false", "0001-01-01t00:00:00z"}  # The last is Go's, and so `gh`'s.
_TOTALS = ("total", "totals", "sum")
_GROUPED = re.compile(r"\d{1,3}([,. ]\d{3})+|\d+")
_WHOLE = re.compile(r"(\d+)\.0+")
_SCIENTIFIC = re.compile(r"[1-9](?:[.,]\d{1,20}e\+?|e\+)\d{1,2}", re.IGNORECASE)
_JIRA_KEY = re.compile(r"[A-Z][A-Z0-9_]*-\d+")
_GITHUB_NODE = re.compile(r"(I|PR)_\w[\w-]+|MD[\w+/]{10,}=*")


class ListEntry(NamedTuple):
    """One task of a list. Its detail is whole, and may be too long for an event."""

    id: str  # As it is written.
    listing: Listing
    rows: tuple[int, ...]  # Several, if the file repeats the task word for word.
    aliases: tuple[str, ...]  # The other ids that its tracker has for it, in lower case.


class Entries:
    """`by_id` goes by the id in lower case. `unknown` has the words that were not understood, by field.

    `disputed` has the statuses that another column disagrees with, and what each was taken as.
    """

    def __init__(self, rows: list[SheetRow], day_first: bool | None) -> None:
        self.by_id: dict[str, ListEntry] = {}
        self.unknown: defaultdict[str, set[str]] = defaultdict(set)
        self.disputed: set[str] = set()
        self._rows = rows
        dates = (_field(row, name) for row in rows for name in (*_DATES, "finished", "cancelled"))
        self._day_first = day_comes_first(dates) if day_first is None else day_first
        repositories = {issue_at(_field(row, "url")).partition("#")[0] for row in rows} - {""}
        self._is_one_repository = len(repositories) <= 1
        problems = []
        for index, row in enumerate(rows):
            try:
                self._read(index, row)
            except ValueError as error:
                problems.append(f"{row.place}: {error}")
            if len(problems) == MAX_PROBLEMS:
                break
        if problems:
            raise BadList("\n".join(problems))
        self._resolve_aliases()

    def _read(self, index: int, row: SheetRow) -> None:
        task_id, *aliases = self._ids(row)
        if plain(task_id or _field(row, "subject")) in _TOTALS and not (task_id and _field(row, "subject")):
            return
        if not 0 < len(task_id) <= MAX_ID:
            raise ValueError(f"a task needs an id, of {MAX_ID} characters at most")
        listing = self._listing(row)
        entry = ListEntry(task_id, listing, (), tuple(each.casefold() for each in aliases))
        known = self.by_id.get(task_id.casefold(), entry)
        if known.listing != listing:
            raise ValueError(f"id {task_id} is also in {self._rows[known.rows[0]].place}, with other values")
        self.by_id[task_id.casefold()] = known._replace(rows=(*known.rows, index))

    def _ids(self, row: SheetRow) -> list[str]:
        """The id that people use, and then a tracker's inner ones."""
        ids = {plain(name): _id_of(name_of(row.cells.get(name))) for name in row.columns.get("id", ())}
        first, url = next(iter(ids.values()), ""), _field(row, "url")
        issue = issue_at(url)
        if not ids:  # A draft in GitHub Projects has no address either.
            subject = _field(row, "subject")
            return [
                issue or url or (content_id("draft", subject) if subject and "url" in row.columns else "")
            ]
        if "number" in ids and (issue or "node_id" in row.cells or _GITHUB_NODE.fullmatch(first)):
            chosen = ids["number"] if self._is_one_repository else issue or first
        elif first.isdigit() and _JIRA_KEY.fullmatch(ids.get("key", "")):
            chosen = ids["key"]
        else:
            chosen = first
        inner = (ids.get("id"), ids.get("issueid"), ids.get("workitemid"), issue)
        return [chosen, *(each for each in inner if each and each != chosen)]

    def _resolve_aliases(self) -> None:
        """Jira and GitHub name a parent by an inner id, whose digits a spreadsheet may have grouped."""
        ids = {alias: entry.id for entry in self.by_id.values() for alias in entry.aliases}
        for key, entry in self.by_id.items():
            written = entry.listing.parent.casefold()
            if _SCIENTIFIC.fullmatch(written) and written not in self.by_id:
                raise BadList(
                    f"{self._rows[entry.rows[0]].place}: parent {written} may have lost digits in a "
                    "spreadsheet: write it in full, or export the list again"
                )
            alias = plain(written) if _GROUPED.fullmatch(written) else written
            if alias in ids and written not in self.by_id:
                self.by_id[key] = entry._replace(listing=replace(entry.listing, parent=ids[alias]))

    def _listing(self, row: SheetRow) -> Listing:
        values: dict[str, Any] = {name: _field(row, name) for name in ("subject", "done_when", "source")}
        values |= {name: self._date(name, _field(row, name)) for name in _DATES}
        values["state"], values["closed_at"] = self._state(row, values["closed_at"])
        values["is_reopened"] = values["state"] == "open" and plain(_field(row, "state")) == "reopened"
        values |= {"priority": self._priority(row), "parent": _parent(row), "other": _other(row)}
        try:
            return replace(msgspec.convert(values, Listing), detail=_field(row, "detail"))
        except msgspec.ValidationError as error:
            raise ValueError(f"a value is too long: {error}") from None

    def _state(self, row: SheetRow, closed_at: float | None) -> tuple[str, float | None]:
        """A tracker spreads it over several columns, and lets its users name their own statuses."""
        status, resolution = _field(row, "state"), _field(row, "resolution")
        finished, cancelled, archived = (
            self._mark(row, name) for name in ("finished", "cancelled", "archived")
        )
        closed_at = closed_at or next((at for at in (finished, cancelled) if isinstance(at, float)), None)
        state, category = state_named(status), state_named(_category(row))
        is_said_closed, is_resolved = state in CLOSED, state_named(resolution) in ("done", "dropped")
        if (finished is True and plain(status) != "reopened") or category == "done":
            state = state if state in ("failed", "dropped") else "done"
        elif category and state != "blocked":
            state = category
        elif state is None and cancelled:
            state = "dropped"
        elif state is None and (is_resolved or (closed_at and _closes_by_date(row))):
            state = "done"
        elif state is None and status.casefold() not in NOTHING:
            self.unknown["state"].add(status)
            state = "open"
        elif state is None:
            state = "open" if finished is False else ""
        is_given_up = (
            state_named(resolution) == "dropped" if state == "done" else state != "failed" and archived
        )
        if is_given_up or cancelled is True:
            state = "dropped"
        elif (state == "blocked" and closed_at) or (row.is_struck and state not in CLOSED):
            state = "dropped" if row.is_struck else "failed"
        is_unticked = state == "done" and finished is False
        is_disputed = is_unticked or (not is_said_closed and (state in CLOSED or closed_at or finished))
        if is_disputed and "state" in row.columns and not (category or row.is_struck):
            self.disputed.add(f"{status or '(empty)'} (taken as {state or 'open'})")
        return state, closed_at

    def _mark(self, row: SheetRow, name: str) -> bool | float | None:
        """A column such as `completed` holds a yes, a no or a date."""
        if not (text := _field(row, name)):
            return None
        if (answer := yes_or_no(text)) is not None:
            return answer
        try:
            return self._date(name, text)
        except AmbiguousDate:
            raise
        except ValueError:
            self.unknown[row.columns[name][0]].add(text)
            return None

    def _priority(self, row: SheetRow) -> int | None:
        text = _field(row, "priority")
        try:
            return priority_of(text)
        except ValueError:
            if "url" not in row.columns and not {"category", "resolution"} & row.columns.keys():
                raise
        self.unknown["priority"].add(text)  # A tracker's users name their own, and cannot mend its export.
        return None

    def _date(self, name: str, text: str) -> float | None:
        if text.casefold() in _NO_DATE or (name == "closed_at" and yes_or_no(text) is not None):
            return None
        try:
            return moment_of(text, day_first=self._day_first)
        except AmbiguousDate as error:
            raise AmbiguousDate(f"{name} {error}: import with --day-first or --month-first") from None
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None


def _field(row: SheetRow, name: str) -> str:
    return name_of(row.cells.get(row.columns[name][0])) if name in row.columns else ""


def _id_of(text: str) -> str:
    """A spreadsheet may have made 12.0 of 12, and 1.0001e+04 of 10001. One that it may have rounded stays."""
    if _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if int(number.as_tuple().exponent) <= 0 and number == int(number) else text
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def _closes_by_date(row: SheetRow) -> bool:
    """A tracker clears the date when it reopens a task. People change the status, and leave the date."""
    is_tracker = "cancelled" in row.columns or "resolution" in row.columns
    says_completed = row.columns.get("finished") != row.columns.get("closed_at") and _field(row, "finished")
    return (
        "state" not in row.columns or is_tracker or bool(says_completed and yes_or_no(says_completed) is None)
    )


def _category(row: SheetRow) -> str:
    """Jira's API has it inside the status, and Linear's calls it the state's type."""
    status = row.cells.get(row.columns.get("state", ("",))[0])
    inner = (status.get("statusCategory") or status.get("type")) if isinstance(status, dict) else None
    return name_of(inner) or _field(row, "category")


def _parent(row: SheetRow) -> str:
    """Jira has one column for an issue's parent and another for its epic."""
    named = (name_of(row.cells.get(name)) for name in row.columns.get("parent", ()))
    parent = next((each for each in named if each.casefold() not in NOTHING), "")
    return issue_at(parent) or _id_of(parent)


def _other(row: SheetRow) -> dict[str, str]:
    known = {row.columns[field][0] for field in _OWN_COLUMNS if field in row.columns}
    cells = ((name, text_of(value)) for name, value in row.cells.items() if name not in known)
    kept = islice(((name, text) for name, text in cells if text), MAX_OTHER_COLUMNS)
    return {text_of(name)[:MAX_ID]: text[:MAX_OTHER_TEXT] for name, text in kept}
