"""What a sighting does to a finding that was decided on, and when a person is needed."""

import pytest

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengeRaised,
    ChallengeRuled,
    FindingResolved,
    FindingsMerged,
)
from ops_bus.events.tasks import TaskDecided
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.ids import challenge_id
from ops_console.rules.incidents import Incident
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import tonight
from tests.support.findings import AT_ONCE, decide, finding, found, id_of, keys, needs
from tests.support.timeline import SLOW, Timeline, incidents, notices


def rule_out(night, key):
    night.agent("critic", ChallengeRaised(target=id_of(key), question="Sure?"))
    night.operator(ChallengeRuled(challenge=challenge_id(id_of(key), "critic", "Sure?"), winner="challenger"))


def acknowledge_all(night):
    for need in needs(night):
        night.operator(*(IncidentAcknowledged(incident=each) for each in need.incidents))


@pytest.mark.parametrize("put_out", [rule_out, lambda night, key: decide(night, key, "dismiss")])
def test_a_decision_holds_against_any_repeat_until_one_is_worse(put_out):
    night = Timeline()
    found(night, "a")
    put_out(night, "a")
    for agent, severity in (("scout", "medium"), ("other", "low"), ("other", "medium")):
        night.end_night()
        night.agent(agent, FindingResolved(key="a"))
        found(night, "a", severity, agent)
        assert keys(night, ("dismissed", "withdrawn")) == "a"
    found(night, "a", "high", title="Much more trouble")
    assert (keys(night, "admitted"), finding(night, "a").title) == ("a", "Much more trouble")


def test_a_filed_finding_that_was_ruled_out_does_not_return_after_a_fix():
    night = Timeline(AT_ONCE)
    found(night, "a", "critical")
    rule_out(night, "a")
    night.agent("scout", FindingResolved(key="a"))
    found(night, "a", "critical")
    assert (keys(night, "resolved"), needs(night)) == ("a", [])


def test_a_filed_finding_that_turns_worse_costs_no_slot_and_takes_the_new_words():
    night = Timeline(AT_ONCE)
    found(night, "a", "low", evidence="80%")
    found(night, "a", "high", title="Nearly full", evidence="97%")
    now = finding(night, "a")
    assert (now.state, now.severity, now.title, now.evidence) == ("filed", "high", "Nearly full", "97%")
    assert (now.outdated, tonight(night.world).filed) == ("worse", 1)


BEFORE = {
    "new": lambda night: None,
    "filed": lambda night: (found(night, "a", "low"), decide(night, "a", "file")),
    "dismissed": lambda night: (found(night, "a", "high"), decide(night, "a", "dismiss")),
    "ruled out": lambda night: (found(night, "a"), rule_out(night, "a")),
    "resolved": lambda night: (found(night, "a", "critical"), decide(night, "a", "resolve")),
    "held": lambda night: (
        found(night, "a"),
        night.agent("x", ChallengeRaised(target=id_of("a"), question="?")),
    ),
    "grouped under a filed one": lambda night: (
        found(night, "b", evidence="IOError: bad block"),
        decide(night, "b", "file"),
    ),
    "merged into a dismissed one": lambda night: (
        *(found(night, key, "low") for key in "ab"),
        decide(night, "b", "dismiss"),
        night.operator(FindingsMerged(finding=id_of("a"), into=id_of("b"))),
    ),
}


@pytest.mark.parametrize("cap", [0, 3])
@pytest.mark.parametrize("before", BEFORE)
def test_a_critical_finding_is_an_incident_and_a_notice_until_it_is_acknowledged(before, cap):
    night = Timeline(f"[findings]\ncap = {cap}")
    BEFORE[before](night)
    found(night, "a", "critical", title="Writes fail", evidence="IOError: bad block")
    night.wait("1m")
    assert ["Writes fail" in need.text for need in needs(night)] == [True]
    assert ["Writes fail" in notice.body for notice in notices(night)] == [True]
    acknowledge_all(night)
    found(night, "a", "critical")
    night.end_night()
    assert needs(night) == []


