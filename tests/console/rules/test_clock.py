"""A clock that leaps, comes back, or is set back for good."""

from random import Random

import pytest

from ops_bus.config.file import parse_config
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.watch import IncidentAcknowledged, IncidentSilenced
from ops_bus.formatting import DAY, HOUR
from ops_console.queries.needs import needs_you
from ops_console.queries.nights import span_just_ended, span_tonight
from ops_console.queries.watch import settled_now
from ops_console.replay.running import replay
from ops_console.report.building import build_report
from ops_console.rules.clock import clock_trouble
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import MissedRun, Schedule
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night, tonight
from ops_console.rules.watch.state import Gap
from tests.support.spend import spend, totals
from tests.support.timeline import EVENING, SLOW, Timeline, incidents, notices, run_once

UTC = '[night]\ntimezone = "UTC"\n'
YEAR = 365 * DAY
MORNING = EVENING + 11 * HOUR


def step(timeline, seconds, then="10s"):
    timeline.now += seconds
    timeline.wait(then, timeline.read_clock)


def leap(timeline, seconds, during=lambda: None, lasting="10s"):
    step(timeline, seconds, lasting)
    during()
    step(timeline, -seconds)


def is_told(timeline, agent):
    run_once(timeline, agent, agent, outcome="failed")
    timeline.wait("6m", timeline.read_clock)
    return any(agent in notice.body for notice in notices(timeline))


@pytest.fixture
def timeline():
    return Timeline(UTC)


@pytest.mark.parametrize("seconds", [90, 2 * HOUR, 3 * DAY, YEAR, -90, -2 * HOUR, -YEAR])
def test_notices_and_nights_go_on_after_the_clock_has_come_back(timeline, seconds):
    assert is_told(timeline, "before")
    leap(timeline, seconds, lambda: run_once(timeline, "during", "during", outcome="failed"), "45s")
    assert timeline.world.now == pytest.approx(timeline.now, abs=10)
    assert is_told(timeline, "after")
    assert (tonight(timeline.world).date, tonight(timeline.world).ends_at) == ("2026-12-24", MORNING)
    assert not timeline.rows(Gap)
    timeline.end_night()
    record = timeline.commit()
    report = build_report(record, span_just_ended(record, timeline.now), timeline.now)
    assert (report.night, report.runs) == ("2026-12-24", {"failed": 3})
    assert timeline.rows(Parcel)[-1].kind == "report"
    assert "clock" in [need.kind for need in report.needs_you]


def test_the_clock_is_a_trouble_until_it_is_acknowledged_and_news_when_it_leaps_again(timeline):
    leap(timeline, YEAR)
    assert "ahead and came back" in clock_trouble(timeline.world)
    timeline.operator(IncidentAcknowledged(incident=incidents(timeline, "clock")[0].id))
    assert clock_trouble(timeline.world) == "" and not needs_you(timeline.commit())
    leap(timeline, HOUR)
    assert [need.kind for need in needs_you(timeline.commit())] == ["clock"]


def test_a_night_that_a_leap_ended_early_keeps_its_cap_and_its_spend(timeline):
    def find(*titles):
        timeline.agent("scout", *(FindingRaised(title=title, key=title) for title in titles))

    find("Checkout fails", "Search is slow")
    spend(timeline, 2)
    leap(timeline, YEAR, lambda: spend(timeline, 1))
    find("Logo is missing", "Feed is stale")
    assert [each.state for each in timeline.rows(Finding)] == ["filed", "filed", "admitted", "waiting"]
    assert totals(timeline, "night") == [3]
    record = timeline.commit()
    report = build_report(record, span_tonight(record, timeline.now), timeline.now)
    assert (len(report.filed), report.spend.cost_usd) == (2, 3)


def test_a_wrong_clock_that_lasts_for_nights_leaves_them_under_their_true_dates():
    timeline = Timeline(UTC + SLOW)
    step(timeline, YEAR, "2d")
    step(timeline, -YEAR, "30m")
    dates = [night.date for night in timeline.rows(Night)]
    assert sorted(set(dates)) == ["2026-12-24", "2026-12-25", "2026-12-26"]
    assert tonight(timeline.world).date == "2026-12-26"


@pytest.mark.parametrize("lasting", ["10s", "5m"])
def test_schedules_go_by_their_timetables_again_and_miss_nothing_that_was_never_due(lasting):
    timeline = Timeline(
        f'{UTC}[agents.backup]\ncron = "30 2 * * *"\n[agents.sync]\nevery = "6h"\n'
        '[sensors.mail]\ncommand = "true"\ncron = "0 3 * * *"\n'
    )
    leap(timeline, YEAR + 5 * HOUR, lasting=lasting)
    timeline.wait("5m")
    assert timeline.get(Schedule, "backup").expected_at == EVENING + 6.5 * HOUR
    assert timeline.now < timeline.get(Schedule, "sync").expected_at <= timeline.now + 6 * HOUR
    assert timeline.get(Sensor, "mail").next_at == EVENING + 7 * HOUR
    assert not timeline.rows(MissedRun)
    assert [need.kind for need in needs_you(timeline.commit())] == ["clock"]


