"""The title and body of an issue. Whatever an agent wrote stands inside a code block."""

import re
from collections.abc import Iterator
from datetime import UTC

from ops_bus.formatting import format_timestamp
from ops_console.destinations.contract import FiledChallenge, FiledFinding
from ops_console.text import break_mentions, fenced, one_line, strip_controls

MAX_TITLE = 256  # GitHub's limit, in characters.

# Of the 65,536 characters that GitHub allows. Fences can triple a block, so each is cut until it fits.
_ROOM = {"Finding": 3_000, "Evidence": 30_000, "Sightings": 14_000, "Challenges": 16_000}
_REVIEWS = {
    "pending": "Its cold review had not finished, so no other agent had checked it.",
    "not_reviewed": "Its cold review gave no verdict, so no other agent has checked it.",
    "passed": "Another agent tried to refute it, and could not.",
    "challenged": "The agent that reviewed it objected: see the challenges.",
}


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
    severity, earlier = finding.severity.capitalize(), _linkable(finding.earlier_urls)[-1:]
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


def _linkable(urls: list[str]) -> list[str]:
    return [url for url in urls if re.fullmatch(r"https?://[^\s<>]{1,500}", url)]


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
    remarks = (
        f"{_when(remark.at)}  {remark.by} {remark.act}"
        + (f": {one_line(remark.text, 1000)}" if remark.text else "")
        for remark in challenge.thread
    )
    return "\n".join([f"{challenge.id} is {challenge.state}", *remarks])


def _block(text: str, room: int) -> str:
    kept = text = strip_controls(text)
    while len(block := fenced(kept)) > room:
        kept = kept[: min(room, len(kept) * 9 // 10)]
    return block if kept == text else f"{block}\n\nCut short: `ops-console findings show` has all of it."


def _when(moment: float) -> str:
    return f"{format_timestamp(moment, UTC)} UTC"
