"""What became of an event, for a sender that cannot read the record."""

from ops_bus.subjects import Sender
from ops_console.rules.kernel import World, answers
from ops_console.rules.kernel.bookkeeping import Rejection, Source
from ops_console.rules.kernel.fold import rejection_id


@answers("fate")
def fate_of(world: World, sender: Sender, source: str, place: int) -> dict[str, object]:
    seen = world.get(Source, Source.id_of(sender.log_subject, source))
    rejection = world.get(Rejection, rejection_id(sender.log_subject, source, place))
    return {"folded": seen is not None and seen.has(place), "refusal": rejection.reason if rejection else ""}
