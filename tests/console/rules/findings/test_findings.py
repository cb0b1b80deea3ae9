from collections import Counter
from datetime import UTC, datetime

import pytest

from ops_bus.events.findings import FindingDecided, FindingRaised, FindingsMerged, FindingSplit
from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.ids import finding_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import Incident
from ops_console.rules.watch.nights import Night
from tests.support.timeline import Timeline


@pytest.fixture
def night():
    return Timeline()


def found(night, key, severity="medium", agent="scout", **fields):
    night.agent(agent, FindingRaised(title=f"Trouble with {key}", key=key, severity=severity, **fields))


def decide(night, key, decision):
    return night.operator(FindingDecided(finding=finding_id("", key, ""), decision=decision))


def keys(night, state):
    return "".join(sorted(finding.key for finding in night.rows(Finding, state=state)))


def test_eight_findings_sent_three_times_take_three_slots_also_after_a_restart(night):
    for agent in ("one", "two", "three"):
        for key in "abcdefgh":
            found(night, key, agent=agent)
        night.restart()
    assert (keys(night, "admitted"), keys(night, "waiting")) == ("abc", "defgh")
    assert {finding.sightings for finding in night.rows(Finding)} == {3}


def test_a_key_belongs_to_its_scope(night):
    found(night, "a", scope="shop")
    found(night, "a", scope="blog")
    assert keys(night, "admitted") == "aa"


def test_a_late_outage_displaces_early_trivia_and_a_freed_slot_refills(night):
    for key in "abc":
        found(night, key, "low")
    found(night, "z", "high")
    assert (keys(night, "admitted"), keys(night, "waiting")) == ("abz", "c")
    decide(night, "a", "dismiss")
    assert keys(night, "admitted") == "bcz"


def test_at_the_nights_end_the_admitted_are_filed_and_the_waiting_compete_again(night):
    for key in "abcdefg":
        found(night, key)
    night.end_night()
    assert [keys(night, state) for state in ("filed", "admitted", "waiting")] == ["abc", "def", "g"]


def test_nights_that_passed_unwatched_grant_no_slots(night):
    for key in "abcdefghij":
        found(night, key)
    for _ in range(3):
        night.sleep("1d")
        found(night, "a")  # Agents went on; the service did not.
    night.wait(5)
    assert (keys(night, "filed"), keys(night, "admitted")) == ("abc", "def")


def test_waiting_raises_a_rank_one_step_in_three_nights_but_never_to_critical():
    night = Timeline("[findings]\ncap = 0")
    found(night, "a", "low")
    standings = []
    for _ in range(9):
        night.end_night()
        standings.append(night.rows(Finding)[0].standing)
    assert standings == ["low"] * 2 + ["medium"] * 3 + ["high"] * 4


def test_a_critical_finding_is_filed_at_once_and_waits_with_an_incident_if_all_slots_are_filed(night):
    found(night, "z", "high")
    for key in "abcd":
        found(night, key, "critical")
    assert (keys(night, "filed"), keys(night, "waiting")) == ("abc", "dz")
    assert [(each.kind, each.state) for each in night.rows(Incident)] == [("critical_waiting", "open")]
    night.end_night()
    assert (keys(night, "filed"), night.rows(Incident)[0].state) == ("abcd", "cleared")


def test_another_critical_finding_that_waits_is_news_after_an_acknowledgement():
    night = Timeline("[findings]\ncap = 0")
    found(night, "a", "critical")
    night.operator(IncidentAcknowledged(incident=night.rows(Incident)[0].id))
    found(night, "a", "critical")
    assert [each.state for each in night.rows(Incident)] == ["acknowledged"]
    found(night, "b", "critical")
    assert sorted(each.state for each in night.rows(Incident)) == ["closed", "open"]


def test_a_filed_finding_is_not_merged_into_one_that_would_be_filed_again():
    night = Timeline()
    found(night, "a", "critical")
    found(night, "b")
    a, b = (finding_id("", key, "") for key in "ab")
    assert "filed again" in night.operator(FindingsMerged(finding=a, into=b))
    night.operator(FindingsMerged(finding=b, into=a))
    night.end_night()
    assert keys(night, "filed") == "a"


