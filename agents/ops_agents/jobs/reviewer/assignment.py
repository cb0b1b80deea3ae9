"""What the sidecar and the reviewer's tools tell each other, through two files in one folder."""

from pathlib import Path
from typing import Literal

from ops_bus.value import Value

ASSIGNMENT_FILE, VERDICT_FILE = "assignment.json", "verdict.json"

Wants = Literal["verdict", "reply", "defence"]
Decision = Literal["pass", "challenge", "accept", "press", "defend", "concede", "abstain"]

DECISIONS: dict[Wants, dict[Decision, str]] = {
    "verdict": {
        "pass": "it survived your checks. Name the commands that you ran and the files that you read",
        "challenge": "it does not hold. Give your objection, and what you saw",
    },
    "reply": {
        "accept": "the defence answers your objection. Say why",
        "press": "it does not. Say what it leaves open",
    },
    "defence": {
        "defend": "your statement holds. Give your evidence",
        "concede": "the objection is right. Say why",
    },
}


def decisions_for(wants: Wants) -> dict[Decision, str]:
    """Each with its meaning. A reviewer that had to choose without the means would make something up."""
    return DECISIONS[wants] | {"abstain": "you cannot tell with these tools. Say what you would need"}


class Assignment(Value):
    """What the tools may do in one start of the reviewer."""

    wants: Wants
    folder: str  # Where it reads, and where its checks run.
    hidden: tuple[str, ...]  # Files and folders in it that hold the watch's own secrets.
    allow: tuple[str, ...]
    environment: dict[str, str]  # Of the checks.
    timeout: float  # Of one check.


class Verdict(Value):
    """The reviewer's decision, and its words for it."""

    decision: Decision
    text: str


class Refusal(Exception):
    """A call that the tools do not carry out. The model is told why."""


def is_within(path: Path, assignment: Assignment) -> bool:
    """Whether a resolved path is the reviewer's to see."""
    return path.is_relative_to(assignment.folder) and not any(map(path.is_relative_to, assignment.hidden))
