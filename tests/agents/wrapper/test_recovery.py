"""Checks and retries under the wrapper, with real processes and the rules' verdict on their events."""

import json
import os
import re
import shlex
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from ops_agents.wrapper import run_command
from ops_agents.wrapper.plan import LegStart, Plan, ResumePoint
from ops_agents.wrapper.plan_file import read_plan
from ops_bus import recovery
from ops_bus.events.runs import LegEnded, TryFailed
from ops_console.rules.incidents import Incident
from tests.support.processes import eventually
from tests.support.recordings import Recorded
from tests.support.watch import COMMAND
from tests.support.wrapper import Replay, wrap

WORDS = {
    "claude-code": "claude -p TASK --output-format stream-json --verbose",
    "codex": "codex exec --json TASK",
    "gemini": "gemini -p TASK -o stream-json",
    "opencode": "opencode run --format json TASK",
}
CLAUDE = WORDS["claude-code"]
COUNT = "echo >> tries; n=$(wc -l < tries); "
each_cli = pytest.mark.parametrize("cli", WORDS)


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "PAUSE", 0.01)
    monkeypatch.setattr(recovery, "FIRST_BACKOFF", 0.02)
    return Replay(tmp_path, monkeypatch)


@pytest.fixture
def impatient(replay, tmp_path, monkeypatch):
    return Replay(tmp_path, monkeypatch, "[agents.fixer.legs]\nno_progress_after = 1.5")


def stream(night, cli="claude-code"):
    return Recorded(cli, night).stream(session="S")


def limited(seconds):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"}}
    limit["rate_limit_info"]["resetsAt"] = int(time.time() + seconds)
    return [*stream("sigkill"), limit, {"type": "result", "is_error": True, "result": "Limit reached"}, 1]


def shell(script, **terms):
    return wrap(["sh", "-c", script], agent="fixer", **terms)


def python(source, **terms):
    opening = "import os, sys, time, ops_agents\nwith ops_agents.leg('fixer') as leg:\n"
    return wrap([sys.executable, "-c", opening + source], agent="fixer", **terms)


def verdict(replay):
    """The run's state, what it got over, and the kinds of its incidents."""
    run = replay.run
    return (
        run.state,
        [each.trouble for each in run.setbacks],
        [e.kind for e in replay.timeline.rows(Incident)],
    )


def in_the_pause(replay, act):
    threading.Thread(target=lambda: eventually(lambda: replay.seen.of(TryFailed)) and act()).start()


@each_cli
@pytest.mark.parametrize("night", ["overloaded", "too-many-requests"])
def test_an_outage_that_passes_is_no_incident(cli, night, replay):
    calls = replay.play(WORDS[cli], [*stream(night, cli), 1], stream("healthy", cli), retries=1)
    assert "S" in calls[1] and (replay.status, replay.run.legs) == (0, 2)
    state, (trouble,), incidents = verdict(replay)
    assert (state, trouble in ("outage", "limit"), incidents) == ("done", True, [])


@each_cli
@pytest.mark.parametrize("text", ["true", "false"])
def test_a_refused_key_is_tried_once_and_told_once(cli, text, replay, home):
    home.config.write_text(f"record.text = {text}")
    assert len(replay.play(WORDS[cli], [*stream("bad-key", cli), 1], retries=3)) == 1
    assert verdict(replay) == ("failed", [], ["failed"])
    assert (replay.run.gave_up, replay.seen.of(LegEnded)[-1].trouble) == ("the key was refused", "key")


@pytest.mark.parametrize("cli", ["claude-code", "codex", "opencode"])
def test_a_refusal_is_not_tried_again(cli, replay):
    assert len(replay.play(WORDS[cli], [*stream("refusal", cli), 1], retries=3)) == 1


def test_an_error_that_the_agents_own_command_printed_is_no_refused_key(replay):
    crash = [*stream("sigkill"), "curl: error: 401 Unauthorized", 1]
    replay.play(CLAUDE, crash, stream("healthy"), retries=1)
    assert verdict(replay) == ("done", ["crash"], [])


