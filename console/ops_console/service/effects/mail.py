"""Pushes each agent's inbox when it changes, and again each tick while a message is pending."""

import msgspec

from ops_bus.messages import Inbox
from ops_bus.subjects import inbox_subject
from ops_console.rules.inbox import InboxMessage, inbox_of
from ops_console.service.context import EffectContext


async def perform(desk: EffectContext) -> None:
    pushed: dict[str, Inbox] = {}
    repeated_at = 0.0
    while True:
        await desk.ready()
        world = desk.world
        if is_repeat := world.now - repeated_at >= world.policy.legs.tick / 2:
            repeated_at = world.now
        agents = {letter.agent for letter in world.open(InboxMessage)}
        inboxes = {agent: inbox_of(world, agent) for agent in agents | pushed.keys()}
        for agent, inbox in inboxes.items():
            if is_repeat or inbox != pushed.get(agent):
                await desk.push(inbox_subject(agent), msgspec.msgpack.encode(inbox))
        pushed = {agent: inboxes[agent] for agent in agents}
