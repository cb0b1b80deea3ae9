"""A session seen through both its hooks and its transcript."""

import json
import time

import pytest

from ops_agents.legs.joining import LegIdentity
from ops_console.rules.runs.rows import Leg, Run, Session
from tests.support import transcripts as t
from tests.support.sessions import Cli, Night
from tests.support.transcripts import ClaudeFile, append, imported, text, thinking, tool_use


@pytest.fixture
def night(home):
    return Night(home)


@pytest.fixture
def file(tmp_path):
    return ClaudeFile(tmp_path / "s1.jsonl").user()


@pytest.fixture
def cli(home, file):
    return Cli(home, transcript=file.path).begin()


def counts(run):
    return run.turns, run.tool_calls, run.tokens.output


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("transcript_lags", [False, True])
def test_what_both_tell_counts_once(cli, file, night, transcript_lags, restarts):
    by_hook = [cli.tool, lambda: cli.stop("Done.")]
    by_file = [lambda: file.reply("m1", tool_use("a")).result("a"), lambda: file.reply("m2", text("Done."))]
    for pair in zip(by_file, by_hook, strict=True):
        for tell in reversed(pair) if transcript_lags else pair:
            tell()
            night.run()
            if restarts:
                night.restart_sidecar()
    assert counts(night.run()) == (2, 1, 20)
    assert night.timeline.get(Session, "s1").transcript == str(file.path)


def test_a_message_that_is_still_being_written_is_not_an_empty_reply(cli, file, night):
    file.reply("m1", thinking(), output=1)
    assert counts(night.run()) == (0, 0, 1)
    file.reply("m1", tool_use("a"), output=50)
    assert (counts(night.run()), night.run().empty_replies) == ((1, 1, 50), 0)


def test_half_a_line_waits_for_its_end(cli, file, night):
    whole = file.reply("m1", text("Done."), stop="end_turn").path.read_bytes()
    file.path.write_bytes(whole[:-30])
    assert night.run().turns == 0
    file.path.write_bytes(whole)
    assert night.run().turns == 1


def test_subagents_add_their_tokens_but_not_their_copies_of_the_parent(cli, file, night):
    copied = "msg_01XyZ0123456789abcdefgh"
    file.reply(copied, tool_use("a", "Task"))
    subagent = ClaudeFile(file.path.with_suffix("") / "subagents" / "agent-1.jsonl", isSidechain=True)
    subagent.reply(copied, tool_use("a", "Task")).reply("m2", text("Found."), stop="end_turn", output=7)
    assert (counts(night.run()), night.run().state) == ((2, 1, 17), "running")


def test_a_subagents_message_that_is_still_being_written_keeps_its_tool_call(cli, file, night):
    subagent = ClaudeFile(file.path.with_suffix("") / "subagents" / "agent-1.jsonl", isSidechain=True).user()
    night.run()
    subagent.reply("m1", text("Let me look."))
    night.relay.follow_transcripts()
    subagent.reply("m1", tool_use("a"))
    assert counts(night.run()) == (1, 1, 10)


def test_a_fork_does_not_count_the_history_that_it_copies(home, file, night):
    file.reply("m1", text("Old."))
    Cli(home, transcript=file.path).begin("fork")
    file.reply("m2", text("New."), stop="end_turn", output=4)
    assert counts(night.run()) == (1, 0, 4)


def test_nothing_is_lost_while_no_sidecar_runs(cli, file, home):
    for number in range(40):
        file.reply(f"m{number}", tool_use(f"c{number}")).result(f"c{number}")
        cli.tool(str(number))
    file.reply("last", text("Done."))
    cli.stop("Done."), cli.SessionEnd()
    run = Night(home).run()
    assert (counts(run), run.state) == ((41, 40, 410), "done")


@pytest.mark.parametrize("imported_first", [True, False])
def test_a_session_that_is_also_imported_is_one_run(cli, file, night, imported_first):
    file.reply("m1", tool_use("a")).result("a").reply("m2", text("Done."), stop="end_turn")
    cli.tool(), cli.stop("Done.")
    steps = [lambda: night.timeline.operator(*imported(file.path)), night.run]
    for step in steps if imported_first else reversed(steps):
        step()
    assert [(counts(run), run.state) for run in night.timeline.rows(Run)] == [((2, 1, 20), "idle")]


def test_an_interrupt_is_idle_and_no_silent_stop(cli, file, night):
    file.reply("m1", thinking()).user([text("[Request interrupted by user]")])
    assert night.run().state == "idle"
    cli.SessionEnd()
    assert (night.run().state, night.run().nudges) == ("stopped", 0)


