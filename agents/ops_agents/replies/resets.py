"""Reads when a usage limit lifts from the words in which a program says so.

Claude Code states a time only with a subscription, so with an API key a 429 counts as an outage. Codex
states it in its session file. OpenCode tells only a plugin, so without ours its wait looks like a hang.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

_JUST_PASSED = 300  # Seconds. The words leave out the seconds, and the provider's clock is not ours.
_LATEST = 1e10  # What an event can carry.

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NAMED_TIMES = {"midnight": "0:00", "noon": "12:00"}

# The abbreviations that JavaScript prints in English, and a few more that have only one meaning.
_HOURS_EAST = {
    "HST": -10, "HAST": -10, "HDT": -9, "HADT": -9, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7,
    "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3,
    "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9,
}  # fmt: skip
_REGIONS = {
    "pacific": "America/Los_Angeles", "pt": "America/Los_Angeles",
    "mountain": "America/Denver", "mt": "America/Denver",
    "central": "America/Chicago", "ct": "America/Chicago",
    "eastern": "America/New_York", "et": "America/New_York",
    "british": "Europe/London", "uk": "Europe/London", "central european": "Europe/Berlin",
}  # fmt: skip

_DAILY_QUOTA = "exhausted your daily quota on this model"  # Gemini CLI names no time, but Google does.
_STAMP = r"limit reached\|(\d{10})(?:\d{3})?\b"
_CUE = (
    r"\b(?:resets?|try again|retry|regain access|continuing automatically)\b:?(?: (?:at|on|in|after)\b)?:? "
)
_UNIT = r"(?:weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|milliseconds?|ms|[wdhms])(?![a-z])"
_AMOUNT = rf"(?:\d+(?:\.\d+)? ?|an? (?=\w{{3}})){_UNIT}"
_SPAN = rf"(?:about |less than |~)?(?P<span>{_AMOUNT}(?:,? ?(?:and )?{_AMOUNT})*)"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_OFFSET = r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
_MOMENT = rf"""(?x)
    (?: (?P<weekday> today | tomorrow | (?:{"|".join(_WEEKDAYS)})[a-z]* ) \b [.,]? \s? )?
    (?: (?P<date> \d{{4}}-\d\d-\d\d | (?: {_MONTH}\s{_DAY} | {_DAY}\s{_MONTH} ) (?: ,?\s\d{{4}} )? )
        [,T]? \s? )?
    (?: (?:at\s)? (?P<time> midnight | noon
                          | \d\d? (?: :\d\d ){{0,2}} \s? [ap] (?: m\b | \.m\. )
                          | \d\d? (?: :\d\d ){{1,2}} (?: \.\d+ )? ) )?
    (?: \s? \( (?P<bracketed> [a-z][\w/+:-]* ) \)
      | ,? \s \(? (?P<named> (?: [a-z]+\s ){{1,3}} time | {"|".join(_REGIONS)} | (?:utc|gmt)(?![+-]) ) \b
      | \s? (?P<zone> (?-i: {_OFFSET} | [A-Z][a-z]+/[A-Z][\w/+-]+ | [A-Z]{{2,5}} | Z ) ) \b )?
"""


def reset_time(text: str, said_at: float) -> float | None:
    """The first reset time that `text` states, in seconds since 1970. None if it states none that is clear.

    A time without a zone is in this host's. One without a date is its next occurrence after `said_at`, or
    the one that passed a moment before.
    """
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if stamp := re.search(_STAMP, text, re.IGNORECASE):
        return float(stamp[1])
    text = text.replace(_DAILY_QUOTA, "resets at midnight Pacific time")
    for cue in re.finditer(_CUE, text, re.IGNORECASE):
        words = text[cue.end() : cue.end() + 100]
        with suppress(ValueError, LookupError, OverflowError, OSError):  # No such date, time or zone.
            found = _after_span(words, said_at) or _at_moment(words, said_at)
            if found and 0 < found < _LATEST:
                return found
    return None


def _after_span(words: str, said_at: float) -> float | None:
    import pytimeparse2

    if not (match := re.match(_SPAN, words, re.IGNORECASE)):
        return None
    seconds = pytimeparse2.parse(re.sub(r"\ban? ", "1 ", re.sub(r",|and ", "", match["span"].lower())))
    return said_at + seconds if isinstance(seconds, int | float) else None


def _at_moment(words: str, said_at: float) -> float | None:
    from dateutil.parser import parse

    match = re.match(_MOMENT, words, re.IGNORECASE)
    if not match or not (match["date"] or match["time"]):
        return None
    zone = _zone(match["bracketed"] or match["named"] or match["zone"])
    today = datetime.fromtimestamp(said_at, zone).date()
    clock = (match["time"] or "midnight").lower()
    of_day = parse(_NAMED_TIMES.get(clock, clock)).time()
    days = _dates(match["date"], today) if match["date"] else _days((match["weekday"] or "").lower(), today)
    # When the clocks go back, a time of day occurs twice.
    moments = [
        datetime.combine(day, of_day.replace(fold=fold), zone).timestamp() for day in days for fold in (0, 1)
    ]
    coming = [moment for moment in moments if moment >= said_at - _JUST_PASSED]
    return min(coming or moments)


def _dates(words: str, today: date) -> list[date]:
    """Without a year, the nearest such date."""
    from dateutil.parser import parse

    def readings() -> Iterator[date]:
        for year in range(today.year - 1, today.year + 2):
            with suppress(ValueError):  # 29 February.
                yield parse(words, default=datetime(year, 1, 1)).date()

    return [min(readings(), key=lambda day: abs(day - today))]


def _days(weekday: str, today: date) -> list[date]:
    if weekday in ("today", "tomorrow"):
        return [today + timedelta(days=weekday == "tomorrow")]
    week = (today + timedelta(days) for days in range(-1, 8))
    return [day for day in week if not weekday or weekday.startswith(_WEEKDAYS[day.weekday()])]


def _zone(name: str | None) -> tzinfo | None:
    """None is this host's. dateutil is no help here: it reads GMT+2 as two hours west."""
    from zoneinfo import ZoneInfo

    region = re.sub(r"^us |( standard| daylight| summer)? time$", "", (name or "").lower())
    if not name or region in ("local", "your", "your local"):
        return None
    if offset := re.fullmatch(_OFFSET, name):
        east = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return timezone(-east if offset["sign"] == "-" else east)
    if region.upper() in _HOURS_EAST:
        return timezone(timedelta(hours=_HOURS_EAST[region.upper()]))
    return ZoneInfo(_REGIONS.get(region, name))
