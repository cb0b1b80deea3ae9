"""How each state looks, and how bad it is. A state has a glyph and a word, so colour is never needed."""

from functools import cache
from typing import NamedTuple

from rich.text import Text

from ops_console.kernel import Row
from ops_console.rules.findings.rows import Change
from ops_console.tui.drawing.lines import toned


class Sign(NamedTuple):
    """The glyph and tone that a group of states shares."""

    rank: int  # The worst is 0.
    glyph: str
    tone: str
    meaning: str


_OTHERWISE = Sign(5, "–", "dim", "Ended otherwise")
_GROUPED = Sign(3, "≡", "info", "In a group, whose lead competes for all")
# Each sign with its states. One written as `table.state` counts only for that kind of row.
SIGNS = {
    Sign(0, "✖", "bad", "Went wrong"): "failed lost handoff_dropped silent_stop out_of_time over_spend "
    "undelivered ignored missed incident.open blocked failing overdue",
    Sign(0, "?", "bad", "Waits for you"): "needs_you disputed unanswered",
    Sign(1, "◐", "warn", "Held up, or over but not yet seen"): "rate_limited unobserved handing_off held "
    "cleared answered challenge.open challenged not_reviewed",
    Sign(2, "●", "good", "At work"): "running checking",
    Sign(2, "■", "accent", "Holds a slot, or is filed"): "admitted filed",
    Sign(3, "○", "info", "Waits its turn, or has been seen"): "idle waiting sent silenced muted "
    "incident.acknowledged history task.open deferred new pending",
    _GROUPED: "grouped",
    Sign(4, "◌", "dim", "Stale: its agent has stopped seeing it"): "stale",
    Sign(4, "✓", "good", "Ended well"): "done handed_off resolved received passed ok standing "
    "delivered tracked challenge.dropped challenge.conceded",
    _OTHERWISE: "",
}
_BY_STATE = {state: sign for sign, states in SIGNS.items() for state in states.split()}
_SEVERITY_TONES = {"critical": "bad bold", "high": "warn", "medium": "info", "low": "dim"}
_SHORT_SEVERITIES = {"critical": "crit", "medium": "med"}
_CHANGES = {"worse": ("▲ worse ", "bad"), "back": ("back ", "warn"), "new": ("new ", "accent"), "": ("", "")}


@cache
def sign_for(state: str, table: str = "") -> Sign:
    return _BY_STATE.get(f"{table}.{state}") or _BY_STATE.get(state, _OTHERWISE)


def sign_of(row: Row) -> Sign:
    return sign_for(row.state, row.table)


def in_words(name: str) -> str:
    return name.replace("_", " ")


def glyph(row: Row) -> Text:
    sign = sign_of(row)
    return toned(sign.glyph, sign.tone)


def badge(state: str, table: str = "") -> Text:
    sign = sign_for(state, table)
    return toned(f"{sign.glyph} {in_words(state)}", sign.tone)


def state_of(row: Row) -> Text:
    return badge(row.state, row.table)


def severity(name: str, *, short: bool = False) -> Text:
    return toned(_SHORT_SEVERITIES.get(name, name) if short else name, _SEVERITY_TONES[name])


def change_mark(change: Change) -> Text:
    """It goes before a finding's title."""
    return toned(*_CHANGES[change])


def group_mark(size: int, *, short: bool = False) -> Text:
    """It goes before a finding's title, unless that stands alone."""
    words = "" if short else " group of "
    return toned(f"{_GROUPED.glyph}{words}{size:,} " if size > 1 else "", _GROUPED.tone)
