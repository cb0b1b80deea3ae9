"""The three agent CLIs under the wrapper, played by a fake."""

import json
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest
from msgspec.structs import astuple

from ops_agents.hooks.spool import CLAIMED, DELIVERED, Spool
from ops_agents.wrapper import run_command
from ops_bus.events.runs import (
    Compacted,
    HandedOff,
    Nudged,
    StatusChanged,
    ToolUsed,
    TurnTaken,
    UsageReported,
)
from ops_bus.events.sessions import SessionSeen
from tests.support import replies
from tests.support.bus import soon
from tests.support.wrapper import overheard

FAKE = Path(__file__).parents[1] / "support" / "fake_cli.py"


class Cli(NamedTuple):
    words: str
    resumed: str
    opening: dict
    work: list
    answer: list
    empty: list
    error: list


def assistant(message_id, block, **more):
    return {"type": "assistant", "message": replies.anthropic(block, stop=None, id=message_id)} | more


def result(words, **more):
    return {"type": "result", "subtype": "success", "is_error": False, "result": words} | more


def item(phase, **fields):
    return {"type": f"item.{phase}", "item": {"id": "item_1"} | fields}


def completed(prompt, cached, output):
    usage = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": output}
    return {"type": "turn.completed", "usage": usage}


RETURNED = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "429: rate limit, usage limit"}
CLAUDE = Cli(
    "claude -p TASK --allowedTools Read Bash --session-id S --output-format stream-json --verbose",
    "--resume S PROMPT -p --allowedTools Read Bash --output-format stream-json --verbose",
    {"type": "system", "subtype": "init", "session_id": "S"},
    [
        assistant("msg_1", replies.THINKING),
        assistant("msg_1", replies.TOOL_USE),
        {"type": "user", "message": {"content": [RETURNED]}},
    ],
    [assistant("msg_2", replies.THINKING), assistant("msg_2", replies.text("Done.")), result("Done.")],
    [result("")],
    [result("API Error: 500", is_error=True)],
)
CODEX = Cli(
    "codex -a never exec -m gpt-5 --json TASK",
    "-a never exec -m gpt-5 --json resume S PROMPT",
    {"type": "thread.started", "thread_id": "S"},
    [
        item("started", type="command_execution", command="ls"),
        item("completed", type="command_execution", command="ls", aggregated_output="429: rate limit"),
    ],
    [item("completed", type="agent_message", text="Done."), completed(300, 100, 30)],
    [item("completed", type="reasoning", text="Hm."), completed(100, 40, 10)],
    [{"type": "turn.failed", "error": {"message": "API Error: 500"}}],
)
STATS = {
    "models": {
        "gemini-2.5-pro": {"total_tokens": 130, "input_tokens": 100, "output_tokens": 20, "cached": 40}
    }
}
GEMINI = Cli(
    "gemini --yolo -p TASK -o stream-json",
    "--yolo -o stream-json --resume S --prompt PROMPT",
    {"type": "init", "session_id": "S", "model": "auto"},
    [
        {"type": "tool_use", "tool_name": "ls", "tool_id": "1", "parameters": {}},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "429: rate limit"},
    ],
    [
        *({"type": "message", "role": "assistant", "content": part, "delta": True} for part in ("Do", "ne.")),
        {"type": "result", "status": "success", "stats": STATS},
    ],
    [{"type": "result", "status": "success"}],
    [{"type": "result", "status": "error", "error": {"message": "API Error: 500"}}],
)
each_cli = pytest.mark.parametrize("cli", [CLAUDE, CODEX, GEMINI], ids=["claude", "codex", "gemini"])


@pytest.fixture
def seen(monkeypatch):
    return overheard(monkeypatch)


@pytest.fixture
def play(seen, tmp_path, monkeypatch):
    """Runs the acts, one for each execution, and returns the arguments of each."""

    def play(cli, *acts, **options):
        program, *words = cli.words.split()
        (tmp_path / program).symlink_to(FAKE)
        (tmp_path / "acts.json").write_text(json.dumps([[cli.opening, *act] for act in acts]))
        run_command([sys.executable, "-S", str(tmp_path / program), *words], agent="fixer", **options)
        return [json.loads(line) for line in (tmp_path / "calls.jsonl").read_text().splitlines()]

    monkeypatch.setenv("PLAY", str(tmp_path))
    return play


def kinds(seen):
    return [event.turn.kind for event in seen.of(TurnTaken)]


def tokens(seen):
    used = [event.turn.usage for event in seen.of(TurnTaken)] + [
        event.usage for event in seen.of(UsageReported)
    ]
    return tuple(map(sum, zip(*(astuple(usage.tokens) for usage in used if usage), strict=True)))


def prompt_of(call):
    return next(word for word in call if word.startswith("[ops-console]"))


@each_cli
def test_turns_and_tools_are_counted_and_the_hooks_are_told_to_leave_them(cli, play, seen, home):
    noise = ["a warning", '{"torn', {"type": "novel"}, {"type": "assistant", "message": 3}]
    assert len(play(cli, noise + cli.work + cli.answer)) == 1
    assert (kinds(seen), len(seen.of(ToolUsed)), seen.outcome) == (["tools", "text"], 1, "done")
    assert seen.of(TurnTaken)[-1].turn.text.strip() == "Done."
    assert seen.of(StatusChanged) == []
    assert Spool(home.folder).is_marked(CLAIMED, seen.of(SessionSeen)[0].session)


