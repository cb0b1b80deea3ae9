import pytest
from msgspec import json

from ops_bus.events.findings import ChallengeRaised, ChallengeRuled, FindingSplit
from ops_bus.events.tasks import TaskDecided
from ops_bus.events.watch import RowRestored
from ops_bus.ids import challenge_id
from ops_console.queries.findings import finding_view
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import tonight
from tests.support.findings import AT_ONCE, decide, finding, found, id_of, keys
from tests.support.timeline import SLOW, Timeline

ERROR = "PermissionError: vault token revoked"


def grouped(config="", members="abcd"):
    night = Timeline(config)
    for key in members:
        found(night, key, evidence=ERROR)
    return night


def test_one_cause_takes_one_slot_in_its_own_scope():
    night = grouped()
    found(night, "x", evidence=ERROR, scope="other")
    found(night, "z", "low")
    assert (keys(night, "admitted"), keys(night, "grouped")) == ("axz", "bcd")
    views = [finding_view(night.record, finding(night, key)) for key in "abz"]
    assert [(each["group"], each["group_size"]) for each in views] == [(None, 4), (id_of("a"), 4), (None, 1)]


@pytest.mark.parametrize("key", ["c", "new"])
def test_the_gravest_leads_even_past_a_challenge_to_the_old_lead(key):
    night = grouped()
    night.agent("critic", ChallengeRaised(target=id_of("a"), question="Sure?"))
    found(night, key, "high", evidence=ERROR)
    assert (keys(night, "admitted"), finding(night, "a").state) == (key, "grouped")
    decide(night, key, "resolve")
    assert (keys(night, "admitted"), keys(night, "held")) == ("", "a")


@pytest.mark.parametrize("decision", ["resolve", "dismiss"])
def test_each_is_decided_alone_unless_the_whole_group_is_meant(decision):
    night = grouped()
    for key in "ca":
        decide(night, key, decision)
    assert (keys(night, "admitted"), keys(night, "grouped")) == ("b", "d")
    decide(night, "d", decision, with_group=True)
    assert keys(night, ("resolved", "dismissed")) == "abcd"


def test_the_issue_passes_to_the_next_lead_at_no_cost_of_a_slot():
    night = grouped(AT_ONCE)
    for key in "ab":
        decide(night, key, "resolve")
    found(night, "a", evidence=ERROR)
    (parcel,) = night.rows(Parcel)
    assert (keys(night, "filed"), keys(night, "grouped"), parcel.about) == ("c", "ad", id_of("c"))
    assert tonight(night.world).filed == 1


def test_a_lead_that_gave_up_its_issue_is_filed_by_hand_in_one_of_its_own():
    night = grouped(AT_ONCE)
    decide(night, "a", "dismiss")
    decide(night, "a", "file")
    assert sorted(each.about for each in night.rows(Parcel)) == sorted(map(id_of, "ab"))


@pytest.mark.parametrize(("key", "admitted"), [("c", "ac"), ("a", "ab")])
def test_one_that_is_split_off_stays_apart(key, admitted):
    night = grouped()
    night.operator(FindingSplit(finding=id_of(key)))
    found(night, key, evidence=ERROR)
    found(night, "e", evidence=ERROR)
    assert (keys(night, "admitted"), size_of(night.world, finding(night, key))) == (admitted, 1)
    assert "stands alone already" in night.operator(FindingSplit(finding=id_of(key)))


def test_nothing_hides_behind_a_dismissed_finding_or_one_filed_long_ago():
    night = grouped(AT_ONCE + SLOW, members="a")
    night.sleep("8d")
    night.wait(1)
    found(night, "b", evidence=ERROR)
    decide(night, "b", "dismiss")
    found(night, "c", evidence=ERROR)
    assert keys(night, "filed") == "ac"


@pytest.mark.parametrize("joins", ["before", "after"])
def test_a_challenge_to_the_lead_does_not_hold_back_another_agents_finding(joins):
    night = grouped(members="ab")
    steps = [
        lambda: found(night, "z", agent="other", evidence=ERROR),
        lambda: night.agent("critic", ChallengeRaised(target=id_of("a"), question="Sure?")),
    ]
    for step in steps if joins == "before" else reversed(steps):
        step()
    assert (keys(night, "admitted"), keys(night, "grouped")) == ("z", "ab")


def test_a_refuted_lead_takes_with_it_only_its_agents_other_wordings():
    night = grouped(members="abc")
    found(night, "y", evidence=f"On the second host: {ERROR}")
    night.agent("critic", ChallengeRaised(target=id_of("a"), question="Sure?"))
    night.operator(ChallengeRuled(challenge=challenge_id(id_of("a"), "critic", "Sure?"), winner="challenger"))
    night.end_night()
    found(night, "b", evidence=ERROR)
    assert (keys(night, "withdrawn"), keys(night, "filed")) == ("abc", "y")


def test_one_task_lists_the_group_and_resolves_what_it_listed():
    night = grouped("[tasks]\nfrom_findings = true", members="abc")
    night.end_night()
    found(night, "z", evidence=ERROR)
    (task,) = night.rows(Task)
    assert task.detail.endswith("- Trouble with b\n- Trouble with c")
    night.operator(TaskDecided(task=task.id, decision="close"))
    assert (keys(night, "resolved"), keys(night, "filed")) == ("abc", "z")


def test_a_restored_group_is_a_group_again():
    other = Timeline()
    for row in grouped().rows(Finding):
        other.operator(RowRestored(kind="finding", data=json.encode(row).decode()))
    assert (keys(other, "admitted"), keys(other, "grouped")) == ("a", "bcd")
