"""Records a reported finding as new, or as another sighting of a known one."""

import re
import unicodedata
from itertools import islice
from typing import Any

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import content_id, finding_id
from ops_console.kernel import Row, Sender, World, answers, on
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.rows import SEVERITIES, Finding, Sighting
from ops_console.rules.watch.nights import tonight

MAX_KNOWN = 500

_FILLER = frozenset({"an", "are", "is", "the", "was", "were"})
_VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d[\d:.]*z?)?"  # a date
    r"|\b\d\d?:\d\d(?::\d\d)?\b"  # a time
    r"|(?<![\w/.-])\d[\d.,]*\s?(?:%|(?:[kmgt]i?b|ms|s|sec|seconds|min|minutes|times)\b)"  # a measurement
)
_HYPHEN = re.compile(r"(?<=[a-z])-(?=[a-z])")
_WORD = re.compile(r"[^\s.,:;!?'\"`()\[\]{}*_\-–—“”‘’、。]+")  # noqa: RUF001


class Gist(Row):
    """The first finding without a key whose title had this gist."""

    table = "gist"

    finding: str


@on(FindingRaised)
def sight(world: World, event: FindingRaised, sender: Sender) -> None:
    finding = world.get(Finding, finding_id(event.scope, event.key, event.title))
    finding = _sight_again(world, finding, event, sender) if finding else _create(world, event, sender)
    while finding.merged_into:
        finding = _sight_again(world, world.require(Finding, finding.merged_into), event, sender)
    world.create(
        Sighting,
        id=world.fresh_id(),
        finding=finding.id,
        agent=sender.name,
        title=event.title,
        severity=event.severity,
        evidence=event.evidence,
        run=event.run,
    )
    world.count("sightings")
    allot_slots(world)


def _create(world: World, event: FindingRaised, sender: Sender) -> Finding:
    new_id = first_id = finding_id(event.scope, event.key, event.title)
    if not event.key:
        gist_id = content_id("g", event.scope, gist(event.title))
        first_id = (world.get(Gist, gist_id) or world.put(Gist(id=gist_id, finding=new_id))).finding
    twin = "" if first_id == new_id else first_id
    return world.create(
        Finding,
        id=new_id,
        state="merged" if twin else "waiting",
        reason=f"says the same as {twin}" if twin else "waiting: tonight has no slot for it",
        merged_into=twin,
        agent=sender.name,
        title=event.title,
        evidence=event.evidence,
        scope=event.scope,
        run=event.run,
        key=event.key,
        severity=event.severity,
        seen_at=world.now,
        waiting_since=world.position,
    )


def _sight_again(world: World, finding: Finding, event: FindingRaised, sender: Sender) -> Finding:
    severity = max(finding.severity, event.severity, key=SEVERITIES.index)
    evidence = finding.evidence or event.evidence
    finding = world.update(
        finding, sightings=finding.sightings + 1, seen_at=world.now, severity=severity, evidence=evidence
    )
    # The author's other legs may still be reporting what it withdrew tonight.
    has_withdrawn = finding.state == "withdrawn" and finding.agent == sender.name
    is_echo = has_withdrawn and finding.night == tonight(world).id
    if finding.may("reopen") and not is_echo:
        return world.move(
            finding,
            "reopen",
            f"waiting: seen again after it was {finding.state}",
            agent=sender.name,
            severity=event.severity,
            evidence=event.evidence or finding.evidence,
            revision=finding.revision + 1,
            waiting_since=world.position,
            nights_waited=0,
            night="",
            filed_at=None,
            over_cap=False,
        )
    if finding.state == "held" and severity == "critical":
        return world.move(finding, "release", "waiting: now critical, so a challenge only marks it")
    return finding


@answers("findings")
def known_findings(world: World, sender: Sender, scope: str = "") -> list[dict[str, Any]]:
    """The best-ranked open and dismissed findings of a scope."""
    shown = ("id", "key", "scope", "severity", "state", "sightings", "agent")
    return [
        {name: getattr(finding, name) for name in shown} | {"title": finding.title[:300]}
        for finding in islice(world.queue(Finding, f"in {scope}"), MAX_KNOWN)
    ]


def gist(title: str) -> str:
    """The title without case, punctuation, filler words, plurals, times, measurements and swapped letters.

    A wrong merge hides a finding, and a missed one costs a slot, so this errs on the side of keeping apart:
    similarity scores put "page /a is down" closer to "page /b is down" than most true repeats.
    """
    text = _VOLATILE.sub(" # ", unicodedata.normalize("NFKC", title).casefold()).strip().removeprefix("a ")
    words = _WORD.findall(_HYPHEN.sub("", text))
    return " ".join(_stem(word) for word in words if word not in _FILLER) or title


def _stem(word: str) -> str:
    if len(word) < 4 or not (word.isascii() and word.isalpha()) or word == "https":
        return word
    word = word.removesuffix("s")
    return word[0] + "".join(sorted(word[1:-1])) + word[-1]
