import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.clis.registry import CLIS, tool_calls
from ops_agents.intake import Intake
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.history import TurnImported
from ops_bus.events.turns import Tokens
from tests.support import transcripts as t
from tests.support.transcripts import ClaudeFile, append, imported, text, thinking, tool_use


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chats" / "s1.jsonl"


def turns(path):
    return [event.turn for event in imported(path) if isinstance(event, TurnImported)]


def outcome(path):
    return imported(path)[-1].outcome


def test_the_lines_of_one_message_are_one_turn_with_its_largest_usage(path):
    file = ClaudeFile(path).user().reply("m1", thinking(), output=1).reply("m1", tool_use("a"), output=90)
    file.result("a", "built").reply("m1", tool_use("b"), output=2)
    (turn,) = turns(path)
    assert turn.usage.tokens == Tokens(input=3, output=90, cache_read=100)
    assert (turn.kind, turn.after_user, [call.result for call in turn.tools]) == (
        "tools",
        True,
        ["built", None],
    )


ENDINGS = {
    "an answer": (lambda file: file.reply("m2", text("Done."), stop="end_turn"), "done"),
    "an answer, then /exit": (
        lambda file: file.reply("m2", text("Done.")).turn_end().user("<command-name>/exit</command-name>"),
        "done",
    ),
    "no content": (lambda file: file.reply("m2", stop="end_turn"), "silent_stop"),
    "white space": (lambda file: file.reply("m2", text(" \n"), stop="end_turn"), "silent_stop"),
    "reasoning only": (lambda file: file.reply("m2", thinking()).turn_end(), "silent_stop"),
    "the file ends mid-message": (lambda file: file.reply("m2", thinking(), stop="end_turn"), None),
    "the line with the text is lost": (
        lambda file: file.reply("m2", thinking()).reply("m2", text("Done."), lost=True).turn_end(),
        None,
    ),
    "an interrupt": (
        lambda file: file.reply("m2", thinking()).user([text("[Request interrupted by user]")]).turn_end(),
        "stopped",
    ),
    "a nudge that is yet to be answered": (
        lambda file: file.reply("m2", stop="end_turn").user("Stop hook feedback", isMeta=True),
        None,
    ),
    "an API error": (lambda file: file.error("Overloaded").turn_end(), "failed"),
    "a subagent's answer": (
        lambda file: file.reply("m2", text("Ok"), stop="end_turn", isSidechain=True),
        None,
    ),
    "an unanswered prompt": (lambda file: file.reply("m2", text("Done."), stop="end_turn").user(), None),
}


