import pytest

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengeRaised,
    FindingRaised,
    FindingResolved,
    ScanCompleted,
)
from ops_bus.events.runs import LegStarted
from ops_bus.events.tasks import LeaseBid, SensorBid, SensorRan, TaskAdded
from ops_bus.ids import challenge_id
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Parcel
from ops_console.rules.tasks.rows import Task
from tests.support.findings import AT_ONCE, decide, finding, found, id_of, keys, run, said
from tests.support.timeline import SLOW, Timeline


@pytest.fixture
def night():
    return Timeline(SLOW)


def scan(night, name, listed, **options):
    run(night, name, *(said(key, run=name) for key in listed), ScanCompleted(run=name), **options)


def test_an_agent_resolves_by_key_id_or_title_and_an_unknown_key_is_no_error(night):
    for key in "abc":
        found(night, key)
    night.agent("scout", FindingRaised(title="No key here"))
    for name in ("a", id_of("b"), "no key  here", "never raised"):
        assert night.agent("fixer", FindingResolved(key=name)) is None
    night.agent("fixer", FindingResolved(key="c", scope="other"))
    assert [each.key for each in night.rows(Finding) if each.state != "resolved"] == ["c"]


def test_a_complete_scan_resolves_only_its_agents_others_in_its_scope(night):
    scan(night, "r1", "abcd")
    found(night, "c", agent="other")
    found(night, "x", scope="elsewhere")
    decide(night, "d", "dismiss")
    scan(night, "r2", "a")
    assert keys(night, "resolved") == "b"


def test_a_run_id_that_is_used_again_is_another_scan(night):
    for listed in ("ab", "a"):
        night.sleep("2h")
        scan(night, "nightly", listed)
    assert keys(night, "resolved") == "b"


def test_scans_that_overlap_do_not_resolve_what_the_other_has_just_seen(night):
    night.agent("scout", said("a", scan="one"), said("a", scan="two"), ScanCompleted(scan="one"))
    assert keys(night, "admitted") == "a"


def test_one_analysers_scan_says_nothing_of_anothers_findings(night):
    night.agent(
        "lint", said("a", tool="ruff"), said("b", tool="bandit"), ScanCompleted(scan="s", tools=("ruff",))
    )
    assert keys(night, "resolved") == "a"


def test_a_scan_that_names_no_run_resolves_nothing(night):
    found(night, "a")
    assert "names no run" in night.agent("scout", ScanCompleted())
    assert keys(night, "admitted") == "a"


def test_a_finding_that_arrives_after_the_end_of_its_own_scan_stands(night):
    scan(night, "r1", "a")
    run(night, "r2", ScanCompleted(run="r2"), said("a", run="r2"))
    assert keys(night, "admitted") == "a"


SAME = {"title": "A disk is full", "evidence": "df shows 100%"}


@pytest.mark.parametrize(("gone", "left"), ["ab", "ba"])
def test_of_two_merged_keys_that_one_run_reported_each_is_resolved_alone(gone, left):
    night = Timeline(AT_ONCE)
    run(night, "r1", *(said(key, run="r1", **SAME) for key in "ab"))
    for name in ("r2", "r3"):
        run(night, name, FindingResolved(key=gone, run=name), said(left, run=name, **SAME))
        assert (keys(night, "resolved"), keys(night, "filed"), len(night.rows(Parcel))) == (gone, left, 1)


def test_a_key_that_was_made_up_anew_in_a_later_run_is_resolved_with_the_first(night):
    for key in "ab":
        run(night, key, said(key, run=key, **SAME))
    night.agent("scout", FindingResolved(key="a"))
    assert (keys(night, "resolved"), keys(night, "merged")) == ("a", "b")


def test_a_run_that_answers_a_challenge_makes_nothing_stale(night):
    for name in "12":
        run(night, name, said("a", run=name), said("b", run=name))
    for name in "34":
        night.agent("critic", ChallengeRaised(target=id_of("b"), question=name))
        run(night, name, ChallengeAnswered(challenge=challenge_id(id_of("b"), "critic", name), text="Yes."))
    assert keys(night, "admitted") == "a"


def test_a_repeated_finding_left_out_of_two_good_runs_is_stale_and_back_when_seen(night):
    run(night, "r1", said("a", run="r1"), said("b", run="r1"), said("b", run="r1"))
    run(night, "r2", said("a", run="r2"))
    run(night, "r3")
    run(night, "r4", outcome="failed")
    run(night, "r5", scope="elsewhere")
    run(night, "r6", agent="other")
    night.restart()
    assert keys(night, "admitted") == "ab"
    run(night, "r7")
    assert (keys(night, "stale"), keys(night, "admitted")) == ("a", "b")
    run(night, "r8", said("a", run="r8"))
    run(night, "r9")
    assert keys(night, "admitted") == "ab"


def test_a_filed_finding_waits_for_a_word_and_never_goes_stale():
    night = Timeline(AT_ONCE)
    for name in "1234":
        run(night, name, *[said("a", run=name)] * (name < "3"))
    assert keys(night, "filed") == "a"


@pytest.mark.parametrize(
    ("severity", "later", "filings"), [("medium", "1m", 1), ("high", "1m", 2), ("medium", "7h", 2)]
)
def test_a_run_that_began_before_the_fix_reopens_only_with_worse_or_much_later_news(severity, later, filings):
    night = Timeline(AT_ONCE + SLOW)
    found(night, "a")
    night.agent("scout", LegStarted(run="early"))
    decide(night, "a", "resolve")
    night.sleep(later)
    found(night, "a", severity, run="early")
    assert len(night.rows(Parcel)) == filings
    run(night, "late", said("a", run="late"))
    assert (finding(night, "a").state, len(night.rows(Parcel))) == ("filed", 2)


SENSOR = '[sensors.disk]\nevery = "1m"\n[workers.fixer]\n'


def sense(night, bid, *events, error=""):
    night.wait("1m")
    night.sidecar("host", SensorBid(sensor="disk", bid=bid))
    assert night.agent("disk", *events) is None
    night.sidecar("host", SensorRan(bid=bid, error=error))


def test_a_sensors_good_runs_make_a_finding_stale_in_any_scope():
    night = Timeline(SENSOR)
    for bid in "12":
        sense(night, bid, said("a", scope="shop", scan=bid))
    sense(night, "3")
    sense(night, "4", error="exit status 1")
    assert keys(night, "stale") == ""
    sense(night, "5")
    assert keys(night, "stale") == "a"


def test_a_sensors_complete_scan_drops_its_unstarted_tasks_which_may_come_again():
    night = Timeline(SENSOR)
    begun, listed, gone = (TaskAdded(subject=name, once=True) for name in ("begun", "listed", "gone"))
    sense(night, "1", begun, listed, gone)
    night.operator(TaskAdded(subject="by hand"))
    night.sidecar("host", LeaseBid(worker="fixer", bid="lease"))
    sense(night, "2", listed, ScanCompleted(scan="2"))
    assert [each.subject for each in night.rows(Task, state="dropped")] == ["gone"]
    sense(night, "3", gone)
    assert "gone" in [each.subject for each in night.rows(Task, state="open")]
