"""Whether an entry of a list is the task that has its id. Lists often count from 1, so the id is not enough.

An id and a subject are only a guess, since lists may come from one template. A guess is enough to compare the
lists, and never to close a task.
"""

import re
from collections.abc import Collection
from enum import IntEnum

from ops_bus.events.tasks import MAX_ID, Listing
from ops_bus.ids import content_id
from ops_bus.subjects import NAME
from ops_console.rules.tasks.rows import CLOSED, Task

_FILLERS = {"a", "an", "the", "masked"}
_ISSUE = re.compile(r"https?://[^/]+/(?:api/v3/)?(?:repos/)?([\w.-]+/[\w.-]+)/(?:issues|pulls?)/(\d+)")
# Ids that no two tasks share by chance: an address, a UUID or a hash. Length alone says nothing.
_UNIQUE = re.compile(
    r"https?://\S+|[\w.-]+/[\w.-]+#\d+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?=(.*?\d[a-z]){2})[\da-z]{20,}",
    re.IGNORECASE,
)
_CLOSED_BY_LIST = re.compile(rf"(?:(?:done|failed|dropped) in |done, verified by )?list ({NAME.pattern})")


class Likeness(IntEnum):
    """What an entry and a task with one id say of themselves, compared."""

    DIFFERENT = 0
    UNSAID = 1  # One has no subject.
    SAME = 2


def own_id(name: str, entry_id: str) -> str:
    """The id for a list's task if another task has the plain one."""
    own = f"{name}:{entry_id}"
    return own if len(own) <= MAX_ID else content_id(name, entry_id)


def issue_at(url: str) -> str:
    """`owner/repo#7` for the address of an issue on GitHub, or nothing."""
    found = _ISSUE.fullmatch(url)
    return f"{found[1]}#{found[2]}" if found else ""


def issue_of(listing: Listing) -> str:
    urls = (listing.other.get(name) for name in ("html_url", "url", "URL"))
    return issue_at(next(filter(None, urls), "")).casefold()


def closer_of(task: Task) -> str:
    """The list whose word has closed the task, or will once its check and subtasks agree. Or nothing."""
    said = _CLOSED_BY_LIST.match(task.verified_by if task.is_open else task.reason)
    return said[1] if said else ""


def likeness(task: Task, listing: Listing) -> Likeness:
    issues = set(filter(None, map(issue_of, task.listings.values())))
    if issues and (issue := issue_of(listing)):
        return Likeness.SAME if issue in issues else Likeness.DIFFERENT
    if _has_unique_id(task):
        return Likeness.SAME
    versions: list[Task | Listing] = [task, *task.listings.values()]
    field = "subject" if listing.subject or any(each.subject for each in versions) else "detail"
    said, text = {value for each in versions if (value := getattr(each, field))}, getattr(listing, field)
    if not (said and text):
        return Likeness.UNSAID
    return Likeness.SAME if _wording(text) in map(_wording, said) else Likeness.DIFFERENT


def is_one_task(found: Likeness, lead: int) -> bool:
    """`lead` is by how many ids the two lists agree more often than they differ."""
    return found >= (Likeness.SAME if lead < 0 else Likeness.UNSAID)


def would_bury(task: Task, listing: Listing) -> bool:
    """Whether a guess would join an open entry to work that is over here, which no list takes back."""
    if task.is_open or closer_of(task) or listing.state in CLOSED or _has_unique_id(task):
        return False
    return not any(_share_address(listing, each) for each in task.listings.values())


def held_open_by(task: Task, name: str, same_ids: Collection[str]) -> list[str]:
    """The lists that have the task open, and that only a guess ties to this list's entry.

    `same_ids` are the lists that were imported with that option.
    """
    own, vouched = task.listings.get(name, Listing()), {task.imported_from, *same_ids}
    return [
        other
        for other, listing in task.listings.items()
        if other != name
        and listing.state not in CLOSED
        and not ({name, other} <= vouched or _share_address(own, listing) or _has_unique_id(task))
    ]


def _share_address(one: Listing, other: Listing) -> bool:
    return issue_of(one) == issue_of(other) != ""


def _has_unique_id(task: Task) -> bool:
    return not task.imported_from or bool(_UNIQUE.fullmatch(task.entry or task.id))


def _wording(text: str) -> str:
    """Without case, punctuation and articles. The record has only the start of a long text."""
    words = re.findall(r"\w+", text[:500].casefold())
    return "".join([word for word in words if word not in _FILLERS] or words) or text