def test_a_limit_is_waited_out_and_uses_neither_retry_nor_budget(replay):
    crash = [*stream("sigkill"), 9]
    replay.play(CLAUDE, limited(5), crash, stream("healthy"), retries=1, budget=3.5)
    assert verdict(replay) == ("done", ["limit", "crash"], [])


@pytest.mark.parametrize("terms", [{"retries": 2, "max_wait": 3600}, {}])
def test_a_limit_that_is_not_waited_for_is_told_with_its_reset(terms, replay):
    assert len(replay.play(CLAUDE, limited(7200), **terms)) == 1
    ended = replay.seen.of(LegEnded)[-1]
    assert (replay.status, ended.trouble, ended.until > time.time() + 7000) == (1, "limit", True)


def test_a_reset_in_words_does_not_cut_the_exact_one_short(replay):
    recorded, reset = Recorded("codex", "usage-limit"), int(time.time() + 7200) // 60 * 60 + 59
    words = time.strftime("try again at %Y-%m-%d %H:%M", time.localtime(reset))

    def now(text):
        return re.sub(r'(?<="resets_at":)\d+', str(reset), re.sub(r"try again at [^.]+", words, text))

    files = [[path, now(text)] for path, text in replay.writing(recorded)]
    replay.play(WORDS["codex"], [*files, now(recorded.stdout()), 1])
    assert replay.seen.of(LegEnded)[-1].until == reset


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("error", "trouble"),
    [
        ("API key not valid. Please pass a valid API key.", "key"),
        ("You exceeded your current quota.\nPlease retry in 7000s.", "limit"),
        ("You have exhausted your daily quota on this model.", "limit"),
        ("terminated", "outage"),
    ],
)
def test_the_error_that_gemini_only_prints_is_the_cause(error, trouble, as_json, replay):
    dump = f"Error when talking to Gemini API Full report available at: /{'tmp/' * 99} TypeError: no"
    document = json.dumps({"error": {"message": error}}, indent=2)
    last = document if as_json else f"An unexpected critical error occurred: {error}"
    replay.play("gemini -p TASK", [dump, last, 1])
    assert (replay.seen.of(LegEnded)[-1].trouble, replay.run.cause.split()) == (trouble, error.split())


@pytest.mark.parametrize(("retries", "plugins"), [(0, ["own"]), (1, ["own", "lent.js"])])
def test_opencode_is_lent_the_plugin_that_tells_a_limit_from_a_hang(retries, plugins, replay, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"share": "disabled", "plugin": ["own"]}')
    Path("opencode").write_text('#!/bin/sh\necho "$OPENCODE_CONFIG_CONTENT" > given')
    Path("opencode").chmod(0o755)
    wrap(["./opencode", "run", "TASK"], agent="fixer", retries=retries)
    given = json.loads(Path("given").read_text())
    assert (given["share"], [Path(each).name for each in given["plugin"]]) == ("disabled", plugins)


def test_a_budget_that_runs_out_at_a_limit_is_the_providers_trouble(replay, home):
    home.config.write_text("legs.max_legs = 1")
    replay.play(CLAUDE, [*limited(7200)[:-2], "hang"], budget=2)
    assert (replay.status, replay.seen.outcome, replay.seen.of(LegEnded)[-1].trouble) == (
        124,
        "out_of_time",
        "limit",
    )


def test_an_operator_stops_a_run_that_waits(replay):
    in_the_pause(replay, lambda: replay.seen.send("stop", "Stopped by sam."))
    replay.play(CLAUDE, limited(3600), retries=1)
    assert (replay.status, replay.seen.outcome, replay.seen.reason) == (1, "stopped", "Stopped by sam.")


def test_a_spend_limit_ends_a_run_that_waits(replay):
    in_the_pause(replay, lambda: replay.seen.send("wrap_up", "Wrap up."))
    replay.play(CLAUDE, limited(3600), retries=1)
    assert replay.seen.outcome == "over_spend"


def test_a_signal_ends_a_run_that_waits(replay):
    in_the_pause(replay, lambda: os.kill(os.getpid(), signal.SIGTERM))
    replay.play(CLAUDE, limited(3600), retries=1)
    assert (replay.status, replay.run.state) == (-signal.SIGTERM, "stopped")


