"""Brings a GitHub issue into line with its delivery, and tells what others have done to issues.

Every write follows a look at the issue, so a repeated attempt does nothing twice, and a person's decision is
reported instead of being overwritten.
"""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from ops_bus.events.base import Event
from ops_bus.events.watch import DeliveryMade, IssueClosed, IssueFound, IssueMissing, IssueReopened
from ops_console.destinations.contract import FiledFinding, filed_finding
from ops_console.destinations.github import GitHubIssues, Issue
from ops_console.destinations.issue_edits import body_after, is_own_title, sealed
from ops_console.destinations.issue_text import MAX_BODY, body_of, pointer_to, title_of, update_of, warning_of
from ops_console.queries.issues import current_link, deliveries_with, other_issues
from ops_console.rules.notify.rows import DELETED, Delivery, Parcel
from ops_console.store.record import Record

Publish = Callable[[Event], Awaitable[None]]


class Errand(NamedTuple):
    """All that one attempt needs from the record."""

    delivery: Delivery
    finding: FiledFinding
    earlier: list[Delivery]  # The other issues of the findings that it lists.
    successor: str  # The address of the issue of which this one would be a duplicate.


def errand_of(record: Record, delivery: Delivery) -> Errand:
    finding = filed_finding(record, record.find(Parcel, delivery.parcel), delivery.update)
    return Errand(delivery, finding, other_issues(record, delivery), current_link(record, delivery.about))


async def carry_out(issues: GitHubIssues, errand: Errand, publish: Publish) -> Event:
    """Returns how the attempt ended. `publish` gets what it learns of the finding's other issues."""
    delivery, finding = errand.delivery, errand.finding
    await issues.rest()
    if delivery.issue is None:
        return await _create(issues, errand, publish)
    if (issue := await _issue_of(issues, delivery)) is None:
        return IssueMissing(delivery=delivery.id)
    if news := news_of(delivery, issue):
        return news
    closed_as = ""
    if delivery.close_as:
        if delivery.close_as == "duplicate" and not issue.closed_as:
            await issues.comment_once(issue, pointer_to(errand.successor, delivery.parcel, delivery.version))
        closed_as = await issues.close(issue, delivery.close_as)
    else:
        suspects = [each for each in errand.earlier if issue.closed_as or not each.closing]
        await _close_earlier(issues, suspects, publish)
        await _rewrite(issues, issue, finding)
        if delivery.owes_warning:  # An edit notifies nobody.
            await issues.comment_once(issue, warning_of(finding, delivery.worsened))
    # A transferred issue keeps its first address here, since its number is read from that.
    return DeliveryMade(delivery=delivery.id, url=delivery.url, issue=delivery.issue, closed_as=closed_as)


async def _rewrite(issues: GitHubIssues, issue: Issue, finding: FiledFinding) -> None:
    before = issue.body or ""
    title = title_of(finding) if is_own_title(issue.title, before) else issue.title
    if len(body := body_after(before, body_of(finding))) <= MAX_BODY:
        await issues.rewrite(issue, title, body)
    else:
        await issues.rewrite(issue, issue.title, before)
        await issues.comment_once(issue, update_of(finding))


async def _create(issues: GitHubIssues, errand: Errand, publish: Publish) -> Event:
    """It looks even before a first attempt: a restored record may have forgotten an earlier one."""
    delivery, finding = errand.delivery, errand.finding
    if not delivery.close_as:
        await _close_earlier(issues, errand.earlier, publish)
        await issues.rest()
    issue = await issues.find(delivery.parcel, finding.filed_at)
    if issue is None and delivery.attempts > 1:
        issue = await issues.find_unlisted(delivery.parcel)
    if issue:
        return IssueFound(delivery=delivery.id, url=issue.html_url, issue=issue.id)
    if delivery.close_as:
        return IssueMissing(delivery=delivery.id)
    issue = await issues.create(title_of(finding), sealed(body_of(finding)))
    return DeliveryMade(delivery=delivery.id, url=issue.html_url, issue=issue.id)


async def _close_earlier(issues: GitHubIssues, deliveries: list[Delivery], publish: Publish) -> None:
    """Release 0.1.0 left issues open, and anyone may have reopened one since the last look."""
    for earlier in (each for each in deliveries if each.closing != DELETED):
        issue = await _issue_of(issues, earlier)
        if issue is None:
            await publish(IssueMissing(delivery=earlier.id))
        elif not (issue.closed_as and earlier.closing):
            wanted = "duplicate" if earlier.closing else earlier.close_as or "completed"
            reason = await issues.close(issue, wanted)
            await publish(IssueClosed(delivery=earlier.id, state_reason=reason, version=earlier.version))


async def report_changes(issues: GitHubIssues, database: Path, since: float, publish: Publish) -> float:
    """Publishes the news since that moment, and returns the moment from which to go on."""
    changed, until = await issues.changed_since(since)
    listed = {each.id: each for each in changed}
    with Record.at(database) as record:
        deliveries = deliveries_with(record, listed)
    for delivery in deliveries:
        seen = listed[delivery.issue or 0]
        if news_of(delivery, seen) or (delivery.is_shelved and seen.closed_by is None):
            # The list may lag behind our own write, and need not say who closed an issue.
            await look_at(issues, delivery, publish)
    return until


async def look_at(issues: GitHubIssues, delivery: Delivery, publish: Publish) -> None:
    """Publishes the news of one issue, wherever it now is."""
    issue = await _issue_of(issues, delivery)
    if issue and (news := news_of(delivery, issue)):
        await publish(news)


def news_of(delivery: Delivery, issue: Issue) -> Event | None:
    """What somebody else has done to the issue since it was last heard from."""
    known, actual = delivery.closing, issue.closed_as
    if delivery.is_turning and bool(known) != bool(actual):
        return None
    if not actual:
        # Release 0.1.0 stopped watching some issues while they were open, and so missed their closing.
        was_unwatched = delivery.state == "delivered" and delivery.made_at is None
        is_reopened = known or (was_unwatched and issue.state_reason == "reopened")
        return IssueReopened(delivery=delivery.id, version=delivery.version) if is_reopened else None
    by_bot = issue.is_closed_by_bot
    if actual == known and not (delivery.is_shelved and issue.closed_by and not by_bot):
        return None
    return IssueClosed(delivery=delivery.id, state_reason=actual, by_bot=by_bot, version=delivery.version)


async def _issue_of(issues: GitHubIssues, delivery: Delivery) -> Issue | None:
    return await issues.get(delivery.url, delivery.issue or 0, delivery.parcel)
