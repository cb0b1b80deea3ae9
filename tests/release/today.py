"""How today's code reads a record. These tests import nothing else of the product's insides."""

import re
from datetime import datetime
from math import inf

from ops_bus.config.file import parse_config
from ops_bus.events import codec
from ops_console.queries.spend import costs
from ops_console.rules.book import BOOK
from ops_console.store.pruning import next_pruning
from ops_console.store.pulses import whole_log
from ops_console.store.record import Record
from tests.release.stored import in_full

ROWS = BOOK.rows
EVENTS = {codec.tag_of(kind): kind for kind in codec.event_types()}


def rows(path):
    with Record.at(path) as record:
        return {table: {row.id: in_full(row) for row in record.rows(kind)} for table, kind in ROWS.items()}


def open_ids(path):
    with Record.at(path) as record:
        return {table: sorted(row.id for row in record.open(kind)) for table, kind in ROWS.items()}


def resident(path):
    with Record.at(path) as record:
        return sorted([row.table, row.id] for row in record.resident() if row.is_resident)


def events(path):
    with Record.at(path) as record:
        return [[each.position, each.type, in_full(each.event)] for each in record.entries() if each.type]


def events_from(path, source):
    with Record.at(path) as record:
        return {each.place: in_full(each.event) for each in record.entries() if each.source == source}


def count_with_pulses(path):
    with Record.at(path) as record:
        return len(list(whole_log(record)))


def migrate(path):
    with Record.scratch(path):
        pass


def prune_everything(path):
    """Returns how many events are packed."""
    with Record.scratch(path) as record:
        while transaction := next_pruning(record, parse_config("").record, inf):
            record.write(transaction)
        return len(list(record.packed_entries()))


def spending(path):
    with Record.at(path) as record:
        return costs(record)


def differences(then, now, path=""):
    """Where `now` lacks or changes something of `then`. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        missing = [f"{path}/{key} is gone" for key in then if key not in now]
        kept = [key for key in then if key in now]
        return missing + [each for key in kept for each in differences(then[key], now[key], f"{path}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return differences(dict(enumerate(then)), dict(enumerate(now)), path)
    return (
        []
        if _moment_or_value(then) == _moment_or_value(now)
        else [f"{path} was {then!r:.200}, and is {now!r:.200}"]
    )


def _moment_or_value(value):
    """Commands print times in the zone of their host."""
    is_time = isinstance(value, str) and re.fullmatch(r"[\d-]{10}T[\d:.]+[+-][\d:]{5}", value)
    return datetime.fromisoformat(value) if is_time else value
