"""Whether a run looked at everything. What it did not look at must not be taken for fixed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from ops_console.importing.sarif.places import place_of
from ops_console.importing.sarif.results import Problem
from ops_console.importing.sarif.severity import RUFF_UNPARSED
from ops_console.importing.sarif.shape import BadSarif, Location, Notification, Run, item
from ops_console.text import one_line

_RUFF_UNREAD = ("E902", "io-error")
# Semgrep only warns when it gives up on a file or a part of one.
_GAVE_UP = re.compile(
    r"syntax|lexical|\bpars(e|ing)\b|timeout|timed out|out of memory|stack overflow|too many matches",
    re.IGNORECASE,
)
_MAX_CAUSE = 300


def refuse_failed(run: Run, tool: str) -> None:
    """Raises BadSarif if the run says that it failed, or does not hold its results."""
    for notification in _notifications(run):
        if notification.level == "error":
            raise BadSarif(f"{tool} reports that it failed: {_said(notification, run)}")
    if not all(invocation.execution_successful for invocation in run.invocations or ()):
        raise BadSarif(f"{tool} reports that it failed: executionSuccessful is false")
    if "results" in run.external_property_file_references:
        raise BadSarif(f"the results of {tool} are in other files, which are not read")
    if run.results is None:
        raise BadSarif(f"{tool} did not scan: its run has no `results`, not even an empty list")


def refuse_unread(problems: Iterable[Problem]) -> None:
    """Ruff has no notifications, and reports a path that it cannot read as a result."""
    for each in problems:
        if each.tool == "ruff" and each.rule in _RUFF_UNREAD:
            raise BadSarif(f"ruff reports that it failed: {_at(each.place.path, each.message)}")


def gaps_warned_of(run: Run, tool: str) -> Iterator[str]:
    for each in _notifications(run):
        if each.level == "warning" and _GAVE_UP.search(f"{each.descriptor.id} {each.message.text}"):
            yield f"{tool} skipped code: {_said(each, run)}"


def has_read_code(run: Run, tool: str) -> bool | None:
    """None if the run does not say, as ruff's and semgrep's do not when they have no results."""
    if run.results:
        return True
    if tool == "bandit" and run.properties:
        with suppress(msgspec.DecodeError, RecursionError):
            by_file = msgspec.json.decode(run.properties.metrics, type=dict[str, msgspec.Raw])
            return bool(by_file.keys() - {"_totals"})
    return None if run.artifacts is None else bool(run.artifacts)


def is_unparsed(problem: Problem) -> bool:
    """A syntax error is a finding, but ruff runs few of its rules on that file."""
    return problem.tool == "ruff" and problem.rule in RUFF_UNPARSED


def _notifications(run: Run) -> Iterator[Notification]:
    for invocation in run.invocations or ():
        yield from invocation.tool_execution_notifications or ()
        yield from invocation.tool_configuration_notifications or ()


def _said(notification: Notification, run: Run) -> str:
    location = item(notification.locations, 0) or Location()
    place = place_of(location.physical_location.artifact_location, run)
    return _at(place.path, notification.message.text or notification.descriptor.id or "no cause is given")


def _at(path: str, text: str) -> str:
    cause = one_line(text[:_MAX_CAUSE])
    return f"{path[-_MAX_CAUSE:]}: {cause}" if path else cause
