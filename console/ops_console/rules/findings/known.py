"""What agents are told of the findings on record."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from ops_console.kernel import Sender, World, answers
from ops_console.rules.findings.lifecycle import find_named, merge_target
from ops_console.rules.findings.lookalikes import most_similar
from ops_console.rules.findings.rows import Finding

MAX_KNOWN = 500
_MAX_BYTES = 800_000  # An answer is one message on the bus.
_MAX_TITLE, _MAX_EVIDENCE = 300, 1000


@answers("findings")
def known_findings(world: World, sender: Sender, scope: str = "") -> list[dict[str, Any]]:
    """The gravest open and dismissed findings of a scope."""
    return list(_as_many_as_fit(islice(world.queue(Finding, f"in {scope}"), MAX_KNOWN)))


@answers("finding")
def one_finding(world: World, sender: Sender, key: str, scope: str = "") -> dict[str, Any]:
    """With all its evidence and its look-alikes. Empty if there is none."""
    named = find_named(world, scope, key)
    if named is None:
        return {}
    finding = merge_target(world, named)
    similar = most_similar(finding, world.queue(Finding, f"by age in {finding.scope}", backwards=True))
    whole = {"evidence": finding.evidence, "reason": finding.reason}
    return _summary(finding) | whole | {"similar": list(map(_summary, similar))}


def _as_many_as_fit(findings: Iterator[Finding]) -> Iterator[dict[str, Any]]:
    room = _MAX_BYTES
    for summary in map(_summary, findings):
        room -= len(msgspec.msgpack.encode(summary))
        if room < 0:
            return
        yield summary


def _summary(finding: Finding) -> dict[str, Any]:
    shown = ("id", "key", "scope", "severity", "state", "sightings", "agent")
    evidence = finding.evidence[:_MAX_EVIDENCE] + ("…" if len(finding.evidence) > _MAX_EVIDENCE else "")
    texts = {"title": finding.title[:_MAX_TITLE], "evidence": evidence}
    return {name: getattr(finding, name) for name in shown} | texts
