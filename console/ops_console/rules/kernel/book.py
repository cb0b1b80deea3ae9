"""The rule book: which functions run for an event, a deadline, a change of state or a question.

Where several rules apply, those marked `first` run first, and the others in the order of their names.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

from ops_bus.discovery import modules_of
from ops_bus.events.base import Event
from ops_console.rules.kernel.row import Row

Rule = Callable[..., Any]
F = TypeVar("F", bound=Rule)

_entries: defaultdict[tuple[str, object], list[tuple[bool, str, Rule]]] = defaultdict(list)


def on(*events: type[Event], first: bool = False) -> Callable[[F], F]:
    """`rule(world, event, sender)`, for these events and their subclasses."""
    return _enter("event", events, first)


def when_due(kind: type[Row], *, calendar: bool = False) -> Callable[[F], F]:
    """`rule(world, row)`, once the row's `due` (or `due_at`) has passed. The row given still has it set."""
    return _enter("due_at" if calendar else "due", [kind])


def on_change(kind: type[Row], *, first: bool = False) -> Callable[[F], F]:
    """`rule(world, before, after)`, after the rule that created a row (`before` is None) or moved it."""
    return _enter("change", [kind], first)


def answers(topic: str) -> Callable[[F], F]:
    """`answer(world, sender, **args)`: reads the world for a client's `ask(topic, **args)`."""
    return _enter("question", [topic])


@lru_cache(maxsize=1024)
def rules_for(occasion: str, subject: type | str) -> tuple[Rule, ...]:
    row_kinds()  # Imports every rule, once.
    subjects = subject.__mro__ if isinstance(subject, type) else [subject]
    found = [entry for each in subjects for entry in _entries.get((occasion, each), [])]
    return tuple(rule for _, _, rule in sorted(found, key=lambda entry: entry[:2]))


@cache
def row_kinds() -> dict[str, type[Row]]:
    return {
        member.table: member
        for module in modules_of("ops_console.rules")
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Row) and "table" in vars(member)
    }


def _enter(occasion: str, subjects: Any, first: bool = False) -> Callable[[F], F]:
    def enter(rule: F) -> F:
        for subject in subjects:
            _entries[occasion, subject].append((not first, f"{rule.__module__}.{rule.__name__}", rule))
        return rule

    return enter
