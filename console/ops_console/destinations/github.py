"""Files findings as GitHub issues, and finds those that were closed, through the REST API."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

import httpx
import msgspec

from ops_bus.config.service import FilingTable
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Overtaken, Undelivered
from ops_console.destinations.issue_text import body_of, marker, title_of
from ops_console.destinations.web import open_client, request, seconds_in

T = TypeVar("T")

CLOCK_SKEW = 86400  # How far this host's clock may be ahead of GitHub's.
BETWEEN_WRITES = 1  # GitHub asks for both of these pauses.
AFTER_UNTIMED_LIMIT = 60
_ADVICE = {
    401: "check filing.github_token",
    404: "check filing.github_repo, and that the token may see it",
    410: "turn issues on for the repository",
}


class Issue(msgspec.Struct):
    """The fields that are read of an issue."""

    id: int
    html_url: str
    body: str | None = None
    state_reason: str | None = None
    pull_request: Any = None  # The list of issues holds pull requests too.


class _Error(msgspec.Struct):
    message: str = ""
    errors: list[Any] = []


class GitHubIssues:
    """The issues of the configured repository. Its constructor and methods raise Undelivered."""

    def __init__(self, filing: FilingTable, timeout: float) -> None:
        token = (filing.github_token or os.environ.get("GITHUB_TOKEN", "")).strip()
        if not token:
            raise Undelivered("there is no token: set filing.github_token or GITHUB_TOKEN")
        self._api = filing.github_url.rstrip("/")
        self._issues = f"{self._api}/repos/{filing.github_repo}/issues"
        self._labels = filing.github_labels
        self._timeout = timeout
        self._client = open_client(
            {
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def file(self, finding: FiledFinding, still_ours: Callable[[], bool]) -> DeliveryReceipt:
        """Creates the issue unless it exists: a restored record may have forgotten an earlier attempt."""
        await asyncio.sleep(BETWEEN_WRITES)  # Before the look, which must be fresh when it is acted on.
        issue = await self._find(finding)
        if issue is None and not still_ours():
            raise Overtaken
        issue = issue or await self._create(finding)
        return DeliveryReceipt(issue.html_url, issue.id)

    async def closed_since(self, moment: float) -> dict[int, str]:
        """Why each issue was closed, by its id."""
        return {issue.id: issue.state_reason or "" async for issue in self._list("closed", moment)}

    async def _find(self, finding: FiledFinding) -> Issue | None:
        # Not by search, whose index lags, nor by label, which GitHub drops without push access.
        async with aclosing(self._list("all", finding.filed_at)) as issues:
            async for issue in issues:
                if (issue.body or "").startswith(marker(finding.delivery_key)):
                    return issue
        return None

    async def _create(self, finding: FiledFinding) -> Issue:
        fields = {"title": title_of(finding), "body": body_of(finding), "labels": list(self._labels)}
        return _decoded(await self._ask("POST", self._issues, json=fields), Issue)

    async def _list(self, state: str, changed_since: float) -> AsyncGenerator[Issue, None]:
        since = f"{datetime.fromtimestamp(changed_since - CLOCK_SKEW, UTC):%Y-%m-%dT%H:%M:%SZ}"
        url: str | None = f"{self._issues}?state={state}&since={since}&per_page=100"
        while url:
            response = await self._ask("GET", url)
            for issue in _decoded(response, list[Issue]):
                if issue.pull_request is None:
                    yield issue
            url = response.links.get("next", {}).get("url")

    async def _ask(self, method: str, url: str, **options: Any) -> httpx.Response:
        if httpx.URL(url).netloc != httpx.URL(self._api).netloc:
            raise Undelivered("the next page is on another host, to which the token is not sent")
        response = await request(self._client, method, url, self._timeout, follow_redirects=True, **options)
        if not response.is_success:
            raise _refusal(response)
        return response


def _decoded(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except msgspec.DecodeError as error:
        raise Undelivered(f"the answer is not GitHub's ({error}); check filing.github_url") from None


def _refusal(response: httpx.Response) -> Undelivered:
    status, error = response.status_code, _Error()
    with suppress(msgspec.DecodeError):  # A gateway answers in HTML.
        error = msgspec.json.decode(response.content, type=_Error)
    parts = (f"HTTP {status} {error.message or response.reason_phrase}", *error.errors, _ADVICE.get(status))
    return Undelivered("; ".join(str(part) for part in parts if part), _wait(response, error.message))


def _wait(response: httpx.Response, message: str) -> float:
    if wait := seconds_in(response, "retry-after"):
        return wait
    if response.headers.get("x-ratelimit-remaining") == "0":
        return max(seconds_in(response, "x-ratelimit-reset") - time.time(), 0) + 1
    return AFTER_UNTIMED_LIMIT if response.status_code == 429 or "rate limit" in message.lower() else 0
