"""The labellers run when a night ends, before the transcripts that they need are deleted."""

from ops_bus.events.audits import LabellersRan
from ops_bus.subjects import Sender
from ops_console.rules.incidents import clear_incident, raise_incident
from ops_console.rules.kernel import Row, World, on, on_change
from ops_console.rules.nights import Night


class NightlyLabelling(Row):
    """`due` or `done`. There is one, however many nights pass before a service acts on it."""

    table = "nightly_labelling"

    id: str = "labellers"

    @property
    def is_open(self) -> bool:
        return self.state == "due"


@on_change(Night)
def call_labellers(world: World, before: Night | None, night: Night) -> None:
    if night.state in ("ended", "missed"):
        world.put(NightlyLabelling(at=world.now, state="due"))


@on(LabellersRan)
def close_pass(world: World, event: LabellersRan, sender: Sender) -> None:
    world.put(NightlyLabelling(at=world.now, state="done"))
    if event.failures:
        reason = "; ".join(f"labeller {name} failed: {why}" for name, why in event.failures.items())
        raise_incident(world, "labeller_failed", "nightly", reason, evidence=dict(event.failures))
    else:
        clear_incident(world, "labeller_failed", "nightly", "every labeller finished")
