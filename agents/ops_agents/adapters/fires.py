"""Lets a hook of your own say that it fired, so that an audit can later ask whether that helped."""

import os
import time
from collections.abc import Iterable

from ops_agents.intake import Intake, excerpt
from ops_agents.legs.joining import joined
from ops_bus.config.file import config_or_defaults
from ops_bus.events import codec
from ops_bus.events.labels import MAX_RECOMMENDED, HookFired
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.masking import mask_id
from ops_bus.outbox import post
from ops_bus.subjects import Role, Sender, name_from

_Path = str | os.PathLike[str]


def fire(
    hook: str,
    *,
    session: str = "",
    recommended: _Path | Iterable[_Path] = (),
    trigger: str = "",
    transcript: _Path = "",
    agent: str = "",
) -> str:
    """Record that `hook` fired, and return the fire's id. It writes one file and never waits for the bus.

    `recommended` are the files that the hook told the agent to read, and `trigger` is what made it fire.
    `session` and `transcript` are the `session_id` and `transcript_path` that the hook was given.
    """
    leg, home = joined(), Home.find()
    intake = Intake(config_or_defaults(home.config))  # First, since the config names secrets.
    files = [recommended] if isinstance(recommended, str | os.PathLike) else list(recommended)
    event = HookFired(
        id=content_id("h", os.urandom(16)),
        hook=excerpt(hook, 200) or "unnamed",
        at=time.time(),
        session=_sendable(session),
        run=leg.run if leg else "",
        recommended=tuple(map(_sendable, files[:MAX_RECOMMENDED])),
        transcript=_sendable(transcript),
        trigger=intake.quote(trigger, 500),
    )
    sender = Sender(Role.AGENT, name_from(agent or (leg.agent if leg else "hooks")))
    post(home, sender, codec.encode(event))
    return event.id


def _sendable(text: _Path | None) -> str:
    """A hook's payload may hold null, and a file's name may not be valid text."""
    return mask_id(os.fspath(text or "")).encode(errors="replace")[:1024].decode(errors="ignore")
