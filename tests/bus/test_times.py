"""When a timetable next comes round, and its words."""

from datetime import UTC, datetime

import pytest

from ops_bus.times import Timetable

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC).timestamp()
NIGHTLY = Timetable(cron="30 2 * * *", timezone="Europe/Berlin")


def test_an_interval_counts_from_the_moment_given():
    assert Timetable(every=90).next_after(NOON) == NOON + 90


def test_cron_is_read_in_its_zone_and_never_gives_the_same_moment():
    first = NIGHTLY.next_after(NOON)
    assert first == datetime(2026, 1, 6, 1, 30, tzinfo=UTC).timestamp()
    assert NIGHTLY.next_after(first) == first + 86400


def test_a_bad_cron_expression_is_named():
    with pytest.raises(ValueError, match=r"cron = 'nightly': .*write five fields"):
        Timetable(cron="nightly").next_after(NOON)


def test_the_words_are_those_that_rows_have_stored():
    assert Timetable(every=5400).words(with_zone=True) == "every 1h30m"
    assert NIGHTLY.words() == "cron 30 2 * * *"
    assert NIGHTLY.words(with_zone=True) == "cron 30 2 * * *, Europe/Berlin"
