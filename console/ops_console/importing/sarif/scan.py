"""Makes the findings of one scan from the runs of a SARIF file."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ops_agents.intake import excerpt
from ops_bus.events.findings import FindingRaised
from ops_console.importing.sarif import coverage
from ops_console.importing.sarif.checkout import Checkout, File
from ops_console.importing.sarif.keys import Keys
from ops_console.importing.sarif.places import Place
from ops_console.importing.sarif.results import MAX_TEXT, Problem, problems_of
from ops_console.importing.sarif.shape import item, read_runs
from ops_console.importing.sarif.sources import Sources

_MAX_TOOL = 100
_MAX_HEADLINE = 160
_MAX_QUOTE = 300


@dataclass
class Scan:
    tools: list[str] = field(default_factory=list)
    findings: list[FindingRaised] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # Code that was skipped. With any, the scan is incomplete.
    skipped: int = 0  # Results that are suppressed, or report nothing wrong.
    unrooted: int = 0  # Findings in a file whose checkout has no known top.
    unread: int = 0  # Findings whose source line could not be had.
    has_read_code: dict[str, bool | None] = field(default_factory=dict)  # By tool. None: it does not say.
    versions: dict[str, str] = field(default_factory=dict)
    flagged: dict[str, dict[str, Path]] = field(default_factory=dict)  # By tool and name, if on this machine.
    folders: list[Path] = field(default_factory=list)  # In which the scanned files are looked for.


def read_scan(file: IO[bytes], *, root: Path | None = None, beside: Path | None = None) -> Scan:
    """`root` is the top of the checkout, and `beside` the file's own folder. Raises BadSarif."""
    scan, runs = Scan(), read_runs(file)
    by_place: dict[Place, list[Problem]] = defaultdict(list)
    for run in runs:
        tool = excerpt(" ".join(run.tool.driver.name.lower().split()), _MAX_TOOL)
        coverage.refuse_failed(run, tool)
        problems = list(problems_of(run, tool))
        coverage.refuse_unread(problems)
        scan.tools.append(tool)
        scan.versions[tool] = str(run.tool.driver.version)[:_MAX_TOOL]
        if scan.has_read_code.get(tool) is not True:  # One of a tool's runs may have had no files to read.
            scan.has_read_code[tool] = coverage.has_read_code(run, tool)
        scan.gaps.extend(coverage.gaps_warned_of(run, tool))
        for problem in problems:
            by_place[problem.place].append(problem)
    checkout, sources, keys = Checkout(by_place, root, beside), Sources(), Keys()
    for place in sorted(by_place):
        _add_file(scan, by_place[place], checkout, sources, keys)
    scan.folders = checkout.searched
    scan.gaps += [
        f"{tool} read no code" for tool, has_read in scan.has_read_code.items() if has_read is False
    ]
    scan.tools = list(dict.fromkeys(scan.tools))
    scan.skipped = sum(len(run.results or ()) for run in runs) - len(scan.findings)
    return scan


def _add_file(scan: Scan, problems: list[Problem], checkout: Checkout, sources: Sources, keys: Keys) -> None:
    place = problems[0].place
    file = checkout.find(place)
    # A notebook's line numbers count within a cell, and ruff does not say which.
    has_lines = place.is_file and not file.name.endswith(".ipynb")
    is_needed = has_lines and any(each.line and not each.snippet for each in problems)
    lines = sources.lines(file.path) if file.path and is_needed else []
    may_quote = bool(lines) and checkout.may_quote(file)
    if any(map(coverage.is_unparsed, problems)):
        scan.gaps.append(f"ruff could not parse {file.shown}")
    for problem in sorted(problems, key=lambda each: (each.line, each.column)):
        line = item(lines, problem.line - 1)
        source = problem.snippet or (line or b"")[:MAX_TEXT].decode(errors="replace")
        message = _without_top(problem, file)
        key = keys.next(problem, file.name, message, source)
        if problem.is_suppressed:
            continue  # It has taken its number, so suppressing a result leaves its twins their keys.
        if file.path:
            scan.flagged.setdefault(problem.tool, {})[file.name] = file.path
        scan.unrooted += not file.is_rooted
        scan.unread += has_lines and problem.line > 0 and line is None and not source
        quote = source if problem.snippet or may_quote else ""
        scan.findings.append(_finding(problem, key, file, message, quote))


def _without_top(problem: Problem, file: File) -> str:
    place = problem.place
    top = (place.path.removesuffix(file.shown) if place.is_absolute else place.base).rstrip("/")
    return problem.message.replace(f"{top}/", "") if top else problem.message


def _finding(problem: Problem, key: str, file: File, message: str, quote: str) -> FindingRaised:
    place = f"{file.shown}:{problem.line}" if file.shown and problem.line else file.shown or problem.symbol
    headline = excerpt(message.strip().partition("\n")[0].strip(), _MAX_HEADLINE)
    title = f"{problem.rule or problem.tool}: {headline}" if headline else problem.rule or problem.tool
    evidence = (place, excerpt(quote.strip(), _MAX_QUOTE), message.strip(), problem.help)
    return FindingRaised(
        key=key,
        title=f"{title} ({place})" if place else title,
        evidence="\n".join(filter(None, evidence)),
        severity=problem.severity,
        tool=problem.tool,
        cause=f"{problem.tool} {problem.rule}" if problem.rule else "",
    )
