from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus.config.file import BadConfig
from ops_bus.events.findings import ChallengeRaised, FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, StatusChanged, UsageReported
from ops_bus.events.turns import Tokens, Usage
from ops_bus.events.watch import (
    DestinationAnswered,
    DestinationFailed,
    IncidentAcknowledged,
    IncidentSilenced,
)
from ops_bus.ids import finding_id
from ops_console.config import load_config
from ops_console.queries.needs import needs_you
from ops_console.rules.book import BOOK
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident, raise_incident
from ops_console.rules.loops.verdicts import LOOP
from ops_console.rules.notify.notices import follow_incident
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.notify.wording import tally
from ops_console.rules.watch.nights import night_of
from tests.support.timeline import EVENING, SLOW, Timeline, incidents, live, notices, run_once

HOUR = 3600


def begin_trouble(timeline, name="printer"):
    """A condition that holds until it is ended."""
    timeline.service(DestinationFailed(destination=name, error="on fire", wait=HOUR))
    return incidents(timeline, "destination_failing")[-1]


def end_trouble(timeline, name="printer"):
    timeline.service(DestinationAnswered(destination=name))


def sent_after(timeline):
    return [round(notice.at - EVENING) for notice in notices(timeline)]


def beating(timeline, *runs):
    return lambda: [timeline.agent(run, Heartbeat(run=run)) for run in runs]


def test_a_notice_waits_30s_and_the_next_of_its_cause_5m():
    timeline = Timeline()
    run_once(timeline, "a", "r1", outcome="failed")
    timeline.wait(29)
    assert not notices(timeline)
    timeline.wait(1)
    run_once(timeline, "b", "r2", outcome="failed")
    timeline.wait("10m")
    assert sent_after(timeline) == [30, 330]
    assert "a:" not in notices(timeline)[1].body


def test_fifty_legs_that_fail_together_are_one_notice_and_one_need():
    timeline = Timeline()
    for number in range(50):
        timeline.agent(f"agent{number}", LegStarted(run=f"r{number}"))
    timeline.wait("20m")
    (notice,) = notices(timeline)
    assert notice.title == "ops-console: 50 lost"
    assert notice.body.endswith("and 40 more")
    (need,) = needs_you(timeline.commit())
    assert (need.agent, len(need.incidents)) == ("", 50)
    assert "no heartbeat for 1m30s · 50 lost in 50 agents: agent0, " in need.text


def test_a_condition_that_holds_for_hours_gets_one_reminder_and_its_recovery():
    timeline = Timeline(SLOW)
    begin_trouble(timeline)
    timeline.wait("10h")
    end_trouble(timeline)
    timeline.wait("30m")
    assert [notice.body.split()[0] for notice in notices(timeline)] == ["printer", "Still:", "Over:"]
    assert sent_after(timeline)[1] - sent_after(timeline)[0] == 4 * HOUR
    assert notices(timeline)[-1].is_good_news


def test_reminders_resume_the_next_night():
    timeline = Timeline(SLOW)
    begin_trouble(timeline)
    timeline.wait("34h")
    assert len(notices(timeline)) == 4


def test_a_run_that_has_ended_earns_no_reminder():
    timeline = Timeline(SLOW)
    run_once(timeline, "a", "r1", outcome="failed")
    timeline.wait("2d")
    assert len(notices(timeline)) == 1


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 4 * HOUR)), min_size=5, max_size=30))
def test_however_it_flaps_an_incident_gets_at_most_three_notices_a_night(steps):
    timeline = Timeline('[legs]\nheartbeat = "3h"\nlost_after = "6h"')
    for holds, seconds in [(True, 60), *steps]:
        (begin_trouble if holds else end_trouble)(timeline)
        timeline.wait(seconds)
    nights = Counter(night_of(notice.at, timeline.world.policy.night) for notice in notices(timeline))
    assert 1 <= max(nights.values()) <= 3
    assert len(timeline.rows(Incident)) == 1


def test_what_clears_before_its_notice_tells_nobody_but_stays_until_acknowledged():
    timeline = Timeline(SLOW)
    incident = begin_trouble(timeline)
    end_trouble(timeline)
    timeline.wait("2d")
    assert not notices(timeline)
    assert [(need.id, need.is_over) for need in needs_you(timeline.commit())] == [(incident.id, True)]
    timeline.operator(IncidentAcknowledged(incident=incident.id))
    assert not needs_you(timeline.commit())


def test_an_acknowledged_incident_says_no_more():
    timeline = Timeline(SLOW)
    incident = begin_trouble(timeline)
    timeline.wait("10m")
    timeline.operator(IncidentAcknowledged(incident=incident.id))
    timeline.wait("6h")
    end_trouble(timeline)
    timeline.wait("1h")
    assert len(notices(timeline)) == 1


def test_a_silenced_incident_speaks_again_when_the_silence_ends_even_across_a_restart():
    timeline = Timeline(SLOW)
    timeline.operator(IncidentSilenced(incident=begin_trouble(timeline).id, seconds=6 * HOUR))
    timeline.restart()
    timeline.wait("6h")
    assert not notices(timeline)
    timeline.wait("10m")
    timeline.restart()
    timeline.wait("1h")
    assert len(notices(timeline)) == 1


def test_quiet_hours_hold_notices_except_for_the_kinds_that_may_wake():
    timeline = Timeline(SLOW + '[notify]\nquiet_hours = "19:00-06:00"\nwake_for = ["failed"]')
    begin_trouble(timeline)
    run_once(timeline, "a", "r1", outcome="failed")
    timeline.wait("10h30m")
    assert sent_after(timeline) == [600, 10 * HOUR]
    assert [notice.wakes for notice in notices(timeline)] == [True, False]


