import pytest
from msgspec import json

from ops_bus.events.findings import ChallengeRaised, FindingSplit
from ops_bus.events.watch import RowRestored
from ops_console.queries.findings import finding_view
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Parcel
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


def test_a_restored_group_is_a_group_again():
    other = Timeline()
    for row in grouped().rows(Finding):
        other.operator(RowRestored(kind="finding", data=json.encode(row).decode()))
    assert (keys(other, "admitted"), keys(other, "grouped")) == ("a", "bcd")
