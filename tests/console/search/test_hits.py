"""Which runs are found, and in what order."""

from ops_bus.events.history import RunImported, TurnImported
from ops_bus.events.runs import (
    Changes,
    ChangesSeen,
    Heartbeat,
    LegEnded,
    LegStarted,
    SessionSeen,
    ToolUsed,
    TurnTaken,
)
from ops_bus.home import HOME_VARIABLE, Home
from ops_console.backup.restoring import restore
from ops_console.queries.views import iso_time
from tests.support.commands import cli, cli_json
from tests.support.search import found, runs_with, say
from tests.support.timeline import Timeline, writer_to
from tests.support.turns import measure_call, measure_turn

CRASH = LegEnded(run="r1", outcome="failed", reason="exit status 3", output="fetching\nKeyError: 'region'\n")


def test_a_row_has_the_run_its_agent_and_the_time_and_text_of_the_line(timeline):
    say(timeline, "r1", "Look:\n  a heron\nThere.")
    at, _ = iso_time(timeline.now), timeline.wait("1m")
    assert cli_json("runs", "search", "heron") == [
        {"run": "r1", "agent": "scout", "at": at, "text": "a heron"}
    ]
    assert cli("runs", "search", "heron").stdout.split()[:6] == ["RUN", "AGENT", "AT", "TEXT", "r1", "scout"]


def test_calls_reasons_and_last_lines_are_found_while_the_run_is_live_and_after(timeline):
    asked = measure_call("Bash", {"command": 'cd shop\necho "good night"'})
    timeline.agent("scout", TurnTaken(run="r1", turn=measure_turn("tools", calls=[asked])))
    timeline.agent("scout", ToolUsed(run="r1", call=measure_call("fetch_page", "/cart", "503 Unavailable")))
    timeline.commit()
    assert found('echo "good night"') == [("r1", 'echo "good night""}')]
    assert found("fetch_p") == [("r1", "fetch_page /cart")]
    assert found("unavailable") == [("r1", "503 Unavailable")]
    assert found("fetching") == []
    timeline.agent("scout", CRASH)
    timeline.commit()
    assert [runs_with(text) for text in ("fetching", "status 3", "keyerror")] == [["r1"]] * 3


def test_a_command_line_a_prompt_and_a_changed_file_are_found(timeline):
    timeline.agent(
        "scout",
        LegStarted(run="r1", command="./sync.sh --all"),
        SessionSeen(run="r1", session="s1", cli="codex", prompt="Mend the cart"),
        ChangesSeen(run="r1", changes=Changes.of(["1a2b3c Round the total"], ["src/total.py"])),
    )
    timeline.commit()
    assert [runs_with(text) for text in ("sync.sh --all", "mend the", "round", "src/total")] == [["r1"]] * 4


def test_a_run_that_only_ever_beat_is_found_by_why_it_was_lost(timeline):
    timeline.agent("scout", Heartbeat(run="quiet"))
    for number in range(6):
        say(timeline, f"r{number}", "Done.")
    assert found("heartbeat") == []
    timeline.wait("3m")
    timeline.commit()
    assert runs_with("heartbeat") == ["quiet"]


def test_each_run_comes_once_and_the_newest_first_also_among_imports(timeline):
    say(timeline, "old", "an owl")
    say(timeline, "noisy", *(f"owl {number}" for number in range(150)))
    for run, at in (("ancient", timeline.now - 9000), ("between", timeline.now - 0.5)):
        turn = TurnImported(run=run, at=at, id=run, turn=measure_turn("text", text="owl!"))
        timeline.operator(RunImported(run=run, at=at, agent="past"), turn)
    timeline.commit()
    assert found("owl") == [("noisy", "owl 149"), ("between", "owl!"), ("old", "an owl"), ("ancient", "owl!")]
    assert runs_with("owl", "--limit", 2) == ["noisy", "between"]
    assert runs_with("owl", "--agent", "past") == ["between", "ancient"]
    assert runs_with("owl", "--agent", "nobody") == []
    assert runs_with("owl", "--since", iso_time(timeline.now - 60)) == ["noisy", "between", "old"]


def test_it_says_when_there_are_more_than_it_lists(timeline, monkeypatch):
    monkeypatch.setattr("ops_console.search.parts.LARGE", 150)
    for number in range(101):
        say(timeline, f"r{number}", "owl", "owl")
    result = cli("runs", "search", "owl")
    assert (len(result.stdout.splitlines()), "--limit lists more" in result.stderr) == (101, True)
    assert runs_with("owl", "--limit", 200) == [f"r{number}" for number in reversed(range(101))]


def test_a_run_that_a_backup_brought_back_without_its_events_is_found(timeline, home, tmp_path, monkeypatch):
    timeline.agent("scout", CRASH)
    timeline.commit()
    other = Home.at(tmp_path / "other")
    monkeypatch.setenv(HOME_VARIABLE, str(other.folder))
    say(there := Timeline(path=other.database), "r2", "Done.")
    assert found("fetching") == []
    assert restore(other, home.database, writer_to(there)).how == "merged"
    assert found("fetching") == [("r1", "fetching")]


def test_an_empty_home_finds_nothing_and_stays_empty(home):
    assert (found("owl"), list(home.folder.iterdir())) == ([], [])
