"""Hooks, relay and rules together: what a session looks like as a run."""

import os
import signal
import subprocess
import sys
import time

import pytest

from ops_agents.hooks.inbox import DEFAULT_MAX_NUDGES
from ops_agents.hooks.spool import CLAIMED, NOTES
from ops_agents.legs.joining import LegIdentity
from ops_bus.config.schema import Config
from ops_bus.events.findings import ChallengeRaised, FindingRaised
from ops_bus.events.runs import LegEnded, LegStarted, NudgeOrdered, StopOrdered, TurnTaken
from ops_bus.ids import finding_id
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.orders import order_to_end
from ops_console.rules.runs.rows import Run, Session
from tests.support.sessions import Cli, Night

SECRET = "sk-" + "a1" * 20


@pytest.fixture
def night(home):
    night = Night(home)
    night.relay.mirror_inboxes()
    return night


@pytest.fixture
def cli(home, night):
    cli = Cli(home).begin()
    night.run()
    return cli


def incident_kinds(night):
    return [incident.kind for incident in night.timeline.rows(Incident)]


def context(output):
    return output["hookSpecificOutput"]["additionalContext"]


def test_a_session_is_a_run(cli, night):
    outputs = [
        cli.tool(),
        cli.PreCompact(trigger="auto"),
        cli.SessionStart(source="compact"),
        cli.stop("Done."),
    ]
    run = night.run()
    assert outputs == [None] * 4
    assert (run.agent, run.scope, run.state) == ("claude-code", "/project", "idle")
    assert (run.legs, run.turns, run.tool_calls, run.compactions) == (1, 1, 1, 1)
    cli.SessionEnd(reason="other")
    assert night.run().state == "done"


def test_a_resumed_session_is_the_next_leg(cli, night):
    cli.stop("Done.")
    cli.SessionEnd()
    cli.begin("resume")
    assert (night.run().legs, night.run().state) == (2, "running")


def test_a_session_that_is_left_at_its_first_prompt_is_idle(home, night, monkeypatch):
    Cli(home).SessionStart(source="startup")
    assert night.run().state == "running"
    later = time.time() + 60
    monkeypatch.setattr("time.time", lambda: later)
    assert night.run().state == "idle"


def test_hooks_in_two_settings_files_count_and_nudge_once(home, night):
    users, projects = Cli(home), Cli(home, agent="docs")
    users.SessionStart(), projects.SessionStart()
    projects.tool(), users.tool(), users.tool(), projects.tool()
    assert [bool(cli.stop("")) for cli in (projects, users)] == [True, False]
    run = night.run()
    assert (run.agent, run.state, run.tool_calls, run.turns) == ("claude-code", "running", 2, 1)


@pytest.mark.parametrize(("reason", "state"), [("prompt_input_exit", "stopped"), ("other", "failed")])
def test_a_session_closed_in_mid_turn_is_stopped_only_by_a_person(cli, night, reason, state):
    cli.tool()
    cli.SessionEnd(reason=reason)
    assert night.run().state == state


@pytest.mark.parametrize(
    ("name", "empty", "decision", "cause"),
    [
        ("claude-code", " \n", "block", "blank"),
        ("claude-code", "<think>Hmm.</think>", "block", "reasoning only"),
        ("codex", None, "block", "blank"),
        ("gemini", "[no response text]", "deny", "a placeholder"),
    ],
)
def test_an_empty_reply_is_nudged_once_and_then_a_silent_stop(home, night, name, empty, decision, cause):
    cli = Cli(home, name).begin()
    nudge = cli.stop(empty, stop_hook_active=True)  # Another hook's doing, so it counts for nothing.
    assert nudge["decision"] == decision
    assert cause in nudge["reason"]
    assert night.run().state == "running"
    night.restart_sidecar()
    night.timeline.restart()
    assert [cli.stop(empty), cli.stop(empty), cli.SessionEnd()] == [None] * 3
    assert (night.run().state, night.run().nudges, incident_kinds(night)) == (
        "silent_stop",
        1,
        ["silent_stop"],
    )


def test_a_new_prompt_buys_no_nudge_for_an_agent_that_ignores_them(cli):
    cli.stop(""), cli.stop("")
    cli.UserPromptSubmit()
    assert cli.stop("") is None


