"""A report as text or as Markdown."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from ops_console.report.headline import summary_of, title_of
from ops_console.report.lines import ReportLine, Section
from ops_console.report.markdown import as_cell, as_code, as_prose
from ops_console.report.model import Report
from ops_console.report.period import introduction, period_sections
from ops_console.report.wording import present_sections, present_title, sections_of
from ops_console.text import one_line

_LONGEST_LINE = 1200


def as_text(report: Report) -> str:
    return f"{title_of(report)}: {summary_of(report)}\n\n{body_of(report)}"


def body_of(report: Report) -> str:
    own, present = _parts(report)
    divider = [f"── {present_title(report)} ──"] if present else []
    return "\n\n".join([*map(section_as_text, own), *divider, *map(section_as_text, present)])


def section_as_text(section: Section) -> str:
    lines = [one_line(line.as_text(with_id=True), _LONGEST_LINE) for line in section.lines]
    return "\n  ".join([_heading(section), *lines, *_aligned(section.table)])


def as_markdown(report: Report) -> str:
    own, present = _parts(report)
    summary = summary_of(report)
    summary = f"{summary[0].upper()}{summary[1:]}."
    blocks = [f"# {title_of(report)}", introduction(report) if report.is_period else summary]
    blocks += [block for section in own for block in _blocks(section)]
    if present:
        blocks += [f"# {present_title(report)}", *(block for each in present for block in _blocks(each))]
    return "\n\n".join(blocks)


def _parts(report: Report) -> tuple[list[Section], list[Section]]:
    """The sections about the report's own time, and those about the present."""
    if report.is_period:
        return period_sections(report), []
    return sections_of(report), present_sections(report)


def _heading(section: Section) -> str:
    return f"{section.name}: {section.figures}"


def _aligned(table: Sequence[Sequence[str]]) -> list[str]:
    rows = [[one_line(cell, 100) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def _blocks(section: Section) -> Iterator[str]:
    yield f"## {as_prose(_heading(section))}"
    if section.lines:
        yield from filter(None, [section.remark, "\n".join(map(_item, section.lines))])
    if section.table:
        head, *body = ([as_cell(cell) for cell in row] for row in section.table)
        yield "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _item(line: ReportLine) -> str:
    rest = as_prose(line._replace(cause="").as_text(with_id=True))
    return " ".join(filter(None, ["-", as_code(line.cause), rest]))