def test_many_critical_findings_of_one_agent_are_one_line_and_a_further_one_is_news():
    night = Timeline()
    for key in "abcde":
        found(night, key, "critical")
    night.wait("1m")
    assert (keys(night, "filed"), len(incidents(night, "critical_waiting"))) == ("abc", 2)
    assert ([len(need.incidents) for need in needs(night)], len(notices(night))) == ([5], 1)
    acknowledge_all(night)
    found(night, "f", "critical")
    assert len(needs(night)) == 1


def test_a_critical_finding_that_mends_unseen_is_shown_as_over_and_is_news_if_it_returns():
    night = Timeline()
    found(night, "a", "critical")
    night.agent("scout", FindingResolved(key="a"))
    assert [need.is_over for need in needs(night)] == [True]
    acknowledge_all(night)
    found(night, "a", "critical")
    assert [need.is_over for need in needs(night)] == [False]
    decide(night, "a", "dismiss")
    found(night, "a", "critical")
    assert needs(night) == []


@pytest.mark.parametrize("dismissed", [False, True])
def test_a_finding_that_eased_is_news_when_it_turns_critical_again(dismissed):
    night = Timeline()
    found(night, "a", "critical")
    acknowledge_all(night)
    found(night, "a", "low")
    if dismissed:
        decide(night, "a", "dismiss")
    assert needs(night) == []
    found(night, "a", "critical")
    assert [need.is_over for need in needs(night)] == [False]


def test_two_agents_that_disagree_on_a_severity_raise_one_incident():
    night = Timeline()
    for agent, severity in [("scout", "critical"), ("other", "low")] * 3:
        found(night, "a", severity, agent)
        acknowledge_all(night)
    assert len(night.rows(Incident)) == 1


def test_a_critical_finding_that_was_conceded_does_not_mask_a_real_one():
    night = Timeline()
    found(night, "a", "critical")
    night.agent("critic", ChallengeRaised(target=id_of("a"), question="Sure?"))
    night.agent(
        "scout", ChallengeAnswered(challenge=challenge_id(id_of("a"), "critic", "Sure?"), concede=True)
    )
    assert [need.is_over for need in needs(night)] == [True]
    acknowledge_all(night)
    found(night, "a", "critical", "other")
    assert [need.is_over for need in needs(night)] == [False]


def test_a_live_finding_that_is_merged_into_a_resolved_one_reopens_it():
    night = Timeline()
    for key in "ab":
        found(night, key)
    decide(night, "b", "resolve")
    night.operator(FindingsMerged(finding=id_of("a"), into=id_of("b")))
    assert keys(night, "admitted") == "b"


def fix_and_return(night, times, after="1d"):
    for _ in range(times):
        for task in night.rows(Task, state="open"):
            night.operator(TaskDecided(task=task.id, decision="close"))
        night.agent("fixer", FindingResolved(key="a"))
        night.sleep(after)
        night.wait(1)
        found(night, "a")


@pytest.fixture(params=["", "[tasks]\nfrom_findings = true\n"])
def filed(request):
    night = Timeline(AT_ONCE + SLOW + request.param)
    found(night, "a")
    return night


def test_a_finding_that_no_fix_cures_goes_to_the_operator_once_and_takes_no_more_slots(filed):
    fix_and_return(filed, 2)
    assert (keys(filed, "filed"), needs(filed)) == ("a", [])
    fix_and_return(filed, 1)
    assert [need.kind for need in needs(filed)] == ["recurring_finding"]
    acknowledge_all(filed)
    fix_and_return(filed, 4)
    assert (keys(filed, "held"), len(filed.rows(Incident)), needs(filed)) == ("a", 1, [])
    decide(filed, "a", "resolve")
    found(filed, "a")
    assert keys(filed, "filed") == "a"


def test_a_recurring_finding_that_turns_worse_competes_again(filed):
    fix_and_return(filed, 3)
    found(filed, "a", "high")
    assert keys(filed, "filed") == "a"


def test_fixes_that_last_are_not_held_against_a_finding(filed):
    fix_and_return(filed, 5, after="15d")
    assert (keys(filed, "filed"), needs(filed)) == ("a", [])
