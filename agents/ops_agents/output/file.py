"""One run's kept output: a line of figures, and then masked text. Past its limit it loses its middle."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ops_agents.atomic import PRIVATE, write_atomically
from ops_bus.formatting import format_size

_HEADER = re.compile(rb"# output (!?) +head=(\d+) tail=(\d+) left_out=(\d+) run=(.*)\n")
_FAILED_AT = len(b"# output ")  # One byte, so that even a full disk can take it.
_LONGEST_HEADER = 1024
_LINE_WITHIN = 4096  # A cut moves this far to fall between two lines.
_SPARED_BYTES, _SPARED_SHARE = 64 * 2**20, 0.02  # Of a disk, whichever is less, stays for the command's work.


def remark(text: str) -> str:
    """A line of ours among the command's."""
    return f"[ops-console: {text}]\n"


class Kept(NamedTuple):
    """What a file holds. A position in it counts what is left out too, so it holds when more is cut."""

    run: str
    head: bytes = b""  # Empty while nothing is left out.
    left_out: int = 0
    tail: bytes = b""
    has_failed: bool = False  # Some could not be written.

    @classmethod
    def parse(cls, data: bytes) -> "Kept | None":
        if not (header := _HEADER.match(data)):
            return None
        body, (head, tail, left_out) = data[header.end() :], map(int, header.group(2, 3, 4))
        return cls(header[5].decode(errors="replace"), body[:head], left_out, body[tail:], bool(header[1]))

    def since(self, position: int) -> tuple[bytes, bytes, int]:
        """The whole lines from there on, the unfinished one after them, and the position between the two."""
        tail_at = len(self.head) + self.left_out
        if position > tail_at + len(self.tail):  # The file was removed, and has begun again.
            position = 0
        start = self._up_to_tail(position) if position < tail_at else b""
        lines, newline, unfinished = self.tail[max(position - tail_at, 0) :].rpartition(b"\n")
        return start + lines + newline, unfinished, tail_at + len(self.tail) - len(unfinished)

    def encoded(self) -> bytes:
        start = self._up_to_tail(0) if self.left_out else b""
        figures = f"head={len(self.head)} tail={len(start)} left_out={self.left_out}"
        header = f"# output {'!' if self.has_failed else ' '} {figures} run={self.run}\n"
        return header.encode(errors="replace") + start + self.tail

    def cut(self, limit: int, *, skipped: int = 0) -> "Kept":
        """A quarter of the limit from its start, and half from its end, unless `skipped` bytes follow."""
        head, rest = self.head, self.tail
        if not self.left_out:
            head = rest[: limit // 4]
            head = head[: head.rfind(b"\n", -_LINE_WITHIN) + 1 or None]
            rest = rest[len(head) :]
        tail = b"" if skipped else rest[-limit // 2 :]
        if len(tail) < len(rest):
            tail = tail[tail.find(b"\n", 0, _LINE_WITHIN) + 1 :]
        return self._replace(head=head, left_out=self.left_out + skipped + len(rest) - len(tail), tail=tail)

    def _up_to_tail(self, position: int) -> bytes:
        head, missed = self.head[position:], self.left_out - max(position - len(self.head), 0)
        newline = b"\n" if head and not head.endswith(b"\n") else b""
        return head + newline + remark(f"{format_size(missed)} of output left out here").encode()


def read_kept(path: Path, *, only_header: bool = False) -> Kept | None:
    """None if there is no such file."""
    with suppress(OSError), path.open("rb") as file:
        return Kept.parse(file.readline(_LONGEST_HEADER) if only_header else file.read())
    return None


class OutputFile:
    """Adds masked text to a run's file, which it makes if need be. It never raises."""

    def __init__(self, path: Path, run: str, limit: int) -> None:
        self.path, self.run, self.limit = path, run, limit
        self._trouble = ""  # That has cost some output since the last write.
        self._unfinished = b""
        self._size = 0  # After our last write. If it is another now, somebody else has written too.

    def add(self, text: str, unfinished: str = "", *, skipped: int = 0) -> None:
        """`unfinished` stands after the text until the next call. `skipped` bytes were missed before both."""
        if self._size and not (text or skipped) and unfinished.encode() == self._unfinished:
            return
        if self._trouble:
            text = "\n" + remark(f"some output could not be kept here: {self._trouble}") + text
        try:
            self._add((text + unfinished).encode(), skipped)
        except OSError as error:
            self._trouble, self._unfinished = error.strerror or str(error), b""
            with suppress(OSError), self.path.open("r+b", buffering=0) as file:
                if _HEADER.match(file.read(_LONGEST_HEADER)):
                    os.pwrite(file.fileno(), b"!", _FAILED_AT)
        else:
            self._trouble, self._unfinished = "", unfinished.encode()

    def _add(self, data: bytes, skipped: int) -> None:
        self._check_room()
        with open(self.path, "a+b", opener=lambda path, flags: os.open(path, flags, PRIVATE)) as file:
            size = file.seek(0, os.SEEK_END)
            if self._unfinished and size == self._size:
                size = file.truncate(size - len(self._unfinished))
            addition = data if size else Kept(self.run, tail=data).encoded()
            if not skipped and size + len(addition) <= self.limit:
                self._size = size + file.write(addition)
                return
            file.seek(0)
            kept = Kept.parse(file.read()) or Kept(self.run)
        kept = kept.cut(self.limit, skipped=skipped) if skipped else kept
        kept = kept._replace(tail=kept.tail + data)
        if len(content := kept.encoded()) > self.limit:
            content = kept.cut(self.limit).encoded()
        write_atomically(self.path, content)
        self._size = len(content)

    def _check_room(self) -> None:
        disk = os.statvfs(self.path.parent)
        if disk.f_bavail * disk.f_frsize < min(_SPARED_BYTES, disk.f_blocks * disk.f_frsize * _SPARED_SHARE):
            raise OSError("the disk is nearly full")
