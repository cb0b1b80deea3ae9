"""Work that keeps coming back: tasks with similar subjects, and chains of the same sources."""

import re
import unicodedata
from collections import defaultdict
from itertools import groupby
from typing import Literal, NamedTuple

from ops_bus.formatting import DAY
from ops_bus.ids import content_id
from ops_console.rules.schedules.sensors import WORKFLOW_REVIEW
from ops_console.rules.tasks.rows import Task
from ops_console.store.record import Record

WINDOW = 7 * DAY
OCCURRENCES = 3
LEADING_WORDS = 3
EXAMPLES = 3

_ARTICLES = frozenset({"a", "an", "the"})
_QUOTED = re.compile(r"""["“`][^"”`]*["”`]?|(?<!\w)'[^']*'(?!\w)""")  # An end may have been cut off.
_PARTICULAR = re.compile(r"[\d/@]|\w\.\w")  # A number, date, version, hash, path, address or file name.
_DIGITS = re.compile(r"\d+")
_EDGES = re.compile(r"^\W+|\W+$")


class Pattern(NamedTuple):
    """Work that has recurred. `examples` are the ids of its latest tasks."""

    id: str
    kind: Literal["subject", "chain"]
    title: str
    occurrences: int
    examples: tuple[str, ...]


def patterns_before(record: Record, until: float) -> list[Pattern]:
    """Most frequent first. An id follows from what recurs, so it is the same in every week."""
    subjects: defaultdict[str, list[Task]] = defaultdict(list)
    chains: defaultdict[str, dict[str, Task]] = defaultdict(dict)
    for task in record.rows(Task, since=until - WINDOW, until=until):
        lineage = _lineage(record, task)
        if lineage[0].source == WORKFLOW_REVIEW:
            continue  # Its own proposals are alike, too.
        subjects[_shape(task.subject)].append(task)
        if chain := _chain(lineage):
            chains[chain][lineage[0].id] = task  # One root that fans out is one occurrence.
    subjects.pop("", None)
    found = [_pattern("subject", shape, _title(group), group) for shape, group in subjects.items()]
    found += [_pattern("chain", chain, chain, list(roots.values())) for chain, roots in chains.items()]
    recurring = (pattern for pattern in found if pattern.occurrences >= OCCURRENCES)
    return sorted(recurring, key=lambda pattern: (-pattern.occurrences, pattern.title))


def _pattern(kind: Literal["subject", "chain"], key: str, title: str, tasks: list[Task]) -> Pattern:
    examples = tuple(task.id for task in tasks[-EXAMPLES:])
    return Pattern(content_id("p", kind, key), kind, title, len(tasks), examples)


def _shape(subject: str) -> str:
    """The first words that would be the same next time. People put the particulars last, or in quotes."""
    tokens = _QUOTED.sub(" ", unicodedata.normalize("NFKC", subject).casefold()).split()
    words = (_EDGES.sub("", token) for token in tokens if not _PARTICULAR.search(token))
    lasting = [word for word in words if word and word not in _ARTICLES]
    return " ".join(lasting[:LEADING_WORDS]) or _DIGITS.sub("#", " ".join(subject.casefold().split()))


def _title(tasks: list[Task]) -> str:
    """The latest subject, with an ellipsis for the words that not all have."""
    shared = set.intersection(*(set(task.subject.casefold().split()) for task in tasks))
    words = (word if word.casefold() in shared else "…" for word in tasks[-1].subject.split())
    title = " ".join(word for word, _ in groupby(words))
    return tasks[-1].subject if title == "…" else title


def _lineage(record: Record, task: Task) -> list[Task]:
    """From the root down to this task."""
    lineage = [task]
    while lineage[0].parent_task and (parent := record.get(Task, lineage[0].parent_task)):
        lineage.insert(0, parent)
    return lineage


def _chain(lineage: list[Task]) -> str:
    sources = [source for source, _ in groupby(_DIGITS.sub("#", task.source) for task in lineage)]
    return " → ".join(sources) if len(sources) > 1 else ""
