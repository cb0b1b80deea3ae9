"""`runs logs`, `runs show` and `runs list`."""

import socket
from datetime import UTC

import pytest

from ops_agents.output.folder import file_of
from ops_bus.config.service import RecordTable
from ops_bus.events.runs import Changes, ChangesSeen, LegEnded, LegStarted, Nudged, SessionSeen, TurnTaken
from ops_bus.events.turns import Tokens, ToolCall, Turn, Usage
from ops_bus.formatting import format_day, format_duration
from ops_console.cli.commands import run_logs
from ops_console.rules.runs.rows import Run
from tests.support import transcripts
from tests.support.commands import cli, cli_json
from tests.support.recordings import Recorded

HERE = socket.gethostname()
ENDED = LegEnded(run="r1", outcome="failed", output="its last line")


def record(timeline, *events):
    assert timeline.agent("job", *events) is None
    timeline.commit()


def started(via="command", host=HERE, **fields):
    return LegStarted(run="r1", via=via, host=host, **fields)


def said(text, **fields):
    return TurnTaken(run="r1", turn=Turn(kind="text", text=text, **fields))


@pytest.fixture
def file(home):
    return file_of(home, RecordTable(), "r1")


def test_logs_prints_the_file_without_its_controls(timeline, file):
    record(timeline, started(), ENDED)
    file.add("one\x07\ntwo\n", "unfinished")
    view = cli_json("runs", "logs", "r1")
    assert cli("runs", "logs", "r1").stdout == view["text"] == "one\ufffd\ntwo\nunfinished\n"
    assert (view["source"], view["left_out_bytes"], view["note"]) == ("file", 0, "")


@pytest.mark.parametrize(
    ("start", "where"),
    [
        (started(host="far"), "Its output is kept on far"),
        (started(via="python"), "It ran without `ops-console run`"),
        (started(), "it aged out, or none was kept"),
    ],
)
def test_without_a_file_logs_prints_what_reached_the_bus_and_where_the_rest_is(timeline, start, where):
    record(timeline, start, said("Looking.", tools=(ToolCall(name="sh", args="ls", result="a.py"),)), ENDED)
    *lines, note = cli("runs", "logs", "r1").stdout.splitlines()
    assert lines == ["Looking.", "→ sh ls", "← a.py", "its last line"]
    assert note.startswith("[ops-console: This is what reached the bus.") and where in note


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_an_agents_stream_is_shown_as_words_and_calls_unless_raw(timeline, file, name):
    stream = Recorded(name, "healthy").stdout()
    record(timeline, started(), SessionSeen(run="r1", session="S", cli=name), ENDED)
    file.add(stream)
    text = cli("runs", "logs", "r1").stdout
    assert text.count("The tests pass now.") == 1 and text.count("→ ") >= 3 and '{"type"' not in text
    assert cli("runs", "logs", "r1", "--raw").stdout == stream


def test_follow_prints_each_line_once_and_ends_with_the_run(timeline, file, monkeypatch):
    def end():
        file.add("three\n")
        record(timeline, ENDED)

    steps = [lambda: file.add("", "tw"), lambda: None, lambda: file.add("two\n"), end]
    monkeypatch.setattr(run_logs, "why_unknown", lambda home, record: "")
    monkeypatch.setattr(run_logs.time, "sleep", lambda seconds: steps.pop(0)())
    record(timeline, started())
    file.add("one\n")
    assert (cli("runs", "logs", "r1", "--follow").stdout, steps) == ("one\ntwo\nthree\n", [])


def test_follow_does_not_wait_for_an_end_that_no_watch_would_record(timeline, file, gone, monkeypatch):
    monkeypatch.setattr(run_logs, "why_unknown", lambda home, record: "the watch is off")
    record(timeline, started(pid=gone))
    file.add("one\n")
    result = cli("runs", "logs", "r1", "--follow")
    assert result.stdout == "one\n" and "not known whether the run goes on" in result.stderr


def test_show_has_what_a_run_was_asked_said_and_changed(timeline):
    turn = said("All mended.", usage=Usage(model="small-1", tokens=Tokens(input=9)))
    session = SessionSeen(run="r1", session="S", cli="codex", prompt="Mend it")
    record(timeline, started(command="codex exec -"), session, turn)
    assert cli_json("runs", "show", "r1")["changes"] is None
    record(timeline, ChangesSeen(run="r1", changes=Changes(commits=("abc Mend",), files=("a.py",))), ENDED)
    view, text = cli_json("runs", "show", "r1"), cli("runs", "show", "r1").stdout
    facts = {"command": "codex exec -", "prompt": "Mend it", "last_words": "All mended."}
    assert {name: view[name] for name in facts} == facts and view["models"] == ["small-1"]
    assert view["changes"] == {"commits": ["abc Mend"], "files": ["a.py"]}
    assert all(each in text for each in (*facts.values(), "small-1", "abc Mend", "a.py"))


def test_an_imported_run_has_its_prompt_and_names_its_file(timeline, tmp_path):
    file = transcripts.ClaudeFile(tmp_path / "s.jsonl").user("Mend it")
    file.reply("m1", transcripts.text("Mended."), stop="end_turn")
    timeline.operator(*transcripts.imported(file.path))
    timeline.commit()
    (run,) = timeline.rows(Run)
    assert cli_json("runs", "show", run.id)["prompt"] == "Mend it"
    text = cli("runs", "logs", run.id).stdout
    assert text.startswith("Mended.\n") and f"Transcript: {file.path}" in text


def test_show_says_of_a_nudge_only_that_it_was_answered_and_with_what(timeline):
    record(timeline, started(), Nudged(run="r1", cause="blank"), said("I am unable to continue"))
    text = cli("runs", "show", "r1").stdout
    (line,) = [each for each in text.splitlines() if "blank" in each]
    assert "answered" in line and "I am unable to continue" in line and "worked" not in text


def test_list_has_when_each_run_began_and_how_long_it_took(timeline):
    timeline.configure('[night]\ntimezone = "UTC"')
    record(timeline, started(), LegEnded(run="r1", outcome="done", elapsed=90))
    header, line = cli("runs", "list").stdout.splitlines()
    began, took = line[header.index("BEGAN") : header.index("TOOK")], line[header.index("TOOK") :]
    assert format_day(timeline.now, UTC) in began and took.startswith(format_duration(90))
