import re
import sys
import time
from types import SimpleNamespace

import msgspec
import psutil
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from ops_bus.config.file import BadConfig, parse_config
from ops_bus.events.findings import ChallengeAnswered, ChallengeRaised, FindingRaised
from ops_bus.ids import challenge_id, finding_id
from ops_console.destinations import github as github_module
from ops_console.destinations.contract import MAX_GROUP, Overtaken, Undelivered, filed_finding
from ops_console.destinations.github import GitHubIssues
from ops_console.destinations.issue_edits import body_after, is_own_title, sealed
from ops_console.destinations.issue_text import MAX_TITLE, body_of, marker, title_of
from ops_console.destinations.programs import file_by_command
from ops_console.destinations.tracker import Errand, carry_out
from ops_console.destinations.web import post_finding
from ops_console.rules.notify.rows import Delivery, Parcel
from tests.support.github import GitHub
from tests.support.processes import eventually
from tests.support.timeline import Timeline
from tests.support.web import Inbox

MAX_BODY = 65_536  # GitHub's limit.


@pytest.fixture(scope="module")
def finding():
    timeline, target = (
        Timeline('[review]\nreviewer = "cold"', start=time.time()),
        finding_id("", "checkout", ""),
    )
    timeline.agent("scout", FindingRaised(title="Checkout is down", key="checkout", evidence="HTTP 500"))
    timeline.agent("critic", ChallengeRaised(target=target, question="Only for bots?"))
    timeline.agent(
        "scout", ChallengeAnswered(challenge=challenge_id(target, "critic", "Only for bots?"), text="No")
    )
    timeline.agent(
        "probe", FindingRaised(title="Cannot pay", key="checkout", severity="critical", evidence="Seen")
    )
    (parcel,) = timeline.rows(Parcel, parent=timeline.get(Parcel, f"{target}.1").night)
    return filed_finding(timeline.record, parcel)


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(github_module, "BETWEEN_WRITES", 0)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    with GitHub() as server:
        yield server


async def file(github, finding, timeout=20, still_ours=lambda: True, **settings):
    filing = replace(parse_config(github.toml()).filing, **settings)
    delivery = Delivery(id="d", parcel=finding.delivery_key, about=finding.id, destination="github")
    async with GitHubIssues(filing, timeout, still_ours) as issues:
        return await carry_out(issues, Errand(delivery, finding, [], ""), publish=None)


async def test_an_issue_carries_evidence_sightings_and_challenges(github, finding):
    receipt = await file(github, finding, github_labels=("night",))
    (issue,) = github.issues
    assert (receipt.url, receipt.issue) == (issue["html_url"], issue["id"])
    assert (issue["title"], issue["labels"]) == ("Cannot pay", [{"name": "night"}])
    for words in (
        "HTTP 500",
        "2 in all",
        "Checkout is down",
        "critic asks: Only for bots?",
        "scout defends: No",
    ):
        assert words in issue["body"]
    assert "Its review had not finished" in issue["body"]


async def test_an_issue_whose_answer_was_lost_is_found_again_closed_unlabelled_and_pages_back(
    github, finding
):
    github.may_push = False
    github.fail_next_writes("answer_lost")
    with pytest.raises(Undelivered, match="no answer"):
        await file(github, finding, github_labels=("night",))
    github.close(github.issues[0])
    for number in range(250):
        github.add(f"Somebody's issue {number}")
    assert (await file(github, finding)).issue == github.issues[0]["id"]
    assert len(github.issues) == 251


async def test_a_key_quoted_in_another_issue_or_a_pull_request_is_not_the_issue(github, finding):
    github.add("Quotes it", f"See {marker(finding.delivery_key)}")
    github.add("Fixes it", marker(finding.delivery_key), pull_request={})
    assert (await file(github, finding)).issue == github.issues[2]["id"]


async def test_a_service_that_loses_the_lead_during_its_look_creates_nothing(github, finding):
    with pytest.raises(Overtaken):
        await file(github, finding, still_ours=lambda: not github.requests)
    assert not github.issues


async def test_a_renamed_repository_is_followed(github, finding):
    github.renamed = True
    assert (await file(github, finding)).issue == (await file(github, finding)).issue
    assert len(github.issues) == 1


