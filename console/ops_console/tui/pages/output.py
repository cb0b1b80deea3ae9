"""A run's output: as a page of its own, and as a panel on the pages that are about the run."""

import re
from bisect import bisect_left
from functools import partial
from typing import NamedTuple

from rich.text import Text

from ops_console.queries.output import Output, kept_stamp, output_of
from ops_console.queries.runs import legs_of
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import dim, joined
from ops_console.tui.drawing.signs import state_of
from ops_console.tui.layout.document import Document, DocumentRow
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Panel, pager, prose
from ops_console.tui.pages.parts import paragraph
from ops_console.tui.reading.context import PageContext

PANEL = "Output"
_MOST_FOLLOWED = 16_000_000  # Characters. Past that it is read afresh, which leaves out the middle.
_TELLING = 20  # With fewer of the cause's first characters, a line may match by chance.


class _Reading(NamedTuple):
    """The output as of one state of its run, its file and the screen."""

    run: Run
    stamp: str
    width: int
    output: Output  # With all the text so far.
    document: Document
    cause_row: int | None


def output_page(run_id: str) -> Page:
    return Page("output", partial(_draw, run_id), focus=PANEL)


def _draw(run_id: str, context: PageContext) -> Bands:
    if (run := context.record.get(Run, run_id)) is None:
        return [[prose(PANEL, paragraph(f"The record has no run {run_id}.", context.width))]]
    read = _reading(context, run)
    above: list[Text] = []
    if not run.is_open and run.state != "done" and read.cause_row is None:
        above += paragraph(run.why, context.width, "bold")
    if read.output.note:
        above += paragraph(read.output.note, context.width, "dim")
    following = dim("following" if run.is_open else "")
    whose = joined([run.agent, state_of(run), dim(context.when(run.at)), following])
    if not read.document:
        return [[prose(PANEL, above, note=whose, empty="It has printed nothing.")]]
    row = -1 if read.cause_row is None else read.cause_row
    return [
        [prose("About", above, leads=True) if above else None],
        [pager(PANEL, read.document, note=whose, rests_at=row)],
    ]


def end_of_output(context: PageContext, run: Run) -> Panel[DocumentRow] | None:
    """Only for a run that printed something. Its turns say more than their text would."""
    read = _reading(context, run)
    if not read.document or (run.turns and read.output.source == "record" and not _has_printed(context, run)):
        return None
    return pager(PANEL, read.document, note="o opens it", rests_at=-1, weight=5)


def _has_printed(context: PageContext, run: Run) -> bool:
    return any(leg.output for leg in legs_of(context.record, run))


def _reading(context: PageContext, run: Run) -> _Reading:
    def bring_up_to_date(known: _Reading | None) -> _Reading:
        stamp = kept_stamp(context.home, run.id)
        if known and (known.run, known.stamp, known.width) == (run, stamp, context.width):
            return known
        is_same = known and (known.run.id, known.run.began) == (run.id, run.began)
        output = _all_of(context, run, known.output if known and is_same else None)
        document = Document(output.text + output.unfinished, context.width)
        place = place_of_cause(run.why, document.text) if run.state in BAD_ENDINGS else None
        row = None if place is None else document.stress_line_at(place)
        return _Reading(run, stamp, context.width, output, document, row)

    return context.following("output", bring_up_to_date)


def _all_of(context: PageContext, run: Run, earlier: Output | None) -> Output:
    """A file only gains text while it is followed, so that a reader's place in it stays put."""
    if not earlier or earlier.source != "file" or len(earlier.text) > _MOST_FOLLOWED:
        return output_of(context.home, context.record, run)
    more = output_of(context.home, context.record, run, earlier)
    return more._replace(text=earlier.text + more.text)


def place_of_cause(cause: str, text: str) -> int | None:
    """Where the text last has as many of the cause's first words as it has anywhere.

    A cause goes on with what is not on its line, such as a file's name, and its spaces are made single.
    """
    words = [re.escape(word) for word in cause.split()]

    def start(count: int) -> re.Pattern[str]:
        return re.compile(r"\s+".join(words[:count]))

    count = bisect_left(range(1, len(words) + 1), True, key=lambda count: not start(count).search(text))
    if not count or len(" ".join(cause.split()[:count])) < min(len(cause.partition(" (")[0]), _TELLING):
        return None
    return max(each.start() for each in start(count).finditer(text))
