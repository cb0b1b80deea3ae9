"""`findings import`: an analyser's SARIF file as one complete scan."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from ops_agents.legs.joining import joined
from ops_bus.events.findings import ScanCompleted
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.cli.access import intake, write
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import agent_option, command, scope_option
from ops_console.cli.output import print_result, warn
from ops_console.rules.findings.rows import SEVERITIES, level_of

if TYPE_CHECKING:
    from ops_console.importing.sarif import Scan

_GAPS_SHOWN = 5
_IF_CLEAN = "Give --root if the checkout has moved, or --clean if the scan is right."


@command(
    "import",
    "findings import ruff.sarif --agent lint --scope shop",
    "findings import - --agent audit --root ~/src/shop < bandit.sarif",
)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@agent_option
@scope_option
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The top of the checkout that was scanned. By default it is found from the files.",
)
@click.option(
    "--clean", is_flag=True, help="Accept a scan with no results, even if it seems to have read no code."
)
def import_findings(file: str, agent: str, scope: str, root: Path | None, clean: bool) -> None:
    """Raise the results of a SARIF 2.1 file, and resolve those that its tool no longer reports.

    Exits 1 and resolves nothing if the scan skipped code or read none. Exits 2 and imports nothing if the
    tool failed, or the file is invalid or over 256 MB or 200,000 results. JSON keys: scan, agent, scope,
    tools, findings, severities, skipped, complete, gaps, queued.
    """
    from ops_console.importing.sarif import BadSarif, LastScans, read_scan

    name = "standard input" if file == "-" else file
    try:
        with click.open_file(file, "rb") as opened:
            scan = read_scan(opened, root=root, beside=None if file == "-" else Path(file).parent)
    except BadSarif as error:
        raise BadInput(f"{name} is refused, and nothing was imported: {error}") from error
    last_scans = LastScans(Home.find(), agent, scope)
    if not clean:
        scan.gaps += [f"{doubt}. {_IF_CLEAN}" for doubt in last_scans.doubts(scan)]
    scan_id = content_id("s", os.urandom(16))
    is_applied = _publish(scan, scan_id, agent, scope)
    try:
        last_scans.remember(scan)
    except OSError as error:
        warn(f"The next scan cannot be checked against this one: {error}")
    _report(scan, name, {"scan": scan_id, "agent": agent, "scope": scope, "queued": not is_applied})


def _publish(scan: "Scan", scan_id: str, agent: str, scope: str) -> bool:
    admit = intake().admit
    run = inside.run if (inside := joined()) else ""
    # With `file_when = "at-once"`, the first to arrive take the slots.
    gravest_first = sorted(scan.findings, key=lambda each: -level_of(each.severity))
    events = [admit(replace(each, scope=scope, run=run, scan=scan_id), cut=True) for each in gravest_first]
    completed = None if scan.gaps else ScanCompleted(scope=scope, scan=scan_id, tools=tuple(scan.tools))
    return write(*events, agent=agent, then=completed)


def _report(scan: "Scan", name: str, known: dict[str, object]) -> None:
    counts = Counter(each.severity for each in scan.findings)
    severities = {each: counts[each] for each in reversed(SEVERITIES)}
    data = {
        "tools": scan.tools,
        "findings": len(scan.findings),
        "severities": severities,
        "skipped": scan.skipped,
        "complete": not scan.gaps,
        "gaps": scan.gaps,
    }
    parts = [f"{count:,} {each}" for each, count in severities.items() if count] or ["no findings"]
    if scan.skipped:
        parts.append(f"{scan.skipped:,} suppressed or not a problem")
    extent = "an incomplete" if scan.gaps else "a complete"
    print_result(known | data, f"{name}: {extent} scan by {', '.join(scan.tools)}: {', '.join(parts)}")
    if scan.unrooted:
        warn("The top of the checkout is unknown, so files of one name are told apart by order. Give --root.")
    if scan.unread:
        warn(f"Keys lack the source line for {scan.unread:,} of the findings. Give --root, if it has moved.")
    if scan.gaps:
        raise Failure(
            "\n".join([f"{name} resolves nothing, since code was skipped:", *scan.gaps[:_GAPS_SHOWN]])
        )
