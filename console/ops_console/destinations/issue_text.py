"""The words of a GitHub issue and of its comments. Whatever an agent wrote stands inside a code block."""

import re
from collections.abc import Iterator
from datetime import UTC

from ops_bus.formatting import format_timestamp
from ops_console.destinations.contract import FiledChallenge, FiledFinding
from ops_console.text import break_mentions, fenced, one_line, strip_controls

MAX_TITLE = 256  # GitHub's limits, in characters.
MAX_BODY = 65_536

# Of MAX_BODY. Fences can triple a block, so each is cut until it fits.
_ROOM = {"Finding": 3_000, "Group": 10_000, "Evidence": 26_000, "Sightings": 12_000, "Challenges": 12_000}
_REVIEWS = {
    "pending": "Its review had not finished, so no other agent had checked it.",
    "not_reviewed": "Its review gave no verdict, so no other agent has checked it.",
    "passed": "Another agent tried to refute it, and could not.",
    "challenged": "The agent that reviewed it objected: see the challenges.",
}


def marker(delivery_key: str) -> str:
    """The body's first line, where no agent's text can stand."""
    return f"<!-- ops-console key: {delivery_key} -->"


def title_of(finding: FiledFinding) -> str:
    return one_line(break_mentions(_long_title(finding)), MAX_TITLE)


def _long_title(finding: FiledFinding) -> str:
    return one_line(finding.title.strip() or finding.id, 600)


def body_of(finding: FiledFinding) -> str:
    facts = {"title": _long_title(finding), "scope": finding.scope, "key": finding.key, "run": finding.run}
    sections = {
        "Finding": "\n".join(f"{name}: {one_line(value, 600)}" for name, value in facts.items() if value),
        "Group": "\n".join(_group(finding)),
        "Evidence": finding.evidence,
        "Sightings": "\n".join(_sightings(finding)),
        "Challenges": "\n\n".join(map(_challenge, finding.challenges)),
    }
    severity = finding.severity.capitalize()
    earlier = [url for url in finding.earlier_urls if _is_link(url)][-1:]
    others = finding.group_size - 1
    whom = f"finding `{finding.id}`" + (f" with the {others} more in its group" if others else "")
    blocks = [
        marker(finding.delivery_key),
        f"**{severity}**, found by `{finding.agent}` and filed in the night of {finding.night}.",
        *([_REVIEWS[finding.review]] if finding.review else []),
        *(f"It has come back since it was filed as <{url}>." for url in earlier),
        *(f"### {name}\n\n{_block(text, _ROOM[name])}" for name, text in sections.items() if text.strip()),
        f"Close this as completed to resolve {whom}, or as not planned to dismiss it unless it turns worse.",
    ]
    return "\n\n".join(blocks)


def warning_of(finding: FiledFinding, update: int) -> str:
    """Its first line is the same in every attempt to tell of one worsening."""
    first = marker(f"{finding.delivery_key} update {update}")
    return f"{first}\n\nThis has turned worse, and is now **{finding.severity}**."


def update_of(finding: FiledFinding) -> str:
    """A comment in place of a rewrite, for an issue in which a person's text leaves no room."""
    text = body_of(finding).partition("\n")[2]
    return f"{marker(f'{finding.delivery_key} text {finding.update}')}\n{text}"


def pointer_to(url: str, delivery_key: str, version: int) -> str:
    """Says why an issue is closed as a duplicate."""
    where = f"<{url}>" if _is_link(url) else "another issue"
    return f"{marker(f'{delivery_key} duplicate {version}')}\n\nThis finding is now tracked in {where}."


def _is_link(url: str) -> bool:
    return re.fullmatch(r"https?://[^\s<>]{1,500}", url) is not None


def _group(finding: FiledFinding) -> Iterator[str]:
    if finding.group:
        yield "With the same cause, the gravest first:"
    for member in finding.group:
        yield f"{member.id}  {member.severity:8}  {one_line(member.title, 200)}"
    if more := finding.group_size - 1 - len(finding.group):
        yield f"and {more} more"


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