def test_a_hang_is_interrupted_and_resumed(impatient):
    calls = impatient.play(CLAUDE, [*stream("sigkill"), "hang"], stream("healthy"), retries=1)
    assert verdict(impatient) == ("done", ["hang"], []) and "nothing happened" in calls[1][2]


def test_a_command_that_prints_is_no_hang_and_one_that_always_hangs_fails(impatient):
    assert shell(COUNT + "[ $n = 1 ] && for i in 1 2 3 4; do echo $i; sleep .5; done; sleep 600", retries=1)
    assert verdict(impatient) == ("failed", ["hang"], ["failed"])
    assert impatient.seen.of(TryFailed)[0].output == "1\n2\n3\n4"


def test_a_python_leg_that_takes_turns_is_no_hang(impatient):
    assert python("  for n in range(8): time.sleep(.3); leg.tool('read', n)\n  leg.done()", retries=1) == 0
    assert verdict(impatient) == ("done", [], [])


def test_a_wait_that_the_agent_has_declared_is_no_hang(impatient):
    status = {"type": "status", "status": "rate_limited", "until": time.time() + 3600}
    say = f"echo '{json.dumps(status)}' | {shlex.join(COMMAND)} emit"
    assert shell(f"while :; do echo .; sleep .2; done & {say}; kill $!; sleep 2.5", retries=1) == 0
    assert verdict(impatient) == ("done", [], [])


def test_a_session_that_never_replied_is_told_its_task_again(replay):
    calls = replay.play(CLAUDE, [stream("sigkill")[0], 1], stream("healthy"), retries=1)
    assert calls[1][:2] == ["--resume", "S"] and calls[1][2].endswith("Your task: TASK")


def test_a_session_that_cannot_be_resumed_starts_afresh(replay):
    gone = ["No conversation found", 2]
    calls = replay.play(CLAUDE, [*stream("sigkill"), 1], gone, stream("healthy"), retries=2)
    assert (calls[2], replay.run.state) == (calls[0], "done")


def test_geminis_rewind_is_undone_before_another_process_resumes_the_run(replay):
    recorded = Recorded("gemini", "empty")
    (path,) = recorded.copy_transcripts(replay.user / ".gemini/tmp").rglob("*.jsonl")
    start = LegStart(point=ResumePoint(cli="gemini", session=recorded.session), prompt="Go on.")
    assert "$rewindTo" in path.read_text()
    run_command(Plan(agent="fixer", argv=("./gemini", "-p", "TASK")), start=start)
    assert "$rewindTo" not in path.read_text()


def test_a_plain_command_starts_afresh_until_its_retries_are_used(replay):
    assert shell(COUNT + "echo Error: no row $n; exit 3", retries=2) == 3
    assert verdict(replay) == ("failed", ["crash", "crash"], ["failed"])
    assert (replay.run.legs, replay.run.cause) == (3, "Error: no row 3")


def test_tries_share_the_budget(replay):
    assert shell(COUNT + "sleep 1; exit 1", retries=9, budget=1.8) == 124
    assert (replay.run.state, replay.run.legs <= 2) == ("out_of_time", True)


def test_a_session_gets_no_new_budget_once_it_has_been_retried(replay):
    replay.play(CLAUDE, [*stream("sigkill"), 1], [*stream("sigkill"), "hang"], retries=1, budget=2)
    assert (replay.status, replay.run.state, replay.run.legs) == (124, "out_of_time", 2)


def test_a_python_leg_that_crashes_goes_on_from_its_checkpoint(replay):
    source = """  if leg.number == 1: leg.handoff("page 7")
  elif leg.number == 2: raise KeyError("page")
  else: leg.done(f"Done from {leg.checkpoint} in leg {leg.number}")"""
    assert python(source, retries=1) == 0
    assert replay.seen.of(LegEnded)[-1].reason == "Done from page 7 in leg 3"
    assert [each.cause[:8] for each in replay.seen.of(TryFailed)] == ["KeyError"]


