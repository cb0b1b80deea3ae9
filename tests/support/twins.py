"""Raises the entries of public trackers and review bots as findings, and sees which twins come together."""

import gzip
import json
from collections import defaultdict
from typing import NamedTuple

from ops_bus.events.findings import FindingRaised
from ops_bus.ids import finding_id
from ops_console.rules.findings.groups import lead_of
from ops_console.rules.findings.known import one_finding
from ops_console.rules.findings.lifecycle import merge_target
from ops_console.rules.findings.rows import Finding
from tests.support.paths import SHARED_DATA
from tests.support.timeline import Timeline

ENTRIES = SHARED_DATA / "findings.jsonl.gz"


class Outcome(NamedTuple):
    """What became of one entry at the moment when it was raised."""

    entry: dict
    joined: str  # "merged", "grouped" or empty.
    partner: dict | None  # The entry that it was merged into, or the lead of its group.
    is_reworded: bool  # It is marked as a twin, and its title is another.
    meets_twin: bool  # It was merged or grouped with a marked twin, or one was among its look-alikes.

    @property
    def is_of_tracker(self):
        return "review-benchmark" not in self.entry["source"]


def outcomes():
    by_source = defaultdict(list)
    with gzip.open(ENTRIES) as lines:
        for entry in map(json.loads, lines):
            by_source[entry["source"]].append(entry)
    return [each for entries in by_source.values() for each in _raise_in_order(entries)]


def _raise_in_order(entries):
    """Each has a key of its own, so only its words can bring it together with another."""
    timeline, by_id = Timeline(), {finding_id("", entry["id"], ""): entry for entry in entries}
    families = defaultdict(list)
    for own_id, entry in sorted(by_id.items(), key=lambda item: (item[1]["at"], bool(item[1]["same_as"]))):
        timeline.agent(
            "tracker", FindingRaised(title=entry["title"], key=entry["id"], evidence=entry["text"])
        )
        finding, family = timeline.get(Finding, own_id), families[entry["same_as"] or entry["id"]]
        head = _head(timeline, own_id)
        near = {head}
        if entry["same_as"]:
            near |= {
                _head(timeline, each["id"]) for each in one_finding(timeline.world, None, own_id)["similar"]
            }
        first = by_id.get(finding_id("", entry["same_as"] or "", ""))
        yield Outcome(
            entry,
            joined=finding.state if head != own_id else "",
            partner=by_id[head] if head != own_id else None,
            is_reworded=first is not None and first["title"] != entry["title"],
            meets_twin=any(_head(timeline, twin) in near for twin in family),
        )
        family.append(own_id)


def _head(timeline, finding):
    return lead_of(timeline.world, merge_target(timeline.world, timeline.get(Finding, finding))).id
