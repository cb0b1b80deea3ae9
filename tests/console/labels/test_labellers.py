import sys
from datetime import UTC, datetime

import psutil
import pytest

from ops_agents.replies.reply import Call
from ops_bus.config.service import AuditTable, LabellerTable
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, MessageReceived, Nudged, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.times import Duration
from ops_console.labels.audit import run_audit
from ops_console.labels.transcript import files_read, is_same_file
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label, by_hand
from tests.support.history import stored_labels
from tests.support.timeline import EVENING, writer_to
from tests.support.transcripts import ClaudeFile, tool_use
from tests.support.turns import measure_turn


@pytest.fixture
def audit(home, timeline, tmp_path):
    def run(**labellers):
        timeline.commit()
        table = AuditTable(transcripts=(str(tmp_path / "projects"),), labellers=labellers)
        return run_audit(home, table, writer_to(timeline), sample_size=0)

    return run


@pytest.fixture
def session(timeline, tmp_path):
    """A fire that recommends a file, in a session that reads one so many seconds later."""

    def make(name, reads, after=5):
        timeline.agent(
            "hooks", HookFired(id=name, hook="recall", session=name, recommended=("docs/notes.md",))
        )
        file = ClaudeFile(tmp_path / "projects" / "shop" / f"{name}.jsonl", name).user()
        moment = datetime.fromtimestamp(timeline.now + after, UTC).isoformat()
        return (
            file.reply(f"m-{name}", tool_use("t", "Read", file_path=reads), timestamp=moment).result("t").path
        )

    return make


def verdicts(timeline):
    return {
        each.run: getattr(timeline.get(Label, each.id), "value", None) for each in timeline.rows(Incident)
    }


def test_a_leg_that_returns_was_a_false_alarm_and_one_that_does_not_was_real(timeline, audit):
    timeline.agent("site", Heartbeat(run="dead"), Heartbeat(run="slow"), HandedOff(run="dropped"))
    timeline.wait(100)
    audit()
    assert verdicts(timeline) == {"dead": "real", "slow": "real", "dropped": "real"}
    timeline.agent("site", Heartbeat(run="slow"), Heartbeat(run="dropped", leg=2))
    audit()
    assert verdicts(timeline) == {"dead": "real", "slow": "false_positive", "dropped": "false_positive"}


def test_a_nudge_that_was_ignored_or_that_broke_a_loop_makes_the_incident_real(timeline, audit):
    timeline.agent("site", Nudged(run="mute", cause="blank"), LegEnded(run="mute", outcome="silent_stop"))
    timeline.agent("site", LegEnded(run="unasked", outcome="silent_stop"))
    timeline.agent("site", TurnTaken(run="loop", turn=measure_turn("text", text="I will try again. " * 300)))
    audit()
    assert verdicts(timeline) == {"mute": "real", "unasked": "unknown", "loop": None}
    (nudge,) = timeline.rows(InboxMessage)
    timeline.agent("site", MessageReceived(message=nudge.id), LegEnded(run="loop", outcome="done"))
    audit()
    assert verdicts(timeline)["loop"] == "real"


def test_a_stall_was_real_unless_the_leg_went_on_by_itself(timeline, audit):
    timeline.configure('[legs]\nno_progress_after = "1m"\n')
    timeline.wait(70, lambda: timeline.agent("site", Heartbeat(run="slow"), Heartbeat(run="hung")))
    timeline.agent(
        "site", TurnTaken(run="slow", turn=Turn(kind="text")), LegEnded(run="hung", outcome="stopped")
    )
    audit()
    assert verdicts(timeline) == {"slow": "false_positive", "hung": "real"}


def test_the_transcript_tells_whether_a_recommended_file_was_read_after_the_fire(timeline, audit, session):
    session("read", "/shop/docs/notes.md")
    session("other", "/shop/docs/old-notes.md")
    session("before", "/shop/docs/notes.md", after=-5)
    session("gone", "/shop/docs/notes.md").unlink()
    session("still-open", "/shop/README.md")
    timeline.agent("claude", Heartbeat(run="still-open"))
    counts = audit().labellers[0]
    labels = {label.id: label.value for label in timeline.rows(Label)}
    assert labels == {
        "read": "error_prevented",
        "other": "error_despite_fire",
        "before": "error_despite_fire",
    }
    assert (counts.name, counts.examined, counts.written, counts.skipped) == ("transcript", 5, 3, 2)


