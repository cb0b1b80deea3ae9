"""Lines, notices, silences and diagnoses go by the cause and the scope, and follow a job's course."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.legs.endings import inferred_end
from ops_bus.endings import Evidence
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import LegEnded, LegStarted
from ops_bus.events.watch import (
    AgentMuted,
    IncidentAcknowledged,
    IncidentSilenced,
    IncidentUnacknowledged,
    NightAcknowledged,
    NightUnacknowledged,
)
from ops_console.queries.agent_tracks import track_of
from ops_console.queries.agents import standing_of
from ops_console.queries.needs import needs_you
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night
from tests.support.commands import cli, cli_json
from tests.support.failures import crash, succeed
from tests.support.timeline import Timeline, incidents, notices, writer_to

HOUR = 3600
QUICK = '[notify]\ngroup_wait = "1s"\ngroup_interval = "1s"\n'


@pytest.fixture
def night():
    return Timeline(QUICK)


def lines(timeline):
    return sorted(need.text for need in needs_you(timeline.commit()))


def state_of(timeline, agent):
    record = timeline.commit()
    return standing_of(record, record.policy(), agent, track_of(record, agent), timeline.now).state


def told(timeline):
    timeline.wait(2)
    return [notice.body.partition(" [")[0] for notice in notices(timeline)]


def play(timeline, course, agent="backup"):
    """A letter is a failure with that cause, and a dot a success. Returns the notices in the same way."""
    for step in course:
        succeed(timeline, agent) if step == "." else crash(timeline, agent, f"error {step}")
        timeline.wait(2)
    return "".join("." if body.startswith("Works again") else body.split()[2] for body in told(timeline))


def test_one_cause_across_agents_is_one_line_and_one_notice_and_two_causes_are_two(night):
    for number, agent in enumerate(["sync", "backup", "sync"]):
        crash(night, agent, f"db refused after {number} ms")
        night.wait(0.1)
    crash(night, "sync", "KeyError: 'x' (sync.py:3)")
    shared = "db refused after 2 ms · 3 failed in 2 agents: backup, sync"
    assert lines(night) == ["KeyError: 'x' (sync.py:3)", shared]
    assert len(told(night)) == 1
    said = {line.partition(" [")[0] for line in notices(night)[0].body.splitlines()}
    assert said == {shared, "sync: KeyError: 'x' (sync.py:3)"}


def test_an_exit_status_alone_is_no_shared_cause_and_two_statuses_are_two(night):
    for agent, status in [("a", 1), ("a", 1), ("a", 2), ("b", 1)]:
        crash(night, agent, status=status)
    assert sorted(len(need.incidents) for need in needs_you(night.commit())) == [1, 1, 2]


def test_each_scope_has_its_line_until_they_are_a_crowd(night):
    for scope in "abc":
        crash(night, "deploy", "no key", scope=scope)
    assert lines(night) == ["no key · in a", "no key · in b", "no key · in c"]
    crash(night, "deploy", "no key", scope="d")
    assert lines(night) == ["no key · 4 failed · in a, b, c, d"]


@pytest.mark.parametrize(
    "course, expected",
    [
        ("a..", "a."),
        ("aaaaab.", "aaab."),
        ("aaaaa..", "aaa."),
        ("aaaa.aa", "aaa.a"),
        ("a.a.a.a.a.a.", "a.a.a"),
        ("abcdefghijklmnopq", "abcdefghijkl"),
    ],
)
def test_notices_follow_a_jobs_course(night, course, expected):
    assert play(night, course) == expected


@given(st.text("ab.", min_size=1, max_size=14))
def test_the_last_notice_never_says_that_a_failing_job_works(course):
    notices = play(Timeline(QUICK), course)
    assert ".." not in notices and not notices.startswith(".")
    assert course.endswith(".") or not notices.endswith(".")
    assert set(course) - {"."} <= set(notices)


def test_a_job_that_works_again_says_so_on_its_line_which_stays_until_seen(night):
    crash(night, "a", "no key"), crash(night, "b", "no key")
    succeed(night, "a"), succeed(night, "b", scope="elsewhere")
    assert lines(night) == ["no key · 2 failed in 2 agents: a, b · a works again"]
    assert not needs_you(night.commit())[0].is_over
    succeed(night, "b")
    (need,) = needs_you(night.commit())
    assert need.is_over and need.text.endswith("works again as of 20:00")
    assert told(night) == [need.text]  # Nothing had been said yet, so one notice says it all.


def test_a_run_that_began_before_the_failure_mends_nothing(night):
    night.agent("a", LegStarted(run="slow"))
    night.wait(1)
    crash(night, "a", "no key")
    night.agent("a", LegEnded(run="slow", outcome="done"))
    assert lines(night) == ["no key"]


def test_a_run_that_mends_one_failure_is_no_good_news_while_a_later_one_stands(night):
    play(night, "x", "a")
    night.agent("a", LegStarted(run="slow"))
    night.wait(1)
    play(night, "x", "a")
    night.agent("a", LegEnded(run="slow", outcome="done"))
    assert play(night, "", "a") == "xx"
    assert state_of(night, "a") == "failing"
    assert play(night, ".", "a") == "xx."
    assert state_of(night, "a") == "ok"


@pytest.mark.parametrize("turns", [0, 12], ids=["past the quota", "under a diagnosis"])
def test_good_news_of_one_agent_never_stands_alone_while_another_has_the_same_failure(night, turns):
    for agent in "aaaaab":
        crash(night, agent, "db gone", turns=turns)
        night.wait(2)
    succeed(night, "a")
    night.wait(2)
    failing, working, *_ = notices(night)[-1].body.splitlines()
    assert working.startswith("Works again: a") and "db gone" in failing and re.search(r"\bb\b", failing)


def test_a_recovery_is_taken_back_if_its_run_was_not_done_after_all(night):
    crash(night, "a", "no key")
    night.agent("a", inferred_end("r", 1, [Evidence(witness="exit", sign="exited")], 0))
    night.agent("a", inferred_end("r", 1, [Evidence(witness="hooks", sign="failed", reason="refused")], 0))
    assert lines(night) == ["no key", "refused"]


def test_a_late_witness_brings_the_cause_to_the_run_and_its_incident(night):
    run = crash(night, "a").run
    error = Evidence(witness="transcript", sign="failed", reason="It stopped: 401", cause="401")
    night.agent("a", inferred_end(run, 1, [error], 0))
    assert night.get(Run, run).cause == "401" and lines(night) == ["401"]


def test_a_silence_covers_later_runs_of_its_cause_and_scope_and_nothing_else(night):
    night.operator(IncidentSilenced(incident=crash(night, "a", "took 3s").id, seconds=60))
    crash(night, "a", "took 9s"), crash(night, "b", "took 7s")
    assert not lines(night) and not told(night)
    crash(night, "a", "no key"), crash(night, "a", "took 1s", scope="eu")
    assert lines(night) == ["no key", "took 1s · in eu"]
    night.wait(60)
    assert len(lines(night)) == 3 and "3 failed in 2 agents" in told(night)[-1]


def test_a_muted_agent_is_silent_but_for_its_critical_findings_until_it_is_unmuted(night):
    crash(night, "a", "old")
    night.operator(AgentMuted(agent="a", seconds=HOUR))
    crash(night, "a", "new"), crash(night, "b", "new")
    assert lines(night) == ["new"] and told(night) == ["b: new"]
    night.agent("a", FindingRaised(title="The till is open", severity="critical"))
    assert len(lines(night)) == 2
    night.operator(AgentMuted(agent="a", seconds=0))
    assert {"old", "new · 2 failed in 2 agents: a, b"} < set(lines(night))


def test_a_mute_runs_out_although_the_watch_is_off(night):
    night.operator(AgentMuted(agent="a", seconds=HOUR))
    crash(night, "a", "no key")
    assert [len(needs_you(night.commit(), night.now + later)) for later in (HOUR - 1, HOUR + 1)] == [0, 1]


def test_deaths_of_different_causes_are_no_diagnosis_and_one_hides_no_new_cause(night):
    for cause in "abcde":
        crash(night, "fixer", f"error {cause}", turns=12)
    assert not incidents(night, "diagnosis")
    for _ in range(5):
        crash(night, "fixer", "prompt is too long", turns=12)
    told(night)
    crash(night, "fixer", "no key", turns=12)
    assert lines(night)[-2:] == ["no key", "prompt is too long · 5 runs died in leg 1, after turn 12"]
    assert told(night)[-1] == "fixer: no key"


def test_a_muted_agents_diagnosis_hides_no_other_agent(night):
    night.operator(AgentMuted(agent="noisy", seconds=HOUR))
    for agent in ["noisy"] * 5 + ["vital"]:
        crash(night, agent, "vpn is down", turns=12)
    assert incidents(night, "diagnosis")
    assert lines(night) == ["vpn is down"] and told(night) == ["vital: vpn is down"]


def test_a_silenced_diagnosis_holds_back_its_own_cause_only(night):
    for _ in range(5):
        crash(night, "fixer", turns=12)
    night.operator(IncidentSilenced(incident=incidents(night, "diagnosis")[0].id, seconds=HOUR))
    crash(night, "fixer", turns=12)
    assert not lines(night) and not told(night)
    crash(night, "fixer", status=139, turns=12)
    assert lines(night) == ["It exited with status 139."] and len(told(night)) == 1


def test_a_relapse_is_told_although_a_diagnosis_stands_for_it(night):
    for _ in range(4):
        crash(night, "fixer", turns=12)
    told(night)
    succeed(night, "fixer")
    assert told(night)[-1].startswith("Works again: fixer")
    crash(night, "fixer", turns=12)
    assert told(night)[-1] == "fixer: It exited with status 1."


def test_an_acknowledgement_is_taken_back_with_no_new_notice(night):
    for _ in range(4):
        crash(night, "fixer", turns=12)
    crash(night, "other", "no key")
    before, sent = needs_you(night.commit()), told(night)
    ids = [each for need in before for each in need.incidents]
    night.operator(*(IncidentAcknowledged(incident=each) for each in ids))
    assert not lines(night)
    night.operator(*(IncidentUnacknowledged(incident=each) for each in ids))
    assert needs_you(night.commit()) == before and told(night) == sent


def test_a_night_that_is_unacknowledged_does_not_end_a_second_time(night):
    night.end_night()
    (ended,) = night.rows(Night, state="ended")
    night.agent("a", FindingRaised(title="The till is open"))
    night.operator(NightAcknowledged(night=ended.id), NightUnacknowledged(night=ended.id))
    assert night.get(Night, ended.id).state == "ended"
    assert [each.state for each in night.rows(Finding)] == ["admitted"]


def test_ack_takes_several_ids_or_a_line_and_unack_undoes_it(timeline, monkeypatch):
    monkeypatch.setattr("ops_console.cli.access.write", lambda *events: writer_to(timeline)(events))
    first, second, third, fourth, other = (crash(timeline, "a", cause).id for cause in "xxxxy")
    assert "2 more of that cause" in cli("incidents", "ack", first, second).stderr
    assert [row["id"] for row in cli_json("incidents", "ack", third, "--line")] == [third, fourth]
    assert cli_json("incidents", "unack", third)["state"] == "open"
    assert {row["id"] for row in cli_json("incidents", "list", "--state", "open")} == {third, other}
