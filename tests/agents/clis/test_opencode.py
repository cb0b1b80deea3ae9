"""OpenCode's database, stream and command line, on what the real program recorded."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from operator import add

import pytest

from ops_agents.clis.command_line import CommandLine
from ops_agents.clis.opencode.cli import CLI
from ops_bus.events.turns import Tokens
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Leg, Run
from tests.support.recordings import Recorded
from tests.support.sessions import Cli, Night
from tests.support.timeline import Timeline
from tests.support.transcripts import imported
from tests.support.wrapper import Replay

ENDINGS = {
    **dict.fromkeys(("healthy", "default-model", "subagent", "compaction", "one-429"), "done"),
    **dict.fromkeys(("empty", "call-then-empty", "reasoning-only", "cut-off"), "silent_stop"),
    **dict.fromkeys(("bad-key", "usage-limit", "overloaded", "refusal", "denied"), "failed"),
}
each_night = pytest.mark.parametrize("name", ENDINGS)


class Store:
    """A recorded night's database, where OpenCode would have it."""

    def __init__(self, name, user):
        self.recorded = Recorded("opencode", name)
        self.file = user / ".local/share/opencode/opencode.db"
        self.file.parent.mkdir(parents=True)
        self.run((self.recorded.folder / "transcripts/opencode.sql").read_text())
        self.session = self.recorded.session
        self.address = self.file / self.session

    def run(self, sql):
        with closing(sqlite3.connect(self.file)) as connection:
            connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {sql}")

    def rows(self, query):
        with closing(sqlite3.connect(self.file)) as connection:
            return connection.execute(query).fetchall()

    def edit_parts(self, type, path, value):
        self.run(
            f"UPDATE part SET data = json_set(data, '$.{path}', {value}) "
            f"WHERE json_extract(data, '$.type') = '{type}'"
        )

    @property
    def totals(self):
        """OpenCode's own sums of tokens and cost, which we do not read."""
        ((*counts, cost),) = self.rows(
            "SELECT sum(tokens_input), sum(tokens_output + tokens_reasoning), sum(tokens_cache_read), "
            "sum(tokens_cache_write), sum(cost) FROM session"
        )
        return Tokens(**dict(zip(Tokens.__struct_fields__, counts, strict=True))), pytest.approx(cost)

    def imported(self, skips=None):
        timeline = Timeline()
        timeline.operator(*imported(self.file, skips))
        return timeline.get(Run, self.session)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return lambda name: Store(name, tmp_path / "user")


def fire(cli, payloads):
    return [getattr(cli, each["hook_event_name"])(**each) for each in payloads]


@each_night
def test_attached_with_the_watch_down_until_morning(name, store, home, gone):
    store, night = store(name), Night(home)
    fire(Cli(home, "opencode", pid=gone), store.recorded.hooks)
    run = night.run(store.session)
    assert run.state == ENDINGS[name], run.reason
    assert {each.kind for each in night.timeline.rows(Incident)} == {ENDINGS[name]} - {"done"}
    assert (run.turns, run.compactions) == (store.recorded.turns, name == "compaction")
    assert (run.tokens, run.cost_usd) == store.totals


@each_night
def test_imported(name, store):
    store, skips = store(name), []
    run = store.imported(skips)
    assert (run.state, run.turns, skips) == (ENDINGS[name], store.recorded.turns, [])
    assert (run.tokens, run.cost_usd) == store.totals


@each_night
def test_wrapped_with_only_the_stream(name, store, tmp_path, monkeypatch):
    replay = Replay(tmp_path, monkeypatch, "replies.max_nudges = 0")
    replay.night(Recorded("opencode", name), transcripts=False)
    assert replay.run.state == ENDINGS[name], replay.run.reason
    if name != "subagent":  # The stream leaves subagents out.
        assert (replay.run.tokens, replay.run.cost_usd) == store(name).totals


