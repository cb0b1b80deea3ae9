"""The rules and the requests together, against the stand-in for GitHub."""

import random
import re
import time

import pytest

from ops_bus.config.file import parse_config
from ops_bus.events.findings import FindingDecided, FindingsMerged, FindingSplit
from ops_bus.events.watch import DestinationFailed
from ops_console.destinations import github as github_module
from ops_console.destinations.contract import MAX_GROUP, Undelivered
from ops_console.destinations.github import GitHubIssues
from ops_console.destinations.tracker import carry_out, errand_of, report_changes
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import Delivery
from tests.support.github import BOT, PERSON, GitHub
from tests.support.tracker import Desk, id_of


class Office(Desk):
    def __init__(self, github, path):
        super().__init__(start=time.time(), path=path)
        self.github, self.path, self.since = github, path, time.time() - 60

    def issues(self):
        return GitHubIssues(parse_config(self.github.toml()).filing, 20, lambda: True)

    async def publish(self, event):
        assert self.service(event) is None

    async def work(self, after=10):
        """Makes each attempt that is due by then."""
        self.wait(after)
        while delivery := self.begin_next():
            try:
                async with self.issues() as issues:
                    result = await carry_out(issues, errand_of(self.commit(), delivery), self.publish)
            except Undelivered as error:
                result = DestinationFailed(
                    destination="github", delivery=delivery.id, error=str(error), wait=error.wait
                )
            await self.publish(result)

    async def poll(self):
        self.commit()
        async with self.issues() as issues:
            self.since = await report_changes(issues, self.path, self.since, self.publish)

    def leave_as_released(self, state, reason="delivered to github"):
        issue = self.github.issues[0]
        self.store_as_released("cart", state, reason, url=issue["html_url"], issue=issue["id"])


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(github_module, "BETWEEN_WRITES", 0)
    with GitHub() as server:
        yield server


@pytest.fixture
async def office(github, tmp_path):
    office = Office(github, tmp_path / "record.db")
    office.see_group("cart")
    await office.work()
    return office


@pytest.fixture
def issue(office, github):
    return github.issues[0]


async def test_the_issue_lists_its_group_up_to_a_limit_under_the_gravest_severity(office, issue):
    office.see_group(*(f"page {number}" for number in range(MAX_GROUP + 4)))
    office.see_group("search", severity="high")
    await office.work()
    assert "**High**" in issue["body"] and "and 5 more\n" in issue["body"]
    assert issue["body"].index("The search is down") < issue["body"].index("The page 0 is down")


@pytest.mark.parametrize("faults", [(), ("answer_lost",), (None, "answer_lost"), (None, "bad_gateway")])
async def test_worse_rewrites_the_issue_and_comments_once(office, github, issue, faults):
    github.comments[issue["id"]] += [{"body": "Me too"}] * 150
    github.fail_next_writes(*faults)
    office.see("cart", "critical", title="Nobody can pay")
    await office.work()
    office.restart()
    await office.work(60)
    assert (issue["title"], office.delivery("cart").state) == ("Nobody can pay", "tracked")
    assert ["**critical**" in each["body"] for each in github.comments[issue["id"]][150:]] == [True]


async def test_a_locked_issue_is_rewritten_without_its_comment(office, github, issue):
    issue["locked"], github.may_push = True, False
    office.see("cart", "high")
    await office.work()
    assert "**High**" in issue["body"] and office.delivery("cart").state == "tracked"


async def test_an_update_does_not_undo_a_closing_that_no_poll_has_seen(office, github, issue):
    github.close(issue)
    office.see("cart", "high")
    await office.work()
    assert (github.states(), office.states("cart")) == (["completed"], ["resolved"])


async def test_our_closing_whose_answer_was_lost_is_not_taken_for_a_decision(office, github):
    github.fail_next_writes("answer_lost")
    office.decide("cart", "dismiss")
    await office.work()
    office.decide("cart", "file")
    await office.poll()
    assert (github.states(), office.states("cart")) == (["not_planned"], ["filed"])
    await office.work(60)
    await office.poll()
    assert (github.states(), office.states("cart")) == (["open"], ["filed"])


async def test_a_list_that_lags_behind_our_closing_reopens_nothing(office, github, issue, monkeypatch):
    stale = dict(issue)
    office.decide("cart", "resolve")
    await office.work()
    monkeypatch.setattr(github, "_list", lambda url: (200, [stale], {}))
    await office.poll()
    assert office.states("cart") == ["resolved"]


async def test_a_reopening_is_seen_though_the_key_was_edited_out(office, github, issue):
    office.decide("cart", "resolve")
    await office.work()
    github.reopen(issue)
    issue["body"] = "In my own words"
    await office.poll()
    assert office.states("cart") == ["filed"]


