"""What the service did to get findings and notices out, and what came of it."""

from ops_bus.events.base import Id, Seconds, ServiceEvent


class ParcelRouted(ServiceEvent, tag="parcel_routed"):
    """A finding or notice is bound for these destinations, which only the host's file names."""

    parcel: Id
    destinations: tuple[Id, ...] = ()


class DeliveryBegun(ServiceEvent, tag="delivery_begun"):
    """An attempt is about to be made. If a crash cuts it short, it is given time to land."""

    delivery: Id


class DeliveryMade(ServiceEvent, tag="delivery_made"):
    """A destination took a finding or notice."""

    delivery: Id
    url: str = ""
    issue: int | None = None  # GitHub's id of the issue, which survives a renamed repository.


class DestinationFailed(ServiceEvent, tag="destination_failed"):
    """A destination refused, or could not be reached."""

    destination: Id
    error: str
    delivery: str = ""
    wait: Seconds = 0  # How long the destination asked to be left alone.


class DestinationAnswered(ServiceEvent, tag="destination_answered"):
    """A failing destination answered a ping or a look at its issues."""

    destination: Id


class DestinationRemoved(ServiceEvent, tag="destination_removed"):
    """A failing destination is no longer in the config."""

    destination: Id


class IssueClosed(ServiceEvent, tag="issue_closed"):
    """The GitHub issue of a filed finding was closed."""

    delivery: Id
    state_reason: str = ""