def test_a_resumed_session_counts_each_reply_once(store, home, gone):
    store, night = store("resume"), Night(home)
    fire(Cli(home, "opencode", pid=gone), store.recorded.hooks)
    run = night.run(store.session)
    assert (run.turns, (run.tokens, run.cost_usd)) == (store.recorded.turns, store.totals)
    assert [leg.state for leg in night.timeline.rows(Leg)] == ["done", "done"]


@pytest.mark.parametrize("name", ["healthy", "subagent", "compaction", "loop"])
def test_a_session_that_is_read_after_every_write_counts_as_one_read_whole(name, store, home):
    store, night = store(name), Night(home)
    whole = store.imported()
    writes = store.rows(
        "SELECT time_created, 'message', id FROM message UNION SELECT time_created, 'part', id FROM part"
    )
    store.run(
        "".join(f"CREATE TABLE all_{t} AS SELECT * FROM {t}; DELETE FROM {t};" for t in ("message", "part"))
    )
    Cli(home, "opencode", store.session).begin()
    for _, table, id in sorted(writes):
        store.run(f"INSERT INTO {table} SELECT * FROM all_{table} WHERE id = '{id}'")
        run = night.run(store.session)
    assert (run.turns, run.tool_calls, run.compactions) == (whole.turns, whole.tool_calls, whole.compactions)
    assert (run.tokens, run.cost_usd) == store.totals


def test_an_error_that_is_added_to_a_finished_reply_is_seen(store):
    store = store("healthy")
    tail = CLI.follow(store.address)
    assert tail.read_through().ending.sign == "done"
    assert (tail.read_through().ending.sign, tail.grew) == ("done", False)
    store.run(
        """UPDATE message SET data = json_set(data, '$.error', json('{"name": "StructuredOutputError"}'))
        WHERE id = (SELECT max(id) FROM message)"""
    )
    assert tail.read_through().ending[::2] == ("failed", "StructuredOutputError")


@pytest.mark.parametrize("name", ["sigint", "sigkill"])
def test_a_reply_that_never_came_is_no_empty_turn(name, store):
    run = store(name).imported()
    assert (run.state, run.turns) == ("unknown", 1)


@pytest.mark.parametrize("reason", ["other", "unknown", "length", "new-reason"])
def test_only_a_known_finish_is_a_whole_answer(reason, store):
    store = store("healthy")
    store.edit_parts("step-finish", "reason", f"'{reason}'")
    assert store.imported().state in ("silent_stop", "unknown")


def test_a_usage_limit_has_its_reset_time(store):
    store = store("usage-limit")
    headers = json.loads(store.recorded.stdout().splitlines()[-1])["error"]["data"]["responseHeaders"]
    limit = CLI.follow(store.address).read_through().limit
    assert limit.resets_at == int(headers["anthropic-ratelimit-unified-reset"])


@pytest.mark.parametrize(("model", "is_priced"), [("claude-sonnet-4-5", True), ("house-model", False)])
def test_a_cost_of_0_is_no_price(model, is_priced, store):
    store = store("healthy")
    store.edit_parts("step-finish", "cost", 0)
    store.run(f"UPDATE message SET data = json_set(data, '$.modelID', '{model}')")
    assert store.imported().cost_usd == (store.totals[1] if is_priced else None)


def test_the_reported_cost_wins_and_reasoning_is_output(store):
    store = store("healthy")
    store.edit_parts("step-finish", "cost", 2)
    store.edit_parts("step-finish", "tokens.reasoning", 100)
    run = store.imported()
    assert (run.cost_usd, run.tokens) == (6, store.totals[0].joined(Tokens(output=300), add))


def test_what_a_fork_copied_does_not_count_again(store):
    store = store("resume")
    (_, (second_prompt,)) = store.rows("SELECT time_created FROM message WHERE data LIKE '%\"user\"%'")
    store.run(f"UPDATE session SET time_created = {second_prompt}")
    assert store.imported().turns == store.recorded.stdout(2).count('"step_finish"')


def test_a_person_who_denied_a_call_has_stopped_the_session(store):
    store = store("denied")
    store.run("UPDATE session SET permission = NULL")
    assert store.imported().state == "stopped"


