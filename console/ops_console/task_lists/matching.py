"""Finds the task that each entry of a list stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ops_bus.events.masking import masked
from ops_bus.events.tasks import MAX_ID, Listing
from ops_bus.ids import mark_of, mark_on
from ops_bus.masking import mask_id
from ops_console.rules.tasks.identity import Likeness, is_one_task, issue_of, likeness, own_id, would_bury
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.entries import ListEntry
from ops_console.task_lists.files import ListFile


class Match(NamedTuple):
    """An entry's task, which may be still to make. The listing names its parent by the task's id."""

    task: str
    listing: Listing
    entry: str = ""  # As in `Task`.

    def as_new_task(self, name: str) -> Task:
        return Task(
            id=self.task,
            state="open",
            subject="",
            source=name,
            imported_from=name,
            entry=self.entry,
            listings={name: masked(self.listing)},
        )


class Matcher:
    """Matches the list with this name. An entry keeps the task that it has, however it is reworded."""

    def __init__(self, name: str, same_ids: bool | None, tasks: Iterable[Task]) -> None:
        self._name, self._same_ids = name, same_ids
        self._known: defaultdict[str, list[Task]] = defaultdict(list)  # By each id that a list may use.
        self._taken: set[str] = set()
        self._lead: Counter[str] = Counter()  # For each other list: see `is_one_task`.
        for task in tasks:
            self._taken.add(task.id.casefold())
            names = {task.id.casefold(), task.entry.casefold(), *map(issue_of, task.listings.values())}
            for key in names - {""}:
                self._known[key].append(task)
            if (
                task.parent_task.isdigit()
                and name not in (task.imported_from, *task.listings)
                and not same_ids
            ):
                self._taken.add(task.parent_task)  # A task with that id would become the parent.

    def match(self, file: ListFile) -> dict[str, Match]:
        """By the key of the entry."""
        rivals = {key: self._rivals(entry, file) for key, entry in file.entries.items()}
        for found, task in (each for candidates in rivals.values() for each in candidates):
            vote = {Likeness.SAME: 1, Likeness.DIFFERENT: -1}.get(found, 0)
            self._lead.update(dict.fromkeys(self._other_lists(task), vote))
        matches: dict[str, Match] = {}
        claimed: set[str] = set()
        for key, entry in file.entries.items():
            chosen = self._chosen(key, entry, [each for each in rivals[key] if each[1].id not in claimed])
            matches[key] = Match(chosen.id, entry.listing) if chosen else self._new(entry)
            claimed.add(matches[key].task)
        return {key: self._with_parent(match, matches) for key, match in matches.items()}

    def _rivals(self, entry: ListEntry, file: ListFile) -> list[tuple[Likeness, Task]]:
        """The tasks that the entry could be. A tracker's inner id counts only for the list's own."""
        names = (_recorded(entry).casefold(), issue_of(entry.listing))
        found = [task for name in names for task in self._known.get(name, ())]
        inner = (self._known.get(alias, ()) for alias in entry.aliases if alias not in file.entries)
        found += [task for tasks in inner for task in tasks if self._name in task.listings]
        distinct = {task.id: task for task in found}.values()
        is_plain = len(distinct) == 1 and not self._other_lists(found[0]) and found[0].imported_from
        return [(Likeness.SAME if is_plain else _likeness(task, entry.listing), task) for task in distinct]

    def _other_lists(self, task: Task) -> set[str]:
        return {task.imported_from, *task.listings} - {"", self._name}

    def _lead_of(self, task: Task) -> int:
        return min((self._lead[name] for name in self._other_lists(task)), default=0)

    def _chosen(self, key: str, entry: ListEntry, rivals: list[tuple[Likeness, Task]]) -> Task | None:
        tasks = [task for _, task in sorted(rivals, key=lambda each: -each[0])]
        made_here = [task for task in tasks if task.imported_from == self._name]
        if self._same_ids is False:
            return next(iter(made_here), None)
        plain = [task for task in tasks if task.id.casefold() == key] if self._same_ids else []
        held = [task for task in tasks if self._name in task.listings]
        alike = {task.id for found, task in rivals if is_one_task(found, self._lead_of(task))}
        alike -= {task.id for task in tasks if would_bury(task, entry.listing)}
        return next(iter([*plain, *held, *made_here, *(task for task in tasks if task.id in alike)]), None)

    def _new(self, entry: ListEntry) -> Match:
        task_id = wanted = _recorded(entry)
        while task_id.casefold() in self._taken:
            task_id = own_id(self._name, task_id)
        self._taken.add(task_id.casefold())
        return Match(task_id, entry.listing, wanted if task_id != wanted else "")

    def _with_parent(self, match: Match, matches: dict[str, Match]) -> Match:
        if not (written := match.listing.parent):
            return match
        inside = matches.get(written.casefold())
        parent = inside.task if inside else self._parent_elsewhere(written)
        return match._replace(listing=replace(match.listing, parent=parent))

    def _parent_elsewhere(self, written: str) -> str:
        """A parent that the file lacks. A bare number means another list's task only if the lists agree."""
        tasks = self._known.get(written.casefold(), [])
        own = [task for task in tasks if self._name in (task.imported_from, *task.listings)]
        trusted = [task for task in tasks if self._is_trusted(task, written)]
        chosen = next(iter(trusted + own if self._same_ids else own + trusted), None)
        return chosen.id if chosen else own_id(self._name, written) if tasks else written

    def _is_trusted(self, parent: Task, written: str) -> bool:
        if self._same_ids is not None:
            return self._same_ids and not parent.entry
        return self._lead_of(parent) > (0 if written.isdigit() else -1)


def _likeness(task: Task, listing: Listing) -> Likeness:
    """The record's words are masked, perhaps of other secrets than this process knows. Their mark tells."""
    subjects = (task.subject, *(each.subject for each in task.listings.values()))
    shown, mark = masked(listing), mark_of(listing.subject)
    same = next(
        (each for each in subjects if each == listing.subject or mark_on(each) == mark), shown.subject
    )
    return likeness(task, replace(shown, subject=same))


def _recorded(entry: ListEntry) -> str:
    """Its id as the record would hold it."""
    return mask_id(entry.id, MAX_ID)
