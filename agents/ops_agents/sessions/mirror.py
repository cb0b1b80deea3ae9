"""An agent's inbox as a file, which its hooks can read with no bus."""

from collections.abc import Iterable

import msgspec

from ops_agents.hooks.spool import INBOXES, Spool
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.mail import Message


def mirror_inbox(home: Home, config: Config, agent: str, messages: Iterable[Message] = ()) -> None:
    """An agent that has a mirror is kept up to date from then on."""
    spool = Spool(home.folder)
    mirror = {
        "max_nudges": config.replies.max_nudges,
        "environment": home.environment(),
        "messages": msgspec.to_builtins(list(messages)),
    }
    if spool.read(INBOXES, agent) != mirror:
        spool.write(INBOXES, agent, mirror)