async def test_a_stale_bot_is_overruled_by_a_sighting_and_a_person_by_nothing(office, github, issue):
    github.close(issue, "not_planned", BOT)
    await office.poll()
    office.see("cart")
    await office.work()
    assert github.states() == ["open"]
    github.close(issue, "not_planned", BOT)
    await office.poll()
    github.close(issue, "not_planned")
    office.see("cart")
    await office.work()
    assert (github.states(), office.states("cart")) == (["not_planned"], ["dismissed"])


@pytest.mark.parametrize("reason", ["duplicate", "not_planned"])
async def test_a_merged_finding_s_issue_points_to_the_other(office, github, issue, reason):
    github.reasons = [reason]
    office.see("login")
    await office.work()
    office.operator(FindingsMerged(finding=id_of("cart"), into=id_of("login")))
    await office.work()
    await office.poll()
    assert (github.states(), office.states("cart")) == ([reason, "open"], ["merged"])
    assert github.issues[1]["html_url"] in github.comments[issue["id"]][0]["body"]


async def test_an_issue_whose_creation_went_unanswered_is_closed_with_its_finding(office, github):
    github.fail_next_writes("answer_lost")
    office.see("login")
    await office.work()
    office.decide("login", "resolve")
    github.unlisted = [2]
    await office.work("10m")
    assert github.states() == ["open", "completed"]


@pytest.mark.parametrize("unlisted", [range(2, 99), [5]], ids=["behind", "out of order"])
async def test_an_issue_that_the_list_never_shows_is_found_by_its_number(office, github, unlisted):
    github.add("A question", fate="discussion")
    github.add("Spam", fate="deleted")
    github.add("A fix", pull_request={})
    github.fail_next_writes("answer_lost")
    github.unlisted = unlisted
    office.see("login")
    await office.work()
    github.add("Somebody's")
    await office.work("10m")
    assert (office.delivery("login").url, len(github.issues)) == (github.issues[4]["html_url"], 6)


@pytest.mark.parametrize("loss", ["the answer", "the service"])
async def test_the_list_is_given_ten_minutes_to_show_an_issue_whose_number_is_out_of_reach(
    office, github, loss
):
    for _ in range(10):
        github.add("A question", fate="discussion")
    github.unlisted = [12]
    office.see("login")
    if loss == "the answer":
        github.fail_next_writes("answer_lost")
        await office.work()
    else:
        begun = office.begin_next()
        async with office.issues() as issues:
            await carry_out(issues, errand_of(office.commit(), begun), office.publish)
    office.restart()
    await office.work("9m")
    github.unlisted = []
    await office.work("1m")
    assert (office.delivery("login").url, len(github.issues)) == (github.issues[11]["html_url"], 12)


async def test_a_plain_refusal_is_retried_after_the_usual_pause(office, github):
    github.has_issues = False
    office.see("login")
    await office.work()
    github.has_issues = True
    await office.work(30)
    assert office.delivery("login").url == github.issues[1]["html_url"]


async def test_a_closing_that_the_list_shows_late_is_still_seen(office, github, issue):
    await office.poll()
    github.close(issue)
    issue["updated"] -= 1800
    await office.poll()
    assert office.states("cart") == ["resolved"]


async def test_a_rewrite_keeps_a_person_s_title_and_what_they_wrote_around_the_text(office, issue):
    issue["title"] = "P1: the cart"
    issue["body"] = f"Ann is on it.\n{issue['body']}\n- [ ] Tell support".replace("\n", "\r\n")
    for severity in ("high", "critical"):
        office.see("cart", severity, title="Nobody can pay")
        await office.work()
    assert issue["title"] == "P1: the cart"
    assert issue["body"].startswith("Ann is on it.\n") and issue["body"].endswith("\n- [ ] Tell support")
    assert re.findall(r"\*\*(\w+)\*\*", issue["body"]) == ["Critical"]


async def test_text_that_a_person_edited_stays_with_the_latest_below_it(office, issue):
    issue["body"] = edited = issue["body"].replace("### Finding", "Only on Safari.\n\n### Finding")
    for severity in ("high", "critical"):
        office.see("cart", severity, title=f"The cart is {severity}")
        await office.work()
    assert issue["body"].startswith(edited) and issue["title"] == "The cart is critical"
    assert re.findall(r"\*\*(\w+)\*\*", issue["body"]) == ["Medium", "Critical"]


async def test_an_update_for_which_a_person_left_no_room_is_one_comment(office, github, issue):
    issue["body"] = log = "x" * 65_500
    github.fail_next_writes("answer_lost")
    office.see_group("search")
    await office.work("6m")
    await office.work(60)
    (comment,) = github.comments[issue["id"]]
    assert issue["body"] == log and "The search is down" in comment["body"]


async def test_a_deleted_issue_fails_nothing_and_is_made_anew_only_for_worse(office, github, issue):
    github.delete(issue)
    office.see_group("search")
    await office.work("6m")
    assert (office.delivery("cart").state, len(github.issues)) == ("delivered", 1)
    office.see("cart", "high")
    await office.work()
    assert office.delivery("cart").url == github.issues[1]["html_url"]


