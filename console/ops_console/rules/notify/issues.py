"""What it means for findings that somebody has closed, reopened or deleted their issue on GitHub."""

from ops_bus.events.findings import FindingSplit
from ops_bus.events.watch import IssueClosed, IssueFound, IssueMissing, IssueReopened, IssuesRead
from ops_console.kernel import Sender, World, on
from ops_console.rules.findings.decisions import split
from ops_console.rules.findings.groups import join, leave_group, members_of
from ops_console.rules.findings.lifecycle import dismiss, refile, resolve
from ops_console.rules.findings.rows import Finding, level_of
from ops_console.rules.notify.delivery import recover
from ops_console.rules.notify.rows import DELETED, GITHUB, Bookmark, Delivery, Parcel
from ops_console.rules.notify.settling import drop, edition_of, heard, want
from ops_console.rules.notify.updates import issue_of

_DISMISSING = ("not_planned", "duplicate")


@on(IssueClosed)
def close(world: World, event: IssueClosed, sender: Sender) -> None:
    if (delivery := _unless_outdated(world, event)) is None:
        return
    reason, finding = event.state_reason or "completed", world.require(Finding, delivery.about)
    why = f"{delivery.url} was closed as {reason.replace('_', ' ')}"
    has_say = finding.parcel == delivery.parcel
    is_filed = has_say and finding.state == "filed"
    if event.by_bot and reason in _DISMISSING:
        why += " by a bot, which dismisses nothing"
        is_open_again = is_filed and delivery.owes_warning
        close_as = "" if is_open_again else reason
        heard(world, delivery, why, closed_as=reason, close_as=close_as, is_shelved=is_filed)
        if is_filed:
            world.note(finding, why)
    else:
        judged = _judged(world, delivery, finding, reason) if has_say else []
        is_open_again = is_filed and finding not in judged
        heard(world, delivery, why, closed_as=reason, close_as="" if is_open_again else reason)
        for each in judged:
            if each.state == "filed":  # The rest of its group compete for an issue of their own.
                leave_group(world, each, keeps_issue=True)
            (dismiss if reason in _DISMISSING else resolve)(world, world.require(Finding, each.id), why)
    recover(world, GITHUB)


def _judged(world: World, delivery: Delivery, finding: Finding, reason: str) -> list[Finding]:
    """The findings on which whoever closed the issue has decided, with the lead last."""
    listed = _listed(world, delivery, finding)
    if finding.state == "filed":
        ids = {each.id for each in listed}
        judged = [each for each in members_of(world, finding) if each.id in ids]
    elif delivery.closing and finding.state == _outcome(delivery.closing) != _outcome(reason):
        judged = [each for each in listed if each.state == finding.state]  # A change of mind.
    else:
        return []
    if reason not in _DISMISSING:
        return judged
    if delivery.shown is None:  # Release 0.1.0 wrote it, and did not keep its severity.
        return [] if finding.outdated == "worse" or delivery.owes_warning else judged
    return [each for each in judged if each.level <= level_of(delivery.shown.severity)]


def _listed(world: World, delivery: Delivery, finding: Finding) -> list[Finding]:
    """Those that the issue shows or counts, unless they have since come back or been filed apart."""
    if delivery.shown is None:
        return [finding] if delivery.parcel.startswith(f"{finding.id}.") else []
    now = ((world.get(Finding, each), since) for each, since in delivery.shown.findings)
    same = (each for each, since in now if each and each.waiting_since == since)
    return [each for each in same if each.id == finding.id or each.filed_at is None]


def _outcome(reason: str) -> str:
    return "dismissed" if reason in _DISMISSING else "resolved"


@on(IssueReopened)
def reopen(world: World, event: IssueReopened, sender: Sender) -> None:
    if (delivery := _unless_outdated(world, event)) is None:
        return
    why, finding = f"{delivery.url} was reopened", world.require(Finding, delivery.about)
    if finding.merged_into:
        split(world, FindingSplit(finding=finding.id), sender._replace(name=GITHUB))
        finding = world.require(Finding, finding.id)
    if _has_newer_issue(world, finding, delivery):
        heard(
            world, delivery, f"{why}, but the finding has a newer issue", closed_as="", close_as="duplicate"
        )
    else:
        heard(world, delivery, why, closed_as="", close_as="")
        _take_back(world, finding, delivery, why)
        _regroup(world, finding, delivery, why)
    recover(world, GITHUB)


