import json
import time
from datetime import date

import pytest
from markdown_it import MarkdownIt

from ops_bus.events.findings import ChallengeRaised, FindingDecided, FindingRaised
from ops_bus.events.history import RunImported
from ops_bus.events.runs import LegEnded, LegStarted, Nudged, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens, Turn, Usage
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.formatting import LOCAL, format_iso
from ops_bus.ids import finding_id
from ops_bus.subjects import Role, Sender
from ops_console.queries.nights import span_on, span_tonight
from ops_console.report.formats import as_markdown, as_text
from ops_console.report.headline import summary_of
from ops_console.report.wording import present_sections, sections_of
from ops_console.rules.watch.state import WatchState
from tests.support.busy_night import BusyNight
from tests.support.commands import cli
from tests.support.findings import decide, found, id_of
from tests.support.reports import MORNING, report_of
from tests.support.timeline import SLOW, Timeline, incidents, run_once


def blind(report, kind):
    return [spot.text for spot in report.blind_spots if spot.kind == kind]


def use(timeline, run, cost):
    timeline.agent("writer", UsageReported(run=run, usage=Usage(tokens=Tokens(input=100), cost_usd=cost)))


def test_a_night_is_told_in_full():
    timeline = Timeline(SLOW, start=MORNING)
    timeline.agent("scout", *(FindingRaised(title=f"Fault {n}", key=str(n)) for n in range(8)))
    run_once(timeline, "scout", "r1", outcome="failed")
    timeline.agent("writer", Nudged(run="r2", cause="blank"), TurnTaken(run="r2", turn=Turn(kind="text")))
    use(timeline, "r2", 1.5)
    timeline.agent("writer", LegEnded(run="r2", outcome="done"))
    timeline.wait("25h")
    run_once(timeline, "scout", "the-next-day")
    report = report_of(timeline)
    assert (report.night, report.finished, report.watched) == ("2026-12-24", True, 1)
    assert [len(each) for each in (report.filed, report.admitted, report.waiting)] == [3, 3, 2]
    assert (report.runs, report.nudges) == ({"failed": 1, "done": 1}, {"worked": 1})
    assert (report.spend.cost_usd, report.spend.by_agent) == (1.5, {"writer": 1.5})
    headline, first_section, *_ = as_text(report).split("\n\n")
    assert headline == "Night of 24 Dec 2026: 1 needs you, 3 filed, 2 runs, 100% watched"
    assert first_section.startswith("Filed: 3 of 3")  # With no destination, nothing else shows them.


def test_an_unfinished_night_says_so():
    assert "(unfinished: it ends in 11h)" in as_text(report_of(Timeline(), span_tonight))


def test_a_cost_that_is_partly_unknown_is_a_lower_bound_and_never_zero():
    timeline = Timeline()
    use(timeline, "r1", None)
    assert "Spend: cost unknown, 100 tokens" in as_text(report_of(timeline))
    use(timeline, "r2", 2.0)
    assert "Spend: at least $2.00, 200 tokens" in as_text(report_of(timeline))


def test_a_night_keeps_its_filing_when_the_finding_later_reopens():
    timeline = Timeline(SLOW)
    timeline.agent("scout", FindingRaised(title="Fault"))
    timeline.wait("12h")
    timeline.operator(FindingDecided(finding=finding_id("", "", "Fault"), decision="resolve"))
    timeline.agent("scout", FindingRaised(title="Fault"))
    assert [finding.title for finding in report_of(timeline).filed] == ["Fault"]


def test_time_not_watched_is_counted_in_each_night_that_it_touches():
    timeline = Timeline(SLOW, start=MORNING)
    timeline.wait("18h")
    timeline.sleep("2d")
    timeline.wait("10m")
    first = report_of(timeline, lambda record, _: span_on(record, date(2026, 12, 24)))
    assert (first.watched, blind(first, "not_watching")) == (0.75, ["not watching for 6h from 01:00"])
    assert (report_of(timeline).night, report_of(timeline).watched) == ("2026-12-25", 0)


def test_a_watch_that_is_off_says_so():
    timeline = Timeline(SLOW, start=MORNING)
    timeline.sleep("2h")
    assert "the watch is off" in blind(report_of(timeline), "not_watching")[0]


