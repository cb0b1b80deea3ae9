import json

import pytest

from ops_agents.intake import Intake
from ops_agents.jobs.sensors import read_output
from ops_bus.config.schema import Config
from tests.support.commands import cli
from tests.support.web import ScriptedServer


@pytest.fixture
def github():
    with ScriptedServer() as server:
        yield server


def page(numbers, cursor=None, withheld=(None,)):
    nodes = [{"number": n, "title": f'Fix "{n}"', "url": f"u/{n}", "isDraft": n == 2} for n in numbers]
    info = {"hasNextPage": cursor is not None, "endCursor": cursor}
    return 200, {"data": {"repository": {"pullRequests": {"nodes": [*nodes, *withheld], "pageInfo": info}}}}


def sense(github, *answers, token="test-token", repositories=("acme/site",)):
    github.script = list(answers)
    url = f"{github.url}/graphql"
    environment = {"GITHUB_TOKEN": token, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    return cli("sensors", "github-prs", *repositories, "--url", url, status=None, env=environment)


def test_every_page_is_read_with_variables_and_drafts_are_left_out(github):
    output = sense(github, page([1, 2], "c1"), page([3], "c2"), page([4])).stdout
    events, error = read_output(output, Intake(Config()), lambda fields: fields)
    assert ([event.key for event in events], error) == (["acme/site#1", "acme/site#3", "acme/site#4"], "")
    assert events[0].once
    assert [request.json["variables"] for request in github.requests] == [
        {"owner": "acme", "name": "site", "after": after} for after in (None, "c1", "c2")
    ]
    assert "acme" not in github.requests[0].json["query"]
    assert github.requests[0].headers["authorization"] == "Bearer test-token"


def test_the_list_is_complete_only_if_every_repository_was_read_whole(github):
    def is_complete(*answers):
        return "scan_complete" in sense(github, *answers, repositories=("acme/site", "acme/api")).stdout

    whole = page([], withheld=())
    assert is_complete(whole, whole)
    assert not is_complete(page([1]), whole)
    assert not is_complete((502, {}), whole)


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(401, {"message": "Bad credentials"})], "HTTP 401"),
        ([(200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]})], "rate limit"),
        ([(200, {"data": {"repository": None}})], "no such repository"),
        ([(200, ["unexpected"])], "not what GitHub sends"),
        ([page([], "same"), page([], "same")], "no new cursor"),
    ],
)
def test_a_failed_query_is_an_error_and_spares_the_other_repositories(github, answers, cause):
    result = sense(github, *answers, page([7]), repositories=("acme/site", "acme/api"))
    assert (result.exit_code, json.loads(result.stdout)["key"]) == (1, "acme/api#7")
    assert cause in result.stderr


@pytest.mark.parametrize("token", [None, " "])
def test_without_a_token_nothing_is_sent(github, token):
    result = sense(github, token=token)
    assert (result.exit_code, github.requests) == (2, [])
    assert "GITHUB_TOKEN" in result.stderr