def test_a_run_gets_no_more_nudges_than_the_limit(home):
    night, cli = Night(home, "[replies]\nmax_nudges = 2"), Cli(home).begin()
    night.run()
    nudged = []
    for _ in range(3):
        cli.tool()
        nudged.append(bool(cli.stop("")))
    assert (nudged, night.run().state) == ([True, True, False], "silent_stop")


def test_a_hook_with_no_mirror_has_the_default_limit():
    assert Config().replies.max_nudges == DEFAULT_MAX_NUDGES


def test_a_damaged_note_holds_up_no_other(home, cli, night):
    cli.spool.leave_note({"origin": "nowhere"})
    Cli(home, session="../../s\0", transcript="\0").begin()
    cli.stop("Done.")
    assert (night.run().state, cli.spool.names(NOTES)) == ("idle", [])


def test_a_session_closed_after_its_nudge_is_never_done(cli, night):
    cli.stop("")
    cli.SessionEnd()
    assert night.run().state == "silent_stop"


@pytest.mark.parametrize("pending", ["background_tasks", "session_crons"])
def test_a_stop_with_background_work_pending_is_waiting(cli, night, pending):
    assert cli.stop("", **{pending: [{"id": "1"}]}) is None
    assert (night.run().state, night.run().nudges) == ("idle", 0)


def test_a_permission_prompt_needs_you_once_however_long_it_sits(home):
    night, cli = Night(home, '[legs]\nheartbeat = "1h"\nlost_after = "3h"'), Cli(home).begin()
    cli.PermissionRequest(tool_name="Bash", tool_input={"command": "rm -r build"})
    cli.Notification(notification_type="permission_prompt", message="Claude needs your permission")
    cli.Notification(notification_type="idle_prompt")
    cli.tool(agent_id="a-subagent")
    night.run()
    night.wait("3d")
    assert (night.run().state, night.run().nudges, incident_kinds(night)) == ("needs_you", 0, ["needs_you"])
    assert "rm -r build" in night.run().reason
    cli.tool()
    assert night.run().state == "running"


def test_only_the_cli_itself_reports_a_rate_limit(cli, night):
    cli.tool("429: rate_limit exceeded. You've hit your usage limit.")
    assert night.run().state == "running"
    assert cli.StopFailure(error="rate_limit", last_assistant_message="Limit reached") is None
    assert (night.run().state, night.run().nudges) == ("rate_limited", 0)


def test_a_session_that_closes_after_an_api_error_has_failed(cli, night):
    cli.StopFailure(error="authentication_failed")
    assert night.run().state == "needs_you"
    cli.SessionEnd()
    assert (night.run().state, "authentication_failed" in night.run().reason) == ("failed", True)


def test_gemini_compactions_count_only_when_they_are_certain(home, night):
    cli = Cli(home, "gemini").begin()
    cli.PreCompress(trigger="auto"), cli.PreCompress(trigger="manual")
    assert night.run().compactions == 1


def test_the_operators_nudge_reaches_the_main_agent_of_its_run_once(home, cli, night):
    other = Cli(home, session="s2").begin()
    night.timeline.operator(NudgeOrdered(run="s1", text="Try the staging server."))
    night.run()
    assert [other.tool(), cli.tool(agent_id="a-subagent")] == [None, None]
    assert "Try the staging server." in context(cli.tool())
    assert cli.tool() is None
    assert night.run().nudges == 1


def test_a_challenge_keeps_one_session_of_its_agent_from_stopping(home, cli, night):
    night.timeline.agent("claude-code", FindingRaised(title="Cache has no effect"))
    target = finding_id("", "", "Cache has no effect")
    night.timeline.agent("reviewer", ChallengeRaised(target=target, question="Measured how?"))
    night.run()
    said = cli.stop("Done.")["reason"]
    assert "Measured how?" in said
    assert "ops-console challenges answer c-" in said
    assert Cli(home, session="s2").SessionStart() is None
    night.timeline.wait(1)
    night.run()
    assert night.timeline.rows(InboxMessage)[0].state == "received"


def test_a_stop_halts_every_hook_until_the_next_prompt(cli, night):
    night.timeline.operator(StopOrdered(run="s1", reason="wrong branch"))
    night.run()
    outputs = [cli.PreToolUse(), cli.tool(), cli.stop("")]
    assert all(output["continue"] is False and "wrong branch" in output["stopReason"] for output in outputs)
    assert (night.run().state, night.run().nudges) == ("stopped", 0)
    assert cli.UserPromptSubmit() is None
    assert (night.run().state, night.run().legs) == ("running", 2)


