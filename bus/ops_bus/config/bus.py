from typing import Annotated

from ops_bus.config.base import Table, host_only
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
