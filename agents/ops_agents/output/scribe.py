"""The process that masks an execution's output and writes it down. The keeper forks it.

Nothing waits for it but the wrapper's exit, and that briefly. It outlives a wrapper that is killed.

The order of standard output and standard error is exact only if both go to one place, as with `2>&1`.
"""

import os
import select
import time
from pathlib import Path

from ops_agents.output.file import OutputFile
from ops_agents.output.folder import Limits, sweep
from ops_agents.output.inlet import Frame, Inlet
from ops_bus import credentials
from ops_bus.masking.flowing import FlowingText

_WRITE_EVERY = 0.1
_ERRORS_WAIT = 0.25
_WRITE_AT_BYTES = 256 * 1024


def main(
    keeper: int,
    inlets: list[list[int]],
    done: int,
    path: str,
    run: str,
    limits: tuple[int, int, float],
    secrets: dict[str, str],
) -> None:
    """Closes `done` once all is written."""
    credentials.learn(secrets)
    file = OutputFile(Path(path), run, Limits(*limits).of_a_run)
    Scribe([Inlet(keeper, *each) for each in inlets], file).run()
    os.close(done)
    sweep(file.path.parent, Limits(*limits))


class Scribe:
    """Joins the streams' lines in the order in which they came."""

    def __init__(self, inlets: list[Inlet], file: OutputFile) -> None:
        self._inlets, self._file = inlets, file
        self._text = FlowingText()
        self._lines: list[str] = []  # Not yet masked.
        self._skipped = 0  # Before those.
        self._in_mid_line: Inlet | None = None  # Of a long line, whose first part is among them or written.
        self._unfinished: Inlet | None = None  # The latest that has an unfinished line.

    def run(self) -> None:
        while self._inlets:
            is_idle = self._gather()
            self._write()
            if is_idle:
                self._rest()
                self._await_more()
        self._write(is_last=True)

    def _gather(self) -> bool:
        """Takes frames for one write. True if that is all there are."""
        deadline, size = time.monotonic() + _WRITE_EVERY, 0
        while size < _WRITE_AT_BYTES and time.monotonic() < deadline:
            for each in self._inlets:
                each.fill(self._file.limit)
            if not (inlet := self._earliest()):
                return True
            size += len(inlet.frames[0].data)
            self._take(inlet, inlet.frames.popleft())
        return False

    def _earliest(self) -> Inlet | None:
        """Standard output may be read late, and a flood of it must not push out the error that followed."""
        if not (ready := [each for each in self._inlets if each.frames]):
            return None
        inlet = min(ready, key=lambda each: each.frames[0].at)
        is_due = self._inlets[0].frames or time.monotonic() - inlet.frames[0].at > _ERRORS_WAIT
        return inlet if is_due else None

    def _take(self, inlet: Inlet, frame: Frame) -> None:
        if frame.skipped:
            self._write(is_last=True)
            self._rest()  # Masking all of a flood would take a processor from the command.
            inlet.lines.tear()
        if not frame.data:
            self._inlets.remove(inlet)
        text = inlet.lines.add(frame.data) if frame.data else inlet.lines.end()
        self._skipped += frame.skipped + inlet.lines.dropped
        inlet.lines.dropped = 0
        if text:
            self._lines += ["\n", text] if self._in_mid_line not in (None, inlet) else [text]
            self._in_mid_line = None if text.endswith("\n") else inlet
        if frame.data and not frame.data.endswith(b"\n"):
            self._unfinished = inlet

    def _write(self, *, is_last: bool = False) -> None:
        text = self._text.add("".join(self._lines), is_last=is_last)
        unfinished = ""
        if self._unfinished and self._in_mid_line in (None, self._unfinished) and not is_last:
            unfinished = self._text.preview(self._unfinished.lines.unfinished)
        self._file.add(text, unfinished, skipped=self._skipped)
        self._lines, self._skipped = [], 0

    def _rest(self) -> None:
        """It ends early when the first feed closes, since that frees the other's frames too."""
        _poll(self._inlets[:1], 0, _WRITE_EVERY)

    def _await_more(self) -> None:
        if all(each.pipe is not None and not each.frames for each in self._inlets):
            _poll(self._inlets, select.POLLIN, None)


def _poll(inlets: list[Inlet], events: int, seconds: float | None) -> None:
    poll = select.poll()
    for pipe in (each.pipe for each in inlets if each.pipe is not None):
        poll.register(pipe, events)
    if inlets:
        poll.poll(None if seconds is None else seconds * 1000)
