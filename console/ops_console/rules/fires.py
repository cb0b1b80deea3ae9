"""Fires: the moments at which a hook spoke up."""

from ops_bus.events.labels import HookFired
from ops_bus.subjects import Role, Sender
from ops_console.rules.kernel import Row, World, on


class Fire(Row):
    """`reason` is what made the hook fire."""

    table = "fire"

    hook: str
    agent: str = ""  # Empty if it was imported.
    session: str = ""
    run: str = ""
    recommended: tuple[str, ...] = ()
    transcript: str = ""
    delivered: bool = True

    @property
    def parent(self) -> str:
        return self.hook


@on(HookFired)
def record_fire(world: World, event: HookFired, sender: Sender) -> None:
    if world.get(Fire, event.id):
        return
    is_live = sender.role is Role.AGENT
    world.put(
        Fire(
            id=event.id,
            at=world.now if event.at is None else min(event.at, world.now),
            reason=event.trigger,
            hook=event.hook,
            agent=sender.name if is_live else "",
            session=event.session,
            run=event.run,
            recommended=event.recommended,
            transcript=event.transcript,
            delivered=event.delivered,
        )
    )
    if is_live:
        world.count("hook_fires")
