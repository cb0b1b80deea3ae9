"""Cold review. A reviewer that objects sends `challenge`, like any agent."""

from ops_bus.events.base import Event, Id, SidecarEvent, Words


class ReviewPassed(Event, tag="review_passed"):
    """The reviewer tried to refute the statement, and could not."""

    review: Id
    checked: Words


class ReviewTaken(SidecarEvent, tag="review_taken"):
    """A sidecar offers to run its reviewer command. The first offer holds."""

    review: Id


class ReviewAbandoned(Event, tag="review_abandoned"):
    """The reviewer's process has ended. If it gave no verdict, there is none."""

    review: Id
    reason: str
