"""What lists mark findings with: how each has changed lately, and the size of its group."""

from typing import Literal

from ops_console.kernel.bookkeeping import Note
from ops_console.rules.findings.rows import Finding, Group
from ops_console.store.record import Record

Change = Literal["", "new", "back", "worse"]

# `news_at` is set for a comeback as well, so only the history tells the two apart.
_WORSE = ("turned worse", "waiting: seen again as ")
_SHARED = "SELECT data FROM rows WHERE kind = 'group' AND json_extract(data, '$.size') > 1"


def change_since(record: Record, finding: Finding, moment: float) -> Change:
    """One that is new and has turned worse too counts as worse."""
    if finding.news_at is not None and finding.news_at >= moment:
        notes = record.rows(Note, parent=finding.id, since=moment)
        if any(note.reason.startswith(_WORSE) for note in notes):
            return "worse"
        return "new" if finding.at >= moment else "back"
    return "new" if finding.at >= moment else ""


def group_sizes(record: Record) -> dict[str, int]:
    """By the id of each group that has more than its lead."""
    return {group.id: group.size for group in record.select(Group, _SHARED)}
