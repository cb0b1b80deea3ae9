import pytest

from ops_bus.config.schema import Config
from ops_bus.events.runs import LegEnded, LegStarted, StatusChanged
from ops_bus.events.watch import AgentMuted
from ops_console.queries.agent_history import recent_nights
from ops_console.queries.agent_tracks import tracks_of
from ops_console.queries.agents import standings
from tests.support.timeline import SLOW, Timeline, live, run_once

DAILY = f'{SLOW}[agents.job]\ncron = "0 1 * * *"\n'


def agents(timeline):
    record = timeline.commit()
    return standings(record, Config(), tracks_of(record), timeline.now)


def state(timeline):
    (agent,) = agents(timeline)
    return agent.state


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("failed done", "ok"),
        ("done failed", "failing"),
        ("done silent_stop", "failing"),
        ("failed done failed", "failing"),
        ("done failed done", "ok"),
        ("failed stopped", "failing"),
        ("failed running", "failing"),
        ("done stopped", "stopped"),
        ("done running", "running"),
        ("failed@a done@b", "failing"),
        ("failed@a done", "failing"),
        ("failed@a done@b done@a", "ok"),
    ],
)
def test_only_a_success_in_the_same_scope_ends_a_failure(runs, expected):
    timeline = Timeline()
    for number, (outcome, _, scope) in enumerate(each.partition("@") for each in runs.split()):
        if outcome == "running":
            live(timeline, "job", f"r{number}")
        else:
            run_once(timeline, "job", f"r{number}", outcome=outcome, scope=scope)
    assert state(timeline) == expected


def test_the_last_run_is_the_last_to_end():
    timeline = Timeline(SLOW)
    timeline.agent("job", LegStarted(run="long"))
    run_once(timeline, "job", "short")
    timeline.wait("1m")
    timeline.agent("job", LegEnded(run="long", outcome="failed"))
    assert state(timeline) == "failing"


def test_a_missed_run_shows_until_one_starts_and_a_watch_that_is_off_vouches_for_nothing():
    timeline = Timeline(DAILY)
    assert state(timeline) == "never_ran"
    run_once(timeline, "job", "r1")
    timeline.wait("5h9m")
    assert state(timeline) == "ok"
    timeline.wait("2m")
    assert state(timeline) == "missed"
    run_once(timeline, "job", "r2")
    assert state(timeline) == "ok"
    timeline.sleep("1d")
    assert state(timeline) == "overdue"


def test_a_failing_agent_says_that_it_missed_a_run_too():
    timeline = Timeline(DAILY)
    run_once(timeline, "job", "r1", outcome="failed", reason="no key", scope="shop")
    timeline.wait("6h")
    assert agents(timeline)[0].reason.startswith("no key (in shop); no run started within 10m")


def test_a_run_that_is_stuck_or_waits_is_not_just_running():
    timeline = Timeline(SLOW)
    live(timeline, "stuck", "r1")
    timeline.wait("20m", each_tick=lambda: live(timeline, "stuck", "r1"))
    timeline.agent("limited", StatusChanged(run="r2", status="rate_limited"))
    assert [(each.id, each.state) for each in agents(timeline)] == [
        ("stuck", "needs_you"),
        ("limited", "rate_limited"),
    ]


def test_a_mute_hides_no_trouble_and_is_listed_before_all_that_is_well():
    timeline = Timeline(SLOW)
    run_once(timeline, "fine", "r0")
    run_once(timeline, "well", "r1")
    live(timeline, "stuck", "r2")
    timeline.operator(AgentMuted(agent="stuck", seconds=3600), AgentMuted(agent="well", seconds=3600))
    timeline.wait("20m", each_tick=lambda: live(timeline, "stuck", "r2"))
    assert [(each.id, each.state, each.run) for each in agents(timeline)] == [
        ("stuck", "needs_you", "r2"),
        ("well", "ok", "r1"),
        ("fine", "ok", "r0"),
    ]


def test_runs_that_waited_for_the_bus_took_as_long_as_their_own_clocks_say():
    timeline = Timeline()
    timeline.agent("job", LegStarted(run="r1"), LegEnded(run="r1", outcome="done", elapsed=90))
    assert recent_nights(timeline.commit(), timeline.now).of("job")[-1].seconds == 90


def test_each_night_has_a_verdict():
    timeline = Timeline(DAILY)
    timeline.wait("5h")
    for night, outcomes in enumerate(["done", "failed", "failed done", "", "stopped"]):
        for outcome in outcomes.split():
            run_once(timeline, "job", f"{night}-{outcome}", outcome=outcome)
        timeline.wait("1d")
    live(timeline, "job", "last", age=30)
    nights = recent_nights(timeline.commit(), timeline.now).of("job")
    assert [each.verdict for each in nights] == [
        *["nothing"] * 8,
        "good",
        "bad",
        "mixed",
        "missed",
        "other",
        "running",
    ]
    assert nights[-1].date == "2026-12-29"
