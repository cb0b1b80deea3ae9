"""A built-in sensor: reads open pull requests from GitHub's GraphQL API."""

from collections.abc import Iterator

import httpx
import msgspec
from msgspec import Struct

from ops_bus.events.tasks import MAX_SUBJECT, TaskAdded

MAX_PAGES = 100
TIMEOUT = 30.0

QUERY = """
query OpenPullRequests($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: [OPEN], first: 100, after: $after) {
      nodes { number title url isDraft }
      pageInfo { hasNextPage endCursor }
    }
  }
}
"""


class GitHubError(Exception):
    """The pull requests could not be read."""


class PullRequest(Struct, rename="camel"):
    number: int
    title: str
    url: str
    is_draft: bool


class _PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class _Page(Struct, rename="camel"):
    nodes: list[PullRequest | None]
    page_info: _PageInfo


class _Repository(Struct, rename="camel"):
    pull_requests: _Page


class _Data(Struct):
    repository: _Repository | None = None


class _Message(Struct):
    message: str


class _Answer(Struct):
    data: _Data | None = None
    errors: list[_Message] = []


def open_pull_requests(url: str, token: str, repository: str) -> Iterator[PullRequest | None]:
    """None stands for one that the server withheld.

    Raises GitHubError, so that a failed query never reads as a repository without any.
    """
    if not (token.isascii() and token.isprintable()):
        raise GitHubError("the token holds characters that no token has")
    owner, name = repository.split("/")
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT) as client:
        after = None
        for _ in range(MAX_PAGES):
            page = _page(client, url, {"owner": owner, "name": name, "after": after})
            yield from page.nodes
            if not page.page_info.has_next_page:
                return
            if page.page_info.end_cursor in (None, after):
                raise GitHubError("the server promises another page, and gives no new cursor")
            after = page.page_info.end_cursor
    raise GitHubError(f"it has more than the limit of {MAX_PAGES} pages of open pull requests")


def task_for(repository: str, pull: PullRequest, priority: int, done_when: str) -> TaskAdded:
    """One task for each pull request, however long it stays open after its review."""
    return TaskAdded(
        subject=f"Review pull request {repository}#{pull.number}: {pull.title}"[:MAX_SUBJECT],
        key=f"{repository.lower()}#{pull.number}",
        once=True,
        priority=priority,
        detail=pull.url,
        done_when=done_when,
    )


def _page(client: httpx.Client, url: str, variables: dict[str, str | None]) -> _Page:
    try:
        response = client.post(url, json={"query": QUERY, "variables": variables})
        if response.status_code != httpx.codes.OK:
            raise GitHubError(f"HTTP {response.status_code}: {' '.join(response.text[:300].split())}")
        answer = msgspec.json.decode(response.content, type=_Answer)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise GitHubError(f"no answer from the server: {error}") from None
    except msgspec.DecodeError as error:
        raise GitHubError(f"the answer is not what GitHub sends: {error}") from None
    # GraphQL reports its errors, rate limits among them, with status 200.
    if answer.errors or answer.data is None or answer.data.repository is None:
        causes = "; ".join(error.message for error in answer.errors)
        raise GitHubError(causes or "there is no such repository")
    return answer.data.repository.pull_requests
