from datetime import date

import pytest

from ops_bus.events.runs import Nudged, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.events.watch import AgentMuted, IncidentAcknowledged, IncidentSilenced
from ops_bus.formatting import DAY, HOUR
from ops_console.queries.nights import span_on
from ops_console.report.formats import as_markdown, as_text
from ops_console.report.headline import summary_of
from ops_console.report.imported import latest_nights
from ops_console.rules.runs.rows import Run
from tests.support.reports import MORNING, fail, imported, report_of
from tests.support.timeline import EVENING, SLOW, Timeline, incidents, live, run_once

REFUSED = "ConnectionError: db refused the connection after {} ms"


@pytest.fixture
def timeline():
    return Timeline(SLOW, start=MORNING)


def line_with(text, words):
    (line,) = (line.strip() for line in text.splitlines() if words in line)
    return line


def christmas_eve(record, now):
    return span_on(record, date(2026, 12, 24))


def test_one_cause_is_one_line_that_is_printed_once_whether_or_not_it_needs_you(timeline):
    for number, agent in enumerate(["backup", "sync", "backup"]):
        fail(timeline, agent, f"r{number}", REFUSED.format(number))
    fail(timeline, "backup", "r3", "No space left on device")
    report = report_of(timeline)
    assert [(each.agents, each.count) for each in report.failures] == [
        (["backup"], 1),
        (["backup", "sync"], 3),
    ]
    told = f"{REFUSED.format(2)} — 3 failed in backup, sync, the last on 24 Dec 07:03"
    assert line_with(as_text(report), "refused").startswith(f"{told}; has not worked since; run r2 [i-")
    timeline.operator(*(IncidentAcknowledged(incident=each.id) for each in incidents(timeline, "failed")))
    report = report_of(timeline)
    assert line_with(as_text(report), "refused") == f"{told}; acknowledged; has not worked since [r2]"
    assert summary_of(report).startswith("nothing needs you, 4 acknowledged failures")


def test_one_event_that_hits_many_agents_is_one_line(timeline):
    for number in range(20):
        live(timeline, f"agent{number}", f"r{number}")
    timeline.wait("1h")
    assert "20 lost in 20 agents" in line_with(as_text(report_of(timeline)), "no heartbeat")


def test_one_cause_in_two_scopes_is_two_lines_and_each_recovers_by_itself(timeline):
    for scope in ("shop", "blog"):
        fail(timeline, "sync", scope, REFUSED.format(1), scope)
    timeline.wait("1m")
    run_once(timeline, "sync", "good", scope="shop")
    text = as_text(report_of(timeline))
    assert "worked again on 24 Dec 07:03" in line_with(text, "sync (shop)")
    assert "has not worked since" in line_with(text, "sync (blog)")


def test_a_cause_has_recovered_only_once_every_agent_has_worked_after_its_last_failure(timeline):
    fail(timeline, "a", "a1", REFUSED.format(1))
    run_once(timeline, "b", "too-early")
    fail(timeline, "b", "b1", REFUSED.format(1))
    run_once(timeline, "a", "a2")
    assert "only a worked again" in as_text(report_of(timeline))
    timeline.wait("1m")
    run_once(timeline, "b", "b2")
    assert report_of(timeline).failures[0].recovered_at == timeline.now


@pytest.mark.parametrize("how", ["silenced", "muted", "imported"])
def test_the_headline_is_no_all_clear_beside_a_failure_that_is_kept_quiet(timeline, how):
    if how == "imported":
        imported(timeline, "r1", MORNING + 60, "The key was revoked")
    else:
        fail(timeline, "sync", "r1", "The key was revoked")
        silence = IncidentSilenced(incident=incidents(timeline, "failed")[0].id, seconds=9 * DAY)
        timeline.operator(silence if how == "silenced" else AgentMuted(agent="sync", seconds=9 * DAY))
    timeline.end_night()
    report, word = report_of(timeline), how.replace("muted", "silenced")
    assert summary_of(report).startswith(f"1 {word} failure, nothing else ")
    assert word in line_with(as_text(report), "revoked") and not report.needs_you
    timeline.end_night()
    assert ("ends with 1 failure" if how == "imported" else "1 silenced incident") in summary_of(
        report_of(timeline)
    )


@pytest.mark.parametrize("as_format", [as_text, as_markdown])
def test_what_needs_you_now_stands_apart_from_a_past_night(timeline, as_format):
    fail(timeline, "sync", "then", "The key was revoked")
    timeline.operator(IncidentAcknowledged(incident=incidents(timeline, "failed")[0].id))
    timeline.wait("3d")
    fail(timeline, "backup", "today", "No space left on device")
    report = report_of(timeline, christmas_eve)
    then, now = as_format(report).split("Now, 27 Dec 07:02")
    assert "revoked" in then and "No space" not in then and "Needs you" not in then
    assert "Needs you now: 1" in now and "No space" in now
    assert summary_of(report) == "1 acknowledged failure, 0 filed, 1 run, 100% watched; 1 needs you now"
    assert len(report.needs_you) == 1


def test_a_nudge_is_answered_in_the_agents_own_words(timeline):
    answer = TurnTaken(run="r", turn=Turn(kind="text", text="I am unable to continue"))
    timeline.agent("writer", Nudged(run="r", cause="blank"), answer)
    text = as_text(report_of(timeline))
    assert 'Nudges: 1 answered\n  writer answered: "I am unable to continue" [r]' in text
    assert "worked" not in text


@pytest.mark.parametrize("has_watched", [False, True], ids=["first day", "later"])
@pytest.mark.parametrize("age", [HOUR, 13 * HOUR - 1, 13 * HOUR + 1, DAY, 7 * DAY])
@pytest.mark.parametrize("lasting", [60, 2 * DAY, 30 * DAY])
def test_an_imported_failure_is_in_the_report_whenever_it_was(age, lasting, has_watched):
    timeline = Timeline(SLOW, start=EVENING - DAY * has_watched)
    timeline.now = EVENING
    timeline.wait(1)
    imported(timeline, "r1", EVENING - age, "The key was revoked", lasting=lasting)
    report = report_of(timeline)
    assert line_with(as_text(report), "revoked").endswith("[r1]")
    assert "failure" in summary_of(report) and not report.needs_you


def test_a_failure_imported_from_this_morning_is_not_hidden_by_last_night():
    timeline = Timeline()
    imported(timeline, "r1", EVENING - DAY, outcome="done")
    imported(timeline, "r2", EVENING - HOUR, "The key was revoked")
    report = report_of(timeline)
    assert (report.night, report.failures) == ("2026-12-23", [])
    assert summary_of(report).endswith("; 1 failure since it ended")
    assert "Failed since the night ended: 1 run, 1 cause\n  The key was revoked" in as_text(report)


def test_import_tells_of_its_latest_night_and_counts_the_earlier_failures():
    timeline = Timeline()
    imported(timeline, "older", EVENING - 9 * DAY, "Overloaded")
    imported(timeline, "good", EVENING - 7 * DAY, outcome="done")
    imported(timeline, "bad", EVENING - 7 * DAY, "an empty reply", outcome="silent_stop")
    runs, table = timeline.rows(Run), timeline.world.policy.night
    assert list(latest_nights(timeline.record, runs, table, timeline.now)) == [
        "Night of 17 Dec 2026: 1 done, 1 silent stop\n"
        "  an empty reply — 1 silent stop in codex, 17 Dec 20:00 [bad]",
        "1 earlier run failed: see `ops-console report --since 2026-12-15`.",
    ]