def test_imported_history_tells_nobody():
    timeline = Timeline()
    follow_incident(timeline.world, None, raise_incident(timeline.world, LOOP, "r", "a loop", imported=True))
    timeline.wait("10m")
    assert not notices(timeline) and not needs_you(timeline.commit())


def test_an_outage_is_told_once_in_place_of_its_consequences():
    timeline = Timeline('[agents.nightly]\ncron = "0 22 * * *"')
    for number in range(5):
        timeline.agent("crawler", Heartbeat(run=f"r{number}", leg=2, elapsed=300))
    timeline.sleep("8h")
    timeline.wait("20m")
    (notice,) = notices(timeline)
    assert notice.body.startswith("Nobody was watching for 8h from 20:00. Put down to that: ")
    assert "5 lost" in notice.body and "1 missed run" in notice.body
    (need,) = needs_you(timeline.commit())
    assert (need.kind, len(need.incidents)) == ("outage", 6)


def test_a_leg_lost_well_after_an_outage_is_its_own_news():
    timeline = Timeline()
    timeline.sleep("8h")
    timeline.wait("30s")
    timeline.agent("a", LegStarted(run="r"))
    timeline.wait("5m")
    assert [notice.title for notice in notices(timeline)] == ["ops-console: lost (a)"]


def test_a_permission_prompt_that_sits_for_days_is_one_notice_and_no_nudge():
    timeline = Timeline(SLOW)
    timeline.agent("coder", StatusChanged(run="coder", status="needs_you", reason="may I run rm?"))
    timeline.wait("3d", beating(timeline, "coder"))
    (notice,) = notices(timeline)
    assert "may I run rm?" in notice.body
    assert not timeline.rows(InboxMessage)


def test_four_legs_at_one_usage_limit_are_one_notice_and_another_if_idle_after_the_reset():
    timeline, runs = Timeline(SLOW), []
    for run in "abcd":
        runs.append(run)
        timeline.agent(run, StatusChanged(run=run, status="rate_limited", until=EVENING + 5 * HOUR))
        timeline.wait("20m", beating(timeline, *runs))
    assert len(notices(timeline)) == 1
    timeline.wait("9h", beating(timeline, *runs))
    assert [notice.title for notice in notices(timeline)][1:] == ["ops-console: 4 idle after reset"]


def test_an_unanswered_challenge_reaches_the_operator_once():
    timeline = Timeline(SLOW)
    timeline.agent("author", FindingRaised(title="Cache has no effect"))
    timeline.agent(
        "critic", ChallengeRaised(target=finding_id("", "", "Cache has no effect"), question="Sure?")
    )
    timeline.wait("3d")
    (notice,) = notices(timeline)
    assert 'critic: challenged "Cache has no effect"; no answer from author' in notice.body
    assert [need.kind for need in needs_you(timeline.commit())] == ["challenge"]


def test_the_report_is_sent_once_a_night_unless_turned_off():
    timeline = Timeline(SLOW)
    timeline.wait("12h")
    timeline.configure(SLOW + "[notify]\nreport = false")
    timeline.wait("24h")
    assert [parcel.kind for parcel in timeline.rows(Parcel)] == ["report"]


def fail_all_night(timeline, agent, runs):
    """At ages too unlike for a diagnosis, which would stand for them all."""
    for number in runs:
        run = f"{agent}{number}"
        live(timeline, agent, run, age=1.3 ** (number * 5 % 13))
        timeline.agent(agent, LegEnded(run=run, outcome="failed", elapsed=1.3 ** (number * 5 % 13)))
        timeline.wait("4m")


def test_an_agent_that_fails_144_times_in_a_night_gets_three_notices_and_silences_no_other():
    timeline = Timeline()
    fail_all_night(timeline, "cron", range(144))
    assert not incidents(timeline, "diagnosis")
    assert ["No more" in notice.body for notice in notices(timeline)] == [False, False, True]
    run_once(timeline, "other", "r", outcome="failed")
    timeline.wait("10m")
    assert notices(timeline)[-1].title == "ops-console: failed (other)"
    timeline.wait("3h")
    assert notices(timeline)[-1].title == "ops-console: 141 failed (cron)"


def test_an_agents_failures_are_news_again_once_one_is_acknowledged():
    timeline = Timeline()
    fail_all_night(timeline, "cron", range(8))
    for incident in incidents(timeline, "failed"):
        timeline.operator(IncidentAcknowledged(incident=incident.id))
    fail_all_night(timeline, "cron", [8])
    assert len(notices(timeline)) == 4


@pytest.mark.parametrize(("outcome", "is_good_news"), [("done", True), ("over_spend", False)])
def test_trouble_that_ends_with_the_death_of_its_run_is_no_recovery(outcome, is_good_news):
    timeline = Timeline("[spend]\nper_run = 1")
    timeline.agent("a", UsageReported(run="a", usage=Usage(tokens=Tokens(input=1), cost_usd=0.9)))
    timeline.wait("1m", beating(timeline, "a"))
    timeline.agent("a", LegEnded(run="a", outcome=outcome))
    timeline.wait("10m")
    assert [notice.is_good_news for notice in notices(timeline)] == [False, is_good_news]


def test_kinds_that_are_nouns_are_counted_in_the_plural():
    assert tally(BOOK, ["loop", "loop", "lost", "lost", "missed_run"]) == "2 loops, 2 lost, 1 missed run"


def test_a_misspelt_kind_to_wake_for_is_refused(home):
    home.config.write_text('[notify]\nwake_for = ["loop", "losst"]')
    with pytest.raises(BadConfig, match="'losst' is no kind of incident; the nearest is lost"):
        load_config(home.config)
