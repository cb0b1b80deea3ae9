"""Findings, and the operator's decisions on them."""

from typing import Literal

from ops_bus.events.base import Event, Id, OperatorEvent, Words

Severity = Literal["low", "medium", "high", "critical"]


class FindingRaised(Event, tag="finding"):
    """A problem in the world. The same key again, in the same scope, is another sighting."""

    title: Words
    key: str = ""
    severity: Severity = "medium"
    evidence: str = ""
    scope: str = ""
    run: str = ""


class FindingDecided(OperatorEvent, tag="finding_decided"):
    """The operator dismisses, files or resolves a finding."""

    finding: Id
    decision: Literal["dismiss", "file", "resolve"]
    reason: str = ""


class FindingsMerged(OperatorEvent, tag="findings_merged"):
    """The operator says that `finding` is the same problem as `into`."""

    finding: Id
    into: Id


class FindingSplit(OperatorEvent, tag="finding_split"):
    """A merged finding stands alone again."""

    finding: Id