def test_a_false_claim_is_caught_and_the_model_is_shown_why(replay):
    check = COUNT + "[ $n = 2 ] || { echo 'FAILED test_dates - assert 1 == 2'; exit 1; }"
    calls = replay.play(CLAUDE, stream("healthy"), stream("healthy"), retries=1, check=check)
    assert "FAILED test_dates" in calls[1][2] and replay.run.verified_by == f"check: {check}"
    assert verdict(replay) == ("done", ["check"], [])


def test_a_paid_run_is_not_tried_a_third_time_for_one_cause(replay):
    assert len(replay.play(CLAUDE, *[stream("healthy")] * 2, retries=5, check="false")) == 2
    assert (replay.status, replay.run.state, replay.run.verified_by) == (1, "failed", "")


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("echo testing && echo 'Error: no rows' && false", "check failed: Error: no rows"),
        ("false", "Its check, false, failed: exit status 1."),
        (("no-such-check",), "check failed: it cannot start"),
        ("sleep 600", "Its check, sleep 600, failed: it was killed at its time-out"),
    ],
)
def test_a_check_that_does_not_pass_fails_the_run(check, cause, replay):
    assert shell("true", check=check, budget=1.5) == 1
    assert replay.run.state == "failed" and replay.run.cause.startswith(cause)


def test_no_check_follows_a_failure(replay):
    assert (shell("exit 4", check="touch checked"), Path("checked").exists()) == (4, False)


def test_the_agents_own_word_does_not_outweigh_the_check(replay):
    assert python("  leg.done('All tests pass.')", check="false") == 1
    assert verdict(replay) == ("failed", [], ["failed"])


def test_a_run_that_is_stopped_during_its_check_is_not_done(replay):
    def stop():
        eventually(Path("checking").exists)
        replay.seen.send("stop", "Stopped by sam.")

    threading.Thread(target=stop).start()
    assert python("  leg.done()", check="touch checking; sleep 600") == 1
    assert replay.seen.outcome == "stopped"


def test_a_successor_cannot_escape_the_check(replay):
    assert python("  leg.handoff(start='touch escaped')", check="true", retries=1) == 1
    assert (replay.seen.outcome, Path("escaped").exists()) == ("failed", False)


@pytest.fixture
def given_input():
    saved = os.dup(0)
    yield lambda descriptor: os.dup2(descriptor, 0)
    os.dup2(saved, 0)
    os.close(saved)


def test_each_try_reads_a_file_on_standard_input_from_its_start(replay, given_input):
    Path("rows").write_text("a\n")
    with Path("rows").open() as rows:
        given_input(rows.fileno())
    shell("cat >> read; exit 1", retries=1)
    assert Path("read").read_text() == "a\na\n"


@pytest.mark.parametrize(("data", "legs"), [(b"rows", 1), (b"", 2)])
def test_no_try_goes_without_what_came_through_a_pipe(data, legs, replay, given_input):
    reader, writer = os.pipe()
    os.write(writer, data)
    given_input(reader)
    os.close(reader), os.close(writer)
    shell("cat > /dev/null; exit 1", retries=1)
    assert replay.run.legs == legs


def test_the_private_file_has_the_command_and_no_secret(replay, home, monkeypatch):
    secret = "sk-ant-api03-" + "a1B2" * 10
    monkeypatch.setenv("ANTHROPIC_API_KEY", secret)
    monkeypatch.setenv("TARGET", "staging")
    monkeypatch.setenv("SESSION_COOKIE", "walrus")
    monkeypatch.setenv("MAX_TOKENS", "128000")
    wrap(["echo", "caf\udce9"], "r1", agent="fixer")
    wrap(["echo", "--token", "abc123def456"], "r2", agent="fixer")
    first, second = read_plan(home, "r1"), read_plan(home, "r2")
    assert (first.plan.argv, first.env["TARGET"]) == (("echo", "caf\udce9"), "staging")
    assert "ANTHROPIC_API_KEY" in first.withheld and (second.plan, "secret" in second.why_not) == (None, True)
    assert ("SESSION_COOKIE" in first.withheld, first.env["MAX_TOKENS"]) == (True, "128000")
    for file in home.output.iterdir():
        assert secret not in file.read_text() and "abc123def456" not in file.read_text()
        assert file.stat().st_mode & 0o077 == 0
