"""What the wrapper does about an agent CLI. The real programs' streams are replayed, cut and joined."""

import threading

import pytest

from ops_agents.clis.registry import CLIS, cli_run_by
from ops_agents.hooks.spool import DELIVERED, Spool
from ops_bus.events.runs import HandedOff, Nudged, SessionSeen, StatusChanged, TurnTaken
from tests.support.processes import eventually
from tests.support.recordings import Recorded
from tests.support.wrapper import Replay

CLAUDE, CODEX, GEMINI = "claude-code", "codex", "gemini"
WORDS = {
    CLAUDE: "claude -p TASK --allowedTools Read Bash --session-id S --output-format stream-json --verbose",
    CODEX: "codex -a never exec -m gpt-5 --json TASK",
    GEMINI: "gemini --yolo -p TASK -o stream-json",
}
RESUMED = {
    CLAUDE: "--resume S PROMPT -p --allowedTools Read Bash --output-format stream-json --verbose",
    CODEX: "-a never exec -m gpt-5 --json resume S PROMPT",
    GEMINI: "--yolo -o stream-json --resume S --prompt PROMPT",
}
each_cli = pytest.mark.parametrize("cli", WORDS)


def stream(cli, night, session="S"):
    return Recorded(cli, night).stream(session=session)


def at_work(cli):
    """It has called a tool, and waits for the model."""
    return [*stream(cli, "sigkill"), "hang"]


def prompt_of(call):
    return next(word for word in call if word.startswith("[ops-console]"))


@pytest.fixture
def replay(tmp_path, monkeypatch):
    return Replay(tmp_path, monkeypatch)


@each_cli
def test_lines_that_are_not_understood_are_passed_over(cli, replay):
    opening, *rest = stream(cli, "healthy")
    noise = ["a warning", '{"torn', {"type": "novel"}, {"type": "assistant", "message": 3}]
    assert len(replay.play(WORDS[cli], [opening, *noise, *rest])) == 1
    assert (replay.run.state, replay.run.tool_calls) == ("done", 3)
    assert replay.seen.of(TurnTaken)[-1].turn.text.startswith("The tests pass now.")


@each_cli
def test_a_run_has_the_prompt_of_its_transcript(cli, replay):
    recorded = Recorded(cli, "healthy")
    replay.night(recorded)
    assert replay.run.prompt in recorded.executions[0]["argv"]


@each_cli
@pytest.mark.parametrize("night", ["empty", "call-then-empty", "reasoning-only"])
def test_exit_0_after_an_empty_reply_is_nudged_by_resuming(cli, night, replay):
    _, second = replay.play(WORDS[cli], stream(cli, night), stream(cli, "healthy"))
    assert " ".join(second) == RESUMED[cli].replace("PROMPT", prompt_of(second))
    assert ("reasoning only" if night == "reasoning-only" else "blank") in prompt_of(second)
    assert (replay.run.state, replay.run.nudges) == ("done", 1)


@each_cli
@pytest.mark.parametrize("strict", [False, True])
def test_a_second_empty_reply_is_a_silent_stop(cli, strict, replay):
    assert len(replay.play(WORDS[cli], *[stream(cli, "empty")] * 2, strict=strict)) == 2
    assert (replay.run.state, replay.run.nudges, replay.status) == ("silent_stop", 1, int(strict))


def test_an_agent_that_always_ends_in_silence_uses_up_its_nudges(replay, home):
    home.config.write_text("replies.max_nudges = 2")
    assert len(replay.play(WORDS[CODEX], *[stream(CODEX, "call-then-empty")] * 5)) == 3
    assert replay.run.state == "silent_stop"


@pytest.mark.parametrize(
    "words",
    [
        "nightly.sh",
        f"{WORDS[CLAUDE]} --no-session-persistence",
        f"{WORDS[CLAUDE]} --input-format=stream-json",
    ],
)
def test_an_empty_reply_that_cannot_be_nudged_is_a_silent_stop(replay, words):
    assert len(replay.play(words, stream(CLAUDE, "call-then-empty"))) == 1
    assert (replay.run.state, replay.seen.of(Nudged)) == ("silent_stop", [])


@each_cli
def test_an_api_error_is_never_nudged_even_with_exit_0(cli, replay):
    assert len(replay.play(WORDS[cli], stream(cli, "bad-key"))) == 1
    assert (replay.run.state, replay.run.empty_replies) == ("failed", 0)
    assert "API key" in replay.run.reason


