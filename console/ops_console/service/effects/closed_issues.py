"""Looks for issues that somebody has closed on GitHub."""

from ops_bus.events.deliveries import IssueClosed
from ops_console.rules.notify.delivery import is_paused
from ops_console.rules.notify.rows import Delivery
from ops_console.service.context import EffectContext
from ops_console.service.deliveries import GITHUB, contacting, floor


async def perform(desk: EffectContext) -> None:
    tried_at = seen_until = 0.0
    while True:
        await desk.ready()
        world = desk.world
        if world.now < tried_at + world.policy.filing.check_every or floor[GITHUB].locked():
            continue
        if is_paused(world, GITHUB) or not desk.config.filing.github_repo:
            continue
        if tracked := list(world.queue(Delivery, "tracked")):
            tried_at = world.now
            async with floor[GITHUB], contacting(desk, GITHUB):
                await _report_closed(desk, tracked, since=max(seen_until, tracked[0].at))
                seen_until = tried_at


async def _report_closed(desk: EffectContext, tracked: list[Delivery], since: float) -> None:
    from ops_console.destinations.github import GitHubIssues

    async with GitHubIssues(desk.config.filing, desk.world.policy.filing.timeout) as tracker:
        reasons = await tracker.closed_since(since)
    closed = (each for each in tracked if each.issue in reasons)
    await desk.publish(
        *(IssueClosed(delivery=each.id, state_reason=reasons[each.issue or 0]) for each in closed)
    )
