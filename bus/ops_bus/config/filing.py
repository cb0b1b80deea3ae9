import re
from typing import Annotated
from urllib.parse import urlsplit

from ops_bus.config.base import Table, about, host_only
from ops_bus.config.work import CommandLine, words_of
from ops_bus.times import Duration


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
