from collections import Counter
from datetime import UTC, datetime

import pytest

from ops_bus.events.findings import FindingsMerged, FindingSplit
from ops_bus.ids import finding_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.watch.nights import Night
from tests.support.findings import decide, finding, found, keys
from tests.support.timeline import Timeline


@pytest.fixture
def night():
    return Timeline()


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


def test_no_wait_lifts_a_finding_above_a_graver_one():
    night = Timeline("[findings]\ncap = 0")
    found(night, "a", "low")
    for _ in range(12):
        night.end_night()
    found(night, "z", "medium")
    night.configure("[findings]\ncap = 1")
    assert (keys(night, "admitted"), finding(night, "a").nights_waited) == ("z", 12)


def test_within_a_severity_agents_take_turns_and_then_the_oldest_goes_first(night):
    for agent, own in (("flood", "abcdef"), ("probe", "pq"), ("late", "z")):
        for key in own:
            found(night, key, agent=agent)
    assert keys(night, "admitted") == "apz"
    night.end_night()
    assert keys(night, "admitted") == "bcq"


@pytest.mark.parametrize("file_when", ["morning", "at-once"])
def test_turns_go_on_from_night_to_night(file_when):
    night = Timeline(f'[findings]\ncap = 1\nfile_when = "{file_when}"')
    for agent, own in (("flood", "abcd"), ("probe", "pq"), ("late", "z")):
        for key in own:
            found(night, key, agent=agent)
    for _ in range(6):
        night.end_night()
        night.restart()
    filed = sorted(night.rows(Finding, state="filed"), key=lambda each: each.filed_at)
    assert "".join(each.key for each in filed)[:6] == "apzbqc"


def test_an_agent_whose_earlier_findings_are_gone_loses_no_turn(night):
    for agent, own in (("one", "abcd"), ("two", "pqrs")):
        for key in own:
            found(night, key, agent=agent)
    for key in "abc":
        decide(night, key, "resolve")
    assert keys(night, "admitted") == "dpq"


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