def test_a_silence_keeps_its_length_and_a_task_its_date(timeline):
    timeline.operator(TaskAdded(subject="Renew", not_before=EVENING + DAY))

    def silence():
        run_once(timeline, "site", "r", outcome="failed")
        timeline.operator(IncidentSilenced(incident=incidents(timeline, "failed")[0].id, seconds=600))

    leap(timeline, 2 * HOUR, silence)
    timeline.wait("9m")
    assert incidents(timeline, "failed")[0].state == "silenced"
    timeline.wait("2m")
    assert incidents(timeline, "failed")[0].state == "open"
    timeline.sleep(EVENING + DAY - 60 - timeline.now)
    timeline.wait(1)
    assert [(task.state, task.not_before) for task in timeline.rows(Task)] == [("deferred", EVENING + DAY)]


@pytest.mark.parametrize("seconds", [2 * HOUR, YEAR])
def test_a_clock_that_was_fast_from_the_start_is_followed_after_five_minutes(seconds):
    timeline = Timeline(UTC, start=EVENING + seconds)
    run_once(timeline, "site", "old")
    step(timeline, -seconds)
    assert "behind the record, which will follow it if that lasts for 5m" in clock_trouble(timeline.world)
    assert is_told(timeline, "meanwhile")
    assert timeline.world.now == timeline.now and tonight(timeline.world).ends_at == MORNING
    assert [run.at for run in timeline.rows(Run)] == pytest.approx([EVENING, EVENING + 10], abs=10)


def test_a_clock_that_leapt_twice_is_believed_at_once_when_it_comes_back(timeline):
    for agent in ("first", "second"):
        step(timeline, DAY)
        run_once(timeline, agent, agent)
    step(timeline, -2 * DAY)
    assert timeline.world.now == pytest.approx(timeline.now, abs=10)
    assert [run.at for run in timeline.rows(Run)] == pytest.approx([EVENING] * 2, abs=30)
    assert {night.date for night in timeline.rows(Night)} == {"2026-12-24"}


def test_a_clock_that_is_corrected_in_two_steps_never_puts_the_calendar_ahead(timeline):
    for seconds in (-YEAR, YEAR - 120, 120):
        step(timeline, seconds)
        assert timeline.world.now == pytest.approx(EVENING, abs=60)
    assert not timeline.rows(Gap) and len(timeline.rows(Night)) == 1


def test_a_leap_ages_nothing_until_it_has_stood_for_a_day():
    timeline = Timeline(UTC + SLOW)
    step(timeline, YEAR, "23h")
    assert settled_now(timeline.commit()) < EVENING + DAY
    timeline.wait("2h")
    assert settled_now(timeline.commit()) == timeline.now


def test_a_clock_that_is_years_behind_for_hours_changes_no_date(timeline):
    run_once(timeline, "site", "old")
    step(timeline, 2 * DAY)
    step(timeline, -30 * YEAR, "3h")
    timeline.sleep("1h")
    timeline.wait(1)
    step(timeline, 30 * YEAR)
    assert timeline.get(Run, "old").at == EVENING
    assert [round(gap.until - gap.at, -2) for gap in timeline.rows(Gap)] == [2 * DAY, HOUR]
    assert [each.state for each in incidents(timeline, "clock")] == ["cleared"]


def test_a_step_of_seconds_is_waited_out_in_silence(timeline):
    step(timeline, -20, "1m")
    assert timeline.world.now == timeline.now and not incidents(timeline, "clock")


@pytest.mark.parametrize("seed", range(12))
def test_after_any_leaps_the_calendar_is_right_no_leg_is_lost_and_a_replay_agrees(timeline, seed):
    def beat():
        timeline.agent("site", Heartbeat(run="steady"))
        timeline.read_clock()

    dice = Random(seed)
    for number in range(5):
        seconds = dice.choice([1, -1]) * dice.choice([5, 100, HOUR, DAY, YEAR, 20 * YEAR])
        for change in (seconds, -seconds):
            timeline.now += change
            timeline.wait(dice.randint(10, 80), beat)
            run_once(timeline, "job", f"{number} {change}")
        if dice.random() < 0.5:
            timeline.restart()
    assert timeline.world.now == pytest.approx(timeline.now, abs=30)
    assert max(run.at for run in timeline.rows(Run)) <= timeline.world.now
    assert timeline.get(Run, "steady").state == "running"
    assert replay(timeline.commit(), parse_config(UTC)).is_empty
