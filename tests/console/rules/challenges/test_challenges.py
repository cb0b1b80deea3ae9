import pytest

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ChallengeRuled,
    ClaimMade,
    DefenceAccepted,
    FindingDecided,
    FindingRaised,
)
from ops_bus.ids import challenge_id, finding_id
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.inbox import inbox_of
from tests.support.timeline import Timeline

FINDING = finding_id("", "cache", "")
ASKED = challenge_id(FINDING, "critic", "Sure?")
DEFENCE = ChallengeAnswered(challenge=ASKED, text="Measured twice.")
PRESS = ChallengePressed(challenge=ASKED, text="On what?")


def challenged(severity="medium", config=""):
    night = Timeline(f'[challenges]\nanswer_within = "10m"\n{config}')
    night.agent("author", FindingRaised(title="Cache has no effect", key="cache", severity=severity))
    night.agent("critic", ChallengeRaised(target=FINDING, question="Sure?"))
    return night


@pytest.fixture
def night():
    return challenged()


def states(night):
    return night.get(Challenge, ASKED).state, night.get(Finding, FINDING).state


def test_a_challenge_holds_the_finding_past_the_nights_end_and_reaches_its_author(night):
    assert [message.about for message in inbox_of(night.world, "author").messages] == [ASKED]
    night.end_night()
    assert states(night) == ("open", "held")


def test_an_author_cannot_challenge_itself_and_only_the_parties_speak(night):
    assert "its own" in night.agent("author", ChallengeRaised(target=FINDING, question="Really?"))
    assert "only author" in night.agent("critic", DEFENCE)
    assert "only critic" in night.agent("author", DefenceAccepted(challenge=ASKED))


def test_conceding_withdraws_the_finding_and_an_echo_does_not_bring_it_back(night):
    night.agent(
        "author", ChallengeAnswered(challenge=ASKED, concede=True), FindingRaised(title="x", key="cache")
    )
    assert states(night) == ("conceded", "withdrawn")


def test_an_accepted_defence_lets_the_finding_compete_again_and_cannot_be_asked_twice(night):
    night.agent("author", DEFENCE)
    assert states(night) == ("answered", "held")
    night.agent("critic", DefenceAccepted(challenge=ASKED))
    assert "already" in night.agent("critic", ChallengeRaised(target=FINDING, question="Sure?"))
    assert states(night) == ("dropped", "admitted")


def test_a_second_defence_not_accepted_is_disputed_and_there_is_no_third(night):
    for _ in range(2):
        night.agent("author", DEFENCE)
        night.agent("critic", PRESS)
    assert "is disputed" in night.agent("author", DEFENCE)
    night.wait("1h")
    assert states(night) == ("disputed", "held")


@pytest.mark.parametrize("said", [[], [ChallengeAnswered(challenge=ASKED, text=" \n")], [DEFENCE]])
def test_silence_or_a_blank_answer_on_either_side_is_unanswered_never_agreed(night, said):
    night.agent("author", *said)
    night.deliver("ops.log.agent.author", b"\x81\xa4type\xb2challenge_answered")
    night.wait(599)
    assert states(night)[0] != "unanswered"
    night.wait(1)
    assert states(night) == ("unanswered", "held")


@pytest.mark.parametrize(
    ("winner", "outcome"), [("author", ("overruled", "admitted")), ("challenger", ("upheld", "withdrawn"))]
)
def test_the_operator_may_rule_at_any_time(night, winner, outcome):
    night.operator(ChallengeRuled(challenge=ASKED, winner=winner))
    assert (states(night), inbox_of(night.world, "author").messages) == (outcome, ())


def test_a_critical_or_filed_finding_is_only_marked():
    for night, state in (
        (challenged("critical"), "filed"),
        (challenged("critical", "[findings]\ncap = 0"), "waiting"),
    ):
        assert (states(night), night.get(Finding, FINDING).challenges) == (("open", state), 1)


def test_a_finding_is_held_until_its_last_challenge_is_settled(night):
    night.agent("other", ChallengeRaised(target=FINDING, question="And here?"))
    night.operator(ChallengeRuled(challenge=ASKED, winner="author"))
    assert states(night) == ("overruled", "held")


def test_dismissing_the_finding_makes_its_challenge_moot(night):
    night.operator(FindingDecided(finding=FINDING, decision="dismiss"))
    assert states(night) == ("moot", "dismissed")


def test_one_agent_cannot_bury_the_others_work(night):
    refusals = [night.agent("critic", ChallengeRaised(target=FINDING, question=f"{n}?")) for n in range(5)]
    assert refusals[:4] == [None] * 4
    assert "challenges.max_open" in refusals[4]


def test_challenges_that_open_by_themselves_use_up_nobodys_limit():
    night = Timeline("[challenges]\nmax_open = 1")
    for agent, value in (("critic", 400), ("stats", 37)):
        night.wait(1)
        night.agent(agent, ClaimMade(key="visitors", value=value, method=agent, counts="People"))
    (automatic,) = night.rows(Challenge)
    night.agent("shop", FindingRaised(title="Slow", key="slow"))
    night.agent(automatic.by, ChallengeRaised(target=finding_id("", "slow", ""), question="Sure?"))
    assert [each.by for each in night.rows(Challenge)] == [automatic.by] * 2
