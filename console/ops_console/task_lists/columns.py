"""What lists and trackers' exports call each field."""

import re
import unicodedata
from functools import lru_cache

Columns = dict[str, tuple[str, ...]]  # For each field that a file has, its columns, the best first.

_NAMES = {
    "id": "identifier id taskid issuekey workitemkey issueid workitemid key number issue ticket no #",
    "subject": "subject title summary task taskname name",
    "state": "state status",
    "priority": "prioritylabel priority prio",
    "detail": "detail details description body",
    "done_when": "donewhen closingcondition stopcondition closecondition condition definitionofdone "
    "acceptancecriteria customfieldacceptancecriteria customfielddefinitionofdone",
    "source": "source",
    "parent": "parentkey parent parentid parenttask parentissue parentissueurl customfieldepiclink epiclink",
    "not_before": "notbefore scheduledfor",
    "created_at": "createdat created createdon openedat opened date",
    "closed_at": "closedat closed closedon completedat resolvedat resolutiondate",
    # These only bear on a field above, and are kept among the other columns.
    "url": "htmlurl url",
    "category": "statuscategory",
    "resolution": "resolution statereason",
    "finished": "completed done resolved closed complete finished iscompleted isdone",
    "cancelled": "canceled cancelled canceledat cancelledat",
    "archived": "archived archivedat",
}


@lru_cache(maxsize=1024)
def plain(word: str) -> str:
    """The word without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", word).casefold()) or word.strip()


@lru_cache(maxsize=256)
def columns_of(names: tuple[str, ...]) -> Columns:
    by_plain = {plain(name): name for name in reversed(names)}
    found = {field: tuple(filter(None, map(by_plain.get, known.split()))) for field, known in _NAMES.items()}
    return {field: columns for field, columns in found.items() if columns}


def is_header(names: list[str]) -> bool:
    """An export of GitHub Projects has no id, but each issue's address."""
    columns = columns_of(tuple(names))
    return ("id" in columns and len(columns) > 1) or {"url", "subject"} <= columns.keys()