def _has_newer_issue(world: World, finding: Finding, delivery: Delivery) -> bool:
    """One that is open, or on its way."""
    if finding.state != "filed" or finding.parcel == delivery.parcel:
        return False
    if newer := issue_of(world, finding):
        return newer.is_open and not newer.close_as
    return world.require(Parcel, finding.parcel).is_open


def _take_back(world: World, finding: Finding, delivery: Delivery, why: str) -> None:
    """File it under this issue, at no cost of a slot, even if it has come back and is waiting for one."""
    if finding.parcel != delivery.parcel:
        if (shelved := issue_of(world, finding)) and shelved.is_shelved:
            want(world, shelved, why, is_shelved=False)
        parcel = world.require(Parcel, delivery.parcel)
        world.update(finding, inherited=parcel.id, night=parcel.night, filed_at=parcel.at)
    if finding.state == "grouped":
        leave_group(world, finding)
    if finding.may("refile"):
        refile(world, finding, f"filed: {why}")
    elif finding.state != "filed":
        world.move(finding, "file", f"filed: {why}", ruled_out_as=None, reviewed=finding.revision)


def _regroup(world: World, was: Finding, delivery: Delivery, why: str) -> None:
    """Bring back those that the issue lists and that ended as its lead did. Rewrite it if it then differs."""
    for each in _listed(world, delivery, was) if was.may("refile") else ():
        if each.id != was.id and each.state == was.state:
            each = world.move(each, "reopen", f"waiting: {why}", ruled_out_as=None)
            join(world, each, world.require(Finding, was.id))
    shown, now = delivery.shown, edition_of(world, delivery)
    if shown and now and level_of(now.severity) > level_of(shown.severity):
        world.update(was, outdated="worse")
    elif shown and now:
        is_same = (now.severity, set(now.findings)) == (shown.severity, set(shown.findings))
        world.update(was, outdated="" if is_same else "changed")
    elif was.parcel != delivery.parcel:
        world.update(was, outdated=was.outdated or "changed")


def _unless_outdated(world: World, event: IssueClosed | IssueReopened) -> Delivery | None:
    """A service that has lost the lead may report a look from before its successor's write."""
    delivery = world.require(Delivery, event.delivery)
    return delivery if delivery.issue is not None and event.version in (None, delivery.version) else None


@on(IssueFound)
def adopt(world: World, event: IssueFound, sender: Sender) -> None:
    """What it says, and whether it is still open, is for the next attempt to see."""
    delivery = world.require(Delivery, event.delivery)
    if delivery.issue is None:
        if not delivery.is_made:
            world.count("deliveries", kind="finding")
        found = {"url": event.url, "issue": event.issue, "made_at": world.now, "update": delivery.update + 1}
        heard(world, delivery, f"delivered to {GITHUB}: {event.url}", **found)
    recover(world, GITHUB)


@on(IssueMissing)
def lose(world: World, event: IssueMissing, sender: Sender) -> None:
    """Somebody meant to delete it, so it is made anew only for a finding that is worse, or filed again."""
    delivery = world.require(Delivery, event.delivery)
    if delivery.issue is not None:
        why = f"{delivery.url} is gone: it was deleted, or is out of reach"
        heard(world, delivery, why, closed_as=DELETED, close_as=DELETED)
        is_wanted = delivery.is_open and not delivery.close_as
        if is_wanted and (delivery.owes_warning or delivery.closing):
            want(world, delivery, why, close_as="")
    elif delivery.close_as:
        drop(world, world.update(delivery, attempts=0), "not sent: the finding had ended")
    recover(world, GITHUB)


@on(IssuesRead)
def keep_place(world: World, event: IssuesRead, sender: Sender) -> None:
    world.create(Bookmark, id=GITHUB, until=event.until)
