"""Reads and writes a repository's issues through GitHub's REST API.

The API has no idempotency key, and its list of issues can be minutes behind. So an issue's first line holds
the delivery key, and a retry waits and looks for it. A duplicate needs GitHub to hide the issue from both
`find` and `find_unlisted` for the whole wait.

Nor has it a conditional write: a person's edit that is saved between our look and our write survives only in
the issue's edit history.
"""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

import httpx
import msgspec

from ops_bus.config.service import FilingTable
from ops_console.destinations.contract import Overtaken, Undelivered
from ops_console.destinations.issue_text import marker
from ops_console.destinations.web import open_client, request, seconds_in
from ops_console.rules.notify.delivery import list_lag

T = TypeVar("T")

CLOCK_SKEW = 86400  # How far this host's clock may be ahead of GitHub's.
READ_AGAIN = 3600  # Seconds of changes that each look repeats, since the list may show one late.
NEWEST = 30  # How many numbers below the highest in the list are checked for an issue that it lacks.
MISSES = 3  # Numbers in a row above it that lead nowhere, before the look ends. A discussion takes one too.
BETWEEN_WRITES = 1  # GitHub asks for both of these pauses.
AFTER_UNTIMED_LIMIT = 60
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ADVICE = {
    401: "check filing.github_token",
    404: "check filing.github_repo, and that the token may see it",
    410: "turn issues on for the repository",
}


class _User(msgspec.Struct):
    login: str = ""
    type: str = ""


class _Comment(msgspec.Struct):
    body: str | None = None


class Issue(msgspec.Struct):
    """An issue as GitHub gives it. The record holds its `id`, and its number only in the address."""

    id: int
    html_url: str
    number: int = 0
    url: str = ""  # In the API.
    title: str = ""
    body: str | None = None
    state: str = "open"
    state_reason: str | None = None
    closed_by: _User | None = None  # A list may leave it out.
    pull_request: Any = None  # The list of issues holds pull requests too.

    @property
    def closed_as(self) -> str:
        """Empty while it is open."""
        return (self.state_reason or "completed") if self.state == "closed" else ""

    @property
    def is_closed_by_bot(self) -> bool:
        user = self.closed_by
        return user is not None and (user.type == "Bot" or user.login.endswith("[bot]"))

    def has_key(self, delivery_key: str) -> bool:
        return (self.body or "").startswith(marker(delivery_key))


class _Refusal(Undelivered):
    def __init__(self, status: int, cause: str, wait: float) -> None:
        super().__init__(cause, wait)
        self.status = status


class _Error(msgspec.Struct):
    message: str = ""
    errors: list[Any] = []


