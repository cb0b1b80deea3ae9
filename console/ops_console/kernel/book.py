"""The decorators that say when a rule runs, and the book that puts the rules in order."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, Literal, TypeVar

from ops_bus.events.base import Event
from ops_console.kernel.row import Row

Rule = Callable[..., Any]
Occasion = Literal["event", "due", "due_at", "change", "question"]
F = TypeVar("F", bound=Rule)
T = TypeVar("T")


def on(*events: type[Event]) -> Callable[[F], F]:
    """`rule(world, event, sender)` runs for these events and their subclasses."""
    return _mark("event", *events)


def when_due(kind: type[Row], *, calendar: bool = False) -> Callable[[F], F]:
    """`rule(world, row)` runs once the row's `due` (or `due_at`) has passed. The row given still has it."""
    return _mark("due_at" if calendar else "due", kind)


def on_change(kind: type[Row], *, to: Sequence[str] = ()) -> Callable[[F], F]:
    """`rule(world, before, after)` runs after the rule that created a row (`before` is None) or moved it.

    With `to`, it runs only if `after` has one of these states.
    """
    return _mark("change", *((kind, state) for state in to)) if to else _mark("change", kind)


def answers(topic: str) -> Callable[[F], F]:
    """`answer(world, sender, **args)` reads the world for a client's `ask(topic, **args)`."""
    return _mark("question", topic)


def _mark(occasion: Occasion, *subjects: Hashable) -> Callable[[F], F]:
    def mark(rule: F) -> F:
        vars(rule).setdefault("occasions", set()).update((occasion, subject) for subject in subjects)
        return rule

    return mark


def rules_in(module: ModuleType) -> Iterator[Rule]:
    """The rules that a module defines, in the order written."""
    for member in vars(module).values():
        if hasattr(member, "occasions") and member.__module__ == module.__name__:
            yield member


class Book:
    """Kinds of row, and modules of rules. Rules that share an occasion run in the order of their modules."""

    def __init__(self, rows: Iterable[type[Row]], modules: Sequence[ModuleType]) -> None:
        self._modules = modules
        self.rows = {kind.table: kind for kind in rows}
        self.rules = [rule for module in modules for rule in rules_in(module)]
        self.rules_for = lru_cache(maxsize=1024)(self._rules_for)
        self.reactions_to = lru_cache(maxsize=1024)(self._reactions_to)

    def constants(self, kind: type[T]) -> list[T]:
        """The values of one type that the modules of rules have at their top level."""
        return [each for module in self._modules for each in vars(module).values() if isinstance(each, kind)]

    def _rules_for(self, occasion: Occasion, subject: type | str) -> tuple[Rule, ...]:
        return self._marked(occasion, subject.__mro__ if isinstance(subject, type) else [subject])

    def _reactions_to(self, kind: type[Row], state: str) -> tuple[Rule, ...]:
        return self._marked("change", [*kind.__mro__, *((each, state) for each in kind.__mro__)])

    def _marked(self, occasion: Occasion, subjects: Iterable[Hashable]) -> tuple[Rule, ...]:
        wanted = {(occasion, each) for each in subjects}
        return tuple(rule for rule in self.rules if wanted & vars(rule)["occasions"])
