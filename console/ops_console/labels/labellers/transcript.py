"""Opens a session's transcript to see whether the agent read a file that the hook recommended."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ops_agents.clis.registry import tool_calls
from ops_bus.events.labels import Rank
from ops_console.labels.labellers import Target, Verdict
from ops_console.labels.labellers.reads import files_read, is_same_file
from ops_console.rules.labels import Fire, Label
from ops_console.rules.runs.rows import Run
from ops_console.rules.runs.sessions import Session
from ops_console.store.record import Record

_UUID_LENGTH = 36  # Codex ends a file's name with the session's id.

Read = tuple[float | None, str]


class TranscriptLabeller:
    name = "transcript"
    rank: Rank = "specialized"

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [Path(folder).expanduser() for folder in folders]

    def targets(self, record: Record) -> Iterator[Target]:
        return (fire for fire in record.rows(Fire) if fire.recommended and fire.delivered)

    def judge(self, record: Record, targets: Sequence[Target]) -> Iterator[Verdict]:
        by_transcript: defaultdict[Path, list[Fire]] = defaultdict(list)
        for fire in targets:
            assert isinstance(fire, Fire)
            label = record.get(Label, fire.id)
            if label and (label.producer, label.value) == (self.name, "error_prevented"):
                # A read cannot be undone, whatever has become of the transcript since.
                yield Verdict(id=fire.id, value=label.value, reason=label.reason)
            elif path := self._transcript_of(record, fire):
                by_transcript[path].append(fire)
        for path, fires in by_transcript.items():
            try:
                reads = [(call.at, file) for call in tool_calls(path) for file in files_read(call)]
            except (OSError, ValueError):
                continue
            yield from filter(None, (_verdict(record, fire, reads) for fire in fires))

    def _transcript_of(self, record: Record, fire: Fire) -> Path | None:
        session = record.get(Session, fire.session)
        for told in filter(None, (fire.transcript, session.transcript if session else "")):
            if os.path.isfile(told):  # noqa: PTH113  (`Path.is_file` raises on some names)
                return Path(told)
        return self._by_session.get(fire.session) if fire.session else None

    @cached_property
    def _by_session(self) -> dict[str, Path]:
        paths = [
            path for folder in self._folders for path in sorted(folder.rglob("*.jsonl")) if path.is_file()
        ]
        return {name: path for path in paths for name in (path.stem[-_UUID_LENGTH:], path.stem)}


def _verdict(record: Record, fire: Fire, reads: list[Read]) -> Verdict | None:
    later = {file for at, file in reads if at is None or at >= fire.at}
    if opened := [name for name in fire.recommended if any(is_same_file(name, file) for file in later)]:
        reason = f"the agent then read {len(opened)} of {len(fire.recommended)} recommended: {opened[0]}"
        return Verdict(id=fire.id, value="error_prevented", reason=reason)
    run = record.get(Run, fire.run or fire.session)
    if run and run.is_open:
        return None  # It may yet.
    return Verdict(
        id=fire.id, value="error_despite_fire", reason="the agent read no recommended file afterwards"
    )
