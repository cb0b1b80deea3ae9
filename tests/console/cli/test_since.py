from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ops_console.cli.since import moment_since

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 12, 28, 9, 30, tzinfo=BERLIN).timestamp()


@pytest.mark.parametrize(
    ("spellings", "meant"),
    [
        (["7d", "7D", " 7 days ", "1w", "1 Week ago", "168h", "last 7 days", "6d24h"], "2026-12-21 09:30"),
        (["36h", "1.5d", "1d 12h", "36 HOURS"], "2026-12-26 21:30"),
        (["2026-12-24", "20261224", "2026/12/24", "24 dec 2026", "Dec 24, 2026", "24.12.2026"], "2026-12-24"),
        (
            ["2026-12-24 22:00", "2026-12-24t22:00", "2026-12-24t21:00z"],
            "2026-12-24 22:00",
        ),
        (["2026-12-24 10pm", "2026-12-24T16:00-05:00", "1798146000"], "2026-12-24 22:00"),
        (["2026-07-01 12:00", "2026-07-01T10:00Z"], "2026-07-01 12:00"),
        (["today", "TODAY", "0:00"], "2026-12-28"),
        (["22:00", "yesterday 22:00"], "2026-12-27 22:00"),
        (["100y"], "1970-01-02 01:00"),
    ],
)
def test_every_spelling_of_a_moment_is_that_moment_in_the_nights_zone(spellings, meant):
    expected = datetime.fromisoformat(meant).replace(tzinfo=BERLIN).timestamp()
    assert {each: moment_since(each, NOW, BERLIN) for each in spellings} == dict.fromkeys(spellings, expected)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("7", "has no unit: write 7d"),
        ("1M", "1m for minutes or 1mo for months"),
        ("03/04/2026", "its day or its month first"),
        ("2026-12-29", "in the future: it is now 2026-12-28 09:30 in Europe/Berlin"),
        ("today 22:00", "in the future"),
        ("25:00", "not a time of day"),
        *((each, "neither a length") for each in ["", "0d", "-7d", "7x", "24 Dec", "2026-02-30", "9" * 500]),
    ],
)
def test_what_names_no_moment_of_the_past_is_refused_with_the_reason(typed, why):
    with pytest.raises(ValueError, match=why):
        moment_since(typed, NOW, BERLIN)
