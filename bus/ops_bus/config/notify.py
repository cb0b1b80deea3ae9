"""The tables that say where notices and filed findings go."""

import datetime
import re
from typing import Annotated
from urllib.parse import urlsplit

from ops_bus.config.table import Table, about, host_only
from ops_bus.config.work import CommandLine, words_of
from ops_bus.times import Duration, time_of_day


class NotifyTable(Table):
    """How incidents reach a person."""

    urls: Annotated[tuple[str, ...], host_only('Apprise addresses, such as "ntfys://my-topic"')] = ()
    group_wait: Annotated[Duration, about("A first notice waits for others of its cause")] = Duration(30)
    group_interval: Annotated[Duration, about("Between notices of one cause")] = Duration(300)
    repeat_interval: Annotated[Duration, about("Before a reminder")] = Duration(4 * 3600)
    per_night: Annotated[int, about("Notices for one incident in a night, at most", ge=1)] = 3
    quiet_hours: Annotated[str, about('Such as "23:00-07:00", in the time zone of the night')] = ""
    wake_for: Annotated[tuple[str, ...], about("Kinds of incident that ignore quiet hours")] = ()
    report: Annotated[bool, about("Send the report when a night ends")] = True
    deadman_url: Annotated[str, host_only("Pinged while the watch works, so that its death is noticed")] = ""
    deadman_every: Annotated[Duration, about("Between two pings")] = Duration(60)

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


def check_web_address(key: str, url: str) -> None:
    """The message leaves the address out, since it may hold a secret."""
    if url and not re.fullmatch(r"https?://[^\s/]\S*", url, re.IGNORECASE):
        raise ValueError(f"{key} must be an address that starts with https:// or http://")
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError(f"{key} has a host or port that is not valid") from None


class FilingTable(Table):
    """Where filed findings go. Each destination that is set gets each finding."""

    github_repo: Annotated[str, host_only("OWNER/NAME, to file GitHub issues")] = ""
    github_token: Annotated[str, host_only("May read and write issues; or GITHUB_TOKEN")] = ""
    github_labels: Annotated[tuple[str, ...], host_only("Put on each issue")] = ()
    github_url: Annotated[str, host_only("Change it for GitHub Enterprise")] = "https://api.github.com"
    webhook: Annotated[str, host_only("An address to which the finding is posted as JSON")] = ""
    command: Annotated[CommandLine, host_only("Reads the finding as JSON; no shell runs it")] = ()
    check_every: Annotated[Duration, about("How often to look for closed issues")] = Duration(300)
    timeout: Annotated[Duration, about("For one request, command or notice")] = Duration(30)
    retry_after: Annotated[Duration, about("Doubles with each failure, up to an hour")] = Duration(30)

    def __post_init__(self) -> None:
        if self.github_repo and not re.fullmatch(r"[\w-]+/[\w.-]+", self.github_repo, re.ASCII):
            raise ValueError(f"github_repo = {self.github_repo!r} is not OWNER/NAME, such as acme/shop")
        check_web_address("github_url", self.github_url or "none")
        check_web_address("webhook", self.webhook)
        words_of(self.command)
