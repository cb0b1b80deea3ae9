"""Turns and tool calls as the intake makes them."""

from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call, Reply
from ops_bus.config.file import parse_config

_INTAKES = {True: Intake(parse_config("")), False: Intake(parse_config("record.text = false"))}


def measure_call(name, args, result=None, *, failed=False, keep_text=True, at=None):
    return _INTAKES[keep_text].call(Call(name, args, result, failed), at=at)


def measure_turn(kind, *, text="", reasoning="", cause="", calls=(), usage=None, keep_text=True, **options):
    """`calls` come from `measure_call`. `usage` is left unpriced."""
    turn = _INTAKES[keep_text].turn(Reply(kind, cause, text, reasoning), **options)
    return replace(turn, tools=tuple(calls), usage=usage)