class GitHubIssues:
    """The issues of the configured repository. Its constructor and methods raise Undelivered.

    `still_ours` is asked just before each write, which raises Overtaken if it is not.
    """

    def __init__(self, filing: FilingTable, timeout: float, still_ours: Callable[[], bool]) -> None:
        token = (filing.github_token or os.environ.get("GITHUB_TOKEN", "")).strip()
        if not token:
            raise Undelivered("there is no token: set filing.github_token or GITHUB_TOKEN")
        self._api = filing.github_url.rstrip("/")
        self._issues = f"{self._api}/repos/{filing.github_repo}/issues"
        self._labels = filing.github_labels
        self._timeout = timeout
        self._list_lag = list_lag(filing)
        self._still_ours = still_ours
        self._is_rested = False
        self._client = open_client({"Authorization": f"Bearer {token}", **_HEADERS})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def rest(self) -> None:
        """The pause before a write. Take it early if a look must be fresh when it is acted on."""
        if not self._is_rested:
            await asyncio.sleep(BETWEEN_WRITES)
            self._is_rested = True

    async def find(self, delivery_key: str, filed_at: float) -> Issue | None:
        """Not by search, whose index lags, nor by label, which GitHub drops without push access."""
        async with aclosing(self._pages(self._changed(filed_at - CLOCK_SKEW))) as pages:
            async for page in pages:
                if issue := next((each for each in _issues_in(page) if each.has_key(delivery_key)), None):
                    return issue
        return None

    async def find_unlisted(self, delivery_key: str) -> Issue | None:
        """Asks by number for the newest issues that the list does not show yet."""
        page = await self._ask("GET", f"{self._issues}?state=all&per_page={NEWEST}")
        listed = {each.number: each for each in _decoded(page, list[Issue])}
        top = max(listed, default=0)
        number, misses = max(top - NEWEST, 0), 0
        while misses < MISSES:
            number += 1
            issue = listed.get(number) or await self._numbered(number)
            if issue and issue.pull_request is None and issue.has_key(delivery_key):
                return issue
            misses = misses + 1 if issue is None and number > top else 0
        return None

    async def _numbered(self, number: int) -> Issue | None:
        try:
            return _decoded(await self._ask("GET", f"{self._issues}/{number}"), Issue)
        except _Refusal as refusal:  # A token may be barred from pull requests, which share the numbers.
            if refusal.status not in (403, 404, 410) or refusal.wait:
                raise
            return None

    async def changed_since(self, moment: float) -> tuple[list[Issue], float]:
        """The issues, open or closed, and the moment to ask for next. Both times are by GitHub's clock."""
        issues, times = [], []
        async for page in self._pages(f"{self._changed(moment)}&sort=updated"):
            issues += _issues_in(page)
            times.append(_time_of(page))
        return issues, times[0] - READ_AGAIN

    async def get(self, link: str, issue_id: int, delivery_key: str) -> Issue | None:
        """The issue with this web address, followed through a transfer. None if it is gone."""
        if not (number := link.rpartition("/")[2]).isdecimal():
            return None
        try:
            response = await self._ask("GET", f"{self._issues}/{number}")
        except _Refusal as refusal:
            if refusal.status not in (404, 410) or "disabled" in str(refusal):
                raise
            await self._ask("GET", f"{self._issues}?per_page=1")  # A token without access gets 404 too.
            return None
        issue = _decoded(response, Issue)
        issue.url = str(response.url)  # The redirect of a transferred issue does not cover its comments.
        # After a change of `github_repo`, the number is that of somebody else's issue.
        return issue if issue.id == issue_id or issue.has_key(delivery_key) else None

    async def create(self, title: str, body: str) -> Issue:
        """Unless GitHub plainly refused, a failure may hide a new issue, so the list gets time to show it."""
        fields = {"title": title, "body": body, "labels": list(self._labels)}
        try:
            return _decoded(await self._write("POST", self._issues, fields), Issue)
        except Undelivered as failure:
            if not (isinstance(failure, _Refusal) and failure.status < 500):
                failure.wait = max(failure.wait, self._list_lag)
            raise

    async def rewrite(self, issue: Issue, title: str, body: str) -> None:
        """It is reopened if it was closed. Only changes are sent, as somebody may be editing the rest."""
        changes = {"state": "open", "state_reason": "reopened"} if issue.closed_as else {}
        changes |= {"title": title} if title != issue.title else {}
        changes |= {"body": body} if body != (issue.body or "") else {}
        if changes:
            await self._write("PATCH", issue.url, changes)

    async def close(self, issue: Issue, reason: str) -> str:
        """Returns the reason that GitHub has for it."""
        if issue.closed_as:
            return issue.closed_as
        try:
            answer = await self._write("PATCH", issue.url, {"state": "closed", "state_reason": reason})
        except _Refusal as refusal:
            if (refusal.status, reason) != (422, "duplicate"):
                raise
            return await self.close(issue, "not_planned")  # Older servers know no duplicates.
        return _decoded(answer, Issue).closed_as or reason

    async def comment_once(self, issue: Issue, body: str) -> None:
        """Unless a comment has the same first line, or the issue is locked against the token."""
        first_line, url = body.partition("\n")[0], f"{issue.url}/comments"
        await self.rest()
        async with aclosing(self._pages(f"{url}?per_page=100")) as pages:
            async for page in pages:
                if any((each.body or "").startswith(first_line) for each in _decoded(page, list[_Comment])):
                    return
        try:
            await self._write("POST", url, {"body": body})
        except _Refusal as refusal:
            if refusal.status != 403 or "is locked" not in str(refusal):
                raise

    def _changed(self, since: float) -> str:
        moment = datetime.fromtimestamp(since, UTC)
        return f"{self._issues}?state=all&since={moment:%Y-%m-%dT%H:%M:%SZ}&per_page=100"

    async def _pages(self, first: str) -> AsyncGenerator[httpx.Response, None]:
        url: str | None = first
        while url:
            yield (response := await self._ask("GET", url))
            url = response.links.get("next", {}).get("url")

    async def _write(self, method: str, url: str, fields: object) -> httpx.Response:
        await self.rest()
        if not self._still_ours():
            raise Overtaken
        self._is_rested = False
        return await self._ask(method, url, json=fields)

    async def _ask(self, method: str, url: str, **options: Any) -> httpx.Response:
        if httpx.URL(url).netloc != httpx.URL(self._api).netloc:
            raise Undelivered("GitHub points to another host, to which the token is not sent")
        response = await request(self._client, method, url, self._timeout, follow_redirects=True, **options)
        if not response.is_success:
            raise _refusal(response)
        return response


def _issues_in(page: httpx.Response) -> list[Issue]:
    return [each for each in _decoded(page, list[Issue]) if each.pull_request is None]


def _time_of(response: httpx.Response) -> float:
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except ValueError:
        return time.time() - CLOCK_SKEW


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
    return _Refusal(status, "; ".join(str(part) for part in parts if part), _wait(response, error.message))


def _wait(response: httpx.Response, message: str) -> float:
    if wait := seconds_in(response, "retry-after"):
        return wait
    if response.headers.get("x-ratelimit-remaining") == "0":
        return max(seconds_in(response, "x-ratelimit-reset") - time.time(), 0) + 1
    return AFTER_UNTIMED_LIMIT if response.status_code == 429 or "rate limit" in message.lower() else 0
