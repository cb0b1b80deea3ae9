import pytest

from ops_bus.events.runs import HandedOff, Heartbeat, LegEnded, StopOrdered
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.queries.needs import needs_you
from tests.support.endings import MODELS, share_diagnosed
from tests.support.timeline import Timeline, incidents, live, notices


def die(timeline, run, *, leg=2, turns=12, age=300, agent="site-check", outcome="failed"):
    live(timeline, agent, run, leg=leg, turns=turns, age=age)
    timeline.agent(agent, LegEnded(run=run, leg=leg, outcome=outcome))
    timeline.wait("6m")


def diagnosis(timeline):
    (incident,) = incidents(timeline, "diagnosis")
    return incident


def test_four_runs_that_die_after_leg_2_turn_12_at_one_age_suggest_an_inherited_deadline():
    timeline = Timeline()
    for number, age in enumerate([298, 303, 300, 301]):
        assert not incidents(timeline, "diagnosis")
        live(timeline, "site-check", f"r{number}", leg=2, turns=12, age=age)
        timeline.agent("site-check", HandedOff(run=f"r{number}", leg=2))
        timeline.wait("10m")
    (need,) = needs_you(timeline.commit())
    assert need.text.startswith("4 runs died in the handoff after leg 2, after turn 12, all about 5m01s old.")
    assert "inherits its parent's deadline" in need.text
    assert len(need.incidents) == 5
    assert diagnosis(timeline).evidence["runs"] == ["r0", "r1", "r2", "r3"]


@pytest.mark.parametrize(
    ("deaths", "words"),
    [
        (
            [(1, 3, 900), (1, 9, 895), (1, 20, 903), (1, 14, 899)],
            "all about 15m old. Likely cause: a time limit",
        ),
        (
            [(1, 25, 60), (1, 25, 400), (1, 25, 150), (1, 25, 900)],
            "after turn 25. Likely cause: a limit on turns",
        ),
        (
            [(5, 9, 60), (5, 21, 400), (5, 14, 150), (5, 30, 900)],
            "in leg 5. Likely cause: a limit on the length",
        ),
    ],
)
def test_one_shared_figure_is_enough_and_only_that_is_claimed(deaths, words):
    timeline = Timeline()
    for number, (leg, turns, age) in enumerate(deaths):
        die(timeline, f"r{number}", leg=leg, turns=turns, age=age)
    assert words in diagnosis(timeline).reason


def test_further_deaths_join_the_diagnosis_and_send_nothing_more():
    timeline = Timeline()
    for number in range(4):
        die(timeline, f"r{number}")
    sent = len(notices(timeline))
    for number in range(4, 10):
        die(timeline, f"r{number}")
    assert diagnosis(timeline).reason.startswith("10 runs died")
    assert len(notices(timeline)) == sent
    assert len(needs_you(timeline.commit())) == 1


def test_acknowledging_it_covers_its_runs_and_the_next_death_is_news_again():
    timeline = Timeline()
    for number in range(4):
        die(timeline, f"r{number}")
    timeline.operator(IncidentAcknowledged(incident=diagnosis(timeline).id))
    assert not needs_you(timeline.commit())
    die(timeline, "after-the-fix")
    assert [need.kind for need in needs_you(timeline.commit())] == ["failed"]


def test_a_lost_run_that_comes_back_undoes_the_diagnosis_and_the_other_deaths_are_still_told():
    timeline = Timeline()
    for number in range(4):
        live(timeline, "site-check", f"r{number}", leg=2, turns=12, age=300)
    timeline.wait("100s")
    assert diagnosis(timeline).state == "open"
    timeline.agent("site-check", Heartbeat(run="r3", leg=2))
    assert diagnosis(timeline).state == "cleared"
    timeline.wait("1m")
    assert [notice.title for notice in notices(timeline)] == ["ops-console: 3 lost (site-check)"]
    assert [need.kind for need in needs_you(timeline.commit()) if not need.is_over] == ["lost"]


def test_a_signal_from_outside_counts_as_a_death_and_the_operators_stop_does_not():
    timeline = Timeline()
    for number in range(4):
        live(timeline, "obedient", f"o{number}", age=300)
        timeline.operator(StopOrdered(run=f"o{number}"))
        timeline.agent("obedient", LegEnded(run=f"o{number}", outcome="stopped"))
        die(timeline, f"r{number}", outcome="stopped")
    assert diagnosis(timeline).agent == "site-check"


def test_deaths_in_the_first_leg_with_no_turns_are_no_pattern():
    timeline = Timeline()
    for number in range(12):
        die(timeline, f"r{number}", leg=1, turns=0, age=10 * 1.5**number)
    assert not incidents(timeline, "diagnosis")


@pytest.mark.parametrize("model", MODELS)
def test_unrelated_deaths_seldom_cluster(model):
    assert share_diagnosed(MODELS[model], deaths_each=10, agents=2000) <= 0.02
