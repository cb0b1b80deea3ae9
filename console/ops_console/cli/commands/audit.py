"""`audit`: running the labellers, and printing how each detector and hook has done."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ops_bus.home import Home
from ops_console.cli.access import write
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_rows, print_table, say
from ops_console.config import load_config
from ops_console.labels.series import DEFINITIONS, Month
from ops_console.queries.views import View, fields

if TYPE_CHECKING:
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


@click.command("audit", epilog=examples("audit --dry-run", "audit", "audit --sample 20"))
@click.option("--dry-run", is_flag=True, help="Show what the labellers would write, and change nothing.")
@click.option("--sample", type=click.IntRange(0, 1000), default=5, help="Cases to offer for review by hand.")
@json_option
def command(dry_run: bool, sample: int, as_json: bool) -> None:
    """Take a backup, run the labellers, and print a monthly series for each detector and hook.

    Exits 1 if a labeller failed, or a headline count differs from a plain count of the log.
    """
    from ops_console.backup import BadBackup
    from ops_console.labels.audit import run_audit

    home = Home.find()
    try:
        audit = run_audit(
            home, load_config(home.config).audit, None if dry_run else lambda events: write(*events), sample
        )
    except BadBackup as error:
        raise Failure(f"{error}; nothing was labelled") from error
    if as_json:
        series = [_month_view(month) for month in audit.series]
        print_json({**vars(audit), "backup": audit.backup and str(audit.backup), "series": series})
    else:
        _print_audit(audit, dry_run)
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


def _print_audit(audit: "Audit", dry_run: bool) -> None:
    if dry_run:
        say("Dry run: nothing is written. The figures include the labels that would be.\n")
    elif audit.backup:
        say(f"Backup: {audit.backup}\n")
    columns = ("name", "rank", "examined", "written", "unchanged", "refused", "skipped")
    print_rows(map(asdict, audit.labellers), columns)
    if not audit.series:
        say("\nThere are no incidents or fires yet.")
        return
    for source, unit in (("detector", "incidents"), ("hook", "fires")):
        _print_months([month for month in audit.series if month.source == source], unit)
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
    _print_sample(audit.sample)


def _print_months(months: list[Month], unit: str) -> None:
    if not months:
        return
    values, rates = _VALUES[months[0].source], [_RATES[rate.name] for rate in months[0].rates]
    header = [months[0].source.upper(), "MONTH", unit.upper(), *values.values(), "UNKNOWN", "SKIPPED", *rates]
    say()
    print_table(header, [_month_cells(month) for month in months])


def _month_cells(month: Month) -> list[object]:
    labels = (month.labels[value] for value in _VALUES[month.source])
    return [
        month.name,
        month.month,
        month.total,
        *labels,
        month.unknown,
        month.skipped,
        *map(str, month.rates),
    ]


def _print_sample(sample: list[dict[str, Any]]) -> None:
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
    print_table(["ID", "WHAT", "LABEL", "ABOUT"], cells)