@pytest.mark.parametrize(("finish", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_how_a_claude_code_session_ends_after_a_tool(path, finish, expected):
    finish(ClaudeFile(path).user().reply("m1", tool_use("a")).result("a"))
    assert outcome(path) == expected


def test_an_empty_turn_says_why(path):
    file = ClaudeFile(path).user().reply("m1", text(" ")).reply("m2", thinking(""))
    file.reply("m3", thinking(), stop="max_tokens").reply("m4", text("(no content)"))
    causes = ["blank", "reasoning only", "cut off while reasoning", "a placeholder"]
    assert [(turn.kind, turn.cause) for turn in turns(path)] == [("empty", cause) for cause in causes]


def test_a_torn_line_and_an_unknown_record_are_skipped_with_their_places(path):
    ClaudeFile(path).user().line("hologram").reply("m1", text("Done."))
    path.write_text(path.read_text() + '{"type": "assistant", "mess')
    skips = []
    assert sum(isinstance(event, TurnImported) for event in imported(path, skips)) == 1
    assert skips[0] == f"{path}:2: unknown record type 'hologram'"
    assert [skip.split(": ")[0] for skip in skips[1:]] == [f"{path}:4"]


def test_a_line_that_recurs_adds_nothing(path):
    ClaudeFile(path).user().reply("m1", text("Done."))
    path.write_text(path.read_text() * 2)
    assert [turn.text for turn in turns(path)] == ["Done."]


def test_the_tool_calls_of_a_session_include_its_subagents(path):
    ClaudeFile(path).user().reply("m1", tool_use("a", "Task")).result("a", "found")
    subagent = path.with_suffix("") / "subagents" / "deep" / "agent-1.jsonl"
    ClaudeFile(subagent, isSidechain=True).reply("m2", tool_use("b", "Grep", pattern="x"))
    task, grep = tool_calls(path)
    assert (task.name, task.result, grep.args) == ("Task", "found", {"pattern": "x"})
    assert task.at <= grep.at


def test_a_failed_codex_turn_is_not_an_empty_reply(path):
    failed = t.codex_event("task_complete", last_agent_message=None, error={"message": "Bad gateway"})
    end = imported(append(path, t.codex_header(), t.codex_message("user", "Go."), failed))[-1]
    assert (end.outcome, end.reason) == ("failed", "It stopped after an error: Bad gateway")


@pytest.mark.parametrize("count_first", [True, False])
def test_codex_usage_told_by_a_record_and_by_a_count_is_counted_once(path, count_first):
    append(path, t.codex_header())
    for number in (1, 2):
        record = t.codex_line(
            "token_usage_record", {"response_id": f"r{number}", "usage": {"output_tokens": 7}}
        )
        both = [record, t.codex_count(7 * number, 7)][:: -1 if count_first else 1]
        append(path, t.codex_message("user", "Go."), t.codex_message("assistant", "Ok."), *both)
    assert [turn.usage.tokens.output for turn in turns(path)] == [7, 7]


def test_a_codex_subagent_adds_to_its_parent_without_ending_it(path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    append(path, t.codex_header("child", source=source), t.codex_count(900, 900))
    append(path, t.codex_message("assistant", "Ok."), t.codex_count(905, 5), t.codex_event("task_complete"))
    _, turn, end = imported(path)
    assert (turn.run, turn.turn.usage.tokens.output, end.outcome) == ("parent", 5, None)


def gemini_messages():
    tokens = {"input": 100, "cached": 60, "tool": 5, "output": 10, "thoughts": 7}
    call = {"id": "c", "name": "ls", "result": [{"functionResponse": {"response": {"output": "a.txt"}}}]}
    return [
        t.gemini_message("u", "user", [{"text": "List."}]),
        t.gemini_message("a", "gemini", ""),
        t.gemini_message("a", "gemini", "", toolCalls=[call], tokens=tokens),
        t.gemini_message("b", "gemini", "One file."),
    ]


@pytest.mark.parametrize("one_object", [True, False])
def test_the_last_version_of_a_gemini_message_counts(path, one_object):
    append(path, t.gemini_header(), *gemini_messages(), {"$set": {"summary": "x"}}, {"$rewindTo": "a"})
    if one_object:
        path.write_text(json.dumps(t.gemini_header(messages=gemini_messages()), indent=2))
    skips = []
    _, listing, answer, end = imported(path, skips)
    assert listing.turn.usage.tokens == Tokens(input=45, output=17, cache_read=60)
    assert (listing.turn.tools[0].result, answer.turn.text, end.outcome) == ("a.txt", "One file.", "done")
    assert not skips


def test_a_gemini_subagent_belongs_to_the_session_that_its_folder_names(path):
    child = append(path.parent / "g1" / "x.jsonl", t.gemini_header("x", kind="subagent"), *gemini_messages())
    assert {event.run for event in imported(child)} == {"g1"}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def damaged(data, value):
    """The value with one part, at any depth, replaced."""
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 4)) == 0:
        return data.draw(JSON)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = damaged(data, value[key])
    return copy


@pytest.mark.parametrize("cli", ["claude-code", "codex", "gemini"])
def test_no_damage_to_a_transcript_breaks_its_reader(path, cli):
    ClaudeFile(path).user().reply("m1", thinking(), tool_use("a")).result("a").error("No").turn_end()
    call = t.codex_line("response_item", {"type": "function_call", "call_id": "c", "arguments": "{}"})
    records = {
        "claude-code": [json.loads(line) for line in path.read_text().splitlines()],
        "codex": [t.codex_header(), call, t.codex_count(5, 5), t.codex_event("task_complete", error="x")],
        "gemini": [t.gemini_header(), *gemini_messages()],
    }[cli]

    @given(st.data(), st.binary(max_size=20))
    def check(data, noise):
        lines = [json.dumps(each).encode() for record in records for each in (damaged(data, record), record)]
        reader = CLIS[cli].transcript(path)
        replies = list(reader.messages([noise, *lines]))
        assert replies
        for reply in replies:
            turn = Intake(Config()).turn(reader.reply(reply), at=reply.at)
            codec.decode(codec.encode(TurnImported(run="r", id=reply.id, at=reply.at, turn=turn)))

    check()


def test_cache_writes_that_are_kept_for_an_hour_cost_more(tmp_path):
    def cost(kept_for):
        usage = {
            "cache_creation_input_tokens": 1000,
            "cache_creation": {f"ephemeral_{kept_for}_input_tokens": 1000},
        }
        message = {"id": "m1", "model": "claude-sonnet-4-5", "content": [text("Done.")], "usage": usage}
        file = ClaudeFile(tmp_path / f"{kept_for}.jsonl").line("assistant", message=message)
        return imported(file.path)[1].turn.usage.cost_usd

    assert (cost("5m"), cost("1h")) == (0.00375, 0.006)
