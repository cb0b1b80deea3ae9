"""Reading the record once the nights are over, and telling how each went."""

import time

import click

from tests.clis.night import LOST_AFTER, read
from tests.clis.stage import PATIENCE


def settled_record(watches):
    """The runs and incidents, once they have stood for so long that no verdict from silence can follow."""
    record, changed_at, deadline = None, 0, time.monotonic() + PATIENCE
    while not record or time.monotonic() < min(changed_at + LOST_AFTER + 3, deadline):
        latest = [
            [row for each in watches for row in read(each, rows, "list")] for rows in ("runs", "incidents")
        ]
        if latest != record:
            record, changed_at = latest, time.monotonic()
        time.sleep(1)
    return record


def tell(name, state, faults):
    """Prints a night, and returns whether it is wrong."""
    click.echo(f"{'WRONG' if faults else 'right'}  {name:<52}{state}".rstrip())
    for fault in faults:
        click.echo(f"         {fault}")
    return bool(faults)
