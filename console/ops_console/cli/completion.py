"""What the shell offers in place of an id."""

import re
from collections.abc import Callable

import click

from ops_bus.home import Home

NEWEST = 200
_PLAIN = re.compile(r"[\w.-]+", re.ASCII)  # An agent chooses its run ids, and a shell is to read them.


def ids_of(*tables: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        from ops_console.rules.book import BOOK
        from ops_console.store.errors import BadRecord
        from ops_console.store.record import Record

        try:
            with Record.at(Home.find().database) as record:
                lists = (record.rows(BOOK.rows[table], newest_first=True, limit=NEWEST) for table in tables)
                ids = [row.id for rows in lists for row in rows]
        except BadRecord:
            return []
        return [each for each in ids if each.startswith(typed) and _PLAIN.fullmatch(each)]

    return complete