def test_codex_is_stopped_by_denying_its_tools(home, night):
    cli = Cli(home, "codex").begin()
    night.run()
    night.timeline.operator(StopOrdered(run="s1"))
    night.run()
    output = cli.PreToolUse()
    assert (list(output), output["hookSpecificOutput"]["permissionDecision"]) == (
        ["hookSpecificOutput"],
        "deny",
    )


@pytest.mark.parametrize(("word", "status"), [("exec", -signal.SIGINT), ("app-server", 0)])
def test_only_a_headless_codex_is_interrupted_to_stop_it(home, night, word, status):
    script = "import signal; signal.signal(2, signal.SIG_DFL); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, "codex", word], **pipes) as codex:
        codex.stdout.readline()
        cli = Cli(home, "codex", pid=codex.pid).begin()
        night.run()
        night.timeline.operator(StopOrdered(run="s1"))
        night.run()
        cli.PreToolUse()
        codex.communicate(b"\n")
    assert (codex.returncode, night.run().state) == (status, "stopped")


@pytest.mark.parametrize("obeys", [True, False])
def test_a_wrap_up_grants_a_few_last_steps(cli, night, obeys):
    order_to_end(night.timeline.world, night.run(), "wrap_up", "Wrap up now.")
    night.run()
    assert "Wrap up now." in context(cli.tool())
    assert [cli.PreToolUse() for _ in range(5)] == [None] * 5
    assert (cli.stop("Saved.") if obeys else cli.PreToolUse())["continue"] is False
    assert night.run().state == "over_spend"


def test_a_killed_agent_is_lost_even_before_it_is_reaped(home, night):
    with subprocess.Popen(["sleep", "600"]) as agent:
        try:
            Cli(home, pid=agent.pid).begin()
            night.run()
            night.restart_sidecar()
            night.wait("5m")
            assert night.run().state == "running"
        finally:
            agent.kill()
        os.waitid(os.P_PID, agent.pid, os.WEXITED | os.WNOWAIT)
        night.wait("5m")
        assert night.run().state == "lost"


def test_a_later_process_with_the_same_id_keeps_nobody_alive(home, night, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1e9)
        Cli(home).begin()
    night.run()
    night.wait("5m")
    assert night.run().state == "lost"


@pytest.mark.parametrize(("config", "hidden"), [("", SECRET), ("[record]\ntext = false", "password")])
def test_text_reaches_the_bus_masked_or_not_at_all(home, config, hidden):
    night, cli, words = Night(home, config), Cli(home).begin(), {"stdout": f"the password is\n{SECRET}"}
    cli.PermissionRequest(tool_name="Bash", tool_input=words)
    cli.tool(words), cli.stop(words), cli.StopFailure(last_assistant_message=words), cli.SessionEnd()
    assert night.run().state == "failed"
    assert hidden not in repr(night.events)
    assert not any(SECRET in file.read_text() for file in home.folder.glob("hooks/notes/*"))


@pytest.fixture
def wrapped(home, night, monkeypatch):
    night.timeline.agent("nightly", LegStarted(run="r1"))
    for name, value in LegIdentity("nightly", "r1").environment().items():
        monkeypatch.setenv(name, value)
    return Cli(home).begin()


def test_under_the_wrapper_a_session_joins_its_run_and_its_verdict_beats_exit_0(wrapped, night):
    assert wrapped.stop("") and not wrapped.stop("")
    night.timeline.agent("nightly", LegEnded(run="r1", outcome="done", inferred=True))
    assert (night.run("r1").state, night.run("r1").turns) == ("silent_stop", 2)
    assert [run.id for run in night.timeline.rows(Run)] == ["r1"] == [night.timeline.get(Session, "s1").run]


def test_a_session_that_a_wrapper_follows_is_not_counted_by_the_sidecar_too(wrapped, night):
    wrapped.spool.mark(CLAIMED, "s1")
    wrapped.tool(), wrapped.stop("Done."), wrapped.SessionEnd()
    assert (night.run("r1").state, night.run("r1").tool_calls) == ("running", 0)
    assert not any(isinstance(event, TurnTaken) for event in night.events)
