"""Gives out the night's slots.

Filed plus admitted never exceeds the cap, and the best-ranked findings hold the slots.
"""

from ops_bus.config.watch import ReviewTable
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import DAY
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.findings.ranking import Rota, best_waiting, in_turn, rank_of, worst_admitted
from ops_console.rules.findings.rows import Finding, level_of
from ops_console.rules.watch.nights import Night, has_just_ended, tonight


def allot_slots(world: World) -> None:
    """Restore the rule. It follows any finding's change of state by itself, but not one of severity."""
    while _move_one(world):
        pass


def give_slot(world: World, finding: Finding, night: Night, why: str) -> None:
    night = world.require(Night, night.id)
    over_cap = night.filed >= night.cap
    why += f", over the cap of {night.cap}" if over_cap else ""
    world.move(finding, "file", why, night=night.id, filed_at=world.now, over_cap=over_cap)
    world.update(night, filed=night.filed + 1)
    world.put(Rota(id=Rota.id_of(finding), served=(world.position, night.filed)))
    world.count("findings_filed")


def hold_or_release(world: World, finding: Finding) -> None:
    """Keep it out of the competition for just as long as there is a reason to."""
    finding = world.require(Finding, finding.id)
    why = ""
    if finding.is_recurring:
        why = f"held for you: it came back after each of {finding.fixes} fixes"
    elif finding.challenges and finding.severity != "critical":
        why = "held: it is challenged"
    if why and finding.may("hold"):
        world.move(finding, "hold", why)
    elif not why and finding.may("release"):
        news = "now critical, so a challenge only marks it" if finding.challenges else "it competes again"
        world.move(finding, "release", f"waiting: {news}")


def is_for_review(policy: ReviewTable, finding: Finding) -> bool:
    is_wanted = "findings" in policy.of and finding.level >= level_of(policy.min_severity)
    return is_wanted and policy.reviewer not in ("", finding.agent) and finding.reviewed != finding.revision


def _move_one(world: World) -> bool:
    """Displace, admit or file one finding. False if none needs to move."""
    night, cap = tonight(world), world.policy.findings.cap
    free = (cap if night.state == "watched" else 0) - night.filed - world.queue_length(Finding, "admitted")
    best, worst = best_waiting(world), worst_admitted(world) if free <= 0 else None
    if worst and free < 0:
        world.move(worst, "displace", "waiting: its slot is no longer there")
    elif worst and best and rank_of(world, best) < rank_of(world, worst):
        world.move(worst, "displace", f"waiting: displaced by {best.id}, which ranks higher")
    elif best and free > 0:
        world.move(best, "admit", f"holds one of tonight's {cap} slots, and is filed when the night ends")
    elif due := _due_now(world):
        why = "critical" if due.severity == "critical" else 'file_when is "at-once"'
        give_slot(world, due, night, f"filed on admission: {why}")
    else:
        return False
    return True


def _due_now(world: World) -> Finding | None:
    """A reviewer that is started for the purpose answers soon, so even "at-once" waits for its verdict."""
    policy = world.policy
    for finding in world.queue(Finding, "admitted"):
        if finding.severity == "critical":
            return finding
        if policy.findings.file_when != "at-once":
            return None
        if not (policy.review.afresh and is_for_review(policy.review, finding)):
            return finding
    return None


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    allot_slots(world)


@on_change(Night)
def turn_the_night(world: World, before: Night | None, night: Night) -> None:
    if has_just_ended(before, night) and night.state == "ended":
        for finding in in_turn(world, world.queue(Finding, "admitted")):
            give_slot(world, finding, night, f"filed at the end of the night of {night.date}")
    # No rule reads this count, and a replay would rewrite the whole backlog for each night of the history.
    if night.state in ("ended", "missed") and world.is_shown:
        passed = max(1, round((tonight(world).ends_at - night.ends_at) / DAY))
        for finding in [*world.queue(Finding, "waiting"), *world.queue(Finding, "held")]:
            world.update(finding, nights_waited=finding.nights_waited + passed)
    allot_slots(world)


@on(PolicyApplied)
def follow_cap(world: World, event: PolicyApplied, sender: Sender) -> None:
    world.update(tonight(world), cap=world.policy.findings.cap)
    allot_slots(world)