@each_cli
def test_exit_0_after_an_empty_reply_is_nudged_by_resuming(cli, play, seen):
    _, second = play(cli, cli.work + cli.empty, cli.answer)
    assert " ".join(second) == cli.resumed.replace("PROMPT", prompt_of(second))
    assert "was empty" in prompt_of(second)
    assert (kinds(seen), len(seen.of(Nudged)), seen.outcome) == (["tools", "empty", "text"], 1, "done")


@each_cli
def test_a_second_empty_reply_is_a_silent_stop(cli, play, seen):
    assert len(play(cli, cli.empty, cli.empty)) == 2
    assert (len(seen.of(Nudged)), seen.outcome) == (1, "silent_stop")


def test_an_agent_that_always_ends_in_silence_uses_up_its_nudges(play, seen, home):
    home.config.write_text("replies.max_nudges = 2")
    assert len(play(CLAUDE, *[CLAUDE.work + CLAUDE.empty] * 5)) == 3
    assert seen.outcome == "silent_stop"


@pytest.mark.parametrize(
    "words",
    ["nightly.sh", f"{CLAUDE.words} --no-session-persistence", f"{CLAUDE.words} --input-format=stream-json"],
)
def test_an_empty_reply_that_cannot_be_nudged_is_a_silent_stop(play, seen, words):
    assert len(play(CLAUDE._replace(words=words), CLAUDE.work + CLAUDE.empty)) == 1
    assert (seen.outcome, seen.of(Nudged)) == ("silent_stop", [])


@each_cli
def test_an_api_error_is_never_nudged_even_with_exit_0(cli, play, seen):
    play(cli, cli.work + cli.error)
    assert (seen.outcome, kinds(seen)) == ("failed", ["tools"])
    assert "API Error: 500" in seen.reason


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ([assistant("msg_2", replies.THINKING)], "failed"),
        ([result("", terminal_reason="aborted_streaming")], "stopped"),
        ([result("", structured_output={})], "done"),
        ([result("", subtype="error_max_turns"), 1], "out_of_time"),
        ([assistant("msg_2", replies.text("No.")), result("No.", stop_reason="refusal")], "failed"),
    ],
)
def test_an_interrupt_a_torn_stream_or_a_limit_is_not_a_silent_stop(play, seen, ending, outcome):
    play(CLAUDE, CLAUDE.work + ending)
    assert (seen.outcome, "empty" in kinds(seen)) == (outcome, False)


def test_a_leg_out_of_time_is_resumed_as_the_next_until_max_legs(play, seen, home):
    home.config.write_text("legs.max_legs = 2")
    _, second = play(CODEX, [*CODEX.work, "hang"], [*CODEX.work, "hang"], budget=1.5)
    assert "time was up" in prompt_of(second)
    assert [event.leg for event in seen.of(TurnTaken)] == [1, 2]
    assert (len(seen.of(HandedOff)), seen.outcome) == (1, "out_of_time")


@pytest.mark.parametrize("first", [["hang"], CLAUDE.answer])
def test_an_operators_nudge_is_delivered_by_resuming(play, seen, home, first):
    home.config.write_text("legs.heartbeat = 0.1")
    seen.send("nudge", "--help the tests first")
    _, second = play(CLAUDE, first, CLAUDE.answer)
    assert (prompt_of(second), seen.outcome) == ("[ops-console] --help the tests first", "done")


def test_a_nudge_that_a_hook_has_delivered_is_not_delivered_again(play, seen, home):
    seen.send("nudge", "Hurry.")
    Spool(home.folder).mark(DELIVERED, "m-0")
    assert len(play(CLAUDE, CLAUDE.answer)) == 1


@pytest.mark.parametrize("last", [CODEX.answer, [*CODEX.work * 3, "hang"]])
def test_a_wrap_up_grants_a_last_word_and_ends_over_spend(play, seen, home, last):
    home.config.write_text("legs.heartbeat = 0.1")
    threading.Thread(
        target=lambda: soon(lambda: seen.of(SessionSeen)) and seen.send("wrap_up", "Wrap up.")
    ).start()
    _, second = play(CODEX, ["hang"], last)
    assert (prompt_of(second), seen.outcome) == ("[ops-console] Wrap up.", "over_spend")


def test_claudes_tokens_count_once_for_each_message_with_the_true_output(play, seen):
    subagent = [assistant("msg_sub", block, parent_tool_use_id="toolu_1") for block in [replies.THINKING] * 2]
    compaction = {"type": "system", "subtype": "compact_boundary"}
    ending = [*CLAUDE.answer[:-1], result("Done.", usage={"output_tokens": 200})]
    play(CLAUDE, [*CLAUDE.work[:2], *subagent, CLAUDE.work[2], compaction, *ending])
    assert (tokens(seen), kinds(seen), len(seen.of(Compacted))) == ((30, 205, 0, 0), ["tools", "text"], 1)


def test_codexs_running_totals_are_not_summed_across_resumes(play, seen):
    play(CODEX, CODEX.empty, CODEX.answer)
    assert tokens(seen) == (200, 30, 100, 0)


def test_geminis_thoughts_count_as_output(play, seen):
    play(GEMINI, GEMINI.answer)
    assert (tokens(seen), seen.of(UsageReported)[0].usage.model) == ((60, 30, 40, 0), "gemini-2.5-pro")


def test_a_usage_limit_is_reported_once_with_its_reset_time_and_is_no_turn(play, seen):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1_800_000_000}}
    notice = assistant("msg_0", replies.text("You've hit your limit"), error="rate_limit")
    play(CLAUDE, [limit, notice, *CLAUDE.answer])
    changes = [(change.status, change.until) for change in seen.of(StatusChanged)]
    assert (changes, kinds(seen)) == ([("rate_limited", 1_800_000_000), ("running", None)], ["text"])
