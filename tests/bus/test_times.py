"""Durations, and when a timetable next comes round, and its words."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ops_bus.config.file import BadConfig, parse_config
from ops_bus.times import Duration, Timetable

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


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Havana", "Australia/Lord_Howe"])
@pytest.mark.parametrize("cron", ["30 0,1,2 * * *", "45 1 * * *", "*/20 * * * *"])
def test_the_next_time_is_never_past_while_the_clocks_change(zone, cron):
    timetable = Timetable(cron=cron, timezone=zone)
    hours = [NOON + 3600 * hour for hour in range(365 * 24)]
    offsets = [datetime.fromtimestamp(hour, timetable.zone).utcoffset() for hour in hours]
    changes = [hour for hour, was, now in zip(hours, offsets, offsets[1:], strict=False) if was != now]
    assert len(changes) == 2
    for moment in (change + minutes * 60 for change in changes for minutes in range(-60, 180, 5)):
        assert moment < timetable.next_after(moment) <= moment + 25 * 3600


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("3M", "3m for minutes or 3mo for months"),
        (" 1.5 M", "1.5m for minutes or 1.5mo for months"),
        ("1y6m", "1y6mo for months or 1y6min for minutes"),
        ("1:30", "1h30m or 1m30s"),
    ],
)
def test_an_ambiguous_duration_is_refused_with_its_clear_spellings(text, spellings):
    with pytest.raises(BadConfig, match=f"keep_text.*is ambiguous: write {spellings}"):
        parse_config(f'[record]\nkeep_text = "{text}"')


def test_clear_spellings_are_read():
    clear = {"3m": 180, "3mo": 90 * 86400, "3 Min": 180, "1H30M": 5400, "2M30S": 150, "1:30:00": 5400}
    clear |= {"1y6mo": 545 * 86400, "1y6min": 365 * 86400 + 360}
    assert {text: Duration.parse(text) for text in clear} == clear


@pytest.mark.parametrize(
    ("rules", "hours"),
    [
        ("JST-9", (9, 9)),
        ("IST-5:30", (5.5, 5.5)),
        ("CET-1CEST,M3.5.0,M10.5.0/3", (1, 2)),
        ("Asia/Tokyo", (9, 9)),
    ],
)
def test_a_zone_that_is_given_only_by_its_rules_gets_a_name_that_has_them(rules, hours):
    ask = [sys.executable, "-c", "from ops_bus.config.zone import local_zone_name; print(local_zone_name())"]
    zone = ZoneInfo(subprocess.check_output(ask, env=os.environ | {"TZ": rules}, text=True).strip())
    year = datetime.now().year + 1
    assert (
        tuple(zone.utcoffset(datetime(year, month, 15)).total_seconds() / 3600 for month in (1, 7)) == hours
    )
