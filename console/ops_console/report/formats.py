"""A report as text or as Markdown."""

from ops_console.report.model import Report
from ops_console.report.wording import Section, sections_of, summary_of, title_of
from ops_console.text import break_mentions, escaped, one_line

_LONGEST_LINE = 1000


def as_text(report: Report) -> str:
    return f"{headline_of(report)}\n\n{body_of(report)}"


def headline_of(report: Report) -> str:
    return f"{title_of(report)}: {summary_of(report)}"


def body_of(report: Report) -> str:
    return "\n\n".join("\n  ".join([_heading(each), *_lines(each)]) for each in sections_of(report))


def as_markdown(report: Report) -> str:
    blocks = [f"# {title_of(report)}", summary_of(report).capitalize() + "."]
    for section in sections_of(report):
        blocks.append(f"## {escaped(_heading(section))}")
        blocks.append("\n".join(f"- {escaped(break_mentions(line))}" for line in _lines(section)))
    return "\n\n".join(filter(None, blocks))


def _heading(section: Section) -> str:
    return f"{section.name}: {section.figures}"


def _lines(section: Section) -> list[str]:
    return [one_line(line.as_text(with_id=True), _LONGEST_LINE) for line in section.lines]