@pytest.mark.parametrize(
    ("changes", "state"),
    [
        (None, "failed"),
        ({"terminal_reason": "aborted_streaming"}, "stopped"),
        ({"terminal_reason": "hook_stopped"}, "failed"),
        ({"terminal_reason": "a reason of the future"}, "failed"),
        ({"structured_output": {}}, "done"),
        ({"subtype": "error_max_turns"}, "out_of_time"),
        ({"stop_reason": "refusal"}, "failed"),
    ],
)
def test_an_interrupt_a_torn_stream_or_a_limit_is_not_a_silent_stop(replay, changes, state):
    result = stream(CLAUDE, "empty")[-1]
    replay.play(WORDS[CLAUDE], stream(CLAUDE, "sigkill") + ([result | changes] if changes else []))
    assert (replay.run.state, replay.run.empty_replies) == (state, 0)


def test_a_finish_reason_that_is_not_known_is_no_answer(replay, home):
    home.config.write_text("replies.max_nudges = 0")
    *rest, result = stream(CLAUDE, "healthy")
    replay.play(WORDS[CLAUDE], [*rest, result | {"stop_reason": "novel"}])
    assert (replay.run.state, "novel" in replay.run.reason) == ("silent_stop", True)


@pytest.mark.parametrize(
    ("words", "printed", "state"),
    [
        ("claude -p TASK", [], "silent_stop"),
        ("claude -p TASK", ["Now the tests:"], "silent_stop"),
        ("claude -p TASK", ["All fixed."], "done"),
        ("codex exec TASK", [""], "silent_stop"),
        ("gemini TASK", ["..."], "silent_stop"),
        ("claude update", [], "done"),
        ("gemini mcp list", [], "done"),
    ],
)
def test_with_no_record_what_a_cli_printed_is_its_answer(replay, words, printed, state):
    replay.play(words, printed)
    assert replay.run.state == state


@pytest.mark.parametrize(
    ("words", "cli"),
    [
        ("npx -y @anthropic-ai/claude-code@2 -p Go", CLAUDE),
        ("timeout 1h /usr/bin/codex exec Go", CODEX),
        ("node gemini.js -p Go", GEMINI),
        ("mkdir gemini -p", None),
        ("sh claude.sh -p", None),
    ],
)
def test_a_command_that_only_mentions_a_cli_is_none(words, cli):
    assert cli_run_by(words.split()) is CLIS.get(cli)


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (("", ""), "done"),
        (("Fix the failing", "Run the"), "failed"),
        (('"cwd":"', '"cwd":"/other'), "failed"),
    ],
    ids=["same task", "another prompt", "another folder"],
)
def test_in_a_script_only_another_try_makes_good_a_failed_session(replay, change, state):
    failed, healthy = Recorded(CLAUDE, "bad-key"), Recorded(CLAUDE, "healthy")
    second = [[path, text.replace(*change)] for path, text in replay.writing(healthy)]
    replay.play("nightly.sh", [*replay.writing(failed), *failed.stream(), *second, *healthy.stream()])
    assert replay.run.state == state
    assert replay.run.tokens.total == failed.tokens.total + healthy.tokens.total


def test_a_leg_out_of_time_is_resumed_as_the_next_until_max_legs(replay, home):
    home.config.write_text("legs.max_legs = 2")
    _, second = replay.play(WORDS[CODEX], at_work(CODEX), at_work(CODEX), budget=1.5)
    assert "time was up" in prompt_of(second)
    assert [event.leg for event in replay.seen.of(TurnTaken)] == [1, 2]
    assert (len(replay.seen.of(HandedOff)), replay.run.state, replay.status) == (1, "out_of_time", 124)


@pytest.mark.parametrize(("night", "state"), [("healthy", "done"), ("bad-key", "failed")])
def test_a_cli_that_lingers_after_its_turn_is_not_paid_to_go_on(replay, night, state):
    assert len(replay.play(WORDS[CLAUDE], [*stream(CLAUDE, night), "hang"], budget=1.5)) == 1
    assert (replay.run.state, bool(replay.status)) == (state, state != "done")


def test_geminis_rewind_is_undone_before_its_session_is_resumed(replay):
    recorded = Recorded(GEMINI, "empty")
    ((path, text),) = writing = replay.writing(recorded)
    replay.play(WORDS[GEMINI], writing + recorded.stream(), stream(GEMINI, "healthy", recorded.session))
    with open(path) as file:  # noqa: PTH123
        assert len(file.readlines()) == text[: text.index('{"$rewindTo')].count("\n")


