import pytest

from ops_bus.events.findings import FindingsMerged, FindingSplit
from ops_bus.events.watch import DestinationFailed, DestinationRemoved, IssueMissing
from ops_console.rules.notify.rows import Delivery
from tests.support.timeline import incidents
from tests.support.tracker import Desk, id_of


@pytest.fixture
def desk():
    """The cart is filed at GitHub and at a webhook."""
    desk = Desk("github", "webhook")
    desk.see_group("cart")
    desk.send_all()
    return desk


def told(desk):
    return [(each.destination, each.close_as or each.update) for each in desk.send_all()]


def fail(desk, delivery):
    desk.service(DestinationFailed(destination=delivery.destination, delivery=delivery.id, error="HTTP 502"))


def test_a_flood_into_a_group_is_one_late_edit_and_no_call_to_the_webhook(desk):
    for number in range(20):
        desk.see_group(f"page {number}")
        desk.wait(10)
        assert told(desk) == []
    desk.wait("2m")
    assert told(desk) == [("github", 1)]
    assert len(desk.delivery("cart").shown.findings) == 21
    desk.wait("10m")
    assert told(desk) == []


@pytest.mark.parametrize("key", ["cart", "search"])
def test_worse_goes_everywhere_at_once_under_the_same_key(desk, key):
    desk.see_group(key, severity="high")
    desk.wait(10)
    sent = desk.send_all()
    assert [(each.parcel, each.update, each.owes_warning) for each in sent] == [
        (f"{id_of('cart')}.1", 1, True)
    ] * 2
    assert not desk.delivery("cart").owes_warning


def test_what_was_worse_only_between_two_ticks_warns_nobody(desk):
    desk.see_group("search", severity="high")
    desk.decide("search", "resolve")
    desk.wait(10)
    assert [(each.destination, each.owes_warning) for each in desk.send_all()] == [("github", False)]


def test_worse_before_the_first_attempt_is_no_update_and_during_it_is_one():
    desk = Desk("webhook")
    desk.see("cart", "low")
    desk.see("cart", "medium")
    first = desk.begin_next()
    desk.see("cart", "high")
    desk.wait(10)
    desk.succeed(first)
    assert (first.update, told(desk)) == (0, [("webhook", 1)])


@pytest.mark.parametrize(("decision", "reason"), [("resolve", "completed"), ("dismiss", "not_planned")])
def test_a_decision_closes_the_issue_and_calls_no_webhook(desk, decision, reason):
    desk.decide("cart", decision)
    assert told(desk) == [("github", reason)]
    assert not desk.world.open(Delivery)


def test_a_decision_that_is_taken_back_in_time_touches_nothing(desk):
    desk.decide("cart", "dismiss")
    desk.decide("cart", "file")
    assert (told(desk), desk.delivery("cart").state) == ([], "tracked")


def test_a_merge_closes_the_issue_as_a_duplicate_and_a_split_reopens_it(desk):
    desk.see("login")
    desk.send_all()
    desk.operator(FindingsMerged(finding=id_of("cart"), into=id_of("login")))
    assert told(desk) == [("github", "duplicate")]
    desk.operator(FindingSplit(finding=id_of("cart")))
    assert (told(desk), desk.delivery("cart").state) == ([("github", 0)], "tracked")


def test_the_issue_stays_open_and_is_rewritten_when_its_lead_is_resolved_alone(desk):
    desk.see_group("search")
    desk.decide("cart", "resolve")
    desk.wait("6m")
    assert told(desk) == [("github", 1)]
    desk.decide("search", "resolve")
    assert told(desk) == [("github", "completed")]


def test_a_failing_closing_is_an_incident_outlives_a_restart_and_holds_back_the_next_issue(desk):
    desk.decide("cart", "resolve")
    fail(desk, desk.begin_next())
    desk.see("cart")
    assert told(desk) == [("webhook", 0)]
    desk.wait(30)
    fail(desk, desk.begin_next())
    assert [each.state for each in incidents(desk, "destination_failing")] == ["open"]
    desk.restart()
    desk.wait(60)
    assert told(desk) == [("github", "completed"), ("github", 0)]
    assert [each.state for each in incidents(desk, "destination_failing")] == ["cleared"]


def test_an_update_for_a_destination_that_is_gone_is_dropped_and_the_link_kept(desk):
    desk.decide("cart", "resolve")
    desk.service(DestinationRemoved(destination="github"))
    assert told(desk) == []
    assert desk.delivery("cart").url == "https://github.test/issues/1"


def test_a_finding_that_ends_after_a_failed_attempt_is_looked_for_and_not_sent():
    desk = Desk()
    desk.see("cart")
    fail(desk, desk.begin_next())
    desk.decide("cart", "resolve")
    desk.wait(30)
    look = desk.begin_next()
    desk.service(IssueMissing(delivery=look.id))
    assert (look.close_as, desk.delivery("cart").state) == ("completed", "cancelled")