@pytest.mark.parametrize("fault", ["primary_limit", "secondary_limit"])
async def test_a_rate_limit_says_how_long_to_wait(github, finding, fault):
    github.fail_next_writes(fault)
    with pytest.raises(Undelivered, match="rate limit") as refusal:
        await file(github, finding)
    assert 1 <= refusal.value.wait <= 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"github_token": "wrong"}, "401 Bad credentials; check filing.github_token"),
        ({"github_token": ""}, "there is no token"),
        ({"github_token": "two\nlines"}, "holds a character that it may not$"),
        ({"github_repo": "acme/typo"}, "404 Not Found; check filing.github_repo"),
    ],
)
async def test_a_refusal_names_the_setting_to_fix(github, finding, settings, cause):
    with pytest.raises(Undelivered, match=cause):
        await file(github, finding, **settings)


hostile = st.lists(
    st.sampled_from(
        ["@octocat", " @acme/all", "```", "`", "\n", "\r", "#1", "<img src=x>", "[a](b)", "~~~", "\x1b"]
    )
).map("".join)


@given(hostile, hostile)
@example("", sealed(marker("f-forged.1")))
@example("@a " * 9000, "`" * 200_000)
def test_agent_text_in_an_issue_mentions_nobody_stays_in_its_block_and_fits(finding, title, evidence):
    seen = [replace(each, title=title, evidence=evidence, run=title) for each in finding.latest_sightings]
    finding = replace(
        finding, title="x" + title, evidence=evidence, scope=title, key=title, latest_sightings=seen
    )
    member = SimpleNamespace(id=finding.id, severity="low", title=title + evidence)
    body = body_of(replace(finding, group=[member] * MAX_GROUP, group_size=500))
    assert body_after(sealed(body), "new") == sealed("new") and is_own_title(title_of(finding), body)
    assert len(sealed(body)) <= MAX_BODY and 0 < len(title_of(finding)) <= MAX_TITLE
    assert not re.search(r"(?<!\w)@\w", f"{title_of(finding)} {body}")
    outside = "".join(token.content for token in MarkdownIt().parse(body) if token.type != "fence")
    assert not re.search(r"@|#1|<img|\[a|~~~", outside)
    assert outside.endswith("unless it turns worse.")


async def test_a_webhook_gets_the_finding_and_its_key(finding):
    with Inbox() as inbox:
        await post_finding(f"{inbox.url}/secret", finding, 20)
        inbox.status, inbox.headers = 429, {"retry-after": 7}
        with pytest.raises(Undelivered, match=r"^HTTP 429 Too Many Requests$") as refusal:
            await post_finding(f"{inbox.url}/secret", finding, 20)
    (request,) = inbox.accepted
    assert request.headers["idempotency-key"] == request.json["delivery_key"] == f"{finding.id}.1"
    assert refusal.value.wait == 7


async def test_a_command_reads_the_finding_and_may_print_where_it_went(finding, home):
    receipt = await file_by_command(
        home, ["sh", "-c", "cat > got; echo; echo https://tracker.test/7"], finding, 20
    )
    assert receipt.url == "https://tracker.test/7"
    assert msgspec.json.decode((home.folder / "got").read_bytes()) == msgspec.to_builtins(finding)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["no-such-program"], "cannot start"),
        ([sys.executable, "-c", "exit('full')"], "exit status 1: full"),
    ],
)
async def test_a_command_that_fails_says_why(finding, home, argv, cause):
    with pytest.raises(Undelivered, match=cause):
        await file_by_command(home, argv, finding, 20)


async def test_a_command_that_hangs_is_killed_with_its_children(finding, home):
    with pytest.raises(Undelivered, match="time-out of 1s"):
        await file_by_command(home, ["sh", "-c", "sleep 600 & echo $! > pid; wait"], finding, 1)
    child = int((home.folder / "pid").read_text())
    eventually(lambda: not _is_running(child))


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_address_with_an_impossible_port_is_refused_without_being_quoted():
    with pytest.raises(BadConfig, match="deadman_url has a host or port") as refusal:
        parse_config('[notify]\ndeadman_url = "http://127.0.0.1:99999/s3cret"')
    assert "s3cret" not in str(refusal.value)
