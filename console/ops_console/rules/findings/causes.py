"""The marks that findings of one group share: a cause in their evidence, or a title but for the place."""

import re
from collections.abc import Iterable, Iterator

from ops_bus.ids import MASK, content_id, without_ids
from ops_console.rules.findings.sameness import (
    LINES,
    SOURCE_FILE,
    without_lines,
    without_passing,
    word_set,
    words_of,
)

_TAIL = 4000  # Characters of evidence. A traceback ends in its cause.
_TITLE = 1000
_LEAST_WORDS = 2
_WITH_ERROR, _NO_ERROR = "titled", "title"  # The two sorts of mark of a title.

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception|Timeout|Refused|Denied)\b.*")
_ERROR_LINE = re.compile(r"(?i)\b(?:error(?:\[\w+\])?|fatal|panic): (.*)")
# Each program has its own words around these.
_EXHAUSTED = {
    "disk": re.compile(r"no space left|enospc|disk quota exceeded"),
    "files": re.compile(r"too many open files|emfile"),
    "memory": re.compile(r"out of memory|cannot allocate memory|enomem"),
    "read-only": re.compile(r"read-only file system|erofs"),
}
_REFUSED = re.compile(
    r"connection ?refused|refused (?:the )?connection|econnrefused|(?:not|n't|to) connect\b"
)
_PORT = re.compile(r"(?:(?<=[a-z])\W{0,2}:|\.\d{1,3}\W{0,2}:|\bport[ =])(\d{2,5})\b")
_EVERY_HOSTS = ("22", "80", "443", "8080")  # Ports that name no one service.
# Words that any failure may have, and so no sign of a shared cause.
_COMMONPLACE = word_set("""
    a abort aborted above again and as assert assertion assertionerror at attached be below build but by
    call check checked code command complete completed detail error evidence exception exit exited
    expected fail failed failing failure false file finished for found from get got had has have here
    http i in info it job just killed last line log look manually more most n/a no non none nonzero not
    null observed occurred of on once out output please post proces ran recent report reproduced
    response result return returned run saw scan script see seen signal some something statu status step
    take task terminated test that there thi this time timed timeout timeouterror to took traceback true
    twice unexpected unknown went with wrong
""")
_PLACE = re.compile(
    rf"(?<![^\s(`'\"])[^\s`'\"]{{0,300}}?(?:/|\\|{SOURCE_FILE})[^\s`'\"]*"  # a path, an address or a file
    r"|\b(?:[a-z][\w-]{0,62}\.){1,6}(?:com|org|net|io|dev|example|internal|local)\b"  # a host
    r"|\b(?:host|node|pod|server|shard|worker|replica)[ -](?:[a-z]{1,20}-?)?\d+\b"
    r"|\b[a-z]{2,20}-\d\d?\b(?![.-]\d)"
    rf"|\btest_\w+(?:\[[^\]]{{0,200}}\])?|\blines? {LINES}"
)
_QUOTED = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"")


def marks_of(scope: str, title: str, evidence: str, cause: str = "", hidden: int = 0) -> tuple[str, ...]:
    """The surest first. A `cause` that the agent states is the only one."""
    if cause:
        return (content_id("stated", scope, cause),)
    # What was masked may be all that tells two causes apart.
    title, evidence = (
        each.replace(MASK, f"[masked{hidden or ''}]") for each in (without_ids(title), evidence[-_TAIL:])
    )
    error, lasting = _telling(without_passing(_error_in(evidence))), without_passing(evidence)
    shape = _shape(title[:_TITLE])
    # Two errors are two causes, however alike the titles. So the error counts too, but for its place.
    alike = shape and error and f"{shape}\n{_PLACE.sub('@', _QUOTED.sub('@', error))}"
    shared = (_of_system(lasting), error or _telling(lasting), alike)
    marks = [content_id("cause", scope, each) for each in dict.fromkeys(shared) if each]
    return (*marks, content_id(_WITH_ERROR if error else _NO_ERROR, scope, shape)) if shape else tuple(marks)


def is_cause(mark: str) -> bool:
    """Whether the mark comes from the evidence."""
    return mark.startswith("cause-")


def sought_by(marks: Iterable[str]) -> Iterator[str]:
    """The marks that a finding's kin may have. A title alone is enough if either of them names no error."""
    for mark in marks:
        sort, _, digest = mark.partition("-")
        yield f"{_NO_ERROR}-{digest}" if sort == _WITH_ERROR else mark
        if sort == _NO_ERROR:
            yield f"{_WITH_ERROR}-{digest}"


def _error_in(evidence: str) -> str:
    """The last exception or error message, without the words that lead up to it."""
    return str((_EXCEPTION.findall(evidence) or _ERROR_LINE.findall(evidence) or [""])[-1])


def _of_system(evidence: str) -> str:
    if (
        _REFUSED.search(evidence)
        and (ports := _PORT.findall(without_lines(evidence)))
        and ports[-1] not in _EVERY_HOSTS
    ):
        return f"refused on port {ports[-1]}"
    return next((f"exhausted {name}" for name, sign in _EXHAUSTED.items() if sign.search(evidence)), "")


def _telling(lasting: str) -> str:
    """Empty if it says too little to tell one cause from another, as "exit status 1" does."""
    words = words_of(without_lines(lasting))
    telling = {word for word in words if word not in _COMMONPLACE and any(map(str.isalpha, word))}
    return " ".join(words) if len(telling) >= _LEAST_WORDS else ""


def _shape(title: str) -> str:
    """Empty if the title is nothing but a place."""
    words = words_of(without_lines(_PLACE.sub(" @ ", without_passing(title))))
    return " ".join(map(_unswapped, words)) if any(word.isalpha() for word in words) else ""


def _unswapped(word: str) -> str:
    """The same for "load" and "laod"."""
    return word[0] + "".join(sorted(word[1:-1])) + word[-1] if len(word) > 3 and word.isalpha() else word
