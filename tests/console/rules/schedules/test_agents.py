from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ops_bus.config.file import BadConfig, parse_config
from ops_console.rules.notify.delivery import after_quiet_hours
from ops_console.rules.schedules.agents import MissedRun
from tests.support.timeline import EVENING, SLOW, Timeline, incidents, run_once

HOURLY = '[agents.a]\nevery = "1h"\ngrace = "5m"\n'


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


def test_a_run_is_missed_when_its_grace_ends_and_a_start_clears_that():
    timeline = Timeline(HOURLY)
    timeline.wait(3899)
    assert not incidents(timeline, "missed_run")
    timeline.wait(1)
    (incident,) = incidents(timeline, "missed_run")
    assert incident.reason == "no run started within 5m of Thu 21:00 (every 1h)"
    assert incident.at == EVENING + 3900
    run_once(timeline, "a", "r1")
    assert incidents(timeline, "missed_run")[0].state == "cleared"


def test_each_further_miss_adds_to_one_incident():
    timeline = Timeline(SLOW + HOURLY)
    timeline.wait("5h10m")
    assert [incident.occurrences for incident in incidents(timeline, "missed_run")] == [5]
    assert [absence.at - EVENING for absence in timeline.rows(MissedRun)] == [3600 * n for n in range(1, 6)]


def test_applying_the_policy_again_does_not_put_a_run_off():
    timeline = Timeline(SLOW + HOURLY)
    timeline.wait("50m")
    timeline.restart()
    timeline.configure(SLOW + HOURLY)
    timeline.wait("20m")
    assert incidents(timeline, "missed_run")


def test_removing_the_schedule_ends_the_matter():
    timeline = Timeline(SLOW + HOURLY)
    timeline.wait("70m")
    timeline.configure(SLOW)
    timeline.wait("3h")
    assert [(each.state, each.occurrences) for each in incidents(timeline, "missed_run")] == [("cleared", 1)]


@pytest.mark.parametrize(("early_by", "missed"), [(5, 0), (1800, 1)])
def test_only_a_start_just_before_its_cron_time_counts_for_it(early_by, missed):
    timeline = Timeline(SLOW + '[agents.a]\ncron = "0 22 * * *"')
    timeline.wait(7200 - early_by)
    run_once(timeline, "a", "r1")
    timeline.wait("2h")
    assert len(incidents(timeline, "missed_run")) == missed


@pytest.mark.parametrize(
    "starts",
    [
        ["2027-03-27 02:30", "2027-03-28 03:00", "2027-03-29 02:30"],
        ["2026-10-24 02:30", "2026-10-25 02:30", "2026-10-26 02:30"],
    ],
)
def test_a_change_of_the_clocks_raises_no_alarm(starts):
    config = SLOW + '[agents.a]\ncron = "30 2 * * *"\ntimezone = "Europe/Berlin"'
    timeline = Timeline(config, start=berlin(starts[0]) - 3600)
    for start in starts:
        timeline.wait(berlin(start) + 2 - timeline.now)
        run_once(timeline, "a", start)
    timeline.wait("24h")
    assert not incidents(timeline, "missed_run")
    timeline.wait("20m")
    assert incidents(timeline, "missed_run")


def test_a_run_in_the_repeated_hour_is_not_expected_again_in_the_past():
    config = SLOW + '[agents.a]\ncron = "30 2 * * *"\ntimezone = "Europe/Berlin"\ngrace = "45m"'
    timeline = Timeline(config, start=berlin("2026-10-25 01:00"))
    timeline.wait("2h10m")
    run_once(timeline, "a", "late")
    timeline.wait("12h")
    assert not incidents(timeline, "missed_run")


def test_a_run_that_started_while_the_bus_was_down_is_not_missed():
    timeline = Timeline(HOURLY)
    timeline.sleep("2h")
    timeline.wait("20s")
    run_once(timeline, "a", "from-the-outbox")
    timeline.wait("10m")
    assert not incidents(timeline, "missed_run")


def test_an_agent_that_runs_far_more_often_than_declared_is_one_incident_until_it_slows():
    timeline = Timeline(SLOW + '[agents.a]\nevery = "4h"')
    for number in range(30):
        run_once(timeline, "a", f"r{number}")
        timeline.wait("5m")
    (incident,) = incidents(timeline, "too_often")
    assert (incident.state, incident.reason) == ("open", "starts every 5m, but is declared as every 4h")
    timeline.wait("8h")
    assert incidents(timeline, "too_often")[0].state == "cleared"


@pytest.mark.parametrize(("scopes", "pause"), [(30, 60), (1, 0.01), (1, 7200)])
def test_many_scopes_a_backlog_and_twice_the_pace_are_not_too_often(scopes, pause):
    timeline = Timeline(SLOW + '[agents.a]\nevery = "4h"')
    for number in range(30):
        run_once(timeline, "a", f"r{number}", scope=f"site{number % scopes}")
        timeline.wait(pause)
    assert not incidents(timeline, "too_often")


@pytest.mark.parametrize(
    ("hours", "moment", "until"),
    [
        ("23:00-07:00", "2026-12-24 22:59:59", "2026-12-24 22:59:59"),
        ("23:00-07:00", "2026-12-24 23:00", "2026-12-25 07:00"),
        ("23:00 - 07:00", "2027-03-28 01:00", "2027-03-28 07:00"),
        ("23:00-07:00", "2026-12-25 07:00", "2026-12-25 07:00"),
        ("12:00–14:00", "2026-12-25 13:00", "2026-12-25 14:00"),
        ("12:00-14:00", "2026-12-25 15:00", "2026-12-25 15:00"),
    ],
)
def test_quiet_hours_follow_the_local_clock(hours, moment, until):
    policy = parse_config(f'[night]\ntimezone = "Europe/Berlin"\n[notify]\nquiet_hours = "{hours}"')
    assert after_quiet_hours(berlin(moment), policy) == berlin(until)


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ('[agents.a]\ncron = "61 * * * *"', "agents.a: cron = .*bad minute"),
        ('[agents.a]\ncron = "0 2 * * *"\nevery = "1h"', "either every or cron"),
        ('[agents.a]\ntimezone = "Mars/Olympus"', "is unknown"),
        ('[notify]\nquiet_hours = "23:00"', "not two times"),
        ('[notify]\nurls = ["me@example.com"]', "entry 1 of urls"),
        ('[filing]\ngithub_repo = "shop"', "not OWNER/NAME"),
        ('[filing]\nwebhook = "example.com/hook"', "starts with https://"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(config, complaint):
    with pytest.raises(BadConfig, match=complaint):
        parse_config(config)
