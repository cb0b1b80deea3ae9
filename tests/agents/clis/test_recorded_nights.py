"""What the real programs recorded gives the right verdict and the true tokens, however it is watched."""

import re
from itertools import cycle

import pytest

from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Leg, Run
from tests.support.recordings import Recorded
from tests.support.sessions import Cli, Night
from tests.support.timeline import Timeline
from tests.support.transcripts import imported
from tests.support.wrapper import Replay

CLIS = CLAUDE, CODEX, GEMINI = "claude-code", "codex", "gemini"
ERRORS = ("bad-key", "usage-limit", "too-many-requests", "overloaded", "refusal")
ENDINGS = {
    **{
        (cli, night): "done"
        for cli in CLIS
        for night in ("healthy", "default-model", "subagent", "compaction")
    },
    **{
        (cli, night): "silent_stop"
        for cli in CLIS
        for night in ("empty", "call-then-empty", "reasoning-only")
    },
    **{(cli, night): "failed" for cli in CLIS for night in ERRORS},
    **{(cli, "one-429"): "done" for cli in (CLAUDE, GEMINI)},
    **{(cli, "denied"): "failed" for cli in (CLAUDE, GEMINI)},
    (CLAUDE, "background"): "done",
    (CLAUDE, "background-subagent"): "silent_stop",
    **{(cli, "background"): "silent_stop" for cli in (CODEX, GEMINI)},
    (GEMINI, "loop"): "failed",
    (CLAUDE, "denied-asking"): "failed",
    (CLAUDE, "schema"): "done",
    (CLAUDE, "own-spend-limit"): "over_spend",
    (CODEX, "background-default-model"): "silent_stop",
    (CODEX, "denied-default-model"): "failed",
}
# Replies that are in no transcript, though Gemini CLI's stream has them in its totals.
ONLY_IN_THE_STREAM = {
    (GEMINI, night) for night in ("default-model", "compaction", "empty", "reasoning-only", "refusal")
}
NOWHERE = {(CODEX, "refusal"), (GEMINI, "loop")}
each_night = pytest.mark.parametrize("key", ENDINGS, ids="/".join)


def incident_kinds(timeline):
    return {each.kind for each in timeline.rows(Incident)}


def expected_incidents(key):
    return {ENDINGS[key], *["loop"] * (key[1] == "loop")} - {"done"}


def fire_hooks(recorded, home, store, pid):
    cli = Cli(home, recorded.cli, pid=pid)
    for payload in recorded.hooks:
        path = payload["transcript_path"].replace("/night/transcripts", str(store))
        getattr(cli, payload["hook_event_name"])(**payload | {"transcript_path": path})


@each_night
def test_attached_with_the_watch_down_until_morning(key, home, tmp_path, gone):
    recorded = Recorded(*key)
    fire_hooks(recorded, home, recorded.copy_transcripts(tmp_path / "store"), gone)
    night = Night(home)
    run = night.run(recorded.session)
    assert (run.state, incident_kinds(night.timeline)) == (ENDINGS[key], expected_incidents(key)), run.reason
    assert run.tokens == recorded.tokens or key in ONLY_IN_THE_STREAM | NOWHERE


@pytest.mark.parametrize("cli", [CLAUDE, CODEX])
def test_a_transcript_that_comes_after_the_last_hook_changes_no_verdict(cli, home, tmp_path, gone):
    recorded, night = Recorded(cli, "usage-limit"), Night(home)
    fire_hooks(recorded, home, tmp_path / "store", gone)
    assert night.run(recorded.session).state == "failed"
    recorded.copy_transcripts(tmp_path / "store")
    run = night.run(recorded.session)
    assert (run.state, run.tokens, incident_kinds(night.timeline)) == ("failed", recorded.tokens, {"failed"})


