"""Slow loops, and the waits that resemble them, by every road on which a run's calls arrive."""

import json

import msgspec
import pytest

from ops_bus.endings import Evidence
from ops_bus.events.history import RunImported, TurnImported
from ops_bus.events.runs import Compacted, LegEnded, LegStarted, ToolUsed, TurnTaken
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.loops.calls import PastCall
from ops_console.rules.runs.rows import Run
from tests.support.history import import_into
from tests.support.timeline import Timeline, incidents
from tests.support.turns import measure_call, measure_turn

COMPACTION = "compaction"
MISSING = "Error: cannot find module left-pad in any of the folders searched"
STATUS = "The build is still running, so I will look at it again in a moment."


def shell(command, result="", failed=False):
    return "Bash", {"command": command}, result, failed


def edit(old, new, path="a.py"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, "The file was updated.", False


def read(path):
    return "Read", {"file_path": path}, f"The whole of what is in {path}", False


def reply(*calls, text="", **options):
    return text, calls, options


def one_by_one(*calls):
    return [reply(call) for call in calls]


def turn_at(at, step, *, with_results, **more):
    text, calls, options = step
    tools = [
        measure_call(name, args, result if with_results else None, failed=failed and with_results, at=at)
        for name, args, result, failed in calls
    ]
    return measure_turn("tools" if calls else "text", text=text, calls=tools, at=at, **options, **more)


def told_live(at, step):
    if step == COMPACTION:
        return [Compacted(run="r")]
    results = [measure_call(*call[:3], failed=call[3], at=at + n / 20) for n, call in enumerate(step[1])]
    turn = TurnTaken(run="r", turn=turn_at(at, step, with_results=False))
    return [turn, *(ToolUsed(run="r", call=each) for each in results)]


def imported(timeline, steps, pace):
    timeline.operator(RunImported(run="r", agent="scout", via="claude-code"))
    for n, step in enumerate(steps):
        if step != COMPACTION:
            at = timeline.now + n * pace
            turn = turn_at(at, step, with_results=True, after_compaction=n > 0 and steps[n - 1] == COMPACTION)
            assert timeline.operator(TurnImported(run="r", id=str(n), at=at, turn=turn)) is None


def wrapped(timeline, steps, pace):
    timeline.agent("scout", LegStarted(run="r", via="claude-code"))
    for step in steps:
        timeline.sleep(pace)
        assert timeline.agent("scout", *told_live(timeline.now, step)) is None


def attached_until_morning(timeline, steps, pace):
    """All that the hooks noted comes first, and then all the turns of the transcript."""
    events = [event for n, step in enumerate(steps) for event in told_live(timeline.now + n * pace, step)]
    events.sort(key=lambda event: isinstance(event, TurnTaken) and bool(event.turn.tools))
    assert timeline.agent("scout", LegStarted(run="r", via="claude-code"), *events) is None


@pytest.fixture(params=[imported, wrapped, attached_until_morning])
def detectors(request):
    def play(steps, pace):
        timeline = Timeline('[legs]\nlost_after = "24h"\nheartbeat = "1h"')
        request.param(timeline, steps, pace)
        return [each.evidence["detector"] for each in incidents(timeline, "loop")]

    return play


TESTS, INSTALL = shell("npm test", MISSING, True), shell("npm install", "npm error: no network", True)
FILES = [read(f"src/{first}{second}.py") for first in "abcde" for second in "abcdefgh"]
LOOPS = {
    "a failing call": one_by_one(TESTS) * 5,
    "failing calls by turns": one_by_one(TESTS, INSTALL) * 4,
    "a read and a failure": one_by_one(read("a.py"), TESTS) * 6,
    "a retry after a sleep": one_by_one(shell("sleep 30; npm test", MISSING, True)) * 5,
    "edit and revert": one_by_one(edit("a", "b"), edit("b", "a")) * 4,
    "edit, check and revert": one_by_one(edit("a", "b"), shell("make", "no"), edit("b", "a")) * 4,
    "revert by git": one_by_one(edit("a", "b"), shell("git checkout -- a.py")) * 4,
    **{
        command: one_by_one(edit("a", "b"), shell(command)) * 4
        for command in ("git checkout a.py", "git restore a.py", "git stash", "git -C app reset --hard")
    },
    "a failure before a question": one_by_one(shell("npm test && grep ok log", MISSING, True)) * 5,
    "a question that cannot be put": one_by_one(shell("grep a b", "Exit code 2\nNo such file", True)) * 5,
    "failing tests in a pipe": one_by_one(shell("uv run pytest 2>&1 | tail -20", "FAILED test_a")) * 5,
    "an answer with a counter": [reply(text=f"Done (iteration {n}).") for n in range(8)],
    "rereading": [*one_by_one(*FILES[:2]), COMPACTION] * 3 + [reply(FILES[0])],
    "rereading much": [*one_by_one(*FILES), COMPACTION, COMPACTION] * 3 + [reply(FILES[0])],
    "a short answer": [reply(text="Done.")] * 8,
    "an emoji": [reply(text="👍")] * 8,
    "two answers by turns": [reply(text="Done."), reply(text="Nothing left.")] * 8,
    "a loop of prompts": [reply(text="Done.", after_user=True)] * 50,
    "a batch that fails again": [reply(*(shell(f"make {name}", MISSING, True) for name in "abc"))] * 5,
    "polling a shell that is gone": one_by_one(("BashOutput", {"bash_id": "1"}, "No shell found", True)) * 5,
}
ROUND = [shell("queue list", "empty"), shell("grep ERROR app.log", "Exit code 1", True), edit("", "ok")]
HEALTHY = {
    "a patrol": one_by_one(*ROUND) * 12,
    "a patrol that is compacted": [*one_by_one(*ROUND) * 4, COMPACTION] * 4,
    "a patrol that reports": [reply(ROUND[0], text=STATUS), reply(text="No change.")] * 20,
    "two files kept up to date": one_by_one(edit("", "ok"), edit("", "ok", "b.py")) * 9,
    "new edits": [step for n in range(12) for step in one_by_one(edit("a", f"b{n}"), TESTS)],
    "fewer failures": one_by_one(*(shell("make", f"{20 - n} failed, {n} passed", True) for n in range(12))),
    "work between compactions": [
        step for n in range(6) for step in [*one_by_one(*FILES[:5], edit("a", f"b{n}")), COMPACTION]
    ],
    "a question after a fetch": one_by_one(shell("curl -so f ci && grep ok f", "Exit code 1", True)) * 12,
    "a question in a pipe": one_by_one(shell("cd a && curl ci | grep -c ok", "Exit code 1\n0", True)) * 12,
    "a log that tells of failures": one_by_one(shell("docker logs test | tail", "FAILED job")) * 12,
    "passing tests in a pipe": one_by_one(shell("npm test | tail", "9 passed, 0 failed")) * 12,
    "a patrol of a branch": one_by_one(shell("git checkout v1.2"), edit("", "ok")) * 12,
    "answers that are numbers": [reply(text=str(n)) for n in range(12)],
    "a person who asks again": [reply(text="Yes.", after_user=True)] * 49,
}
WAITS = [
    ("BashOutput", {"bash_id": "bash_1"}, "<status>running</status>", False),
    ("TaskOutput", {"task_id": "b1"}, "<retrieval_status>not_ready</retrieval_status>", False),
    ("Read", {"file_path": "/tmp/claude/tasks/b1.output"}, "Compiling app", False),
    ("write_stdin", {"session_id": 7, "chars": ""}, "Process running with session ID 7", False),
    ("exec", 'text(await tools.write_stdin({session_id: 7, chars: ""}))', "Script completed", False),
    ("exec", 'await tools.exec_command({cmd: "sleep 9; tail log"})', "Script completed", False),
    ("wait", {"cell_id": "3"}, "Script running with cell ID 3", False),
    ("read_background_output", {"pid": 20}, "Log is empty.", False),
    ("shell", {"command": ["bash", "-lc", "sleep 20 && tail log"]}, "Compiling app", False),
    shell("/bin/bash -lc 'sleep 20; tail log'", "Compiling app"),
    shell("cd app && sleep 30; tail -5 build.log 2>&1", "Compiling app"),
    shell("tail build.log; sleep 30", "Compiling app"),
    shell("sleep 30; ls dist/app", "No such file or directory", True),
    shell("sleep 10 && curl -s ci/status", "building"),
    shell("until curl -s ci/done; do sleep 5; done", "Timed out"),
    shell("timeout 40 gh run watch 81", "Refreshing run status"),
    shell("timeout 60 tail --pid=42 -f /dev/null", "Exit code 124", True),
    shell("kubectl wait job/a --for=condition=complete", "error: timed out waiting for the condition", True),
    ("get_build", {"id": 7}, {"state": "queued"}, False),
    shell("gh pr checks 7", "build\tpending", True),
]


@pytest.mark.parametrize("pace", [3, 600])
@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_one_at_any_pace(detectors, name, pace):
    assert len(detectors(LOOPS[name], pace)) == 1


@pytest.mark.parametrize("name", HEALTHY)
def test_slow_work_and_polling_are_no_loops(detectors, name):
    assert detectors(HEALTHY[name], 120) == []


@pytest.mark.parametrize("wait", WAITS, ids=str)
def test_waiting_on_a_build_is_no_loop(detectors, wait):
    assert detectors([reply(wait, text="Still building.")] * 12, 10) == []


def test_a_wait_excuses_the_look_and_the_words_that_go_with_it(detectors):
    look = reply(shell("tail build.log", "Compiling app"), text=STATUS)
    assert detectors([reply(shell("sleep 20"), text=STATUS), look] * 12, 10) == []


@pytest.mark.parametrize(
    "call",
    [
        ("BashOutput", {"bash_id": "bash_1"}, "<status>completed</status>", False),
        ("write_stdin", {"session_id": 7, "chars": "y\n"}, "Process running with session ID 7", False),
        ("exec_command", {"cmd": "make"}, "Process running with session ID 7", False),
        ("build", {}, "Building the app: syntax error", False),
        shell("npm start & sleep 2; curl localhost", "Bad gateway"),
        shell("grep 'x; sleep 5' a.py", "one line"),
        shell("gh run view 81 --log-failed", "The job failed"),
    ],
    ids=str,
)
def test_what_only_resembles_a_wait_is_a_loop(detectors, call):
    assert detectors([reply(call)] * 5, 10) == ["same_call"]


def test_the_calls_of_one_reply_that_fail_together_are_one_failure(detectors):
    command = "curl --silent --show-error --fail --location https://staging/api/pages/{}"
    calls = [shell(command.format(n), "Cancelled: a parallel tool call errored", True) for n in range(9)]
    assert detectors([reply(*calls)], 5) == []
    assert detectors(one_by_one(*calls), 5) == ["near_calls"]


@pytest.mark.parametrize(("prompt", "loops"), [("Go on.", 1), ("Is item {} done?", 0)])
def test_one_prompt_that_draws_one_answer_again_and_again_is_a_loop(tmp_path, prompt, loops):
    messages = []
    for n in range(8):
        answer = {"id": f"msg_{n:020}", "content": [{"type": "text", "text": "Done."}]}
        messages += [{"role": "user", "content": prompt.format(n)}, {"role": "assistant", **answer}]
    records = (
        {"type": each["role"], "uuid": f"u{n}", "parentUuid": None, "sessionId": "s1", "message": each}
        for n, each in enumerate(messages)
    )
    (tmp_path / "s1.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    timeline = Timeline()
    import_into(timeline, tmp_path / "s1.jsonl")
    assert [run.turns for run in timeline.rows(Run)] == [8]
    assert sum(each.kind == "loop" for each in timeline.rows(Incident)) == loops


def test_a_call_that_the_release_remembered_is_still_read():
    assert msgspec.json.decode('[1, 2, "", [], 3]', type=PastCall).is_repeat


@pytest.mark.parametrize(("calls", "letters"), [(4, 0), (5, 1)])
def test_a_programs_own_guard_makes_one_incident_whether_or_not_a_detector_fired(calls, letters):
    timeline = Timeline()
    wrapped(timeline, one_by_one(TESTS) * calls, 1)
    looped = Evidence(witness="stream", sign="looped", reason="its guard ended it")
    timeline.agent("scout", LegEnded(run="r", outcome="failed", inferred=True, evidence=(looped,)))
    (incident,) = incidents(timeline, "loop")
    assert (incident.occurrences, incident.reason == "its guard ended it") == (1, not letters)
    assert len(timeline.rows(InboxMessage)) == letters
