"""`audit` and `calibrate`: how each detector and hook has done, and which threshold would do better."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import astuple

from ops_bus.formatting import format_duration
from ops_bus.home import Home
from ops_console.cli.access import read, write
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import command
from ops_console.cli.output import progress_bar, say, say_json, say_rows, say_table
from ops_console.config import load_config
from ops_console.labels.series import DEFINITIONS, Month
from ops_console.queries.views import View, fields

if TYPE_CHECKING:
    from ops_console.calibration.thresholds import Bin, Calibration
    from ops_console.labels.audit import Audit

# The headings of the rates, and of the labels that each source can have.
_RATES = {"false_positives": "FALSE RATE", "non_compliance": "NON-COMPLIANCE"}
_VALUES = {
    "detector": {"real": "REAL", "false_positive": "FALSE"},
    "hook": {
        "error_prevented": "PREVENTED",
        "error_despite_fire": "DESPITE",
        "error_repeated": "REPEATED",
        "false_positive": "FALSE",
    },
}

_BAR = 30
_QUANTILES = ("min", "p01", "median", "p99", "max")
_MARKS = {
    "real": "real",
    "false_positive": "false positive",
    "unlabelled": "unlabelled",
    "other": "other loop",
}
_KEY = """\
Bars grow with the logarithm of the count. Normal cases raised no incident, or one labelled false_positive.
"unlabelled" incidents and "other loop" (real, and another detector's to catch) count on neither side.
Try a threshold before you apply it: `ops-console replay --config FILE`."""


@command("audit", "audit --dry-run", "audit", "audit --sample 20")
@click.option("--dry-run", is_flag=True, help="Show what the labellers would write, and change nothing.")
@click.option(
    "--sample",
    type=click.IntRange(0, 1000),
    default=5,
    help="How many random cases to list for you to label.",
)
def audit_labels(dry_run: bool, sample: int) -> None:
    """Show by month how often each detector and hook was right.

    It first takes a backup and runs the labellers. Exits 1 if a labeller failed, or if a total differs from a
    recount of the raw events.
    """
    from ops_console.backup.copies import BadBackup
    from ops_console.labels.audit import run_audit

    home = Home.find()
    try:
        audit = run_audit(
            home, load_config(home.config).audit, None if dry_run else lambda events: write(*events), sample
        )
    except BadBackup as error:
        raise Failure(f"{error}; nothing was labelled") from error
    series = [_month_view(month) for month in audit.series]
    say_json({**vars(audit), "backup": audit.backup and str(audit.backup), "series": series})
    _say_audit(audit, dry_run)
    faults = [f"labeller {each.name} failed" for each in audit.labellers if each.failure]
    faults += [f"the count of {each.name} differs from the log's" for each in audit.checks if not each.agrees]
    if faults:
        raise Failure("; ".join(faults))


def _month_view(month: Month) -> View:
    return {
        **fields(month, "month source name total unknown skipped"),
        "labels": {value: month.labels[value] for value in _VALUES[month.source]},
        "producers": dict(month.producers),
        **{rate.name: rate for rate in month.rates},
    }


def _say_audit(audit: "Audit", dry_run: bool) -> None:
    if dry_run:
        say("Dry run: nothing is written. The figures include the labels that would be.\n")
    elif audit.backup:
        say(f"Backup: {audit.backup}\n")
    columns = ("name", "rank", "examined", "written", "unchanged", "refused", "skipped")
    say_rows(map(asdict, audit.labellers), columns)
    if not audit.series:
        say("\nThere are no incidents or fires yet.")
        return
    for source, unit in (("detector", "incidents"), ("hook", "fires")):
        _say_months([month for month in audit.series if month.source == source], unit)
    say("\nUNKNOWN are labelled unknown, and SKIPPED have no label. Neither is in any denominator.")
    for name in dict.fromkeys(rate.name for month in audit.series for rate in month.rates):
        say(f"{_RATES[name]} = {DEFINITIONS[name]}")
    say()
    for check in audit.checks:
        verdict = "agrees with" if check.agrees else "DIFFERS from"
        say(f"{check.name.capitalize()}: {check.reported:,}; {verdict} the {check.raw:,} {check.counts}.")
    refused = sum(each.refused for each in audit.labellers)
    say(f"Label writes refused: {refused:,} in this pass, and {audit.refused_writes:,} in the log so far.")
    for warning in audit.warnings:
        say(f"Warning: {warning.text}")
    _say_sample(audit.sample)


def _say_months(months: list[Month], unit: str) -> None:
    if not months:
        return
    values, rates = _VALUES[months[0].source], [_RATES[rate.name] for rate in months[0].rates]
    header = [months[0].source.upper(), "MONTH", unit.upper(), *values.values(), "UNKNOWN", "SKIPPED", *rates]
    say()
    say_table(header, [_month_cells(month) for month in months])


def _month_cells(month: Month) -> list[object]:
    labels = (month.labels[value] for value in _VALUES[month.source])
    return [month.name, month.month, month.total, *labels, month.unknown, month.skipped, *month.rates]


def _say_sample(sample: list[dict[str, Any]]) -> None:
    if not sample:
        return
    say("\nA random sample to review, with `incidents show|label` or `fires show|label`:")
    cells = [
        [
            each["id"],
            f"fire of {each['hook']}" if "hook" in each else f"{each['kind']} incident",
            f"{each['label']} ({each['label_producer']})" if each["label"] else "-",
            each.get("reason") or each.get("trigger") or "",
        ]
        for each in sample
    ]
    say_table(["ID", "WHAT", "LABEL", "ABOUT"], cells)


@command("calibrate", "calibrate", "calibrate compression lost_after")
@click.argument("names", metavar="[SETTING]...", nargs=-1)
def calibrate_detectors(names: tuple[str, ...]) -> None:
    """Plot each detector's past scores, and propose a threshold.

    SETTING is a detector of `[loops]` or a time limit of `[legs]`. A proposal needs incidents labelled real.
    """
    from ops_console.calibration.thresholds import UnknownSetting, calibrate

    with read() as record, BadInput.instead_of(UnknownSetting), progress_bar("Calibrating") as advance:
        chosen = calibrate(record, names, advance)
    say_json(chosen)
    for each in chosen:
        if each.count:
            _say_calibration(each)
    if empty := [each.setting for each in chosen if not each.count]:
        say(f"No scores yet for {', '.join(empty)}.")
    say(_KEY if len(empty) < len(chosen) else "They come from watched runs, or from `ops-console import`.")


def _say_calibration(found: "Calibration") -> None:
    side = "more" if found.direction == "at least" else "less"
    threshold = f"fires at {_shown(found, found.threshold)} or {side}" if found.threshold else "off"
    say(f"{found.setting} ({threshold}): {found.counts}")
    spread = [f"{name} {_shown(found, getattr(found, name))}" for name in _QUANTILES]
    skipped = f", skipped {found.skipped:,}" if found.skipped else ""
    say(f"  count {found.count:,}, {', '.join(spread)}{skipped}")
    tallest = max(sum(each.cases.values()) for each in found.histogram)
    for each in found.histogram:
        total = sum(each.cases.values())
        bar = "█" * math.ceil(_BAR * math.log1p(total) / math.log1p(tallest))
        marks = [f"{each.cases[group]} {mark}" for group, mark in _MARKS.items() if group in each.cases]
        say(f"  {_span(found, each):>17} {bar:<{_BAR}} {total:>6,}  {', '.join(marks)}".rstrip())
    _say_advice(found)
    say()


def _say_advice(found: "Calibration") -> None:
    if found.gap:
        normal, real = (_shown(found, side) for side in found.gap)
        say(f"  Normal reaches {normal}, and real begins at {real}.")
        if found.proposed is None:
            lowest = f"the lowest value that the heartbeat allows, {_shown(found, found.floor)}"
            say(f"  No proposal: {lowest}, would miss real cases.")
        else:
            say(f"  Proposed: {found.setting} = {found.proposed:g}")
    elif found.trade_off:
        say("  Real and normal overlap: no threshold separates them.")
        cells = [
            ["", _shown(found, threshold), f"{caught}/{real}", f"{false_alarms}/{normal}"]
            for threshold, caught, real, false_alarms, normal in map(astuple, found.trade_off)
        ]
        say_table(["", "THRESHOLD", "REAL CAUGHT", "FALSE ALARMS"], cells)
    elif found.verdict == "no_real":
        say("  No proposal: none of its incidents is labelled real (`ops-console incidents label ID real`).")
    else:
        say("  No proposal: there is no normal case to compare with.")


def _span(found: "Calibration", part: "Bin") -> str:
    low, high = _shown(found, part.low), _shown(found, part.high - (found.unit == "count"))
    return low if low == high else f"{low} to {high}"


def _shown(found: "Calibration", score: float) -> str:
    return format_duration(score) if found.unit == "seconds" else f"{score:g}"
