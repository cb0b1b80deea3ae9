"""Whether an entry of a list is the task that has its id. Lists often count from 1, so the id is not enough.

To take two tasks for one lets a list close a stranger's work. To take one for two only shows it twice.
"""

import re
from enum import IntEnum

from rapidfuzz import fuzz

from ops_bus.events.tasks import MAX_ID, Listing
from ops_bus.ids import content_id
from ops_console.rules.tasks.rows import Task

_UNIQUE_LENGTH = 20  # An id this long, such as a UUID, is not shared by chance.
_FILLERS = {"a", "an", "the", "masked"}
_ISSUE = re.compile(r"https?://[^/]+/(?:api/v3/)?(?:repos/)?([\w.-]+/[\w.-]+)/(?:issues|pulls?)/(\d+)")


class Likeness(IntEnum):
    """What an entry and a task say of themselves, compared."""

    DIFFERENT = 0
    REWORDED = 1
    COMPATIBLE = 2  # One says less than the other, or nothing.
    SAME = 3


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


def likeness(task: Task, listing: Listing) -> Likeness:
    issues = set(filter(None, map(issue_of, task.listings.values())))
    if issues and (issue := issue_of(listing)):
        return Likeness.SAME if issue in issues else Likeness.DIFFERENT
    if not task.imported_from or len(task.entry or task.id) >= _UNIQUE_LENGTH:
        return Likeness.SAME
    versions: list[Task | Listing] = [task, *task.listings.values()]
    for field in ("subject", "detail"):
        said = {value for each in versions if (value := getattr(each, field))}
        if said and (text := getattr(listing, field)):
            return max(_compare(_words(each), _words(text)) for each in said)
    return Likeness.COMPATIBLE


def is_one_task(found: Likeness, lead: int) -> bool:
    """`lead` is by how many ids the two lists agree more often than they differ."""
    needed = Likeness.REWORDED if lead > 0 else Likeness.COMPATIBLE if lead == 0 else Likeness.SAME
    return found >= needed


def _words(text: str) -> list[str]:
    words = re.findall(r"\w+", text[:500].casefold())
    return [word for word in words if word not in _FILLERS] or words or [text]


def _compare(one: list[str], other: list[str]) -> Likeness:
    if "".join(one) == "".join(other):
        return Likeness.SAME
    if set(one) <= set(other) or set(other) <= set(one):
        return Likeness.COMPATIBLE
    is_close = fuzz.token_set_ratio(" ".join(one), " ".join(other)) >= 60
    return Likeness.REWORDED if is_close else Likeness.DIFFERENT
