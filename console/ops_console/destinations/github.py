"""Files findings as GitHub issues, and finds those that were closed, through the REST API.

Whatever an agent wrote stands inside a code block of the issue's body.
"""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

import httpx
import msgspec

from ops_bus.config.service import FilingTable
from ops_bus.formatting import format_timestamp
from ops_console.destinations.contract import (
    DeliveryReceipt,
    FiledChallenge,
    FiledFinding,
    Overtaken,
    Undelivered,
)
from ops_console.destinations.web import open_client, request, seconds_in
from ops_console.text import break_mentions, fenced, one_line, strip_controls

T = TypeVar("T")

CLOCK_SKEW = 86400  # How far this host's clock may be ahead of GitHub's.
BETWEEN_WRITES = 1  # GitHub asks for both of these pauses.
AFTER_UNTIMED_LIMIT = 60
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ADVICE = {
    401: "check filing.github_token",
    404: "check filing.github_repo, and that the token may see it",
    410: "turn issues on for the repository",
}

MAX_TITLE = 256  # GitHub's limit, in characters.

# Of the 65,536 characters that GitHub allows. Fences can triple a block, so each is cut until it fits.
_ROOM = {"Finding": 3_000, "Evidence": 30_000, "Sightings": 14_000, "Challenges": 16_000}
_REVIEWS = {
    "pending": "Its cold review had not finished, so no other agent had checked it.",
    "not_reviewed": "Its cold review gave no verdict, so no other agent has checked it.",
    "passed": "Another agent tried to refute it, and could not.",
    "challenged": "The agent that reviewed it objected: see the challenges.",
}


class _Issue(msgspec.Struct):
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
        self._client = open_client({"Authorization": f"Bearer {token}", **_HEADERS})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def file(self, finding: FiledFinding, still_ours: Callable[[], bool]) -> DeliveryReceipt:
        """Creates the issue unless it exists: a restored record may have forgotten an earlier attempt."""
        await asyncio.sleep(BETWEEN_WRITES)  # Before the look, which must be fresh when it is acted on.
        if (issue := await self._find(finding)) is None:
            if not still_ours():
                raise Overtaken
            fields = {"title": title_of(finding), "body": body_of(finding), "labels": list(self._labels)}
            issue = _decoded(await self._ask("POST", self._issues, json=fields), _Issue)
        return DeliveryReceipt(issue.html_url, issue.id)

    async def closed_since(self, moment: float) -> dict[int, str]:
        """Why each issue was closed, by its id."""
        return {issue.id: issue.state_reason or "" async for issue in self._list("closed", moment)}

    async def _find(self, finding: FiledFinding) -> _Issue | None:
        # Not by search, whose index lags, nor by label, which GitHub drops without push access.
        async with aclosing(self._list("all", finding.filed_at)) as issues:
            async for issue in issues:
                if (issue.body or "").startswith(marker(finding.delivery_key)):
                    return issue
        return None

    async def _list(self, state: str, changed_since: float) -> AsyncGenerator[_Issue, None]:
        since = f"{datetime.fromtimestamp(changed_since - CLOCK_SKEW, UTC):%Y-%m-%dT%H:%M:%SZ}"
        url: str | None = f"{self._issues}?state={state}&since={since}&per_page=100"
        while url:
            response = await self._ask("GET", url)
            for issue in _decoded(response, list[_Issue]):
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


def marker(delivery_key: str) -> str:
    """The body's first line, where no agent's text can stand."""
    return f"<!-- ops-console key: {delivery_key} -->"


def title_of(finding: FiledFinding) -> str:
    return one_line(break_mentions(finding.title[: 2 * MAX_TITLE].strip() or finding.id), MAX_TITLE)


def body_of(finding: FiledFinding) -> str:
    facts = {"title": finding.title, "scope": finding.scope, "key": finding.key, "run": finding.run}
    sections = {
        "Finding": "\n".join(f"{name}: {one_line(value, 600)}" for name, value in facts.items() if value),
        "Evidence": finding.evidence,
        "Sightings": "\n".join(_sightings(finding)),
        "Challenges": "\n\n".join(map(_challenge, finding.challenges)),
    }
    severity = finding.severity.capitalize()
    earlier = [url for url in finding.earlier_urls if re.fullmatch(r"https?://[^\s<>]{1,500}", url)][-1:]
    blocks = [
        marker(finding.delivery_key),
        f"**{severity}**, found by `{finding.agent}` and filed in the night of {finding.night}.",
        *([_REVIEWS[finding.review]] if finding.review else []),
        *(f"It has come back since it was filed as <{url}>." for url in earlier),
        *(f"### {name}\n\n{_block(text, _ROOM[name])}" for name, text in sections.items() if text.strip()),
        f"Close this as completed to resolve finding `{finding.id}`, "
        "or as not planned to dismiss it for good.",
    ]
    return "\n\n".join(blocks)


def _sightings(finding: FiledFinding) -> Iterator[str]:
    yield f"{finding.sightings} in all, the latest first:"
    shown = {finding.title, finding.evidence}
    for seen in finding.latest_sightings:
        yield f"{_when(seen.at)}  {seen.agent}" + (f"  run {one_line(seen.run)}" if seen.run else "")
        for text in (seen.title, seen.evidence):
            if text and text not in shown:
                shown.add(text)
                yield f"    {one_line(text)}"


def _challenge(challenge: FiledChallenge) -> str:
    lines = [f"{challenge.id} is {challenge.state}"]
    for remark in challenge.thread:
        said = f": {one_line(remark.text, 1000)}" if remark.text else ""
        lines.append(f"{_when(remark.at)}  {remark.by} {remark.act}{said}")
    return "\n".join(lines)


def _block(text: str, room: int) -> str:
    kept = text = strip_controls(text)
    while len(block := fenced(kept)) > room:
        kept = kept[: min(room, len(kept) * 9 // 10)]
    return block if kept == text else f"{block}\n\nCut short: `ops-console findings show` has all of it."


def _when(moment: float) -> str:
    return f"{format_timestamp(moment, UTC)} UTC"
