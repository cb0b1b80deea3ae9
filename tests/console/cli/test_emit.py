"""`ops-console emit`, with a service, or judged by what it leaves in the outbox."""

import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.adapters import json_lines
from ops_bus.events import codec
from ops_bus.outbox import FileName, OutboxFolder, unframe
from ops_bus.reserve import Reserve
from ops_console import publishing
from tests.support.bus import local_bus, log_of
from tests.support.commands import cli
from tests.support.processes import eventually

EXAMPLE = re.search(r"```json\n(.*?)```", json_lines.__doc__, re.DOTALL)[1]


def emit(lines, *options, **environment):
    return cli("emit", *options, status=None, stdin=lines, env=environment)


def finding(title, **fields):
    return json.dumps({"type": "finding", "title": title, **fields}) + "\n"


def queued(home):
    return [
        (name.sender.name, codec.decode(body))
        for name in sorted(map(FileName.parse, OutboxFolder(home).names()))
        for _, body in unframe((OutboxFolder(home).path / str(name)).read_bytes())
    ]


def test_with_no_bus_the_events_are_queued_and_it_says_so(home):
    result = emit(EXAMPLE, "--agent", "scout")
    assert (result.exit_code, len(queued(home))) == (0, 4)
    assert "Queued" in result.stderr


def test_it_returns_once_the_service_has_applied_the_lines_of_every_agent(watch):
    lines = "".join(finding(f"problem {n}", key=str(n), agent=f"scout-{n % 3}") for n in range(9))
    assert watch.cli("emit", stdin=lines).stderr == ""
    assert sorted(row["agent"] for row in watch.json("findings", "list")) == sorted(
        f"scout-{n % 3}" for n in range(9)
    )


def test_an_event_that_a_rule_refuses_is_reported_with_its_line(watch):
    lines = finding("fine") + '\n{"type": "defence_accepted", "challenge": "c-nothing"}'
    assert re.search("line 3: .*c-nothing", watch.cli("emit", "--agent", "a", stdin=lines, status=1).stderr)


