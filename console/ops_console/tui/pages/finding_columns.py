"""The columns that every list of findings shares, and the marks on a finding's title."""

from collections.abc import Mapping
from typing import NamedTuple

from rich.text import Text

from ops_console.queries.findings import group_sizes
from ops_console.rules.findings.rows import LIVE, Change, Finding
from ops_console.rules.watch.nights import Night
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.drawing.signs import change_mark, glyph, group_mark, severity
from ops_console.tui.layout.panel import Column
from ops_console.tui.reading.context import PageContext

GLYPH = Column[Finding]("", 1, lambda finding: finding.state, glyph)


class Marks(NamedTuple):
    """Read beforehand, since cells must not touch the record."""

    changes: Mapping[str, Change]  # By finding.
    sizes: Mapping[str, int]  # By group.


def nights_of_news(context: PageContext) -> list[Night]:
    """Tonight, after the night just ended for as long as that is not acknowledged."""
    latest = context.record.rows(Night, newest_first=True, limit=2)
    return [night for night in latest if night.is_open or night.state == "ended"][::-1]


def marks_of(context: PageContext) -> Marks:
    def load() -> Marks:
        record, nights = context.record, nights_of_news(context)
        live = record.rows(Finding, state=LIVE) if nights else ()
        changes = {each.id: change for each in live if (change := each.change_since(nights[0].at))}
        return Marks(changes, group_sizes(record))

    return context.cached("marks of findings", load)


def title_column(context: PageContext, *, is_narrow: bool = False, with_size: bool = True) -> Column[Finding]:
    """Where it is narrow, only the marks that matter most take room from the title."""
    changes, sizes = marks_of(context)

    def cell(finding: Finding) -> Text:
        change = changes.get(finding.id, "")
        return line_of(
            change_mark(change) if change == "worse" or not is_narrow else "",
            group_mark(sizes.get(finding.group, 1), short=is_narrow) if with_size else "",
            toned("challenged " if finding.challenges and finding.state != "held" else "", "warn"),
            toned("over the cap " if finding.over_cap else "", "bad"),
            toned(f"×{finding.sightings} " if finding.sightings > 1 and not is_narrow else "", "info"),
            toned(finding.title, "" if change or finding.state in ("filed", "admitted", "held") else "dim"),
        )

    return Column("title", 0, lambda finding: finding.title, cell)


def severity_column(*, is_narrow: bool = False) -> Column[Finding]:
    return Column(
        "severity",
        4 if is_narrow else 8,
        lambda finding: -finding.level,
        lambda finding: severity(finding.severity, short=is_narrow),
    )


def seen_column(context: PageContext, *, in_words: bool = False) -> Column[Finding]:
    """How long ago it was last seen. A list with no headings says so `in_words`, if it has the room."""

    def cell(finding: Finding) -> Text:
        age = context.age(finding.seen_at)
        return dim(f"seen {age:>3} ago" if in_words else age)

    return Column("seen", 13 if in_words else 4, lambda finding: -finding.seen_at, cell, right=True)
