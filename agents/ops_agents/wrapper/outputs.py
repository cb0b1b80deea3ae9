"""Gives the command outputs of the same kind as ours, and reads along without standing in its way.

A file of its own is handed to it and followed. A shared file, a pipe, a socket, a terminal or /dev/null gets
its output from a relay.
"""

import fcntl
import os
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil

from ops_agents.clis.registry import cli_run_by
from ops_agents.keeper.descriptors import is_inherited
from ops_agents.keeper.relay import CHUNK, FINISH, ONLY_THE_END, Route, is_unread
from ops_agents.keeper.tap import Tap
from ops_agents.keeper.terminal import stand_in_for
from ops_agents.output.feed import Feed
from ops_agents.output.file import remark
from ops_agents.wrapper.following import FollowedFile, has_other_holders
from ops_agents.wrapper.keeping import PATIENCE, Keeping, ScribeHandle
from ops_agents.wrapper.reading import LineSplitter, OutputTail

_STDOUT, _STDERR = 1, 2
_READ_EVERY = 0.03
_TURN = 0.005


class Outputs:
    """`streams`, `routes` and `scribe` are for the keeper. `read_line` gets standard output, until False."""

    def __init__(
        self, argv: Sequence[str], read_line: Callable[[bytes], bool], keeping: Keeping | None
    ) -> None:
        self.streams: dict[int, int] = {}
        self.routes: list[Route] = []
        self.tail = OutputTail()
        self._lines = LineSplitter(read_line)
        self._files: dict[int, FollowedFile] = {}
        self._readers: list[Thread] = []
        self._is_finishing = Event()
        self._taps: dict[int, Tap] = {}
        self._feeds: dict[int, Feed] = {}  # Of the files. A relay has its own.
        self.scribe: ScribeHandle | None = None
        with suppress(OSError):
            self.scribe = keeping and ScribeHandle(keeping)
        is_a_cli = cli_run_by(argv) is not None
        # Through one pipe, both streams keep their order. But a CLI's JSON lines must not be torn.
        in_order = not (is_a_cli and any(word.endswith("json") for word in argv))
        groups = [[each] for each in (_STDOUT, _STDERR) if _takes_output(each)]
        is_one_file = len(groups) == 2 and os.path.sameopenfile(_STDOUT, _STDERR)
        for streams in [[_STDOUT, _STDERR]] if is_one_file and in_order else groups:
            with suppress(OSError):  # Then it writes to our own, and the record goes without.
                self._provide(streams, is_a_witness=is_a_cli and (is_one_file or _STDOUT in streams))

    def read_along(self, family: Callable[[], list[psutil.Process]]) -> None:
        """Once the keeper has started, or has failed to."""
        for tap in self._taps.values():
            tap.hand_over()
        if self.scribe:
            self.scribe.hand_over()
        self._readers = [Thread(target=self._read_copy, args=(stream,), daemon=True) for stream in self._taps]
        if self._files:
            self._readers.append(Thread(target=self._follow_files, args=(family,), daemon=True))
        for reader in self._readers:
            reader.start()

    def finish(self, give_up: Callable[[], bool]) -> str:
        """Waits until all that was written is passed on. Returns the error that cost some of it, or ""."""
        self._is_finishing.set()
        for tap in self._taps.values():
            tap.ask(FINISH)
        for reader in self._readers:
            while reader.is_alive() and not give_up():
                reader.join(0.1)
        self._lines.add(b"")
        if self.scribe:
            self.scribe.finish(give_up)
        errors = [tap.hang_up() for tap in self._taps.values()]
        return next(filter(None, errors), "")

    def _provide(self, streams: list[int], *, is_a_witness: bool) -> None:
        """In a shared file, its output could not be told from others'. An agent CLI's must always be."""
        target, found = streams[0], os.fstat(streams[0])
        if stat.S_ISREG(found.st_mode) and not is_a_witness and not has_other_holders(found, list):
            file = self._files[target] = FollowedFile(streams)
            self.streams |= {} if file.writer is None else dict.fromkeys(streams, file.writer)
            if self.scribe:
                self._feeds[target] = Feed(self.scribe.inlet(*file.descriptors), self.scribe.limit)
                file.reach = self._feeds[target].room
        elif os.isatty(target):
            self._relay(streams, *stand_in_for(target))
        elif stat.S_ISCHR(found.st_mode) or stat.S_ISBLK(found.st_mode):
            if found.st_rdev == Path(os.devnull).stat().st_rdev:  # Any other device may refuse a write.
                self._relay(streams, *os.pipe())
        elif not is_unread(target):
            self._relay(streams, *os.pipe())

    def _relay(self, streams: list[int], source: int, writer: int) -> None:
        feed = [self.scribe.inlet()] if self.scribe else []
        tap = self._taps[streams[0]] = Tap(source, writer, streams[0], *feed)
        self.routes.append(tap.route)
        self.streams |= dict.fromkeys(streams, writer)

    def _read_copy(self, stream: int) -> None:
        copy = self._taps[stream].copy
        while self._wants_lines(stream) and (chunk := os.read(copy, CHUNK)):
            self._take(stream, chunk)
        self._taps[stream].ask(ONLY_THE_END)
        while chunk := os.read(copy, CHUNK):
            self._take(stream, chunk)
            if len(chunk) > CHUNK // 8 and not self._is_finishing.is_set():
                time.sleep(_READ_EVERY)  # Copying all of a flood would slow it down.
        os.close(copy)

    def _follow_files(self, family: Callable[[], list[psutil.Process]]) -> None:
        is_last, now = False, time.monotonic()
        while not is_last:
            is_last = self._is_finishing.wait(_READ_EVERY)
            before, now = now, time.monotonic()
            for stream in self._files:
                with suppress(OSError):
                    # Of all that came since the last look, errors count as the latest.
                    self._read_file(stream, family, before if stream == _STDOUT else None)
                if is_last:
                    self._admit_doubt(stream)
            self._drain_feeds(PATIENCE if is_last else _READ_EVERY)
        for file in self._files.values():
            file.close()
        for feed in self._feeds.values():
            feed.close()

    def _read_file(self, stream: int, family: Callable[[], list[psutil.Process]], at: float | None) -> None:
        file, feed = self._files[stream], self._feeds.get(stream)
        was_whole = file.is_whole
        for chunk in file.read(family, lambda: self._wants_lines(stream) or bool(feed and feed.wants_all)):
            self._lines.is_wanted &= file.is_whole or stream != _STDOUT
            self._take(stream, chunk)
            if feed:
                feed.skip(file.skipped)
                if was_whole and not file.is_whole:
                    feed.add(_of_sharing(file), at)
                feed.add(file.likely_own or chunk, at)
            file.skipped, file.likely_own = 0, b""

    def _admit_doubt(self, stream: int) -> None:
        """What was appended through another descriptor may have been the command's after all."""
        file, feed = self._files[stream], self._feeds.get(stream)
        if feed and file.is_whole and file.had_other_writers:
            feed.add(_of_sharing(file))

    def _drain_feeds(self, seconds: float) -> None:
        """In turns, since the scribe may wait for either."""
        deadline = time.monotonic() + seconds
        while any(feed.is_behind for feed in self._feeds.values()) and time.monotonic() < deadline:
            for feed in self._feeds.values():
                feed.drain(_TURN)
        for stream, feed in self._feeds.items():
            if not feed.is_behind:
                self._files[stream].mark_as_kept()

    def _wants_lines(self, stream: int) -> bool:
        return stream == _STDOUT and self._lines.is_wanted

    def _take(self, stream: int, chunk: bytes) -> None:
        self.tail.add(chunk, is_error=stream == _STDERR)
        if stream == _STDOUT:
            self._lines.add(chunk)


def _of_sharing(file: FollowedFile) -> bytes:
    return os.fsencode(remark(f"others write to {file.name} too: lines may be missing here, or be theirs"))


def _takes_output(stream: int) -> bool:
    """If not, the command is to meet the error itself."""
    return is_inherited(stream) and fcntl.fcntl(stream, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
