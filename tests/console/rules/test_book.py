"""The book leaves out nothing that the source defines."""

import inspect
import pkgutil
from importlib import import_module

import ops_console
from ops_console.kernel import Row
from ops_console.kernel.book import rules_in
from ops_console.rules.book import BOOK, INCIDENT_KINDS, ROWS
from ops_console.rules.incidents import IncidentKind

MODULES = [
    import_module(found.name)
    for found in pkgutil.walk_packages(ops_console.__path__, "ops_console.")
    if not found.name.endswith("__main__")
]


def defined(kind):
    return [member for module in MODULES for _, member in inspect.getmembers(module, kind)]


def names(members):
    return sorted(f"{member.__module__}.{member.__name__}" for member in members)


def test_every_rule_is_in_the_book_once():
    written = [rule for module in MODULES for rule in rules_in(module)]
    assert names(BOOK.rules) == names(written), "list the rule's module in RULES, in rules/book.py"


def test_every_kind_of_row_is_in_the_book_with_a_table_of_its_own():
    kinds = {kind for kind in defined(inspect.isclass) if issubclass(kind, Row) and hasattr(kind, "table")}
    stored = [kind for kind in kinds if not kind.__module__.startswith("ops_console.queries.")]
    assert names(ROWS) == names(stored), "list the class in ROWS, in rules/book.py"
    assert len(BOOK.rows) == len(ROWS)


def test_every_kind_of_incident_is_declared_once_in_a_module_of_the_book():
    declared = set(defined(lambda member: isinstance(member, IncidentKind)))
    assert sorted(declared) == sorted(INCIDENT_KINDS.values())


def test_every_kind_of_row_with_open_states_has_a_table_that_can_leave_them():
    for kind in (kind for kind in ROWS if kind.open_states):
        left = {state for states, _ in kind.transitions.values() for state in states}
        assert left >= set(kind.open_states), kind
