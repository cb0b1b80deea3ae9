import pytest

from ops_bus.events.findings import FindingDecided, FindingRaised
from ops_bus.events.watch import (
    DeliveryBegun,
    DeliveryMade,
    DestinationFailed,
    DestinationRemoved,
    IssueClosed,
    ParcelRouted,
)
from ops_bus.ids import finding_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.delivery import is_due
from ops_console.rules.notify.rows import Delivery, Destination, Parcel
from tests.support.timeline import SLOW, Timeline, incidents, run_once


def route(timeline, *destinations):
    for parcel in timeline.world.open(Parcel):
        timeline.service(ParcelRouted(parcel=parcel.id, destinations=destinations))


def file(timeline, title="Checkout is down"):
    timeline.agent("scout", FindingRaised(title=title, severity="critical"))
    route(timeline, "github")
    return timeline.rows(Delivery, parent=finding_id("", "", title))[-1]


def fail(timeline, delivery, wait=0):
    failure = DestinationFailed(destination="github", delivery=delivery.id, error="HTTP 502", wait=wait)
    timeline.service(DeliveryBegun(delivery=delivery.id), failure)


def due(timeline, delivery):
    return is_due(timeline.world, timeline.get(Delivery, delivery.id))


def test_only_what_the_cap_lets_through_is_sent():
    timeline = Timeline("[notify]\nreport = false")
    timeline.agent("scout", *(FindingRaised(title=f"Fault {number}") for number in range(8)))
    assert not timeline.rows(Parcel)
    timeline.end_night()
    assert len(timeline.rows(Parcel)) == 3


def test_the_pause_doubles_and_one_incident_opens_once_a_retry_has_failed():
    timeline = Timeline()
    delivery = file(timeline)
    for attempt, pause in enumerate([30, 60, 120]):
        fail(timeline, delivery)
        assert len(incidents(timeline, "destination_failing")) == min(attempt, 1)
        timeline.wait(pause - 1)
        assert not due(timeline, delivery)
        timeline.wait(1)
        assert due(timeline, delivery)
    timeline.service(DeliveryMade(delivery=delivery.id))
    assert incidents(timeline, "destination_failing")[0].state == "cleared"
    assert timeline.get(Destination, "github").state == "working"


def test_an_attempt_cut_short_by_a_crash_is_given_time_to_land():
    timeline = Timeline()
    delivery = file(timeline)
    timeline.service(DeliveryBegun(delivery=delivery.id))
    timeline.restart()
    timeline.wait(599)
    assert not due(timeline, delivery)
    timeline.wait(1)
    assert due(timeline, delivery)


def test_a_rate_limit_holds_back_every_delivery_and_a_refusal_only_its_own():
    timeline = Timeline()
    first, second = file(timeline, "One"), file(timeline, "Two")
    fail(timeline, first)
    assert due(timeline, second)
    fail(timeline, first, wait=600)
    timeline.wait(599)
    assert not due(timeline, second)
    timeline.wait(1)
    timeline.service(DeliveryMade(delivery=second.id))
    assert timeline.get(Destination, "github").state == "failing"


def test_a_finding_is_tried_for_ever_and_a_notice_for_a_day():
    timeline = Timeline(SLOW + "[notify]\nreport = false")
    file(timeline)
    run_once(timeline, "a", "r", outcome="failed")
    timeline.wait("10m")
    route(timeline, "pager")
    timeline.wait("3d")
    states = {each.destination: each.state for each in timeline.rows(Delivery)}
    assert states == {"github": "pending", "pager": "cancelled"}


@pytest.mark.parametrize(
    ("reason", "state"),
    [("completed", "resolved"), ("", "resolved"), ("not_planned", "dismissed"), ("duplicate", "dismissed")],
)
def test_closing_the_issue_concludes_the_finding(reason, state):
    timeline = Timeline()
    delivery = file(timeline)
    timeline.service(DeliveryMade(delivery=delivery.id, issue=1))
    timeline.service(IssueClosed(delivery=delivery.id, state_reason=reason))
    assert timeline.get(Finding, delivery.about).state == state


def test_a_finding_that_reopens_has_a_new_key_and_its_old_issue_no_say():
    timeline = Timeline()
    first = file(timeline)
    timeline.service(DeliveryMade(delivery=first.id, issue=1))
    timeline.operator(FindingDecided(finding=first.about, decision="resolve"))
    second = file(timeline)
    timeline.service(IssueClosed(delivery=first.id))
    assert (first.parcel, second.parcel) == (f"{first.about}.1", f"{first.about}.2")
    assert timeline.get(Finding, first.about).state == "filed"


def test_a_finding_dismissed_on_its_way_is_not_sent_unless_it_is_filed_again():
    timeline = Timeline()
    delivery = file(timeline)
    timeline.operator(FindingDecided(finding=delivery.about, decision="dismiss"))
    assert [each.state for each in timeline.rows(Delivery)] == ["cancelled"]
    timeline.operator(FindingDecided(finding=delivery.about, decision="file"))
    assert [each.state for each in timeline.rows(Delivery)] == ["pending"]


def test_a_destination_taken_out_of_the_config_hands_its_findings_to_the_new_one():
    timeline = Timeline()
    fail(timeline, delivery := file(timeline))
    timeline.service(ParcelRouted(parcel=delivery.parcel, destinations=("webhook",)))
    assert [each.destination for each in timeline.world.open(Delivery)] == ["webhook"]
    timeline.service(DestinationRemoved(destination="github"))
    assert not timeline.world.open(Destination)
