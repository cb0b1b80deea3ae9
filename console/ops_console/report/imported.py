"""What `import` tells of the runs that it has read: their latest nights, and why any failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ops_bus.config.watch import NightTable
from ops_bus.formatting import counted
from ops_console.queries.nights import ended_at
from ops_console.report.failures import failures_among
from ops_console.report.formats import section_as_text
from ops_console.report.headline import night_in_words
from ops_console.report.lines import Section, bare_failure_line, counts, cut
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import ONE_DAY, night_of
from ops_console.store.record import Record

_MAX_LINES = 10


def latest_nights(record: Record, runs: Iterable[Run], table: NightTable, now: float) -> Iterator[str]:
    """Last night and tonight, or else the night with which the runs end. Then where to see more."""
    by_night = defaultdict(list)
    for run in runs:
        by_night[night_of(ended_at(run), table)].append(run)
    if not by_night:
        return
    first_shown = min(night_of(now, table) - ONE_DAY, max(by_night))
    for night in sorted(each for each in by_night if each >= first_shown):
        name, own = f"Night of {night_in_words(night.isoformat())}", by_night.pop(night)
        lines = [bare_failure_line(each, table.zone.key) for each in failures_among(record, own)]
        figures = counts(dict(Counter(run.state for run in own).most_common()))
        yield section_as_text(cut(Section(name, figures, lines), _MAX_LINES))
    if failed := [night for night, own in by_night.items() for run in own if run.state in BAD_ENDINGS]:
        yield f"{counted(len(failed), 'earlier run')} failed: see `ops-console report --since {min(failed)}`."
