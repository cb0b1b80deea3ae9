"""SQL stays in store/ and queries/, so that the tables can change without the rest knowing."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PACKAGES = ("bus/ops_bus", "agents/ops_agents", "console/ops_console")
ALLOWED = (
    "console/ops_console/store/",
    "console/ops_console/queries/",
    "agents/ops_agents/clis/opencode/database.py",  # It reads another program's file.
    "agents/ops_agents/telemetry/standing/store.py",  # The receiver's own state, and not the record.
)
SQL = re.compile(r"\b(SELECT|PRAGMA|INSERT INTO|DELETE FROM|UPDATE \w+ SET|CREATE (TABLE|INDEX))\s")
CONNECTION = re.compile(
    r"\bimport aiosqlite|\bfrom (aiosqlite|sqlite3) import|\bsqlite3\.(connect|Connection)\b"
    r"|\brecord\.(connection|scalar)\b|\.connection\.(execute|commit|rollback|cursor|backup)"
)


def uses_sql(source):
    texts = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return bool(CONNECTION.search(source)) or any(SQL.search(text) for text in texts if isinstance(text, str))


def test_only_the_store_and_the_queries_use_sql():
    files = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    users = [path.relative_to(ROOT).as_posix() for path in files if uses_sql(path.read_text())]
    assert "console/ops_console/store/record.py" in users
    assert [name for name in users if not name.startswith(ALLOWED)] == []


@pytest.mark.parametrize(
    "source",
    [
        'sql = f"SELECT {column} FROM rows"',
        "sqlite3.connect(path)",
        "record.connection.close()",
        "import aiosqlite",
    ],
)
def test_each_way_to_the_database_is_noticed(source):
    assert uses_sql(source)
