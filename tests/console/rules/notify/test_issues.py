import pytest

from ops_bus.events.findings import FindingsMerged
from ops_bus.events.watch import IssueClosed, IssueReopened
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.watch.nights import tonight
from tests.support.tracker import Desk, id_of


def filed(*keys, cap=9):
    desk = Desk(cap=cap)
    desk.see_group(*keys)
    desk.send_all()
    return desk


def close(desk, reason="completed", revision=1, **fields):
    delivery = desk.delivery("cart", revision)
    assert desk.service(IssueClosed(delivery=delivery.id, state_reason=reason, **fields)) is None


def reopen(desk, **fields):
    assert desk.service(IssueReopened(delivery=desk.delivery("cart").id, **fields)) is None


@pytest.mark.parametrize(("reason", "state"), [("completed", "resolved"), ("not_planned", "dismissed")])
def test_a_closing_ends_those_that_the_issue_listed_and_a_latecomer_competes(reason, state):
    desk = filed("cart", "search", cap=1)
    desk.see_group("login")
    close(desk, reason)
    desk.wait("6m")
    assert desk.states("cart", "search", "login") == [state, state, "waiting"]
    assert desk.send_all() == []


def test_not_planned_does_not_dismiss_what_has_turned_worse_than_the_issue_showed():
    desk = filed("cart", "search")
    desk.see_group("cart", severity="high")
    close(desk, "not_planned")
    assert desk.states("cart", "search") == ["filed", "dismissed"]
    assert [(each.close_as, each.owes_warning) for each in desk.send_all()] == [("", True)]


def test_an_heir_that_the_issue_never_listed_keeps_it():
    desk = filed("cart")
    desk.see_group("search")
    desk.decide("cart", "resolve")
    close(desk)
    desk.send_all()
    assert (desk.states("search"), desk.delivery("cart").state) == (["filed"], "tracked")


def test_a_reopening_brings_back_the_group_but_not_one_that_was_dismissed_alone():
    desk = filed("cart", "search", "login")
    desk.decide("login", "dismiss")
    close(desk)
    reopen(desk)
    assert desk.states("cart", "search", "login") == ["filed", "grouped", "dismissed"]
    assert size_of(desk.world, desk.get(Finding, id_of("cart"))) == 2
    assert tonight(desk.world).filed == 1
    desk.wait("6m")
    assert [each.owes_warning for each in desk.send_all()] == [False]


def test_a_finding_that_is_back_and_waits_for_a_slot_takes_its_reopened_issue():
    desk = filed("cart", cap=1)
    close(desk)
    desk.see("cart")
    assert desk.states("cart") == ["waiting"]
    reopen(desk)
    desk.end_night()
    desk.send_all()
    assert (desk.states("cart"), desk.delivery("cart", 2)) == (["filed"], None)
    close(desk)
    assert desk.states("cart") == ["resolved"]


@pytest.mark.parametrize("is_sent", [True, False])
def test_an_issue_reopened_beside_a_newer_one_is_closed_as_its_duplicate(is_sent):
    desk = filed("cart")
    close(desk)
    desk.see("cart")
    if is_sent:
        desk.send_all()
    reopen(desk)
    assert desk.send_all()[0].close_as == "duplicate"
    assert [desk.delivery("cart", each).state for each in (1, 2)] == ["delivered", "tracked"]


def test_an_old_issue_is_taken_back_if_the_newer_is_closed_too():
    desk = filed("cart")
    close(desk)
    desk.see("cart")
    desk.send_all()
    close(desk, revision=2)
    reopen(desk)
    assert desk.get(Finding, id_of("cart")).parcel == desk.delivery("cart").parcel
    assert desk.states("cart") == ["filed"]


def test_reopening_a_duplicate_splits_its_finding_off():
    desk = filed("cart")
    desk.see("login")
    desk.operator(FindingsMerged(finding=id_of("cart"), into=id_of("login")))
    desk.send_all()
    reopen(desk)
    assert (desk.states("cart", "login"), desk.send_all()) == (["filed", "filed"], [])


def test_reopening_an_older_issue_of_a_merged_finding_leaves_the_newer_closed():
    desk = filed("cart")
    close(desk)
    desk.see("cart")
    desk.see("login")
    desk.send_all()
    desk.operator(FindingsMerged(finding=id_of("cart"), into=id_of("login")))
    desk.send_all()
    reopen(desk)
    desk.send_all()
    assert [desk.delivery("cart", each).state for each in (1, 2)] == ["tracked", "delivered"]


def test_a_bot_dismisses_nothing_and_only_a_sighting_reopens_the_issue():
    desk = filed("cart", "search", "login")
    close(desk, "not_planned", by_bot=True)
    desk.decide("cart", "resolve")
    desk.wait("6m")
    assert (desk.states("search", "login"), desk.send_all()) == (["filed", "grouped"], [])
    desk.see_group("login")
    assert [(each.closed_as, each.close_as) for each in desk.send_all()] == [("not_planned", "")]


def test_a_bot_may_close_an_issue_as_completed():
    desk = filed("cart")
    close(desk, by_bot=True)
    assert desk.states("cart") == ["resolved"]


def test_a_person_may_change_the_reason_of_a_closed_issue():
    desk = filed("cart", "search")
    close(desk)
    close(desk, "not_planned")
    assert desk.states("cart", "search") == ["dismissed"] * 2


def test_a_look_from_before_our_own_closing_reopens_nothing():
    desk = filed("cart")
    version = desk.delivery("cart").version
    desk.decide("cart", "resolve")
    desk.send_all()
    reopen(desk, version=version)
    assert desk.states("cart") == ["resolved"]
