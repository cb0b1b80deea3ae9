"""The tables for running the watch itself: the bus, endpoints, the record, audits, notices and filing."""

import datetime
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import urlsplit

from ops_bus.config.table import CommandLine, Table, about, host_only, words_of
from ops_bus.events.base import Name
from ops_bus.formatting import DAY
from ops_bus.subjects import checked_name
from ops_bus.times import Duration, time_of_day

_BUILT_IN_LABELLERS = {"general", "transcript", "manual"}


class BusTable(Table):
    """The NATS server. Without a `url`, the service runs one on loopback. `NATS_URL` counts only if `url` is
    empty, while the other variables override the file. Paths are relative to the config file.
    """

    url: Annotated[
        str, host_only("Servers, separated by commas, or `NATS_URL`. A `tls://` address requires TLS")
    ] = ""
    token: Annotated[str, host_only("A token, or `NATS_TOKEN`")] = ""
    user: Annotated[str, host_only("A user, or `NATS_USER`")] = ""
    password: Annotated[str, host_only("Its password, or `NATS_PASSWORD`")] = ""
    creds: Annotated[str, host_only("A NATS credentials file, or `NATS_CREDS`")] = ""
    ca: Annotated[
        str, host_only("PEM file of the authority that signed the server's certificate, or `NATS_CA`")
    ] = ""
    cert: Annotated[str, host_only("PEM file of this host's TLS certificate, or `NATS_CERT`")] = ""
    key: Annotated[str, host_only("PEM file of that certificate's key, or `NATS_KEY`")] = ""
    host: Annotated[str, host_only("The name of this host's sidecar; empty means the machine's")] = ""
    replicas: Annotated[int, host_only("Copies of the stream, from 1 to 5; use 3 on a cluster")] = 1
    retention: Annotated[Duration, host_only("How long the stream keeps an event")] = Duration(7 * DAY)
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
    """The Prometheus endpoint. If its port is taken, the watch runs without it and `status` says so."""

    listen: Annotated[str, host_only("HOST:PORT; port 0 picks a free one")] = "127.0.0.1:19464"

    def __post_init__(self) -> None:
        host_and_port(self.listen)


class OtlpTable(Table):
    """The sidecar's receiver of OTLP/HTTP, at `/v1/traces`, `/v1/logs` and `/v1/metrics`. It notices a death
    sooner if the agent exports metrics, as Python does with `OTEL_PYTHON_SDK_INTERNAL_METRICS_ENABLED=true`.
    """

    listen: Annotated[str, host_only('HOST:PORT, such as "127.0.0.1:4318"; empty means off')] = ""
    token: Annotated[str, host_only("The bearer token that senders must give; required beyond loopback")] = ""

    def __post_init__(self) -> None:
        if self.listen and not _is_loopback(host_and_port(self.listen)[0]) and not self.token:
            raise ValueError(f"listen = {self.listen!r} can be reached from other machines, so set token too")
        if not re.fullmatch(r"[!-~]*", self.token):
            raise ValueError("token must be letters, digits and punctuation, since it is sent in a header")


def host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"listen = {listen!r} is not HOST:PORT, such as 127.0.0.1:19464")
    return host.strip("[]"), int(port)


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class RecordTable(Table):
    """What is recorded, and for how long. Runs, findings, challenges, incidents and labels stay for ever."""

    text: Annotated[
        bool, about("false records no replies, tool text, prompts, command lines, output or git changes")
    ] = True
    keep_heartbeats: Annotated[
        Duration, host_only("After this, only the gaps between heartbeats are kept")
    ] = Duration(7 * DAY)
    keep_text: Annotated[
        Duration,
        host_only("After this, turns keep only their scores, unless the run has a labelled incident"),
    ] = Duration(90 * DAY)
    keep_output: Annotated[
        Duration, host_only("How long a run's output is kept; a shorter `keep_text` applies too")
    ] = Duration(30 * DAY)
    output_megabytes: Annotated[
        int, host_only("Past this size, from 1 to 100, a run's output loses its middle")
    ] = 2
    all_output_megabytes: Annotated[int, host_only("Past this size the oldest runs' output is removed")] = 500

    def __post_init__(self) -> None:
        if not 1 <= self.output_megabytes <= 100:
            raise ValueError("output_megabytes must be from 1 to 100")
        if self.all_output_megabytes < self.output_megabytes:
            raise ValueError("all_output_megabytes must be at least output_megabytes")


class LabellerTable(Table):
    """A labeller of your own. The manual's page on tuning says what it reads and prints."""

    command: Annotated[
        tuple[str, ...],
        host_only("The program and its arguments, as a list; it runs in the config file's folder"),
    ] = ()
    labels: Annotated[Literal["fires", "incidents"], about('What it judges: "fires" or "incidents"')] = (
        "fires"
    )
    only: Annotated[tuple[str, ...], about("Hooks or kinds of incident; empty means all")] = ()
    rank: Annotated[
        Literal["auto", "specialized"], about('"auto", or "specialized", which overwrites "auto" labels')
    ] = "auto"
    timeout: Annotated[Duration, about("After this long it is ended, and labels nothing")] = Duration(600)

    def __post_init__(self) -> None:
        if not self.command:
            raise ValueError('a labeller needs a command, such as ["python3", "judge.py"]')


