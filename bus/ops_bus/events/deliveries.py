"""What the service did to get findings and notices out, and what came of it."""

from ops_bus.events.base import Id, Seconds, ServiceEvent


class ParcelRouted(ServiceEvent, tag="parcel_routed"):
    """Destinations are in a host's file and not in the policy, so the service has to name them."""

    parcel: Id
    destinations: tuple[Id, ...] = ()


class DeliveryBegun(ServiceEvent, tag="delivery_begun"):
    """Recorded before each attempt, so that one cut short by a crash is given time to land."""

    delivery: Id


class DeliveryMade(ServiceEvent, tag="delivery_made"):
    delivery: Id
    url: str = ""
    issue: int | None = None  # GitHub's id of the issue, which survives a renamed repository.


class DestinationFailed(ServiceEvent, tag="destination_failed"):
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
    delivery: Id
    state_reason: str = ""