def test_the_speaker_is_the_option_then_the_field_then_the_environment(home):
    emit(finding("a", agent="field"), "--agent", "option", OPS_AGENT="variable")
    emit(finding("b", agent="field") + finding("c"), OPS_AGENT="variable")
    assert [agent for agent, _ in queued(home)] == ["option", "field", "variable"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops\n", "JSON is malformed"),
        ("[]\n", "one JSON object a line"),
        ('{"a": ' + "[" * 100_000 + "\n", "nested too deeply"),
        ('{"agent": "a"}\n', 'no "type"'),
        ('{"agent": "a", "type": "Findings"}\n', "the nearest is 'finding'"),
        ('{"agent": "a", "type": "stop_ordered", "run": "r"}\n', "an agent has no event"),
        (finding("x"), "no agent is named"),
        (finding("x", agent="a.b"), "not a valid name"),
        (finding("x", agent="a", severity="\x1b[2J"), "$.severity"),
        (finding("x", agent="a", evidence="x" * 300_000), "the limit is 262,144"),
        (finding("x", agent="a", evidence="x" * 1_200_000), "longer than the limit"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_bad_line_is_named_and_its_neighbours_are_kept(home, monkeypatch, line, cause):
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 500_000)
    result = emit(finding("before", agent="a") + "\n" + line + finding("after", agent="a"))
    assert result.exit_code == 2
    assert re.search(f"line 3: .*{re.escape(cause)}", result.stderr)
    assert "\x1b" not in result.stderr
    assert [event.title for _, event in queued(home)] == ["before", "after"]


def test_a_file_saved_on_windows_reads_the_same(home, tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text(finding("é") + "\n" + finding("b").strip(), encoding="utf-8-sig", newline="\r\n")
    assert emit("", "--agent", "a", str(path)).exit_code == 0
    assert [event.title for _, event in queued(home)] == ["é", "b"]


@pytest.mark.parametrize(("outcome", "witnesses"), [("done", ["part"]), ("failed", [])])
def test_done_from_inside_a_wrapped_script_leaves_the_ending_to_the_script(home, outcome, witnesses):
    inside = {"OPS_AGENT": "scout", "OPS_RUN_ID": "r1", "OPS_LEG": "1", "OPS_PID": "1"}
    emit(json.dumps({"type": "leg_ended", "outcome": outcome}), **inside)
    ((_, ending),) = queued(home)
    assert (ending.inferred, [each.witness for each in ending.evidence]) == (bool(witnesses), witnesses)


def test_inside_a_run_events_join_it_unless_they_name_another(home):
    inside = {"OPS_AGENT": "scout", "OPS_RUN_ID": "r1", "OPS_LEG": "2", "OPS_SCOPE": "site"}
    emit(finding("a") + '{"type": "compacted"}\n{"type": "compacted", "run": "r2"}', **inside)
    found, ours, other = (event for _, event in queued(home))
    assert [(found.run, found.scope), (ours.run, ours.leg), (other.run, other.leg)] == [
        ("r1", "site"),
        ("r1", 2),
        ("r2", 1),
    ]


def test_a_long_turn_is_measured_and_cut_rather_than_refused(home):
    line = json.dumps({"type": "turn", "run": "r", "turn": {"kind": "text", "text": "ab" * 200_000}})
    assert emit(line, "--agent", "a").exit_code == 0
    ((_, event),) = queued(home)
    assert event.turn.measures.text.ratio < 0.1


def test_a_lone_heartbeat_reaches_the_bus_without_the_outbox(home):
    with local_bus(home):
        emit('{"type": "heartbeat", "run": "r", "agent": "scout"}')
        (stored,) = eventually(lambda: log_of(home))
    assert (stored.sender.name, stored.source, stored.event.run) == ("scout", "", "r")


def test_agents_past_the_limit_are_refused(home, monkeypatch):
    monkeypatch.setattr(publishing, "MAX_AGENTS", 2)
    result = emit("".join(finding("x", agent=name) for name in "abca"))
    assert "line 3: one input may speak for 2 agents" in result.stderr
    assert len(queued(home)) == 3


def test_with_neither_disk_nor_bus_it_fails(home):
    OutboxFolder(home).path.write_text("in the way")
    Reserve(home).path.mkdir()
    result = emit(finding("a"), "--agent", "a")
    assert (result.exit_code, "lost" in result.stderr) == (1, True)


@given(st.integers(0, len(EXAMPLE)), st.binary(max_size=4))
def test_a_mangled_line_is_an_event_or_a_clear_error(at, noise):
    for line in (EXAMPLE.encode()[:at] + noise + EXAMPLE.encode()[at + 1 :]).splitlines():
        try:
            assert type(json_lines.event_from(json_lines.fields_of(line))) in codec.event_types()
        except codec.BadEvent as error:
            assert str(error)


def test_the_schema_accepts_the_example_and_refuses_what_emit_does():
    schema = json.loads(emit("", "--schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    assert all(is_valid(json.loads(line)) for line in EXAMPLE.splitlines())
    for bad in (finding(" "), finding("x", severity="dire"), finding("x", agent="a b"), '{"type": "tick"}'):
        assert not is_valid(json.loads(bad))


def test_secrets_are_masked_and_keys_that_differ_only_in_one_stay_apart(home):
    lines = [finding(f"token={n}abc leaks", key=f"token={n}abc", evidence=f"token={n}abc") for n in (1, 2)]
    emit("".join(lines), "--agent", "a")
    [(_, one), (_, other)] = queued(home)
    assert "abc" not in repr((one, other))
    assert one.key != other.key


def test_without_recorded_text_a_legs_output_stays_off_the_bus(home):
    home.config.write_text("record.text = false")
    emit('{"type": "leg_ended", "run": "r", "outcome": "done", "output": "private"}', "--agent", "a")
    assert queued(home)[0][1].output == ""


def test_nulls_data_and_capitals_are_taken_as_meant(home):
    call = {"type": "tool", "run": 42, "call": {"name": "get", "args": {"page": 1}, "result": [500]}}
    lines = finding("Down", key=None, severity="HIGH", evidence={"status": 500}) + json.dumps(call)
    assert emit(lines, "--agent", "a").exit_code == 0
    [(_, found), (_, used)] = queued(home)
    assert (found.key, found.severity, found.evidence) == ("", "high", '{"status":500}')
    assert (used.run, json.loads(used.call.args), used.call.result) == ("42", {"page": 1}, "[500]")