@pytest.mark.parametrize(
    "first", [at_work(CLAUDE), stream(CLAUDE, "healthy")], ids=["at work", "at its exit"]
)
def test_an_operators_nudge_is_delivered_by_resuming(replay, home, first):
    home.config.write_text("legs.heartbeat = 0.1")
    replay.seen.send("nudge", "--help the tests first")
    _, second = replay.play(WORDS[CLAUDE], first, stream(CLAUDE, "healthy"))
    assert (prompt_of(second), replay.seen.outcome) == ("[ops-console] --help the tests first", "done")


def test_a_nudge_that_a_hook_has_delivered_is_not_delivered_again(replay, home):
    replay.seen.send("nudge", "Hurry.")
    Spool(home.folder).mark(DELIVERED, "m-0")
    assert len(replay.play(WORDS[CLAUDE], stream(CLAUDE, "healthy"))) == 1


@pytest.mark.parametrize("obeys", [True, False])
def test_a_wrap_up_grants_a_last_word_and_ends_over_spend(replay, obeys):
    seen = replay.seen
    threading.Thread(
        target=lambda: eventually(lambda: seen.of(SessionSeen)) and seen.send("wrap_up", "Wrap up.")
    ).start()
    last = stream(CODEX, "healthy") if obeys else [*stream(CODEX, "loop")[:-2], "hang"]
    _, second = replay.play(WORDS[CODEX], at_work(CODEX), last)
    assert (prompt_of(second), seen.outcome) == ("[ops-console] Wrap up.", "over_spend")


@each_cli
def test_a_session_resumed_as_a_new_run_counts_only_what_it_adds(cli, replay):
    recorded = Recorded(cli, "resume")
    ((path, text),) = replay.writing(recorded)
    lines = text.splitlines(keepends=True)
    resumed_at = next(place for place, line in enumerate(lines) if "Commit it." in line)
    first, second = ([path, "".join(part)] for part in (lines[:resumed_at], lines[resumed_at:]))
    acts, runs = ([first, recorded.stdout()], [second, recorded.stdout(2)]), []
    for execution in recorded.executions:
        replay.play(execution["argv"], *acts)
        runs.append(replay.run)
    assert [run.turns for run in runs] == [2, 2]
    assert runs[0].tokens.total + runs[1].tokens.total == recorded.tokens.total


def test_a_usage_limit_that_is_waited_out_is_reported_with_its_reset_time(replay, monkeypatch):
    monkeypatch.setattr("ops_agents.sessions.state._QUICK_RETRIES", 0)
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1_800_000_000}}
    seen = replay.seen
    threading.Thread(target=lambda: eventually(lambda: seen.of(StatusChanged)) and seen.send("stop")).start()
    replay.play(WORDS[CLAUDE], [*stream(CLAUDE, "sigkill"), limit, "hang"])
    assert [(each.status, each.until) for each in seen.of(StatusChanged)] == [("rate_limited", 1_800_000_000)]


def test_a_script_that_hangs_after_its_session_is_out_of_time(replay):
    replay.play("job.sh --format stream-json", [*stream(CLAUDE, "healthy"), "hang"], budget=1.5)
    assert (replay.run.state, replay.status) == ("out_of_time", 124)


def test_a_cost_that_is_stated_without_its_tokens_still_wins(replay):
    *rest, result = stream(CLAUDE, "healthy")
    replay.play(WORDS[CLAUDE], [*rest, result | {"modelUsage": None, "total_cost_usd": 2.5}])
    assert (replay.run.cost_usd, replay.run.tokens) == (2.5, Recorded(CLAUDE, "healthy").tokens)


def test_in_a_script_a_later_prompt_does_not_hide_one_that_went_unanswered(replay):
    recorded = Recorded(CODEX, "resume")
    ((path, text),) = replay.writing(recorded)
    silenced = text.replace("The tests pass now. I fixed the date parser.", "")
    replay.play("nightly.sh", [[path, silenced], *recorded.stream(2)])
    assert replay.run.state == "silent_stop"


@each_cli
def test_a_stream_that_only_opens_is_not_done(cli, replay):
    opening = next(record for record in stream(cli, "healthy") if CLIS[cli].stream.session_in(record))
    replay.play(WORDS[cli], [opening])
    assert replay.run.state == "failed"
