"""The NATS subjects, and the senders that they name.

A sender is a role (`agent`, `operator`, `service` or `sidecar`) and a name of 1 to 64 letters, digits, `-` or
`_`. Only the subject says who sent an event, so the server's permissions can confine a sender.

- `ops.log.ROLE.NAME`: batches of events, which the JetStream stream `OPS` stores.
- `ops.ask.ROLE.NAME`: questions to the service.
- `ops.reply.ROLE.NAME.>`: answers and acknowledgements.
- `ops.inbox.AGENT`: the agent's pending messages.
- `ops.applied`: a signal that a service has committed.
- `ops.bucket.AGENT`: a request to create the agent's checkpoint bucket.
"""

import re
from enum import StrEnum
from typing import NamedTuple

STREAM = "OPS"
LOG = "ops.log.*.*"
QUESTIONS = "ops.ask.*.*"
APPLIED = "ops.applied"  # A service says here that it has committed; readers wake on it.

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Role(StrEnum):
    """Operators, services and sidecars have events of their own, which count only from that role."""

    AGENT = "agent"
    OPERATOR = "operator"
    SERVICE = "service"
    SIDECAR = "sidecar"


class Sender(NamedTuple):
    """Who publishes an event or asks a question."""

    role: Role
    name: str

    @classmethod
    def of(cls, subject: str) -> "Sender":
        """The sender behind a log or question subject. Raises ValueError for any other."""
        _, _, role, name = subject.split(".")
        return cls(Role(role), checked_name(name))

    @property
    def log_subject(self) -> str:
        return f"ops.log.{self.role}.{self.name}"

    @property
    def question_subject(self) -> str:
        return f"ops.ask.{self.role}.{self.name}"

    @property
    def reply_prefix(self) -> str:
        """Answers and acknowledgements go only below this."""
        return f"ops.reply.{self.role}.{self.name}"


def inbox_subject(agent: str) -> str:
    return f"ops.inbox.{agent}"


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not a valid name: use 1 to 64 letters, digits, '-' or '_'")
    return name


def name_from(text: str) -> str:
    """The nearest valid name to a host, user or folder name."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:64] or "unnamed"
