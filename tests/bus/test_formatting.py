"""Times and money as people read them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ops_bus import formatting
from ops_bus.formatting import DAY, format_cost, format_duration, format_iso, format_short_time

BERLIN = ZoneInfo("Europe/Berlin")
MOMENT = datetime(2026, 2, 28, 23, 5, 9, tzinfo=UTC).timestamp()  # In Berlin it is already March.


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-5, "0s"), (0.25, "0.2s"), (59.5, "1m"), (182, "3m02s"), (11_550, "3h12m"), (DAY + 3600, "1d01h")],
)
def test_a_duration_has_its_two_largest_units(seconds, text):
    assert format_duration(seconds) == text


def test_rough_durations_and_ages_leave_out_what_would_flicker():
    assert [formatting.format_rough_duration(each) for each in (599.9, 659)] == ["9m59s", "10m"]
    assert [formatting.format_age(0, now) for now in (-1, 59, 119, 7199)] == ["0s", "59s", "1m", "1h"]
    assert [formatting.format_ago(0, now) for now in (-1, 119)] == ["0s ago", "1m59s ago"]


@pytest.mark.parametrize(
    ("function", "in_utc", "in_berlin"),
    [
        (formatting.format_clock, "23:05", "00:05"),
        (formatting.format_weekday_clock, "Sat 23:05", "Sun 00:05"),
        (formatting.format_day, "28 Feb", "1 Mar"),
        (formatting.format_month, "2026-02", "2026-03"),
        (formatting.format_full_time, "28 Feb 2026 23:05:09", "1 Mar 2026 00:05:09"),
        (formatting.format_timestamp, "2026-02-28 23:05", "2026-03-01 00:05"),
        (format_iso, "2026-02-28T23:05:09+00:00", "2026-03-01T00:05:09+01:00"),
    ],
)
def test_a_time_is_in_the_zone_that_is_given(function, in_utc, in_berlin):
    assert (function(MOMENT, UTC), function(MOMENT, BERLIN)) == (in_utc, in_berlin)


@pytest.mark.parametrize(("days", "text"), [(-0.5, "23:05"), (0.5, "23:05"), (1, "28 Feb"), (300, "2026-02")])
def test_a_short_time_is_coarser_the_further_off_it_is(days, text):
    assert format_short_time(MOMENT, MOMENT + days * DAY, UTC) == text


def test_no_time_is_not_1970():
    assert format_iso(0, UTC) is format_iso(None, UTC) is None


@pytest.mark.parametrize(
    ("cost", "text"), [(None, "unknown"), (0, "$0.00"), (0.004, "<$0.01"), (1234.5, "$1,234.50")]
)
def test_only_nothing_costs_nothing(cost, text):
    assert format_cost(cost) == text
