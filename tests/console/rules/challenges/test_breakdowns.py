"""A reviewer that does not work needs a person, once."""

import pytest

from ops_bus.events.findings import ChallengeRaised, ReviewAbandoned, ReviewPassed
from ops_bus.events.runs import LegEnded, LegStarted, TurnTaken
from ops_bus.events.turns import Turn
from ops_bus.events.watch import IncidentAcknowledged
from ops_console.rules.challenges.rows import Review
from tests.support.findings import decide, found, id_of
from tests.support.timeline import Timeline, incidents

CONFIG = '[findings]\ncap = 9\n[review]\nreviewer = "critic"\nafresh = true\nwithin = "5m"\n'


@pytest.fixture
def night():
    return Timeline(CONFIG)


def asked(night, key):
    found(night, key)
    return Review.id_of(id_of(key), 1)


def miss(night, keys, outcome="done", *, ends_late=False):
    for key in keys:
        end = LegEnded(run=key, outcome=outcome, reason="Invalid API key" if outcome == "failed" else "")
        word = ReviewAbandoned(review=asked(night, key), reason="no verdict", run=key)
        night.agent("critic", LegStarted(run=key), *([word, end] if ends_late else [end, word]))


def fail_to_start(night, keys):
    for key in keys:
        night.agent("critic", ReviewAbandoned(review=asked(night, key), reason="no codex", cannot_start=True))


def states(night):
    return sorted(each.state for each in incidents(night, "broken_reviewer"))


def test_a_reviewer_that_cannot_start_is_one_incident_at_once(night):
    fail_to_start(night, "a")
    assert states(night) == ["open"]
    fail_to_start(night, "bcd")
    (incident,) = incidents(night, "broken_reviewer")
    assert (incident.reason, incident.agent, incident.occurrences) == ("no codex", "critic", 4)


@pytest.mark.parametrize("verdict", ["pass", "challenge"])
def test_the_third_miss_in_a_row_is_an_incident_until_a_verdict(night, verdict):
    miss(night, "ab")
    assert states(night) == []
    miss(night, "cd")
    assert states(night) == ["open"]
    passed = ReviewPassed(review=asked(night, "e"), checked="curl gives 500")
    night.agent(
        "critic", passed if verdict == "pass" else ChallengeRaised(target=id_of("e"), question="Why?")
    )
    night.agent("critic", ReviewAbandoned(review=passed.review, reason="over"))
    miss(night, "fg")
    assert states(night) == ["cleared"]


def test_silences_and_passes_that_checked_nothing_are_misses(night):
    passed = ReviewPassed(review=asked(night, "a"), checked="ls -l", run="r")
    turn = TurnTaken(run="r", turn=Turn(kind="text"))
    night.agent("critic", LegStarted(run="r"), turn, passed, LegEnded(run="r", outcome="done"))
    asked(night, "b")
    asked(night, "c")
    night.wait("6m")
    assert states(night) == ["open"]


def test_a_review_whose_finding_went_first_is_no_miss(night):
    for key in "abc":
        review = asked(night, key)
        decide(night, key, "dismiss")
        night.agent("critic", ReviewAbandoned(review=review, reason="no verdict"))
    assert states(night) == []


@pytest.mark.parametrize("ends_late", [False, True])
def test_a_failed_run_gives_the_cause_and_the_only_incident(night, ends_late):
    miss(night, "ab")
    miss(night, "cd", "failed", ends_late=ends_late)
    assert night.get(Review, Review.id_of(id_of("d"), 1)).reason == "no verdict: Invalid API key"
    assert set(states(night)) <= {"closed"}
    miss(night, "e")  # The failure is over, and there is still no verdict.
    assert states(night).count("open") == 1


def test_acknowledging_that_it_cannot_start_hides_no_later_trouble(night):
    fail_to_start(night, "a")
    night.operator(IncidentAcknowledged(incident=incidents(night, "broken_reviewer")[0].id))
    miss(night, "bcd")
    assert states(night) == ["closed", "open"]


def test_it_clears_when_reviews_are_turned_off(night):
    fail_to_start(night, "a")
    night.configure("")
    assert states(night) == ["cleared"]