class AuditTable(Table):
    """Labellers and backups."""

    nightly: Annotated[bool, host_only("Run the labellers when each night ends")] = True
    keep_backups: Annotated[int, host_only("Automatic backups kept, besides twelve monthly ones")] = 5
    transcripts: Annotated[tuple[str, ...], host_only("Where labellers look for a session's transcript")] = (
        "~/.claude/projects",
        "~/.codex/sessions",
    )
    labellers: Annotated[dict[Name, LabellerTable], host_only("Labellers of your own")] = {}

    def __post_init__(self) -> None:
        if self.keep_backups < 1:
            raise ValueError("keep_backups must be at least 1")
        if taken := self.labellers.keys() & _BUILT_IN_LABELLERS:
            raise ValueError(f"the name {min(taken)!r} is taken: give your labeller another")


class NotifyTable(Table):
    """How incidents reach you."""

    urls: Annotated[tuple[str, ...], host_only('Apprise addresses, such as "ntfys://my-topic"')] = ()
    group_wait: Annotated[Duration, about("How long a first notice waits for related incidents")] = Duration(
        30
    )
    group_interval: Annotated[
        Duration, about("The least time between notices of one kind. All failed runs count as one kind")
    ] = Duration(300)
    repeat_interval: Annotated[Duration, about("The time before a reminder of a problem that goes on")] = (
        Duration(4 * 3600)
    )
    per_night: Annotated[
        int, about("The most notices in a night for one incident, or one cause in one scope", ge=1)
    ] = 3
    quiet_hours: Annotated[
        str, about('Such as "23:00-07:00", in `night.timezone`. Notices wait until they end')
    ] = ""
    wake_for: Annotated[tuple[str, ...], about("Kinds of incident that ignore quiet hours")] = ()
    report: Annotated[bool, about("Send the report when a night ends")] = True
    deadman_url: Annotated[
        str, host_only("Gets a GET while the watch works, so that another monitor notices if it stops")
    ] = ""
    deadman_every: Annotated[Duration, about("The time between those requests")] = Duration(60)

    def __post_init__(self) -> None:
        self.quiet_span()
        check_web_address("deadman_url", self.deadman_url)
        for number, url in enumerate(self.urls, 1):
            if not re.match(r"[A-Za-z0-9]+://", url):
                raise ValueError(f"entry {number} of urls is not an Apprise address, which is SERVICE://...")

    def quiet_span(self) -> tuple[datetime.time, datetime.time] | None:
        if not self.quiet_hours:
            return None
        times = [time_of_day(part) for part in re.split("[-–]", self.quiet_hours)]
        if len(times) != 2 or times[0] == times[1]:
            raise ValueError(f"quiet_hours = {self.quiet_hours!r} is not two times, such as 23:00-07:00")
        return times[0], times[1]


class FilingTable(Table):
    """Where filed findings go. Each destination that is set gets each finding; the manual shows the JSON."""

    github_repo: Annotated[str, host_only("OWNER/NAME, to file GitHub issues")] = ""
    github_token: Annotated[str, host_only("A token that may read and write issues, or `GITHUB_TOKEN`")] = ""
    github_labels: Annotated[
        tuple[str, ...],
        host_only("Labels for each issue; GitHub drops them unless the token has push access"),
    ] = ()
    github_url: Annotated[str, host_only("For GitHub Enterprise Server, https://HOST/api/v3")] = (
        "https://api.github.com"
    )
    webhook: Annotated[
        str,
        host_only("Gets a POST with an `Idempotency-Key`. Any 2xx is success; redirects are not followed"),
    ] = ""
    command: Annotated[
        CommandLine,
        host_only("Gets the JSON on standard input, and exits 0. A URL on its last line becomes the link"),
    ] = ()
    check_every: Annotated[Duration, about("How often to look for closed and reopened issues")] = Duration(
        300
    )
    timeout: Annotated[Duration, about("The time limit of one request, command or notice")] = Duration(30)
    retry_after: Annotated[
        Duration, about("The pause after a failed delivery or notice; it doubles, up to an hour")
    ] = Duration(30)

    def __post_init__(self) -> None:
        if self.github_repo and not re.fullmatch(r"[\w-]+/[\w.-]+", self.github_repo, re.ASCII):
            raise ValueError(f"github_repo = {self.github_repo!r} is not OWNER/NAME, such as acme/shop")
        check_web_address("github_url", self.github_url or "none")
        check_web_address("webhook", self.webhook)
        words_of(self.command)


def check_web_address(key: str, url: str) -> None:
    """The message leaves the address out, since it may hold a secret."""
    if url and not re.fullmatch(r"https?://[^\s/]\S*", url, re.IGNORECASE):
        raise ValueError(f"{key} must be an address that starts with https:// or http://")
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError(f"{key} has a host or port that is not valid") from None
