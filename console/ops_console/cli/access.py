"""How a command reads and writes its home."""

from typing import TypeVar

from ops_bus.client.address import is_shared
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender
from ops_console.cli.errors import Failure
from ops_console.cli.output import warn
from ops_console.store.record import Record

E = TypeVar("E", bound=Event)


def read() -> Record:
    return Record.at(Home.find().database)


def admitted(event: E) -> E:
    """What an agent says through a command, as it may travel."""
    from ops_agents.intake import Intake
    from ops_bus.config.file import config_or_defaults

    return Intake(config_or_defaults(Home.find().config)).admit(event)


def write(*events: Event, agent: str | None = None) -> bool:
    """Publish as the operator, or as `agent`. True once applied, False if queued; a refusal raises."""
    from ops_console.publishing import Publisher

    with Publisher(Home.find(), Sender(Role.AGENT, agent) if agent else None) as pen:
        applied, refusals = pen.write(events)
        trouble = pen.client.trouble if is_shared(pen.client.config) else ""
    if refusals:
        raise Failure("\n".join(refusals))
    if not applied:
        usual = "it is applied once the service runs (`ops-console up`)"
        warn(f"Queued on this host: {trouble}." if trouble else f"Queued: {usual}.")
    return applied
