"""Lists of more than one page."""

import json
import os
import sqlite3
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ops_bus.events.findings import FindingRaised
from ops_console.cli import output, pages, run_text
from ops_console.text import one_line
from tests.support.commands import cli, cli_json
from tests.support.processes import eventually
from tests.support.terminal import on_terminal
from tests.support.timeline import run_once
from tests.support.watch import COMMAND

MANY = 2 * pages.PAGE + 50  # More than a pipe holds.


def shorten_pages(monkeypatch):
    for module in output, run_text:
        monkeypatch.setattr(module, "PAGE", 2)


LISTS = [
    ("runs", "list"),
    ("runs", "list", "--state", "failed"),
    ("runs", "list", "--agent", "job1", "--since", "2020-01-01"),
    ("runs", "list", "--limit", 4),
    ("runs", "list", "--limit", 0),
    ("incidents", "list"),
    ("findings", "list"),
    ("tasks", "list"),
]


@pytest.fixture
def few(timeline):
    for number in range(9):
        outcome, agent = "failed" if number % 2 else "done", f"job{number % 3}"
        run_once(timeline, agent, "r" * (9 - number) + str(number), outcome=outcome, reason="it broke")
        timeline.agent(agent, FindingRaised(title=f"Fault in {'abcdefghi'[number] * 9}", key=str(number)))
    timeline.commit()


@pytest.fixture
def many(timeline):
    """The oldest run has the widest cells."""
    run_once(timeline, "an-agent-with-a-name-that-is-long", "the-oldest")
    for number in range(1, MANY):
        run_once(timeline, "job", f"r{number}")
    timeline.commit()


@pytest.mark.parametrize("command", LISTS)
def test_pages_change_no_row_and_no_byte_of_json(few, monkeypatch, command):
    def printed():
        lines = cli(*command).stdout.splitlines()
        return [line.split() for line in lines], cli(*command, "--json").stdout

    whole = printed()
    assert whole[1] == json.dumps(json.loads(whole[1]), indent=2) + "\n"
    shorten_pages(monkeypatch)
    assert printed() == whole


@given(st.lists(st.dictionaries(st.text(), st.floats() | st.text(st.characters()) | st.lists(st.integers()))))
def test_json_in_pages_is_that_of_the_whole_list(rows):
    rows.append({"lone": "\ud800\x7f"} if len(rows) % 2 else {})
    assert "".join(output._json_pages(rows)) == output.to_json(rows) + "\n"


@given(st.text(st.sampled_from("a  \t\n\x1b\x7f\xa0é漢\u202e\u3000")))
def test_a_cell_is_one_safe_line_and_the_next_column_is_aligned(text):
    header, line = output.Table(["A", "B"]).lines([[text, "|"]])
    assert line[:-1].rstrip(" ") == one_line(text) and cell_len(line) == len(header)


def test_a_column_widens_for_a_later_page_and_never_narrows():
    table = output.Table(["ID", "B"])
    lines = [table.lines([[name, 1]]) for name in ("abc", "abcde", "a")]
    assert lines == [["ID   B", "abc  1"], ["abcde  1"], ["a      1"]]


def test_a_page_is_printed_before_the_next_is_made(monkeypatch):
    printed = threading.Event()
    monkeypatch.setattr(pages.click, "echo", lambda text, nl: printed.set())

    def texts():
        yield "first"
        assert printed.wait(30)

    assert pages.echo_pages(texts())


def test_a_closed_pipe_ends_even_an_endless_list(monkeypatch):
    def closed(text, nl):
        raise BrokenPipeError

    monkeypatch.setattr(pages.click, "echo", closed)
    with pytest.raises(BrokenPipeError):
        pages.echo_pages(iter(lambda: "more", None))


def test_a_damaged_row_on_a_later_page_fails_the_command(few, timeline, monkeypatch):
    shorten_pages(monkeypatch)
    timeline.record.write([("UPDATE rows SET data = '{' WHERE kind = 'run' AND id LIKE '%0'", [()])])
    result = cli("runs", "list", "--json", status=1)
    assert "the record" in result.stderr and not result.stdout.rstrip().endswith("]")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_leaves_early_gets_no_traceback(many, options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "runs", "list", *options], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_a_pager_that_waits_holds_no_read_of_the_record(many, timeline, home):
    def is_log_emptied():
        return writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0

    writer = sqlite3.connect(home.database, timeout=0)
    with subprocess.Popen([*COMMAND, "runs", "list", "--json"], stdout=subprocess.PIPE) as process:
        first = process.stdout.readline()
        run_once(timeline, "job", "later")
        timeline.commit()
        eventually(is_log_emptied)
        assert process.poll() is None
        assert len(json.loads(first + process.stdout.read())) == MANY
    writer.close()
    assert len(cli_json("runs", "list")) == MANY + 1


@pytest.mark.parametrize("width", [80, 160])
def test_a_terminal_gets_every_run_within_its_width(many, width):
    with on_terminal([*COMMAND, "runs", "list"], dict(os.environ), (width, 24)) as terminal:
        terminal.expect_match(r"the-oldest.*\n")
    lines = [line for line in terminal.output.decode().splitlines() if " done " in line]
    assert len(lines) == MANY and max(map(len, lines)) <= width
