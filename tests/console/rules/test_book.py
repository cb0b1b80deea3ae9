"""The book leaves out nothing that the source defines."""

import inspect
import pkgutil
from importlib import import_module

import ops_console
from ops_console.kernel import Row
from ops_console.kernel.book import rules_in
from ops_console.rules.book import BOOK, ROWS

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
    assert names(ROWS) == names(kinds), "list the class in ROWS, in rules/book.py"
    assert len(BOOK.rows) == len(ROWS)
