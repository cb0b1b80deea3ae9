from ops_console.metrics import counters
from ops_console.store.record import Record
from tests.support.busy_night import BusyNight


def series_of(record):
    return {(each.name, *each.labels.values()) for family in counters(record) for each in family.samples}


def test_every_counter_of_a_busy_night_was_there_at_zero():
    assert series_of(BusyNight().record) == series_of(Record.scratch())
