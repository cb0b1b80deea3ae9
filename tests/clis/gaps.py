"""The replies that a program records nowhere. The watch may lack these, and no others."""

from collections.abc import Callable
from typing import NamedTuple

from tests.clis.programs import CLAUDE, CODEX, GEMINI, OPENCODE, Program
from tests.clis.script import FAILING_CALL, STUCK


class Gap(NamedTuple):
    program: Program
    reason: str
    replies: Callable  # Picks them from all the replies of a night.
    in_totals: Callable = lambda night: False  # Whether a total has their tokens all the same.
    applies: Callable = lambda shift: True


def _blank(replies):
    return [each for each in replies if not (each.step.text or each.step.calls)]


def _without_content(replies):
    return [each for each in _blank(replies) if not each.step.reasoning]


def _refused(replies):
    return [each for each in replies if each.step.stop == "refusal"]


def _side(replies):
    return [each for each in replies if each.thread == "side"]


def _titles(replies):
    return [
        each for each in _side(replies) if each.mentions("Generate a title") or each.mentions("User prompt:")
    ]


def _caught_looping(replies):
    return [each for each in replies if each.step == FAILING_CALL][4:]


def _stuck(replies):
    return [each for each in replies if each.step == STUCK]


def _totals_are_read(night):
    return night.is_wrapped and night.options.get("output") != "text"


def _is_gone_by_morning(shift):
    return not (shift.is_watched or any((shift.stage.home / GEMINI.transcripts).rglob("*.jsonl")))


GAPS = [
    Gap(CLAUDE, "a reply with no content is only in the totals", _without_content, lambda night: True),
    Gap(CODEX, "it drops a refused response with its usage", _refused),
    Gap(GEMINI, "a reply that it rejects is only in the totals that it prints", _blank, _totals_are_read),
    Gap(GEMINI, "a side request is only in the totals that it prints", _side, _totals_are_read),
    Gap(GEMINI, "its loop guard drops a reply before the usage is read", _caught_looping),
    Gap(GEMINI, "it deletes a session whose only turn was interrupted", list, applies=_is_gone_by_morning),
    Gap(CODEX, "it keeps no usage for the session's title", _titles),
    Gap(OPENCODE, "it keeps no usage for the session's title", _titles),
    Gap(OPENCODE, "it keeps no usage for a reply whose call never ends", _stuck),
]
