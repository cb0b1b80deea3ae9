import pytest

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_bus.config.schema import Config
from ops_bus.events.findings import ChallengeRaised, ReviewAbandoned, ReviewPassed, ReviewTaken
from ops_bus.events.runs import LegEnded, LegStarted, ToolUsed, TurnTaken
from ops_bus.events.turns import Turn
from ops_console.rules.challenges.rows import Review
from ops_console.rules.inbox import inbox_of
from tests.support.findings import AT_ONCE, decide, found, id_of, keys
from tests.support.timeline import Timeline

BY_INBOX = '[review]\nreviewer = "critic"\n'
STARTED = BY_INBOX + "afresh = true\n"
REVIEW = Review.id_of(id_of("a"), 1)
VERDICT = ("Bash", {"command": f'ops-console reviews pass {REVIEW} --checked "ls -l; 0 bytes"'}, "passed")


def under_review(night):
    return sorted(each.title[-1] for each in night.rows(Review, state="pending"))


@pytest.mark.parametrize("config", [BY_INBOX, STARTED])
def test_only_what_has_a_slot_is_reviewed(config):
    night = Timeline(config + "[findings]\ncap = 2")
    for key, severity in zip("abcdefg", ["low"] * 3 + ["medium"] * 2 + ["high", "low"], strict=True):
        found(night, key, severity)
    assert (under_review(night), len(night.rows(Review))) == (["d", "f"], 2)
    assert len(inbox_of(night.world, "critic").messages) == (2 if config == BY_INBOX else 0)
    decide(night, "f", "dismiss")
    assert under_review(night) == ["d", "e"]


def test_a_group_is_reviewed_once():
    night = Timeline(STARTED)
    for key in "abc":
        found(night, key, evidence="IOError: bad block")
    night.agent("critic", ReviewPassed(review=REVIEW, checked="Read the block."))
    decide(night, "a", "resolve")
    assert (keys(night, "admitted"), len(night.rows(Review))) == ("b", 1)


def test_the_reviewer_refutes_any_number_and_none_of_them_is_filed_even_at_once():
    night = Timeline(STARTED + AT_ONCE + "[challenges]\nmax_open = 1")
    for key in "abcdefg":
        found(night, key)
    for key in "bcdefg":
        assert night.agent("critic", ChallengeRaised(target=id_of(key), question="It works for me.")) is None
    assert (keys(night, "held"), keys(night, "filed")) == ("bcdefg", "")
    night.agent("critic", ReviewPassed(review=REVIEW, checked="curl gives 500"))
    assert keys(night, "filed") == "a"


def test_at_once_waits_neither_for_a_crashed_reviewer_nor_with_a_critical_finding():
    night = Timeline(STARTED + AT_ONCE)
    found(night, "a")
    found(night, "z", "critical")
    assert keys(night, "filed") == "z"
    night.agent("critic", ReviewAbandoned(review=REVIEW, reason="exited 139"))
    assert keys(night, "filed") == "az"


@pytest.mark.parametrize(
    "checked", ["WHAT YOU RAN", "<what I ran>", "n/a", "LGTM!", "Looks right to me.", "..."]
)
def test_a_pass_must_name_a_check(checked):
    night = Timeline(STARTED)
    found(night, "a")
    assert "names no check" in night.agent("critic", ReviewPassed(review=REVIEW, checked=checked))
    assert night.get(Review, REVIEW).state == "pending"


def turn(*calls):
    intake = Intake(Config())
    used = [ToolUsed(run="r", call=intake.call(Call(*call))) for call in calls]
    asked = tuple(intake.call(Call(name, args, None)) for name, args, *_ in calls)
    return [TurnTaken(run="r", turn=Turn(kind="tools", tools=asked)), *used]


@pytest.mark.parametrize("pass_comes", ["first", "between", "last"])
@pytest.mark.parametrize(
    ("events", "state"),
    [
        ([], "passed"),
        (turn(("Read", {"file_path": "backup.tar"}, "empty"), VERDICT), "passed"),
        (turn(("Bash", {"command": "pytest -q"}, "1 failed", True), VERDICT), "passed"),
        (turn(("Bash", {"command": f"ls -l && {VERDICT[1]['command']}"}, "0 bytes")), "passed"),
        (turn(("fetch", {"page": "/"}, None))[:1], "passed"),
        (turn(VERDICT), "not_reviewed"),
        (turn(("mcp__ops-console__ops_pass_review", {}, "ok"), ("TodoWrite", {}, "ok")), "not_reviewed"),
        (turn(("Bash", {"command": "echo checked"}, "checked"), VERDICT), "not_reviewed"),
        (turn(("Bash", {"command": "ls"}, "This command requires approval", True), VERDICT), "not_reviewed"),
        ([TurnTaken(run="r", turn=Turn(kind="text"))], "not_reviewed"),
    ],
)
def test_a_watched_reviewer_that_ran_nothing_has_reviewed_nothing(events, state, pass_comes):
    night = Timeline(STARTED)
    found(night, "a")
    night.sidecar("host", ReviewTaken(review=REVIEW))
    parts = [[LegStarted(run="r"), *events], [LegEnded(run="r", outcome="done")]]
    verdict = [
        ReviewPassed(review=REVIEW, checked="ls -l", run="r"),
        ReviewAbandoned(review=REVIEW, reason="over"),
    ]
    parts.insert(["first", "between", "last"].index(pass_comes), verdict)
    for part in parts:
        night.agent("critic", *part)
        assert night.get(Review, REVIEW).state in ("pending", state)
    assert night.get(Review, REVIEW).state == state
