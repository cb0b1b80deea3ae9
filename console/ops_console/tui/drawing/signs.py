"""How each state looks, and how bad it is. A state has a glyph and a word, so colour is never needed."""

from functools import cache
from typing import NamedTuple

from rich.text import Text

from ops_console.kernel import Row
from ops_console.tui.drawing.lines import toned


class Sign(NamedTuple):
    """The glyph and tone that a group of states shares."""

    rank: int  # The worst is 0.
    glyph: str
    tone: str


ALARM = Sign(0, "✖", "bad")
QUESTION = Sign(0, "?", "bad")
PAUSED = Sign(1, "◐", "warn")
LIVE = Sign(2, "●", "good")
CHOSEN = Sign(2, "■", "accent")
WAITING = Sign(3, "○", "info")
FINE = Sign(4, "✓", "good")
OVER = Sign(5, "–", "dim")

MEANINGS = {
    ALARM: "Went wrong",
    QUESTION: "Waits for you",
    PAUSED: "Held up, or over but not yet seen",
    LIVE: "At work",
    CHOSEN: "Holds a slot, or is filed",
    WAITING: "Waits its turn, or has been seen",
    FINE: "Ended well",
    OVER: "Ended otherwise",
}

_STATES = {
    ALARM: "failed lost handoff_dropped silent_stop out_of_time over_spend undelivered ignored missed "
    "incident.open blocked failing overdue",
    QUESTION: "needs_you disputed unanswered",
    PAUSED: "rate_limited unobserved handing_off held cleared answered challenge.open "
    "challenged not_reviewed",
    LIVE: "running checking",
    CHOSEN: "admitted filed",
    WAITING: "idle waiting sent silenced incident.acknowledged history task.open deferred new pending",
    FINE: "done handed_off resolved received worked passed ok standing delivered tracked",
}
_SIGNS = {state: sign for sign, states in _STATES.items() for state in states.split()}
_SEVERITY_TONES = {"critical": "bad bold", "high": "warn", "medium": "info", "low": "dim"}


@cache
def sign_for(state: str, table: str = "") -> Sign:
    return _SIGNS.get(f"{table}.{state}") or _SIGNS.get(state, OVER)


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


def severity(name: str) -> Text:
    return toned(name, _SEVERITY_TONES[name])