def test_two_audits_leave_every_label_byte_identical_also_without_the_transcripts(timeline, audit, session):
    paths = [session("read", "docs/notes.md"), session("unread", "x.md"), session("mine", "x.md")]
    timeline.operator(by_hand("mine", "false_positive"))
    timeline.agent("site", Heartbeat(run="dead"), LegEnded(run="unasked", outcome="silent_stop"))
    timeline.wait(100)
    shrugs = {name: script("verdict(each, 'unknown')", labels="incidents") for name in ("one", "two")}
    assert audit(**shrugs).labellers[0].refused == 1
    first = stored_labels(timeline.record)
    assert len(first) == 5

    timeline.wait(60)
    assert audit(**shrugs).writes == [] and stored_labels(timeline.record) == first
    paths[0].write_text(paths[0].read_text().splitlines()[0])
    assert audit(**shrugs).writes == []
    for path in paths:
        path.unlink()
    assert audit(**shrugs).writes == [] and stored_labels(timeline.record) == first


def script(body, **options):
    code = (
        "import json, os, sys, time\n"
        "verdict = lambda each, value: print(json.dumps({'id': each['id'], 'value': value}))\n"
        f"for each in map(json.loads, sys.stdin): {body}"
    )
    return LabellerTable(command=(sys.executable, "-Sc", code), **options)


def test_a_labeller_of_your_own_writes_at_its_rank_within_its_scope(timeline, audit):
    timeline.agent("hooks", HookFired(id="a", hook="lint", trigger="ok"), HookFired(id="b", hook="other"))
    audit(mine=script("each['trigger'] == 'ok' and verdict(each, 'false_positive')", only=("lint",)))
    (label,) = timeline.rows(Label)
    assert (label.id, label.value, label.producer, label.rank, label.at) == (
        "a",
        "false_positive",
        "mine",
        "auto",
        EVENING,
    )


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("verdict(each, 'false_positive'); sys.exit('no key')", "exit status 1: no key"),
        ("sys.exit('refused: password=hunter-two')", "exit status 1: refused: password=[masked]"),
        ("verdict(each, 'false_positive'); print('done')", "line 2 of its output"),
        ("verdict(each, 'real')", "must be one of error_prevented"),
        ("verdict({'id': 'z'}, 'unknown')", "z was not given"),
    ],
)
def test_a_labeller_that_fails_writes_nothing_and_the_others_go_on(timeline, audit, session, body, failure):
    session("read", "docs/notes.md")
    done = audit(broken=script(body, rank="specialized"))
    assert failure in done.warnings[0].text
    assert [label.producer for label in timeline.rows(Label)] == ["transcript"]


def test_a_labeller_that_hangs_is_ended(timeline, audit):
    timeline.agent("hooks", HookFired(id="a", hook="lint"))
    children = psutil.Process().children()
    assert "time-out" in audit(slow=script("time.sleep(600)", timeout=Duration(0.2))).warnings[0].text
    assert set(psutil.Process().children()) <= set(children)


@pytest.mark.parametrize(
    ("name", "args", "result", "is_read"),
    [
        ("Read", {"file_path": "C:\\shop\\Docs\\Notes.md"}, "", True),
        ("Read", {"file_path": "docs/notes.md"}, "<tool_use_error>File does not exist.", False),
        ("Write", {"file_path": "docs/notes.md"}, "", False),
        ("read_many_files", {"paths": ["a.md", "./docs/notes.md"]}, "", True),
        ("Bash", {"command": "cd /shop && cat docs/notes.md 2>/dev/null|head"}, "", True),
        ("Bash", {"command": "cat a.md\nrm docs/notes.md"}, "", False),
        ("Bash", {"command": "cat > docs/notes.md <<'EOF'\nit's new\nEOF"}, "", False),
        ("Bash", {"command": "sed -i s/a/b/ docs/notes.md"}, "", False),
        ("Bash", {"command": "cat docs/notes.md"}, "cat: docs/notes.md: No such file or directory", False),
        ("shell", '{"command": ["bash", "-lc", "sed -n \'1,80p\' docs/notes.md"]}', None, True),
        ("exec_command", {"cmd": "nl -ba 'docs/notes.md'"}, None, True),
    ],
)
def test_what_counts_as_reading_a_file(name, args, result, is_read):
    files = files_read(Call(name, args, result))
    assert any(is_same_file("docs/notes.md", file) for file in files) == is_read