@pytest.mark.parametrize("cli", CLIS)
def test_a_resumed_session_counts_each_reply_once(cli, home, tmp_path, gone):
    recorded = Recorded(cli, "resume")
    fire_hooks(recorded, home, recorded.copy_transcripts(tmp_path / "store"), gone)
    night = Night(home)
    run = night.run(recorded.session)
    assert (run.turns, run.tokens) == (recorded.turns, recorded.tokens)
    assert [leg.state for leg in night.timeline.rows(Leg)] == ["done", "done"]


@each_night
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_imported(key, order):
    recorded, timeline = Recorded(*key), Timeline()
    for file in sorted((recorded.folder / "transcripts").rglob("*.jsonl"))[::order]:
        skips = []
        timeline.operator(*imported(file, skips))
        assert skips == []
    (run,) = timeline.rows(Run)
    is_recorded = not (key[0] == GEMINI and key[1] in ERRORS)
    assert run.state == (ENDINGS[key] if is_recorded else "unknown"), run.reason
    assert run.tokens == recorded.tokens or key in ONLY_IN_THE_STREAM | NOWHERE
    assert run.compactions == (key[1] == "compaction")


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_a_fork_and_its_parent_each_have_their_own_spend(order):
    recorded, timeline = Recorded(CLAUDE, "fork"), Timeline()
    for file in sorted((recorded.folder / "transcripts").rglob("*.jsonl"))[::order]:
        timeline.operator(*imported(file))
    parent, fork = sorted(timeline.rows(Run), key=lambda run: run.id != recorded.session)
    stated = [recorded.stream(execution)[-1]["total_cost_usd"] for execution in (1, 2)]
    assert (parent.turns, fork.turns, parent.tokens.total + fork.tokens.total) == (
        2,
        2,
        recorded.tokens.total,
    )
    assert [parent.cost_usd, parent.cost_usd + fork.cost_usd] == pytest.approx(stated)


@each_night
def test_wrapped(key, tmp_path, monkeypatch):
    recorded, replay = Recorded(*key), Replay(tmp_path, monkeypatch, "replies.max_nudges = 0")
    replay.night(recorded)
    run = replay.run
    assert (run.state, incident_kinds(replay.timeline)) == (ENDINGS[key], expected_incidents(key)), run.reason
    assert run.tokens == recorded.tokens or key in NOWHERE
    assert run.turns == recorded.turns or run.state != "done"
    assert run.cost_usd or (key[0] == CODEX and "default-model" in key[1])


@pytest.mark.parametrize(
    "key", [key for key in ENDINGS if key != (CODEX, "denied-default-model")], ids="/".join
)
def test_wrapped_with_only_the_stream(key, tmp_path, monkeypatch):
    replay = Replay(tmp_path, monkeypatch, "replies.max_nudges = 0")
    replay.night(Recorded(*key), transcripts=False)
    assert replay.run.state == ENDINGS[key], replay.run.reason


@pytest.mark.parametrize(
    "key",
    [*((cli, "healthy-text") for cli in CLIS), (CLAUDE, "healthy-json"), (GEMINI, "healthy-json")],
    ids="/".join,
)
@pytest.mark.parametrize("script", [False, True], ids=["direct", "in a script"])
def test_any_output_format_is_watched(key, script, tmp_path, monkeypatch):
    recorded, replay = Recorded(*key), Replay(tmp_path, monkeypatch)
    replay.night(recorded, script=script)
    assert (replay.run.state, replay.run.turns, replay.run.tokens) == ("done", 3, recorded.tokens)


def test_codexs_random_chunk_ids_hide_no_loop(tmp_path):
    (text,) = Recorded(CODEX, "loop").transcripts.values()
    ids = (letter * 6 for letter in cycle("abcdef"))
    (tmp_path / "rollout.jsonl").write_text(re.sub(r"(?<=Chunk ID: )\w+", lambda _: next(ids), text))
    timeline = Timeline()
    timeline.operator(*imported(tmp_path / "rollout.jsonl"))
    assert incident_kinds(timeline) == {"loop"}