def test_a_stop_hook_that_was_shown_earlier_text_does_not_make_silence_done(cli, file, night):
    file.reply("m1", text("Looking."), tool_use("a")).result("a").reply("m2", stop="end_turn")
    cli.stop("Looking."), cli.SessionEnd()
    assert night.run().state == "silent_stop"


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        (lambda file: file.reply("m1", text("Done.")).turn_end(), None),
        (lambda file: file.reply("m1", thinking(), stop="max_tokens"), "cut off while reasoning"),
        (lambda file: file.reply("m1", tool_use("a")).result("a"), "blank"),
    ],
)
def test_a_stop_that_names_no_reply_is_judged_by_the_transcript(cli, file, finish, cause):
    finish(file)
    output = cli.Stop()
    assert cause in output["reason"] if cause else output is None


def test_a_rate_limit_learns_its_reset_from_the_transcript(cli, file, night):
    cli.StopFailure(error="rate_limit")
    night.run()
    file.error("Limit reached", error="rate_limit", quotaLimits={"resetsAt": 1_900_000_000})
    assert (night.run().state, night.run().turns) == ("rate_limited", 0)
    assert night.timeline.get(Leg, "s1/1").limited_until == 1_900_000_000


def test_codex_has_no_hook_for_a_usage_limit_but_its_rollout_tells(home, night, tmp_path):
    path = append(tmp_path / "rollout.jsonl", t.codex_header("s1"))
    Cli(home, "codex", transcript=path).begin()
    limits = {"primary": {"used_percent": 100, "resets_at": 1_900_000_000}}
    error = {"message": "Try later.", "codex_error_info": "usage_limit_exceeded"}
    append(
        path, t.codex_event("token_count", rate_limits=limits), t.codex_event("task_complete", error=error)
    )
    assert night.run().state == "rate_limited"
    assert night.timeline.get(Leg, "s1/1").limited_until == 1_900_000_000


def test_a_gemini_file_that_is_rewritten_whole_is_followed(home, night, tmp_path):
    path, messages = tmp_path / "session.json", []
    Cli(home, "gemini", transcript=path).begin()
    for id in "ab":
        messages.append(t.gemini_message(id, "gemini", "Ok.", tokens={"output": 5}))
        path.write_text(json.dumps(t.gemini_header("s1", messages=messages), indent=2))
        night.run()
    assert counts(night.run()) == (2, 0, 10)


def test_real_transcripts_followed_as_they_grow_give_the_expected_counts(shared_data, home, tmp_path):
    for number, (name, expected) in enumerate(t.expected_counts(shared_data).items()):
        night, path, session = Night(home), tmp_path / f"{number}.jsonl", f"s{number}"
        cli = Cli(home, name.split("/")[0], session, path).begin()
        content = (shared_data / "transcripts" / name).read_bytes()
        for end in (len(content) // 3, len(content)):
            path.write_bytes(content[:end])
            night.run(session)
        cli.SessionEnd()
        run = night.run(session)
        assert (run.turns, run.tokens) == (expected.turns, expected.tokens), name
        for stale in home.folder.glob("hooks/progress/*"):
            stale.unlink()


def test_what_follows_under_a_wrapper_is_not_the_attached_runs(cli, file, home, tmp_path, monkeypatch):
    file.reply("m1", text("Done."), stop="end_turn")
    cli.stop("Done."), cli.SessionEnd()
    for name, value in (LegIdentity("nightly", "r1").environment() | {"OPS_NOTES": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    cli.begin("resume")
    file.user("Go on.").reply("m2", tool_use("a")).result("a").error("Invalid API key")
    night = Night(home)
    assert (night.run().state, counts(night.run()), night.run("r1")) == ("done", (1, 0, 10), None)


@pytest.mark.parametrize(("gives_up", "state"), [(False, "rate_limited"), (True, "running")])
def test_a_headless_session_waits_at_a_limit_only_while_it_retries(
    cli, file, night, monkeypatch, gives_up, state
):
    file.user(entrypoint="sdk-cli")
    cli.StopFailure(error="rate_limit", error_details="Try again in 2 hours.")
    if gives_up:
        file.error("Try again in 2 hours.", error="rate_limit")
    assert night.run().state == "running"
    later = time.time() + 30
    monkeypatch.setattr("time.time", lambda: later)
    assert night.run().state == state