@pytest.mark.parametrize("trouble", ["no access", "no issues"])
async def test_a_repository_that_is_out_of_reach_is_not_a_deleted_issue(office, github, trouble, monkeypatch):
    if trouble == "no access":
        monkeypatch.setattr(github, "_refuse", lambda request: (404, {"message": "Not Found"}, {}))
    github.has_issues = False
    office.decide("cart", "resolve")
    await office.work()
    assert office.delivery("cart").state == "failing"


async def test_a_transferred_issue_is_followed(office, github, issue):
    github.transfer(issue)
    office.see("cart", "high")
    await office.work()
    office.decide("cart", "resolve")
    await office.work()
    assert (github.states(), len(github.comments[issue["id"]])) == (["completed"], 1)


async def test_another_repository_s_issue_of_that_number_is_left_alone(office, github, issue):
    issue.update(id=1, body="Somebody else's")
    office.decide("cart", "resolve")
    await office.work()
    assert (github.states(), office.delivery("cart").state) == (["open"], "delivered")


async def test_an_issue_that_the_release_tracked_is_updated_and_closed(office, github, issue):
    office.leave_as_released("tracked")
    office.see("cart", "high")
    await office.work()
    office.decide("cart", "resolve")
    await office.work()
    assert (github.states(), len(github.comments[issue["id"]])) == (["completed"], 1)


async def test_an_issue_that_the_release_left_open_is_closed_only_for_a_regression(office, github, issue):
    office.decide("cart", "resolve")
    office.leave_as_released("delivered")
    await office.poll()
    await office.work("10m")
    assert (github.states(), office.states("cart")) == (["open"], ["resolved"])
    office.see("cart")
    await office.work()
    await office.poll()
    assert (github.states(), office.states("cart")) == (["completed", "open"], ["filed"])
    assert [each.method for each in github.writes()] == ["POST", "PATCH", "POST"]
    assert issue["html_url"] in github.issues[1]["body"]


async def test_an_issue_that_the_release_left_open_is_closed_when_another_lists_its_finding(office, github):
    office.decide("cart", "resolve")
    office.leave_as_released("delivered")
    office.see_group("search")
    await office.work()
    office.see_group("cart")
    await office.work("6m")
    assert (github.states(), office.states("cart")) == (["completed", "open"], ["grouped"])


@pytest.mark.parametrize("reason", ["delivered to github", "it was closed as completed"])
async def test_an_issue_of_the_release_may_be_reopened(office, github, issue, reason):
    office.decide("cart", "resolve")
    office.leave_as_released("delivered", reason)
    github.reopen(issue)
    await office.poll()
    assert (office.states("cart"), office.delivery("cart").state) == (["filed"], "tracked")


async def test_a_poll_is_one_request_beside_thousands_of_closed_issues(office, github):
    for number in range(3000):
        github.add(f"Old {number}", state="closed", updated=time.time() - 7200)
    github.requests.clear()
    await office.poll()
    await office.poll()
    assert len(github.requests) == 2


def act_at_random(office, github, dice):
    key, other = dice.sample(["cart", "search", "login", "mail"], 2)
    issue = dice.choice(github.issues)
    match dice.randrange(9):
        case 0 | 1 | 2:
            cause = "the database refuses connections" if key != "mail" else ""
            office.see(key, dice.choice(["low", "medium", "high"]), cause=cause)
        case 3 | 4:  # Some of the operator's words are refused, as they should be.
            decision = dice.choice(["resolve", "dismiss", "file"])
            office.operator(
                FindingDecided(finding=id_of(key), decision=decision, with_group=dice.random() < 0.5)
            )
        case 5:
            merged = FindingsMerged(finding=id_of(key), into=id_of(other))
            office.operator(dice.choice([merged, FindingSplit(finding=id_of(key))]))
        case 6 | 7 if issue["state"] == "open":
            github.close(issue, dice.choice(["completed", "not_planned"]), dice.choice([PERSON, BOT]))
        case 6 | 7:
            github.reopen(issue)
        case 8:
            github.fail_next_writes(dice.choice(["answer_lost", "bad_gateway"]))


@pytest.mark.parametrize("seed", range(40, 48))
async def test_after_any_mix_of_acts_the_open_issues_are_those_of_the_filed_findings(office, github, seed):
    dice = random.Random(seed)
    for _ in range(40):
        act_at_random(office, github, dice)
        if dice.random() < 0.4:
            await (office.work() if dice.random() < 0.6 else office.poll())
    github.fail_next_writes()
    for _ in range(2):
        await office.poll()
        await office.work("11m")
    filed = [office.get(Delivery, f"{each.parcel}/github") for each in office.rows(Finding, state="filed")]
    open_links = [each["html_url"] for each in github.issues if each["state"] == "open"]
    assert sorted(open_links) == sorted(each.url for each in filed if not each.is_shelved)
    assert {each.state for each in office.world.open(Delivery)} <= {"tracked"}
