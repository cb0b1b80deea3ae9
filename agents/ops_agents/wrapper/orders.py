"""Which message in the inbox the wrapper must deliver itself, and when."""

import time

from ops_agents.hooks.spool import DELIVERED, Spool
from ops_agents.legs.mailbox import Mailbox
from ops_bus.home import Home
from ops_bus.mail import Message, MessageKind

_STOP_PATIENCE = 5.0


class Orders:
    """The wrapper delivers only by interrupting, so a Python leg or hook inside gets the first chance."""

    def __init__(self, mailbox: Mailbox, home: Home, patience: float) -> None:
        self._mailbox = mailbox
        self._spool = Spool(home.folder)
        self._patience = patience
        self._first_seen: dict[str, float] = {}
        self.spend_limit: Message | None = None  # Set once a wrap-up was ordered, whoever delivers it.

    def overdue(self, *, adopted: bool, has_hooks: bool, can_prompt: bool) -> Message | None:
        """A message for which the command is to be interrupted now."""
        now = time.monotonic()
        for message in self._pending("stop", "wrap_up", "nudge"):
            waited = now - self._first_seen.setdefault(message.id, now)
            if message.kind == "stop":
                is_due = not adopted or waited >= min(self._patience, _STOP_PATIENCE)
            elif message.kind == "wrap_up":  # Each moment costs money.
                is_due = not adopted and (not has_hooks or waited >= self._patience)
            else:
                is_due = not adopted and can_prompt and waited >= self._patience
            if is_due and self._take(message):
                return message
        return None

    def take(self, *kinds: MessageKind) -> list[Message]:
        return [message for message in self._pending(*kinds) if self._take(message)]

    def _pending(self, *kinds: MessageKind) -> list[Message]:
        self.spend_limit = self.spend_limit or next(iter(self._mailbox.pending("wrap_up")), None)
        return sorted(self._mailbox.pending(*kinds), key=lambda message: message.kind != "stop")

    def _take(self, message: Message) -> bool:
        """False if a hook has just delivered it, and its acknowledgement is still on the way."""
        self._mailbox.acknowledge(message)
        try:
            return message.kind == "stop" or self._spool.mark(DELIVERED, message.id)
        except OSError:
            return True
