"""The tables for running the watch itself: the bus, metrics, the record, backups and labellers."""

from typing import Annotated, Literal

from ops_bus.config.table import Table, about, host_only
from ops_bus.events.base import Name
from ops_bus.formatting import DAY
from ops_bus.subjects import checked_name
from ops_bus.times import Duration


class BusTable(Table):
    """The NATS server. Without a `url`, the service runs one on loopback."""

    url: Annotated[str, host_only("One server, or several separated by commas; or NATS_URL")] = ""
    token: Annotated[str, host_only("Or NATS_TOKEN")] = ""
    user: Annotated[str, host_only("Or NATS_USER")] = ""
    password: Annotated[str, host_only("Or NATS_PASSWORD")] = ""
    creds: Annotated[str, host_only("A NATS credentials file; or NATS_CREDS")] = ""
    ca: Annotated[str, host_only("PEM file of the authority behind the server's TLS; or NATS_CA")] = ""
    cert: Annotated[str, host_only("PEM file of this host's TLS certificate; or NATS_CERT")] = ""
    key: Annotated[str, host_only("PEM file of that certificate's key; or NATS_KEY")] = ""
    host: Annotated[str, host_only("The name of this host's sidecar; empty means the machine's")] = ""
    replicas: Annotated[int, host_only("Copies of the stream: 3 on a cluster")] = 1
    retention: Annotated[Duration, host_only("How long the stream keeps an event")] = Duration(7 * 86400)
    max_megabytes: Annotated[int, host_only("Past this size the stream drops its oldest events")] = 1024

    def __post_init__(self) -> None:
        checked_name(self.host or "unnamed")
        if not 1 <= self.replicas <= 5:
            raise ValueError("replicas must be from 1 to 5")
        if not 1 <= self.max_megabytes <= 10**9:
            raise ValueError("max_megabytes must be from 1 to 1,000,000,000")
        if self.retention < 1:
            raise ValueError("retention must be at least 1s")


class MetricsTable(Table):
    """The Prometheus endpoint."""

    listen: Annotated[str, host_only("HOST:PORT; port 0 picks a free one")] = "127.0.0.1:19464"

    def __post_init__(self) -> None:
        host, _, port = self.listen.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise ValueError(f"listen = {self.listen!r} is not HOST:PORT, such as 127.0.0.1:19464")


class RecordTable(Table):
    """What is recorded, and for how long. Runs, findings, challenges, incidents and labels stay for ever."""

    text: Annotated[bool, about("false keeps the text of turns and tool calls off the bus")] = True
    keep_heartbeats: Annotated[Duration, host_only("After this, only the gaps are kept")] = Duration(7 * DAY)
    keep_text: Annotated[Duration, host_only("After this, turns keep only scores")] = Duration(90 * DAY)


BUILT_IN_LABELLERS = ("general", "transcript")


class LabellerTable(Table):
    """A command that reads incidents or fires as JSON Lines, and prints a verdict for those it can judge."""

    command: Annotated[tuple[str, ...], host_only("The program and its arguments")] = ()
    labels: Annotated[Literal["fires", "incidents"], about('"fires" or "incidents"')] = "fires"
    only: Annotated[tuple[str, ...], about("Hooks or kinds of incident; empty means all")] = ()
    rank: Annotated[Literal["auto", "specialized"], about('"auto" or "specialized"')] = "auto"
    timeout: Annotated[Duration, about("After this long it is ended, and labels nothing")] = Duration(600)

    def __post_init__(self) -> None:
        if not self.command:
            raise ValueError('a labeller needs a command, such as ["python3", "judge.py"]')


class AuditTable(Table):
    """Labellers and backups."""

    nightly: Annotated[bool, host_only("Run the labellers when each night ends")] = True
    keep_backups: Annotated[int, host_only("Automatic backups kept, besides twelve monthly ones")] = 5
    transcripts: Annotated[tuple[str, ...], host_only("Where to look for a session's transcript")] = (
        "~/.claude/projects",
        "~/.codex/sessions",
    )
    labellers: Annotated[dict[Name, LabellerTable], host_only("Labellers of your own")] = {}

    def __post_init__(self) -> None:
        if self.keep_backups < 1:
            raise ValueError("keep_backups must be at least 1")
        if taken := self.labellers.keys() & {*BUILT_IN_LABELLERS, "manual"}:
            raise ValueError(f"the name {min(taken)!r} is taken: give your labeller another")
