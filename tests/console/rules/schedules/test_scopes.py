from random import Random

import pytest

from ops_bus.config.schema import Config
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.queries.agent_tracks import Track
from ops_console.queries.agents import standing_of
from ops_console.rules.schedules import scopes
from ops_console.rules.schedules.agents import MissedRun
from ops_console.rules.schedules.scopes import ScopeStreak
from tests.support.timeline import SLOW, Timeline, incidents, run_once

BOTH = ["production", "staging"]
EVERY, CRON = 'every = "1h"', 'cron = "0 * * * *"'


@pytest.fixture(params=[EVERY, CRON])
def timeline(request):
    return Timeline(f"{SLOW}[agents.a]\n{request.param}\n")


def play(timeline, rounds, pause="1h"):
    for names in rounds:
        for scope in names:
            run_once(timeline, "a", f"r{timeline.world.position}", scope=scope)
        timeline.wait(pause)


def missed(timeline):
    return [(each.scope, each.state) for each in incidents(timeline, "missed_run")]


def standing(timeline):
    return standing_of(timeline.commit(), Config(), "a", Track(), timeline.now)


def test_a_scope_that_stops_is_named_until_it_runs_again(timeline):
    play(timeline, [BOTH] * 3)
    play(timeline, [["staging"]], pause=599)
    assert missed(timeline) == []
    timeline.wait(1)
    assert missed(timeline) == [("production", "open")]
    timeline.wait("50m")
    timeline.restart()
    play(timeline, [["staging"]] * 2)
    assert [each.scope for each in timeline.rows(MissedRun)] == ["production"] * 3
    assert standing(timeline).state == "missed" and "in production" in standing(timeline).reason
    play(timeline, [BOTH])
    assert missed(timeline) == [("production", "cleared")] and standing(timeline).state != "missed"


def test_the_order_in_which_scopes_start_does_not_matter(timeline):
    play(timeline, [BOTH, BOTH[::-1], BOTH, ["staging"]])
    assert missed(timeline) == [("production", "open")]


def test_an_acknowledged_scope_is_retired(timeline):
    play(timeline, [BOTH] * 3 + [["staging"]])
    timeline.operator(IncidentAcknowledged(incident=incidents(timeline, "missed_run")[0].id))
    play(timeline, [["staging"]] * 3)
    assert missed(timeline) == [("production", "acknowledged")] and standing(timeline).state != "missed"
    assert (len(timeline.rows(MissedRun)), len(timeline.rows(ScopeStreak))) == (1, 1)


def test_a_scope_that_nobody_acknowledges_is_forgotten_but_its_incident_is_not(timeline):
    play(timeline, [BOTH] * 3 + [["staging"]] * 172)
    assert len(timeline.rows(ScopeStreak)) == 1 and standing(timeline).state == "missed"
    timeline.configure(SLOW)
    assert missed(timeline) == [("production", "cleared")] and not timeline.rows(ScopeStreak)


def test_an_agent_that_stops_is_one_incident_and_its_scopes_are_still_expected(timeline):
    play(timeline, [BOTH] * 3 + [[]] * 4)
    assert missed(timeline) == [("", "open")]
    play(timeline, [["staging"]])
    assert missed(timeline) == [("", "cleared"), ("production", "open")]


def branches(count):
    return [[f"branch-{n}" for n in range(max(hour - 4, 0), hour + 1)] for hour in range(count)]


@pytest.mark.parametrize(
    "rounds",
    [
        [["main", "pr-1", "shop#2", "refs/pull/3", "fix/typo"]] * 9 + [["main"]] * 3,
        [["main"], ["main", "by hand"], ["main", "by hand"], ["main"], ["main"]],
        [["a"], ["b"], ["c"]] * 5,
        [["a"]] * 5 + [["b"]] * 5 + [["a"]] * 5,
        [["a", "b"], ["c", "d"]] * 6,
        [[scope] for scope in Random(0).choices("abc", k=60)],
        branches(30),
    ],
    ids=["pull requests", "by hand", "in turn", "in stretches", "in pairs", "at random", "branches"],
)
def test_scopes_that_come_and_go_raise_nothing(timeline, rounds):
    play(timeline, rounds)
    assert missed(timeline) == []


@pytest.mark.parametrize(
    "others", [branches(30), [[f"pr-{n}"] for n in range(30)], [[f"{n}"] for n in range(30)]]
)
def test_a_lasting_scope_is_missed_among_those_that_come_and_go(timeline, others):
    play(timeline, [["main"] * (hour < 27) + names for hour, names in enumerate(others)])
    assert missed(timeline) == [("main", "open")]


def test_a_scope_may_wait_for_the_one_before_it(timeline):
    for number, minutes in enumerate([1, 1, 1, 1, 40, 1]):
        timeline.agent("a", LegStarted(run=f"s{number}", scope="staging"), Heartbeat(run=f"s{number}"))
        timeline.wait(f"{minutes}m")
        timeline.agent("a", LegEnded(run=f"s{number}", outcome="done"))
        play(timeline, [["production"]], pause=f"{60 - minutes}m")
    assert [each for each in missed(timeline) if each[0]] == []


def test_scopes_may_run_at_different_times_of_the_period():
    timeline = Timeline(f"{SLOW}[agents.a]\n{EVERY}\n")
    play(timeline, [["production"], ["staging"]] * 6, pause="30m")
    assert missed(timeline) == []
    play(timeline, [[], ["staging"]], pause="30m")
    assert missed(timeline) == [("production", "open")]


def test_an_outage_of_the_watch_is_not_held_against_a_scope(timeline):
    play(timeline, [BOTH] * 3 + [[]], pause="59m")
    timeline.sleep("5h")
    play(timeline, [["staging"]], pause="4m")
    play(timeline, [BOTH] * 2)
    assert [each for each in missed(timeline) if each[0]] == []


def test_the_scopes_in_memory_are_bounded(timeline, monkeypatch):
    monkeypatch.setattr(scopes, "MAX_SCOPES", 5)
    play(timeline, [list("abcdefgh")])
    assert timeline.world.count_resident(ScopeStreak) == 5
    timeline.wait("1h")
    assert timeline.world.count_resident(ScopeStreak) == 0


@pytest.mark.parametrize("others", [[["staging"]] * 3, [["pr-1"], ["pr-2"], ["pr-3"]]])
def test_a_scope_that_ran_alone_is_missed_when_only_others_run(timeline, others):
    play(timeline, [["production"]] * scopes.KEPT_ALONE + others)
    assert missed(timeline) == [("production", "open")]


@pytest.mark.parametrize(("after", "expected"), [(BOTH, []), (["staging"], [("production", "open")])])
def test_an_edit_of_the_schedule_keeps_the_scopes(timeline, after, expected):
    play(timeline, [BOTH] * 4, pause="1h")
    timeline.configure(f'{SLOW}[agents.a]\ncron = "5 * * * *"\n')
    timeline.wait("5m")
    play(timeline, [after] * 3)
    assert missed(timeline) == expected
