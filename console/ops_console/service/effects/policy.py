"""Publishes the policy again after a break in the stream, since services must agree on it."""

from ops_bus.events.watch import PolicyApplied
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.policy import policy_event
from ops_console.service.context import EffectContext


async def perform(desk: EffectContext) -> None:
    while True:
        await desk.ready()
        policy = desk.world.get(Policy, "policy")
        if policy is None:
            await desk.publish(policy_event(desk.config))
        elif policy.state == "missed":
            await desk.publish(PolicyApplied(policy=policy.settings))
