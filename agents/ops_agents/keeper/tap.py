"""The caller's hold on a relay."""

import os
import socket
from contextlib import suppress

from ops_agents.keeper.relay import Route


class Tap:
    """Has what a command writes to `writer` passed from `source` to `target`, and gives us a `copy`.

    `route` is for the keeper. It takes over `feed`, the pipe to the scribe.
    """

    def __init__(self, source: int, writer: int, target: int, *feed: int) -> None:
        self.writer = writer
        self.copy, copying = os.pipe()
        self._control, controlled = socket.socketpair()
        self.route: Route = (source, target, copying, controlled.detach(), *feed)
        self._theirs = [writer, source, *self.route[2:]]

    def hand_over(self) -> None:
        """Once the keeper has started, or has failed to."""
        while self._theirs:
            os.close(self._theirs.pop())

    def ask(self, request: bytes) -> None:
        with suppress(OSError):  # The relay has ended.
            self._control.send(request)

    def hang_up(self) -> str:
        """Returns the error that cost some of the output, or "". The copy is its reader's to close."""
        self.hand_over()
        said = b""
        with self._control, suppress(OSError):
            said = self._control.recv(1, socket.MSG_DONTWAIT)
        return os.strerror(said[0]) if said else ""
