import pytest

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengeRaised,
    ClaimMade,
    FindingDecided,
    FindingRaised,
    FindingSplit,
    ReviewAbandoned,
    ReviewPassed,
    ReviewTaken,
)
from ops_bus.ids import claim_id, finding_id
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.inbox import inbox_of
from tests.support.timeline import Timeline

BY_LOG = claim_id("", "visitors", "log")


def claim(night, value, method="log", agent="stats"):
    night.wait(1)
    return night.agent(
        agent, ClaimMade(key="visitors", value=value, method=method, counts="People", run="r-9")
    )


def states(night, kind):
    return [row.state for row in night.rows(kind)]


@pytest.fixture
def reviewed():
    night = Timeline('[review]\nreviewer = "critic"\nwithin = "5m"')
    claim(night, 400)
    return night


def test_a_claim_must_say_what_it_counts():
    assert "counts" in Timeline().agent("stats", ClaimMade(key="k", value=1, method="m", counts=" "))


def test_a_revision_keeps_the_history_and_a_repeat_is_none():
    night = Timeline()
    for value in (400, 400, 37):
        claim(night, value)
    assert [revision.value for revision in night.rows(Revision)] == [400, 37]
    assert night.get(Claim, BY_LOG).value == 37


def test_methods_that_disagree_open_one_challenge_which_lapses_once_they_agree():
    night = Timeline()
    claim(night, 400)
    claim(night, 410, "analytics", "seo")
    assert states(night, Challenge) == []
    claim(night, 37, "analytics", "seo")
    claim(night, 38, "analytics", "seo")
    assert [(each.by, each.author, each.state) for each in night.rows(Challenge)] == [
        ("stats", "seo", "open")
    ]
    claim(night, 38)
    assert (states(night, Challenge), states(night, Claim)) == (["moot"], ["standing"] * 2)


def test_a_conceded_claim_is_withdrawn_until_it_is_revised(reviewed):
    reviewed.agent("critic", ChallengeRaised(target=BY_LOG, question="Bots?"))
    assert (states(reviewed, Claim), states(reviewed, Review)) == (["challenged"], ["challenged"])
    reviewed.agent("stats", ChallengeAnswered(challenge=reviewed.rows(Challenge)[0].id, concede=True))
    assert states(reviewed, Claim) == ["withdrawn"]
    claim(reviewed, 37)
    assert (states(reviewed, Claim), states(reviewed, Review)) == (["standing"], ["challenged", "pending"])


def test_the_reviewer_sees_the_statement_and_evidence_but_no_way_to_the_authors_run(reviewed):
    (message,) = inbox_of(reviewed.world, "critic").messages
    assert "> visitors = 400\n> Method: log" in message.text
    assert "r-9" not in message.text


def test_only_the_reviewers_word_passes_a_review_and_a_revision_is_reviewed_again(reviewed):
    passed = ReviewPassed(review=Review.id_of(BY_LOG, 1), checked="Counted again.")
    assert "is for critic" in reviewed.agent("stats", passed)
    reviewed.agent("critic", passed, ReviewAbandoned(review=passed.review, reason="exited"))
    claim(reviewed, 37)
    assert states(reviewed, Review) == ["passed", "pending"]


def test_a_silent_or_crashed_reviewer_is_never_approval(reviewed):
    reviewed.wait("5m")
    reviewed.agent("scout", FindingRaised(title="Slow"))
    reviewed.agent("critic", ReviewAbandoned(review=reviewed.rows(Review)[1].id, reason="exited 139"))
    assert states(reviewed, Review) == ["not_reviewed"] * 2


def test_the_first_sidecar_to_offer_gets_the_review(reviewed):
    for name in ("one", "two"):
        reviewed.sidecar(name, ReviewTaken(review=Review.id_of(BY_LOG, 1)))
    assert reviewed.rows(Review)[0].sidecar == "one"


def test_a_disagreement_lapses_when_the_other_claim_is_withdrawn():
    night = Timeline()
    claim(night, 400)
    claim(night, 37, "analytics", "seo")
    night.agent("critic", ChallengeRaised(target=BY_LOG, question="Bots?"))
    (objection,) = night.rows(Challenge, parent=BY_LOG)
    night.agent("stats", ChallengeAnswered(challenge=objection.id, concede=True))
    assert sorted(states(night, Challenge)) == ["conceded", "moot"]
    assert states(night, Claim) == ["withdrawn", "standing"]


def test_a_finding_reopened_in_other_words_or_split_off_is_reviewed(reviewed):
    first, twin = (finding_id("", "", title) for title in ("Page is slow", "The page is slow!"))
    reviewed.agent("scout", FindingRaised(title="Page is slow"))
    reviewed.operator(FindingDecided(finding=first, decision="resolve"))
    reviewed.agent("scout", FindingRaised(title="The page is slow!"))
    assert reviewed.get(Review, Review.id_of(first, 2)).state == "pending"
    assert not reviewed.rows(Review, parent=twin)
    reviewed.operator(FindingSplit(finding=twin))
    assert reviewed.get(Review, Review.id_of(twin, 1)).state == "pending"


def test_a_brief_names_the_scope_and_says_when_the_inbox_cut_it(reviewed):
    reviewed.wait(1)
    reviewed.agent("scout", FindingRaised(title="Slow", scope="shop", evidence="x" * 5000))
    brief = inbox_of(reviewed.world, "critic").messages[-1].text
    assert "> Slow\n> Scope: shop\n> xxx" in brief
    assert brief.endswith(f"findings show {finding_id('shop', '', 'Slow')}` has the rest.)")


@pytest.mark.parametrize(("other", "challenges"), [("410", 0), (400.0, 0), ("900", 1), ("many", 1)])
def test_a_number_sent_as_text_is_compared_as_a_number(other, challenges):
    night = Timeline()
    claim(night, "400")
    claim(night, other, "analytics", "seo")
    assert len(night.rows(Challenge)) == challenges


@pytest.mark.parametrize(
    ("text", "number", "challenges"),
    [
        ("4,120", 4120, 0),
        ("-1\u202f204\u202f120.50", -1204120.5, 0),
        (".5", 0.5, 0),
        ("4,120", 4.12, 1),
        ("0,120", 120, 1),
        ("41,20", 4120, 1),
    ],
)
def test_marks_between_thousands_make_no_difference(text, number, challenges):
    night = Timeline()
    claim(night, number)
    claim(night, text, "analytics", "seo")
    assert len(night.rows(Challenge)) == challenges
