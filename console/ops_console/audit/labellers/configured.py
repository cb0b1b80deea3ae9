"""A labeller of the user's own: a command that reads JSON Lines and prints JSON Lines."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import msgspec

from ops_agents.joining import detached
from ops_bus.config.audit import LabellerTable
from ops_bus.durations import spoken
from ops_bus.events.labels import Rank
from ops_console.audit.labellers import LabellerFailed, Target, Verdict
from ops_console.audit.rows import described
from ops_console.rules.fires import Fire
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Label
from ops_console.store.record import Record

MAX_LINE_BYTES = 64 * 1024


class ConfiguredLabeller:
    def __init__(self, name: str, table: LabellerTable, folder: Path) -> None:
        self.name = name
        self.rank: Rank = table.rank
        self._table = table
        self._folder = folder

    def targets(self, record: Record) -> Iterator[Target]:
        only = self._table.only
        if self._table.labels == "fires":
            return (fire for fire in record.rows(Fire) if not only or fire.hook in only)
        return (incident for incident in record.rows(Incident) if not only or incident.kind in only)

    def judge(self, record: Record, targets: Sequence[Target]) -> Iterator[Verdict]:
        if not targets:
            return
        # Files rather than pipes: no child that the command leaves behind can keep us waiting.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            for target in targets:
                stdin.write(msgspec.json.encode(described(target, record.get(Label, target.id))) + b"\n")
            stdin.seek(0)
            if status := self._run(stdin, stdout, stderr):
                stderr.seek(max(stderr.seek(0, os.SEEK_END) - 300, 0))
                raise LabellerFailed(
                    f"exit status {status}: {stderr.read().decode(errors='replace').strip()}"
                )
            stdout.seek(0)
            yield from self._verdicts(stdout, {target.id for target in targets})

    def _run(self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        try:
            process = subprocess.Popen(
                self._table.command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=self._folder,
                env=detached(),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise LabellerFailed(f"cannot start it: {error}") from error
        try:
            return process.wait(self._table.timeout)
        except subprocess.TimeoutExpired:
            raise LabellerFailed(f"it did not finish in {spoken(self._table.timeout)}") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _verdicts(self, output: IO[bytes], asked: set[str]) -> Iterator[Verdict]:
        values = FIRE_OUTCOMES if self._table.labels == "fires" else INCIDENT_VERDICTS
        for number, line in enumerate(iter(lambda: output.readline(MAX_LINE_BYTES), b""), 1):
            if line.isspace():
                continue
            try:
                verdict = msgspec.json.decode(line, type=Verdict)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise LabellerFailed(f"line {number} of its output: {error}") from error
            if verdict.id not in asked:
                raise LabellerFailed(
                    f"line {number} of its output: {verdict.id} was not given, or came twice"
                )
            if verdict.value not in values:
                raise LabellerFailed(
                    f"line {number} of its output: the value must be one of {', '.join(values)}"
                )
            asked.remove(verdict.id)
            yield verdict
