"""A process that sends telemetry: who it is, and what its exports have shown of it."""

import math
from itertools import pairwise

import msgspec

from ops_agents.intake import Intake, excerpt
from ops_agents.replies.fields import list_at, text_at
from ops_agents.telemetry.otlp.records import Attributes
from ops_agents.telemetry.window import key_of
from ops_bus.subjects import name_from

_IDENTITY = ("service.name", "service.instance.id", "process.pid", "host.id", "host.name", "container.id")
_KEPT_SPANS = 1024  # An exporter sends again only its last batch.
_KEPT_PULSES, _KEPT_SCOPES, _KEPT_WORDS = 6, 32, 50
_LONGEST = 200


class Process(msgspec.Struct):
    key: str
    agent: str
    instance: str = ""  # By this a leg in the process names it.
    session: str = ""
    host: str = ""
    pid: int | None = None
    command: str = ""
    heard_at: float = 0
    pulses: list[float] = []  # When its metrics were last collected, by its own clock.
    shows_replies: list[str] = []  # The instrumentations that have shown one.
    under_bare_calls: list[str] = []  # Those whose spans lie in another's span of the same bare call.
    logs_replies: bool = False  # It sends them apart from their spans.
    latest_spans: list[str] = []

    @classmethod
    def of(cls, resource: Attributes, intake: Intake, *, session: str) -> "Process":
        pid = resource.get("process.pid")
        words = list_at(resource, "process.command_args")[:_KEPT_WORDS]
        return cls(
            key=key_of(*map(resource.get, _IDENTITY)),
            agent=_agent_of(excerpt(text_at(resource, "service.name"), _LONGEST)),
            instance=text_at(resource, "service.instance.id")[:_LONGEST],
            session=session[:_LONGEST],
            host=excerpt(text_at(resource, "host.name"), _LONGEST),
            pid=pid if isinstance(pid, int) and 0 < pid < 2**31 else None,
            command=intake.command(list(map(str, words))),
        )

    @property
    def period(self) -> float:
        """Of its metrics, which go on through a hang. One export shows none: it may be the last, at exit."""
        return max((later - earlier for earlier, later in pairwise(self.pulses)), default=math.inf)

    def hear(self, now: float, measured_at: float) -> None:
        self.heard_at = now
        if measured_at:
            self.pulses = sorted({*self.pulses, measured_at})[-_KEPT_PULSES:]

    def note_span(self, id: str) -> None:
        self.latest_spans.append(id)
        del self.latest_spans[:-_KEPT_SPANS]

    def note_shown(self, scope: str) -> None:
        self.shows_replies = _with(self.shows_replies, scope)

    def note_under_bare_call(self, scope: str) -> None:
        self.under_bare_calls = _with(self.under_bare_calls, scope)


def _with(scopes: list[str], scope: str) -> list[str]:
    return scopes if scope in scopes else [*scopes, scope][-_KEPT_SCOPES:]


def _agent_of(service: str) -> str:
    """A name keeps only Latin letters, so those in other scripts are told apart by a fingerprint."""
    return name_from(service if service.isascii() else f"{service[:50]}-{key_of(service)[:6]}")
