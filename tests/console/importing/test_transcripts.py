"""Transcripts through the importer and the rules."""

import json

from ops_console.rules.runs.rows import Run
from tests.support import transcripts as t
from tests.support.timeline import Timeline
from tests.support.transcripts import ClaudeFile, Counts, append, imported, text


def runs_from(*paths, skips=None):
    timeline = Timeline()
    for path in paths:
        for event in imported(path, skips):
            assert timeline.operator(event) is None
    return timeline.rows(Run)


def totals(runs):
    return sum(run.turns for run in runs), sum(run.tokens.output for run in runs)


def test_each_real_file_gives_its_counts_and_no_silent_stop(shared_data):
    for name, expected in t.expected_counts(shared_data).items():
        skips = []
        (run,) = runs_from(shared_data / "transcripts" / name, skips=skips)
        assert (Counts(run.turns, run.tool_calls, run.tokens), skips) == (expected, []), name
        assert run.state != "silent_stop", name


def test_the_real_files_of_one_session_merge_in_any_order(shared_data):
    paths = sorted((shared_data / "transcripts").glob("claude-code/spotter-*"))
    (forwards,), (backwards,) = runs_from(*paths), runs_from(*paths[::-1], *paths)
    for run in forwards, backwards:
        assert (run.turns, run.tool_calls, run.tokens.output, run.compactions) == (221, 254, 49482, 1)
    assert forwards.state == backwards.state


def test_a_claude_code_fork_counts_only_what_it_adds(tmp_path):
    parent = ClaudeFile(tmp_path / "parent.jsonl").user().reply("m1", text("Old."), stop="end_turn").path
    copied = [json.loads(line) for line in parent.read_text().splitlines()]
    for number, mark in enumerate(
        [{}, {"sessionId": "f"}, {"sessionId": "f", "forkedFrom": {"sessionId": "s1"}}]
    ):
        fork = append(tmp_path / f"{number}.jsonl", *(record | mark for record in copied))
        ClaudeFile(fork, "f").user().reply("m2", text("New."), output=5)
        assert totals(runs_from(parent, fork)) == totals(runs_from(fork, parent)) == (2, 15), mark


def test_sessions_that_happen_to_share_a_short_message_id_both_count(tmp_path):
    files = [ClaudeFile(tmp_path / id, id).user().reply("chatcmpl-7", text("Ok.")).path for id in "ab"]
    assert totals(runs_from(*files)) == (2, 20)


def test_a_codex_fork_counts_only_what_it_adds(tmp_path):
    def turn(id, total):
        return (
            t.codex_event("task_started", turn_id=id),
            t.codex_message("assistant", "Ok."),
            t.codex_count(total, 5),
            t.codex_event("task_complete"),
        )

    parent = append(tmp_path / "parent.jsonl", t.codex_header("p"), *turn("one", 5))
    fork = append(tmp_path / "fork.jsonl", t.codex_header("f", forked_from_id="p"), t.codex_header("p"))
    append(fork, *turn("one", 5), *turn("two", 10))
    assert totals(runs_from(parent, fork)) == (2, 10)


def test_a_file_imported_again_after_it_grew_adds_the_rest(tmp_path):
    timeline, file = Timeline(), ClaudeFile(tmp_path / "s1.jsonl").user().reply("m1", text("One."))
    timeline.operator(*imported(file.path))
    timeline.operator(*imported(file.user().reply("m2", text("Two."), stop="end_turn").path))
    (run,) = timeline.rows(Run)
    assert (run.turns, run.tokens.output, run.state) == (2, 20, "done")