def test_the_all_clear_covers_only_what_was_watched():
    timeline = Timeline(SLOW)
    timeline.wait("10m")
    first = report_of(timeline)
    assert summary_of(first) == "nothing seen needs you, 0 filed, 0 runs, the watch began 10m ago"
    assert blind(first, "not_watching") == ["not watching until the watch first ran, at 20:00 on 24 Dec"]
    timeline.wait("36h")
    assert summary_of(report_of(timeline)) == "nothing needs you, 0 filed, 0 runs, 100% watched"
    timeline.sleep("2h")
    assert summary_of(report_of(timeline)).startswith("nothing seen needs you")
    assert blind(report_of(timeline), "not_watching")[0].startswith("not watching now, since 2h ago")
    timeline.sleep("2d")
    assert summary_of(report_of(timeline)) == "nobody was watching, 0 filed, 0 runs, 0% watched"


def test_the_first_nights_headline_does_not_hide_a_later_gap():
    timeline = Timeline(SLOW)
    timeline.sleep("2h")
    timeline.wait("10m")
    assert summary_of(report_of(timeline)).endswith("the watch began 2h10m ago and has had gaps")


@pytest.mark.parametrize(("age", "night"), [(3600, "2026-12-23"), (30 * 86400, "2026-12-24")])
def test_on_the_first_day_the_default_is_last_night_only_if_an_import_tells_of_it(age, night):
    timeline = Timeline()
    timeline.operator(RunImported(run="old", agent="codex", at=MORNING - age))
    report = report_of(timeline)
    assert (report.night, blind(report, "no_input")) == (night, [])


def test_agents_whose_runs_went_wrong_are_not_cut_from_the_list():
    timeline = Timeline()
    timeline.operator(*(RunImported(run=f"r{n}", agent=f"a{n}") for n in range(20)))
    run_once(timeline, "z", "r", outcome="failed")
    assert "1 failed\n  z: 1 failed" in as_text(report_of(timeline))


def test_a_critical_finding_filed_since_the_night_ended_is_not_hidden():
    timeline = Timeline(SLOW)
    timeline.wait("12h")
    timeline.agent("scout", FindingRaised(title="Down", severity="critical"))
    assert "Filed tonight: 1\n  critical: Down" in as_text(report_of(timeline))
    assert not report_of(timeline, span_tonight).filed_tonight


def test_a_review_with_no_verdict_shows_on_its_finding_and_as_a_blind_spot():
    timeline = Timeline(SLOW + '[review]\nreviewer = "critic"\nwithin = "1h"')
    timeline.agent("scout", FindingRaised(title="Slow"), FindingRaised(title="Noise"))
    timeline.operator(FindingDecided(finding=finding_id("", "", "Noise"), decision="dismiss"))
    timeline.wait("12h")
    report = report_of(timeline)
    assert "Slow (scout, not reviewed)" in as_text(report)
    assert blind(report, "not_reviewed") == [
        "1 review gave no verdict; the latest: no verdict from critic in 1h"
    ]


def test_missing_and_rejected_events_are_blind_spots():
    timeline, scout = Timeline(), Sender(Role.AGENT, "scout")
    timeline.send(scout, LegStarted(run="r"), source="file", first=2)
    timeline.send(scout, LegEnded(run="r", outcome="done"), source="file", first=6)
    timeline.deliver(scout.log_subject, b"\xc1")
    timeline.operator(FindingDecided(finding="typo", decision="file"))
    report = report_of(timeline)
    assert blind(report, "events_missing") == ["5 events from agent scout never arrived"]
    (rejected,) = blind(report, "events_rejected")
    assert rejected.startswith("1 event from agent scout set aside")


def test_agents_that_did_not_run_and_detectors_with_no_input_are_blind_spots():
    timeline = Timeline(SLOW + '[agents.backup]\ncron = "0 2 * * *"', start=MORNING)
    run_once(timeline, "casual", "r1")
    timeline.wait("25h")
    run_once(timeline, "script", "r2")
    timeline.wait("24h")
    report = report_of(timeline)
    assert blind(report, "did_not_run") == [
        "backup missed 1 scheduled run",
        "ran the night before, but not this one: casual",
    ]
    assert blind(report, "no_input") == [
        "no turns, tool calls or usage reported, so only the ending was seen: script"
    ]


