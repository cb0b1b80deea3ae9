"""The event log as a producer sees it: `connect(agent).publish(event)`.

Importing this package loads nothing else, so that a program pays only for what it uses.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ops_bus.client.clients import AsyncClient, Client

__all__ = ["connect", "connect_async"]


def connect(agent: str) -> "Client":
    """A low-level client that sends `ops_bus.events` as `agent`. It returns at once, even with no bus."""
    from ops_bus.client.clients import Client
    from ops_bus.home import Home
    from ops_bus.subjects import Role, Sender

    return Client(Sender(Role.AGENT, agent), Home.find())


def connect_async(agent: str) -> "AsyncClient":
    """The same for `async with`. Its methods are awaited, except `inbox()`."""
    from ops_bus.client.clients import AsyncClient

    return AsyncClient(connect(agent))
