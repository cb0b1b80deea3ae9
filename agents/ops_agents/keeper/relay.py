"""Passes one output of a command on, and sends a copy to the caller and the scribe. It waits for neither.

It ends when the last writer has closed the output, however long ago the command and the caller ended.
"""

import errno
import fcntl
import os
import select
import stat
import sys
import termios

from ops_agents.keeper.terminal import TerminalMirror
from ops_agents.output.feed import Feed

# From, to, the pipe for the copy, a socket to the caller, and perhaps a pipe to the scribe.
Route = tuple[int, ...]

# What the caller may ask. The relay says only the number of an error that cost some output.
ONLY_THE_END = b"e"  # The copy may have gaps, but must end as the output does.
FINISH = b"f"  # Pass on what has been written so far, and then close the copy and the feed.

CHUNK = 256 * 1024
_MAX_BACKLOG = 64 * 2**20  # Of the copy. A caller that falls further behind misses some.
_END_BYTES = 64 * 1024
_TERMINAL_HOLDS = 128 * 1024  # At most. It does not tell how much.
_MIRROR_EVERY = 0.05
_SCRIBE_PATIENCE = 60


def is_unread(pipe: int) -> bool:
    """Whether every reader has closed it."""
    poll = select.poll()
    poll.register(pipe, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))


class Relay:
    """`limit` is that of the scribe's file."""

    def __init__(self, route: Route, limit: int) -> None:
        self._source, self._target, self._copy, self._control = source, target, copy, control = route[:4]
        self._feed = Feed(route[4], limit) if len(route) > 4 else None
        os.set_blocking(copy, False)
        self._terminal = TerminalMirror(source, target) if os.isatty(source) else None
        self._to_pipe = stat.S_ISFIFO(os.fstat(target).st_mode)
        self._reader_is_gone = (errno.EIO,) if self._terminal else (errno.EPIPE, errno.ECONNRESET)
        # A pipe's writing end counts as readable once its reader has gone.
        self._watched = [source, control, target] if self._to_pipe else [source, control]
        self._backlog, self._max_backlog = bytearray(), _MAX_BACKLOG
        self._is_copying = self._is_feeding = True

    def run(self) -> None:
        while self._step():
            pass
        # The writers now get the error that we got, and the reader sees the end.
        os.close(self._source)
        os.close(self._target)
        while self._backlog:
            select.select([], [self._copy], [])
            self._send_copy()
        os.closerange(self._copy, self._copy + 1)
        if self._feed:
            self._feed.drain(_SCRIBE_PATIENCE)

    def _step(self) -> bool:
        """False once either end is closed."""
        copies = [self._copy] if self._backlog else []
        patience = _MIRROR_EVERY if self._terminal else None
        readable, writable, _ = select.select(self._watched, copies + self._tend_feed(), [], patience)
        if self._terminal and self._source not in readable:
            self._terminal.update()
        if self._copy in writable:
            self._send_copy()
        if self._feed and self._feed.pipe in writable:
            self._feed.send()
        if self._control in readable:
            return self._obey()
        if self._source in readable:
            return bool(self._pass_on())
        if self._target in readable:
            self._watched.remove(self._target)
            return not is_unread(self._target)
        return True

    def _tend_feed(self) -> list[int]:
        """Returns its pipe if it waits for that, and closes it once it is finished."""
        if self._feed and self._feed.is_behind:
            return [self._feed.pipe]
        if self._feed and not self._is_feeding:
            self._feed.close()
        return []

    def _obey(self) -> bool:
        if (request := _read(self._control, 1)) == ONLY_THE_END:
            self._max_backlog = _END_BYTES
            return True
        # A caller that has gone is as good as one that asks us to finish, but the scribe goes on without it.
        self._watched.remove(self._control)
        owed = _TERMINAL_HOLDS if self._terminal else _waiting_in(self._source)
        while owed > 0 and select.select([self._source], [], [], 0)[0]:
            if not (passed := self._pass_on()):
                return False
            owed -= passed
        self._is_copying, self._is_feeding = False, request != FINISH
        self._send_copy()
        return True

    def _pass_on(self) -> int:
        """How many bytes it passed on: 0 once either end is closed."""
        chunk = _read(self._source, CHUNK)
        if self._terminal:
            self._terminal.update()  # A prompt must not show before the modes that were set for its answer.
        if self._is_copying:
            self._backlog += chunk[-self._max_backlog :]
            del self._backlog[: -self._max_backlog]
        if self._feed and self._is_feeding:
            self._feed.add(chunk)
        try:
            for piece in _whole_lines(chunk) if self._to_pipe else [chunk]:
                _write(self._target, piece)
        except OSError as error:
            if error.errno in self._reader_is_gone:
                return 0
            self._report(error)  # Another error, such as a full disk, must not reach the command as SIGPIPE.
        return len(chunk)

    def _send_copy(self) -> None:
        try:
            del self._backlog[: os.write(self._copy, self._backlog)]
        except BlockingIOError:
            return
        except OSError:
            self._is_copying = False
            self._backlog.clear()
        if not self._is_copying and not self._backlog:
            os.closerange(self._copy, self._copy + 1)

    def _report(self, error: OSError) -> None:
        try:
            os.set_blocking(self._control, False)
            os.write(self._control, bytes([error.errno or 0]))
        except OSError:
            return


def _whole_lines(chunk: bytes) -> list[bytes]:
    """Pieces that a pipe takes whole, so that its other writers cannot cut into a line."""
    pieces, start = [], 0
    while start < len(chunk):
        limit = start + select.PIPE_BUF
        last_break = chunk.rfind(b"\n", start, limit) if limit < len(chunk) else len(chunk)
        end = last_break + 1 or chunk.find(b"\n", limit) + 1 or len(chunk)
        pieces.append(chunk[start:end])
        start = end
    return pieces


def _waiting_in(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def _read(source: int, size: int) -> bytes:
    try:
        return os.read(source, size)
    except OSError:  # How a terminal says that its last writer has closed it.
        return b""


def _write(target: int, piece: bytes) -> None:
    unwritten = memoryview(piece)
    while unwritten:
        try:
            unwritten = unwritten[os.write(target, unwritten) :]
        except BlockingIOError:
            select.select([], [target], [])