def test_a_command_that_exits_badly_is_a_failed_call(store):
    calls = [call for each in CLI.follow(store("loop").address).messages() for call in each.calls.values()]
    assert calls
    assert all(call.failed and call.result for call in calls)


def test_a_damaged_row_costs_only_its_message_and_half_an_emoji_nothing(store):
    store, skips = store("healthy"), []
    store.run(r"UPDATE part SET data = replace(data, 'date parser', 'date parser \ud83d')")
    store.run("UPDATE part SET data = '{' WHERE id = (SELECT min(id) FROM part WHERE data LIKE '%callID%')")
    run = store.imported(skips)
    assert (run.state, run.turns, len(skips)) == ("done", 2, 1)


@pytest.mark.parametrize("content", [None, b"", b"no database" * 999])
def test_a_missing_or_foreign_database_has_no_sessions(content, tmp_path):
    file = tmp_path / "opencode.db"
    if content is not None:
        file.write_bytes(content)
    tail = CLI.follow(file / "ses_1")
    assert (tail.exists, list(tail.messages())) == (False, [])
    assert CLI.transcripts({"OPENCODE_DB": str(file)}) == []
    assert file.exists() == (content is not None)


@pytest.mark.parametrize("was_killed", [False, True])
def test_reading_changes_no_file_and_sees_what_a_killed_process_wrote(was_killed, store):
    store = store("healthy")
    write = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); "
    end = "os._exit(0)" if was_killed else "db.close()"
    move = "UPDATE session SET directory = '/moved'"
    subprocess.run([sys.executable, "-S", "-c", write + end, store.file, move], check=True)

    def files():
        return {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in store.file.parent.iterdir()}

    before = files()
    assert CLI.follow(store.address).read_through().folder == "/moved"
    assert (files(), len(before)) == (before, 3 if was_killed else 1)


def test_a_session_is_found_by_its_prompt_and_is_never_a_subagents(store):
    store = store("subagent")
    (path,) = CLI.transcripts({"XDG_DATA_HOME": str(store.file.parents[1])})
    line = CommandLine(store.recorded.executions[0]["argv"], CLI.grammar)
    assert (path, CLI.follow(path).read_through().prompt) == (store.address, CLI.prompt_of(line))


def test_the_hook_names_why_a_reply_is_empty(store, home):
    answers = fire(Cli(home, "opencode"), store("reasoning-only").recorded.hooks)
    assert ["reasoning only" in answer["reason"] for answer in answers if answer] == [True]


def test_a_request_that_is_answered_no_longer_needs_you(store, home):
    cli, night = Cli(home, "opencode").begin(), Night(home)
    cli.PermissionRequest(tool_name="bash", tool_input="make deploy")
    night.run()
    assert [leg.status for leg in night.timeline.rows(Leg)] == ["needs_you"]
    cli.WaitOver()
    night.run()
    assert [leg.status for leg in night.timeline.rows(Leg)] == ["running"]


@pytest.mark.parametrize(
    ("given", "resumed"),
    [
        ("opencode run fix it", "opencode run --session S P"),
        (
            "opencode run --auto go -m a/b --format=json",
            "opencode run --session S P --auto -m a/b --format=json",
        ),
        ("opencode run -s old --fork go -f a b --title T", "opencode run --session S P"),
        ("npx opencode-ai@1 --pure run -c --command c x", "npx opencode-ai@1 run --session S P --pure"),
    ],
)
def test_resuming_keeps_the_options_and_replaces_the_prompt(given, resumed):
    assert CLI.resume_command(CommandLine(given.split(), CLI.grammar), "S", "P") == resumed.split()


@pytest.mark.parametrize(
    "given", ["opencode", "opencode serve", "opencode run --help", "opencode --prompt run"]
)
def test_only_run_is_a_headless_session(given):
    assert CLI.prompt_of(CommandLine(given.split(), CLI.grammar)) is None
