"""Tells a sender, which cannot read the record, what became of its event."""

from ops_bus.subjects import Sender
from ops_console.kernel import World, answers
from ops_console.kernel.bookkeeping import OutboxProgress, Rejection
from ops_console.kernel.fold import rejection_id


@answers("folded")
def is_folded(world: World, sender: Sender, source: str, place: int) -> bool:
    """Tells a bid that lost from one that is still on its way."""
    seen = world.get(OutboxProgress, OutboxProgress.id_of(sender.log_subject, source))
    return seen is not None and seen.has(place)


@answers("fate")
def fate_of(world: World, sender: Sender, source: str, place: int) -> dict[str, object]:
    rejection = world.get(Rejection, rejection_id(sender.log_subject, source, place))
    refusal = rejection.reason if rejection else ""
    return {"folded": is_folded(world, sender, source, place), "refusal": refusal}
