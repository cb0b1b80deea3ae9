"""How a command reads the record, publishes events, and shows what came of them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender
from ops_console.cli.errors import Failure
from ops_console.cli.output import print_result, warn
from ops_console.kernel.memory import R
from ops_console.queries.views import View
from ops_console.store.record import Record

if TYPE_CHECKING:
    from ops_agents.intake import Intake

E = TypeVar("E", bound=Event)


def read() -> Record:
    return Record.at(Home.find().database)


def warn_if_stale() -> None:
    from ops_console.queries.watch import why_unknown

    with read() as record:
        if why := why_unknown(Home.find(), record):
            warn(f"This may be out of date: {why}.")


def find(kind: type[R], typed: str) -> R:
    """The row whose id starts with `typed`. Raises NotFound."""
    with read() as record:
        return record.find(kind, typed)


def view_of(kind: type[R], typed: str, view: Callable[[Record, R], View]) -> View:
    """Finds a row, and makes its view from the same commit. Raises NotFound."""
    with read() as record, record.snapshot():
        return view(record, record.find(kind, typed))


def intake() -> "Intake":
    from ops_agents.intake import Intake
    from ops_bus.config.file import config_or_defaults

    return Intake(config_or_defaults(Home.find().config))


def admitted(event: E) -> E:
    """What an agent says through a command, as it may travel."""
    return intake().admit(event)


def write(*events: Event, agent: str | None = None, then: Event | None = None) -> bool:
    """Publish as `agent`, or as whoever runs this. True once applied, False if queued; a refusal raises.

    `then` follows the events, unless one of them was lost or refused.
    """
    from ops_bus.client.link import is_shared  # It brings in nats, which reading does without.
    from ops_console.publishing import Publisher
    from ops_console.speaking import agent_for

    agent = agent or next(map(agent_for, events), "")  # The host's credentials may cover only the agent.
    with Publisher(Home.find(), Sender(Role.AGENT, agent) if agent else None) as publisher:
        applied, refusals = publisher.write(events)
        if then and not refusals:
            applied, refusals = publisher.write([then])
        trouble = publisher.client.trouble if is_shared(publisher.client.config) else ""
    if refusals:
        raise Failure("\n".join(refusals))
    if not applied:
        usual = "it is applied once the service runs (`ops-console up`)"
        warn(f"Queued on this host: {trouble}." if trouble else f"Queued: {usual}.")
    return applied


def apply(
    event: Event,
    kind: type[R],
    known: View,
    view: Callable[[Record, R], View],
    *,
    agent: str | None = None,
    summary: str = "state",
) -> View:
    """Publish an event and print the row that it changed: as JSON, or its id and the field `summary`.

    `known` has the row's id, and whatever else can be told of it while the event is only queued.
    """
    if write(event, agent=agent):
        row = view_of(kind, known["id"], view)
    else:
        row = known | {"state": "queued", summary: "queued"}
    print_result(row, f"{row['id']}  {row[summary]}")
    return row


def apply_each(
    events: Mapping[str, Event],
    kind: type[R],
    view: Callable[[Record, R], View],
    *,
    as_list: bool,
    summary: str = "state",
) -> None:
    """`apply` for the operator's events, by the ids of their rows. One refusal stops no other."""
    if write(*events.values()):
        with read() as record, record.snapshot():
            rows = [view(record, record.find(kind, row_id)) for row_id in events]
    else:
        rows = [{"id": row_id, "state": "queued", summary: "queued"} for row_id in events]
    print_result(rows if as_list else rows[0], "\n".join(f"{row['id']}  {row[summary]}" for row in rows))