def test_a_run_over_its_spend_limit_and_its_warning_are_one_need():
    timeline = Timeline("[spend]\nper_run = 1")
    use(timeline, "r", 0.9)
    timeline.agent("writer", LegEnded(run="r", outcome="over_spend"))
    assert [(need.kind, len(need.incidents)) for need in report_of(timeline).needs_you] == [("over_spend", 2)]


def test_agent_text_stays_text():
    timeline = Timeline()
    title = "\x1b[2J@all\n# Big <b>[x](http://a.test)</b> `c` *d* ![i](j)"
    timeline.agent("scout", FindingRaised(title=title, severity="critical"))
    report = report_of(timeline)
    assert "\x1b" not in as_text(report) and "\n# Big" not in as_text(report)
    inlines = [token for token in MarkdownIt().parse(as_markdown(report)) if token.children]
    assert {child.type for token in inlines for child in token.children} == {"text", "code_inline"}
    assert "@all" not in as_markdown(report)


def test_the_exit_status_is_1_while_something_needs_the_operator(home):
    timeline = Timeline(path=home.database, start=time.time())
    run_once(timeline, "scout", "r1", outcome="failed")
    (incident,) = incidents(timeline, "failed")
    result = cli("report", "--json", status=None)
    assert result.exit_code == 1
    report = json.loads(result.stdout)
    assert [(need["id"], need["at"]) for need in report["needs_you"]] == [
        (incident.id, format_iso(incident.at, LOCAL))
    ]
    assert report["first_watched_at"] == format_iso(timeline.get(WatchState, "watch").at, LOCAL)
    timeline.operator(IncidentAcknowledged(incident=incident.id))
    timeline.commit()
    assert cli("report", "--markdown", status=None).exit_code == 0


def test_an_empty_home_reports_that_nothing_was_watched():
    result = cli("report", status=None)
    assert result.exit_code == 0
    assert "nobody was watching, 0 filed" in result.stdout and "the watch has never run" in result.stdout


@pytest.mark.parametrize(("night", "cause"), [("soon", "neither a date"), ("2999-01-01", "has not begun")])
def test_a_night_that_cannot_be_reported_is_bad_input(night, cause):
    result = cli("report", "--night", night, status=None)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_line_names_the_row_that_it_is_about():
    night = BusyNight()
    lines = [line for section in sections_of(report_of(night, span_tonight)) for line in section.lines]
    linked = [night.record.get(line.kind, line.id) for line in lines if line.kind]
    assert {row.table for row in linked} == {"incident", "challenge", "finding", "run"}


def section(report, name):
    (named,) = (
        each for each in (*sections_of(report), *present_sections(report)) if each.name.startswith(name)
    )
    return named.figures, [line.text for line in named.lines]


def test_what_is_new_or_worse_is_named_behind_any_backlog_and_a_new_group_once():
    timeline = Timeline(SLOW + "[findings]\ncap = 1")
    found(timeline, "disk", "low")
    decide(timeline, "disk", "file")
    for number in range(40):
        found(timeline, f"old {number}", "high")
    timeline.end_night()
    found(timeline, "disk", "high")
    for key in "abc":
        found(timeline, key, "low", evidence="IOError: bad block")
    timeline.end_night()
    report = report_of(timeline)
    assert section(report, "New or worse")[1] == [
        "high: Trouble with disk (scout, was low, seen 2 times, filed before)",
        "low: Trouble with a (scout, one of 3 with one cause, waited 1 night)",
    ]
    figures, lines = section(report, "Waiting")
    assert " new, listed above); " in figures
    assert figures.endswith("the backlog outgrows the cap: 39 nights at 1 a night")
    assert "last seen" in lines[0]
    timeline.end_night()
    assert report_of(timeline).new == []


def test_a_queue_that_the_next_night_can_take_is_no_backlog_and_a_challenge_shows_its_objection():
    timeline = Timeline()
    for key in "abcdefg":
        found(timeline, key)
    timeline.agent("critic", ChallengeRaised(target=id_of("a"), question="Was that a bot?"))
    report = report_of(timeline, span_tonight)
    assert "outgrows" not in section(report, "Waiting")[0]
    assert section(report, "Challenges")[1] == ['open: critic on "Trouble with a": Was that a bot?']
