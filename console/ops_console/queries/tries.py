"""What a run took in tries and waits, and what became of a failure. Every screen uses these words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ops_bus.formatting import DAY, format_duration
from ops_bus.recovery import Trouble
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record
from ops_console.text import one_line

RECENT = 7 * DAY  # What is read again and again looks no further back for retries and resumes.
TROUBLES: dict[Trouble, str] = {
    "limit": "it met a usage limit",
    "outage": "the provider failed",
    "key": "the key was refused",
    "refusal": "the work was refused",
    "hang": "it hung",
    "crash": "the command failed",
    "check": "the check failed",
}
_ENDINGS = f"""
    SELECT parent, json_extract(data, '$.number') FROM rows INDEXED BY {{}}
    WHERE kind = 'leg' AND state != '' AND state IN {(*BAD_ENDINGS, "stopped")} AND {{}}
"""
_OF_RUN = _ENDINGS.format("rows_by_parent", "parent != '' AND parent = ?")
_SINCE = _ENDINGS.format("rows_by_state", "at >= ?")
# By their starts, of which there are fewer than runs.
_RETRIES = """
    SELECT run.data FROM rows AS start INDEXED BY rows_by_time
    CROSS JOIN rows AS run ON run.kind = 'run' AND run.id = json_extract(start.data, '$.run')
    WHERE start.kind = 'start' AND start.at >= ? AND json_extract(start.data, '$.cause') = 'retry'
    ORDER BY start.at, start.rowid
"""


class Effort(NamedTuple):
    """The tries of one run, or of several."""

    tries: int = 1
    troubles: Mapping[Trouble, int] = {}  # Of the tries that another followed.
    waited: float = 0  # For usage limits.
    resumes: int = 0  # After it had ended.

    def in_words(self) -> str:
        """`waited 2h10m for a usage limit, the check failed once`."""
        limits = self.troubles.get("limit", 0)
        waits = f"{limits:,} usage limits" if limits > 1 else "a usage limit"
        others = (
            f"{TROUBLES[name]} {_times(count)}" for name, count in self.troubles.items() if name != "limit"
        )
        parts = [
            f"waited {format_duration(self.waited)} for {waits}" if limits else "",
            *others,
            f"resumed {_times(self.resumes)} after it had ended" if self.resumes else "",
        ]
        return ", ".join(filter(None, parts))


def endings_of(record: Record, run: Run) -> list[int]:
    """The numbers of its legs that ended badly or were stopped. Only a resume goes on after one."""
    return [leg for _, leg in record.connection.execute(_OF_RUN, (run.id,))] if run.legs > 1 else []


def endings_since(record: Record, since: float) -> dict[str, list[int]]:
    """The same for every run, by its id."""
    found = defaultdict(list)
    for run, leg in record.connection.execute(_SINCE, (since,)):
        found[run].append(leg)
    return dict(found)


def effort_of(run: Run, endings: Iterable[int]) -> Effort:
    ended = {leg for leg in endings if run.earlier_legs < leg < run.legs and not run.imported}
    # A leg that is in its pause, or ended there, has not waited it out.
    followed = [each for each in run.setbacks if each.leg < run.legs and each.leg not in ended]
    waited = sum(each.pause for each in followed if each.trouble == "limit")
    troubles = Counter(each.trouble for each in followed)
    return Effort(1 + len(followed) + len(ended), dict(troubles), waited, len(ended))


def summed(efforts: Sequence[Effort]) -> Effort:
    tries, troubles, waited, resumes = zip(*efforts, strict=True)
    return Effort(sum(tries), sum(map(Counter, troubles), Counter()), sum(waited), sum(resumes))


def tries_in_words(count: int) -> str:
    return "1 try" if count == 1 else f"{count:,} tries"


def giving_up(why: str, tries: int) -> str:
    """Nothing, if there is no `why`."""
    why = one_line(why, 200).strip()
    return why and (
        f"gave up after {tries_in_words(tries)}: {why}" if tries > 1 else f"not tried again: {why}"
    )


def tries_of(run: Run, endings: Iterable[int]) -> str:
    """`done after 3 tries: …`, or `gave up after 3 tries: …`. Nothing for a run with one plain try."""
    effort = effort_of(run, endings)
    if run.gave_up or effort.tries == 1:
        return giving_up(run.gave_up, effort.tries)
    state = run.state.replace("_", " ")
    lead = f"on try {effort.tries}" if run.is_open else f"{state} after {tries_in_words(effort.tries)}"
    return f"{lead}: {effort.in_words()}"


def is_pausing(leg: Leg) -> bool:
    """Its try has failed, and its wrapper waits to begin the next."""
    return leg.trouble is not None and leg.state in ("running", "rate_limited")


class Retries:
    """The retries that were ordered from some moment on, and have begun."""

    def __init__(self, record: Record, since: float) -> None:
        self._next = {run.retry_of: run for run in record.select(Run, _RETRIES, since)}

    def latest_of(self, run: str) -> Run | None:
        """A retry of its retry counts too."""
        found: dict[str, Run] = {}
        while (retry := self._next.get(run)) and retry.id not in found:  # An id may be used again.
            found[retry.id], run = retry, retry.id
        return found.get(run)

    def in_words(self, run: str) -> str:
        retry = self.latest_of(run)
        return retried_as(retry.id, retry.state) if retry else ""


def retried_as(run: str, state: str) -> str:
    return f"retried as {run}: {state.replace('_', ' ')}"


def story_of(run: Run, retries: Retries, endings: Iterable[int]) -> list[str]:
    """A run's line in a list: why, its tries, and its retry. One that recovered says that first."""
    why, tries = run.why, tries_of(run, endings)
    parts = [tries, why] if run.state == "done" else [why, tries]
    origin = f"a retry of {run.retry_of}" if run.retry_of else ""
    return list(filter(None, [*parts, retries.in_words(run.id), origin]))


def sequel_of(record: Record, incident: Incident, retries: Retries) -> list[str]:
    """How hard a failed run tried, while that matters, and what its retry or resume has come to."""
    run = record.get(Run, incident.run) if incident.kind in BAD_ENDINGS else None
    if run is None or (leg := incident.evidence.get("leg", run.legs)) <= run.earlier_legs:
        return []
    resumed = f"resumed: {run.state.replace('_', ' ')}" if leg < run.legs else ""
    tries = "" if resumed or incident.is_over else tries_of(run, endings_of(record, run))
    return list(filter(None, [tries, resumed, retries.in_words(run.id)]))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
