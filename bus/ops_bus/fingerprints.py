"""A cause's fingerprint, which is the same for two failures that differ only in what passes."""

import re
from functools import lru_cache

from ops_bus.ids import content_id

_LONGEST = 500
_TEMPORARY = re.compile(r"(?:/private)?(?:/var/folders/\w+/\w+/T|(?:/var)?/tmp|/dev/shm)/([^\s'\"():,]+)")
_LASTING_NAME = re.compile(r"(?!tmp)[a-z_-]+(?:\.[a-z]{1,5})*")
_PLACE = re.compile(r" \([^\s()]+:\d+\)")
# These say what went wrong but not with what, so two of them in two places are two faults.
_NEEDS_PLACE = re.compile(
    r"(?:Assertion|Attribute|Index|Range|Recursion|Syntax|Indentation|Type|ZeroDivision)Error"
    r"|.*NullPointerException|SystemExit|assert |[\w.]+ \("
)
_SERVICE_PORT = r"(?:[12]\d{4}|\d{2,4})\b"  # Higher ones are handed out by chance.
# A number that names something is kept: a status, a signal, an error's code, an address or a port.
_NAME = (
    r"(?:status|code|signal|errno)\W{1,3}\d{1,3}\b(?![.:-]\d)|(?:error|http(?:/[\d.]+)?)\W{1,3}[45]\d\d\b"
    r"|(?<![\w.:/-])[45]\d\d(?= (?:bad|unauth|forbid|not |too |internal|service|gateway|client|server))"
    rf"|\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b(?::{_SERVICE_PORT})?"
    rf"|\bport {_SERVICE_PORT}|(?<=[a-z]:)\d{{4}}\b(?!:)"
    r"|\b(?![\da-f]{6})(?:[a-z]{1,12}\d{1,2}|(?:e|ts|cs)\d{4})\b"
)
_PASSES = (
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b[\da-f]{12,}\b|\b(?:req|msg|toolu|call|run|trace)_[a-z\d]{12,}"
    r"|\br-[a-z2-7]{10}\b|\btmp[.\w]{6,}|[-+]?(?<![a-z\d])[a-z]*+\d[a-z\d]*+"
    r"|\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|[ap]m|utc|gmt)\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?=,? +\d)"
)
_NUMBERS = re.compile(f"({_NAME})|{_PASSES}")
_FIGURES = re.compile(r"#(?:[\W_]*#)*(?: ?(?:ms|sec(?:ond)?s?|min(?:ute)?s?|hours?|[kmgt]i?b|bytes)\b)?")


def fingerprint(cause: str, agent: str = "") -> str:
    """With an `agent` for a mere symptom, such as an exit status, which two agents have for two reasons."""
    return content_id("w", shape_of(cause), agent)


@lru_cache(maxsize=4096)
def shape_of(cause: str) -> str:
    """The cause without times, ids, counts and temporary paths."""
    cause = cause[:_LONGEST]
    place = "".join(_PLACE.findall(cause)) if _NEEDS_PLACE.match(cause) else ""
    text = _TEMPORARY.sub(_lasting_part, _PLACE.sub("", cause)).casefold()
    text = _FIGURES.sub("#", _NUMBERS.sub(lambda found: found[1] or "#", text))
    return " ".join(word.removesuffix("s") for word in re.findall(r"[\w#]+", text)) + place


def _lasting_part(path: re.Match[str]) -> str:
    """The name of a file in a temporary folder, unless that is made up too."""
    name = path[1].rpartition("/")[2]
    return f"tmp/{name}" if _LASTING_NAME.fullmatch(name) else "tmp/"