def test_at_once_files_on_admission_and_only_the_operator_exceeds_the_cap():
    night = Timeline('[findings]\nfile_when = "at-once"')
    for key in "abcde":
        found(night, key)
    decide(night, "e", "file")
    assert [(each.key, each.over_cap) for each in night.rows(Finding, state="filed")][2:] == [
        ("c", False),
        ("e", True),
    ]
    assert "is filed: cannot file" in decide(night, "e", "file")


def test_filing_a_waiting_finding_by_hand_takes_a_slot_while_there_is_one(night):
    for key in "abcd":
        found(night, key)
    decide(night, "d", "file")
    assert (keys(night, "filed"), keys(night, "admitted")) == ("d", "ab")


def test_a_changed_cap_takes_effect_at_once(night):
    for key in "abcd":
        found(night, key)
    night.configure("[findings]\ncap = 1")
    assert keys(night, "admitted") == "a"
    night.configure("[findings]\ncap = 4")
    assert keys(night, "admitted") == "abcd"


def test_dismissed_stays_dismissed_the_next_night_and_resolved_reopens(night):
    for key, decision in (("a", "dismiss"), ("b", "resolve")):
        found(night, key)
        decide(night, key, decision)
    night.end_night()
    for key in "ab":
        found(night, key)
    assert (keys(night, "dismissed"), keys(night, "admitted")) == ("a", "b")


@pytest.mark.parametrize("start", [(2026, 3, 27, 12), (2026, 10, 23, 12)])
@pytest.mark.parametrize("ends_at", ["07:00", "02:30"])
def test_daylight_saving_gives_one_cap_a_night(start, ends_at):
    config = f'[night]\ntimezone = "Europe/Berlin"\nends_at = "{ends_at}"\n'
    config += '[legs]\nheartbeat = "1h"\nlost_after = "2h"'
    night = Timeline(config, start=datetime(*start, tzinfo=UTC).timestamp())
    for key in "abcdefghijklmnop":
        found(night, key)
    night.wait("4d")
    ended = night.rows(Night, state="ended")
    assert [int(each.date[-2:]) for each in ended] == [start[2] + day for day in range(4)]
    assert list(Counter(each.night for each in night.rows(Finding, state="filed")).values()) == [3] * 4


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("Checkout returns 500", "checkout returns 500!", 1),
        ("The hero image is 9.1 MB", "Hero image is 9.3MB.", 1),
        ("Broken links on /pricing", "Broken link on /pricing", 1),
        ("Backup failed at 03:12", "Backup failed at 04:40", 1),
        ("Sign-up form drops e-mail addresses", "Signup form drops email addresses", 1),
        ("Checkout page times out under load", "Checkout page times out under laod", 1),
        ("Checkout returns 500", "Checkout returns 404", 2),
        ("Page /a is down", "Page /b is down", 2),
        ("Cache is warm", "Cache is not warm", 2),
        ("Finding 1", "Finding 2", 2),
    ],
)
def test_near_identical_titles_without_a_key_merge(night, one, other, count):
    night.agent("scout", FindingRaised(title=one), FindingRaised(title=other))
    admitted = night.rows(Finding, state="admitted")
    assert (len(admitted), sum(finding.sightings for finding in admitted)) == (count, 2)


def test_a_merge_moves_sightings_and_a_split_takes_them_back(night):
    for key in "aab":
        found(night, key)
    a, b = (finding_id("", key, "") for key in "ab")
    night.operator(FindingsMerged(finding=a, into=b))
    found(night, "a")
    assert (keys(night, "admitted"), night.get(Finding, b).sightings) == ("b", 4)
    assert "one finding already" in night.operator(FindingsMerged(finding=b, into=a))
    night.operator(FindingSplit(finding=a))
    assert {each.key: each.sightings for each in night.rows(Finding, state="admitted")} == {"a": 3, "b": 1}
