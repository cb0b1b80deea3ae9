import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.replies.resets import reset_time


def at(iso):
    return datetime.fromisoformat(iso).timestamp()


TUESDAY = at("2026-12-29T17:10Z")


@pytest.fixture(autouse=True)
def host_in_chicago():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/Chicago")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("You've hit your limit · resets 7pm (UTC)", "2026-12-29T19:00Z"),
        ("5-hour limit reached ∙ resets 12am (UTC) · /upgrade", "2026-12-30T00:00Z"),
        ("resets 3:30am (Europe/Berlin)", "2026-12-30T03:30+01:00"),
        ("resets 4am (Asia/Calcutta)", "2026-12-30T04:00+05:30"),
        ("resets 9pm (Etc/GMT+3)", "2026-12-29T21:00-03:00"),
        ("resets 9pm (America/Argentina/Buenos_Aires)", "2026-12-29T21:00-03:00"),
        ("resets Jan 2, 9am (America/New_York)", "2027-01-02T09:00-05:00"),
        ("resets Jan 2 at 9:15am (UTC)", "2027-01-02T09:15Z"),
        ("resets Jan 2, 2027, 9am (UTC)", "2027-01-02T09:00Z"),
        ("resets Dec 29, 9am (UTC)", "2026-12-29T09:00Z"),
        ("resets 2 January 14:00 UTC", "2027-01-02T14:00Z"),
        ("spend limit reached · resets Jan 8 · request an increase", "2027-01-08T00:00-06:00"),
        ("resets Mon 9am", "2027-01-04T09:00-06:00"),
        ("resets on Tuesday at 9am", "2027-01-05T09:00-06:00"),
        ("resets tomorrow at 8pm (UTC)", "2026-12-30T20:00Z"),
        ("Your limit will reset at 5pm.", "2026-12-29T17:00-06:00"),
        ("resets at 5 p.m. EST", "2026-12-29T17:00-05:00"),
        ("the limit resets at midnight UTC", "2026-12-30T00:00Z"),
        ("Claude AI usage limit reached|1767225600", "2026-01-01T00:00Z"),
        ("Upgrade to Pro, or try again at 3:45 PM.", "2026-12-29T15:45-06:00"),
        ("Try again at Jan 2nd, 2027 3:45 PM.", "2027-01-02T15:45-06:00"),
        ("Access resets at 3:00\N{NARROW NO-BREAK SPACE}PM PST.", "2026-12-29T15:00-08:00"),
        ("Access resets at 3:00 PM GMT+2.", "2026-12-30T15:00+02:00"),
        ("Access resets at 11:00 PM GMT+5:30.\n/stats model", "2026-12-29T23:00+05:30"),
        ("Access resets at 3:00 PM GMT-3.", "2026-12-29T15:00-03:00"),
        ("resets 7pm (Pacific Time)", "2026-12-29T19:00-08:00"),
        ("resets at 7 pm Eastern Standard Time.", "2026-12-29T19:00-05:00"),
        ("reset at midnight Pacific time", "2026-12-30T00:00-08:00"),
        ("resets 7pm Central European Time", "2026-12-29T19:00+01:00"),
        ("resets 7pm local time", "2026-12-29T19:00-06:00"),
        ("resets 7pm PT", "2026-12-29T19:00-08:00"),
        ("resets 7pm ET", "2026-12-29T19:00-05:00"),
        ("resets 7pm BST", "2026-12-29T19:00+01:00"),
        ("resets 7pm utc", "2026-12-29T19:00Z"),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00Z"),
        ("resets 18:30 (in 7 hours)", "2026-12-29T18:30-06:00"),
        ("resets at 2027-01-02T03:04:05.000Z", "2027-01-02T03:04:05Z"),
        ("resets at 2027-01-02 03:04+0900", "2027-01-02T03:04+09:00"),
        ("retry after 2027-01-02 03:04:05 UTC", "2027-01-02T03:04:05Z"),
        ("Connection reset by peer. Your limit resets 7pm (UTC)", "2026-12-29T19:00Z"),
    ],
)
def test_a_moment_is_read_with_its_zone(words, expected):
    assert reset_time(words, TUESDAY) == at(expected)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("or try again in 2 days 3 hours 5 minutes.", 183_900),
        ("try again in 1 day, 2 hours and 1 minute", 93_660),
        ("try again in less than a minute.", 60),
        ("Your quota will reset after 2h13m5s.", 7985),
        ("Please retry in 34.5s.\nSuggested retry after 60s.", 34.5),
        ("Please retry in 250.5ms", 0.2505),
        ("Please try again in 6m0s. Visit", 360),
        ("It will reset in 3 hours 20 minutes. To continue", 12_000),
        ("Fast limit reached · resets in 1h 5m", 3900),
        ("quota will reset after 0s", 0),
    ],
)
def test_a_span_counts_from_when_it_was_said(words, seconds):
    assert reset_time(words, TUESDAY) == pytest.approx(TUESDAY + seconds, abs=1e-3, rel=0)


@pytest.mark.parametrize(
    ("words", "said", "expected"),
    [
        ("resets 7pm (UTC)", "2026-12-29T19:00:40Z", "2026-12-29T19:00Z"),
        ("resets 7pm (UTC)", "2026-12-29T19:30Z", "2026-12-30T19:00Z"),
        ("resets 11:59pm (UTC)", "2026-12-30T00:00:10Z", "2026-12-29T23:59Z"),
        ("resets Dec 31, 11:59pm (UTC)", "2027-01-01T00:00:10Z", "2026-12-31T23:59Z"),
        ("resets Feb 29, 9am (UTC)", "2028-02-25T00:00Z", "2028-02-29T09:00Z"),
        ("resets 9am (Europe/Berlin)", "2027-03-27T22:00+01:00", "2027-03-28T09:00+02:00"),
        ("resets 9am PT", "2027-07-01T08:00-07:00", "2027-07-01T09:00-07:00"),
        ("resets 9am", "2026-10-31T22:00-05:00", "2026-11-01T09:00-06:00"),
        ("resets 2:30am (Europe/Berlin)", "2026-10-25T02:10+02:00", "2026-10-25T02:30+02:00"),
        ("resets 2:30am (Europe/Berlin)", "2026-10-25T02:50+02:00", "2026-10-25T02:30+01:00"),
    ],
)
def test_a_time_of_day_is_the_next_one_or_the_one_that_just_passed(words, said, expected):
    assert reset_time(words, at(said)) == at(expected)


@pytest.mark.parametrize(
    "words",
    [
        "Try again later.",
        "try again in a moment",
        "It failed at 3:45 PM.",
        "retry 3 of 5",
        "retry 2 models",
        "resets next month",
        "resets 7pm (Mars/Olympus)",
        "resets 7pm (Europe)",
        "resets 7pm MSK",
        "resets 7pm IST",
        "resets 7pm Moscow time",
        "resets 7pm (China Standard Time)",
        "resets 7pm (Central Africa Time)",
        "resets 25:61",
        "resets Feb 30, 9am",
        "try again in 99999999999 days",
    ],
)
def test_what_is_unclear_gives_no_time(words):
    assert reset_time(words, TUESDAY) is None


PIECES = [*"0123456789 :,.+-()/TZ", "pm", "Jan ", "Mon ", "GMT", "UTC", "h", "ms", "2027-01-02", "9999"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)))
def test_any_words_give_a_time_that_an_event_can_carry_or_none(pieces):
    found = reset_time("resets " + "".join(pieces), TUESDAY)
    assert found is None or 0 < found < 1e10
