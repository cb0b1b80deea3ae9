import itertools

from ops_bus.events.history import EndImported, RunImported, TurnImported
from ops_bus.events.runs import LegStarted, TurnTaken
from ops_bus.events.turns import Tokens, ToolCall, Turn, Usage
from ops_console.rules.runs.rows import Run
from tests.support.timeline import Timeline


def turn(turn_id, at, calls=0, output=5, run="s"):
    tools = (ToolCall(name="ls"),) * calls
    usage = Usage(tokens=Tokens(output=output))
    return TurnImported(
        run=run, id=f"msg_01XFDUDYJgAAC{turn_id}", at=at, turn=Turn(kind="text", tools=tools, usage=usage)
    )


MAIN = [
    RunImported(run="s", agent="cli", at=100),
    turn("one", 110, calls=1),
    turn("three", 150),
    EndImported(run="s", at=150, outcome="done", reason="it answered", compactions=1),
]
SUBAGENT = [RunImported(run="s", agent="cli", at=120), turn("one", 110, calls=1), turn("two", 130)]
SUBAGENT += [EndImported(run="s", at=130)]
EARLIER_COPY = [*MAIN[:1], turn("one", 110, output=1), EndImported(run="s", at=110, outcome="stopped")]


def test_the_files_of_one_session_merge_in_any_order_and_any_number_of_times():
    for files in itertools.permutations([MAIN, SUBAGENT, EARLIER_COPY]):
        timeline = Timeline()
        for event in itertools.chain(*files, *files):
            assert timeline.operator(event) is None
        (run,) = timeline.rows(Run)
        assert (run.state, run.reason, run.at, run.ended_at) == ("done", "it answered", 100, 150)
        assert (run.turns, run.tool_calls, run.tokens.output, run.compactions) == (3, 1, 15, 1)


def test_a_fork_does_not_count_the_turns_that_it_copied():
    timeline = Timeline()
    timeline.operator(*MAIN, RunImported(run="fork", agent="cli"), turn("one", 110, calls=1, run="fork"))
    fork = timeline.get(Run, "fork")
    assert (fork.turns, fork.tokens) == (0, Tokens())


def test_a_run_that_was_watched_live_is_left_alone():
    timeline = Timeline()
    timeline.agent("cli", LegStarted(run="s"), TurnTaken(run="s", turn=Turn(kind="text")))
    live = timeline.get(Run, "s")
    timeline.operator(*MAIN)
    assert timeline.get(Run, "s") == live


def test_an_imported_session_that_is_resumed_is_one_live_run():
    timeline = Timeline()
    timeline.operator(*MAIN)
    timeline.agent("cli", TurnTaken(run="s", turn=Turn(kind="text")))
    (run,) = timeline.rows(Run)
    assert (run.state, run.turns, run.imported) == ("running", 3, False)


def test_an_agent_cannot_write_history():
    assert "may not send" in Timeline().agent("cli", MAIN[0])
