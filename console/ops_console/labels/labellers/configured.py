"""A labeller of the user's own: a command that reads JSON Lines and prints JSON Lines."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ops_agents import process
from ops_agents.legs.joining import detached
from ops_bus.config.service import LabellerTable
from ops_bus.events.labels import Rank
from ops_console.labels.labellers import LabellerFailed, LabellerVerdict
from ops_console.queries.incidents import target_fields
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import FIRE_OUTCOMES, INCIDENT_VERDICTS, Fire, Label
from ops_console.store.record import Record

MAX_OUTPUT_BYTES = 256 * 2**20  # A first pass judges all of history.


class ConfiguredLabeller:
    """Runs the command of one `[audit.labellers]` table, and checks what it prints."""

    def __init__(self, name: str, table: LabellerTable, folder: Path) -> None:
        self.name = name
        self.rank: Rank = table.rank
        self._table = table
        self._folder = folder

    def targets(self, record: Record) -> Iterator[Incident | Fire]:
        only = self._table.only
        if self._table.labels == "fires":
            return (fire for fire in record.rows(Fire) if not only or fire.hook in only)
        return (incident for incident in record.rows(Incident) if not only or incident.kind in only)

    def judge(self, record: Record, targets: Sequence[Incident | Fire]) -> Iterator[LabellerVerdict]:
        if not targets:
            return
        lines = (
            msgspec.json.encode(target_fields(each, record.get(Label, each.id))) + b"\n" for each in targets
        )
        result = asyncio.run(
            process.run(
                self._table.command,
                timeout=self._table.timeout,
                stdin=b"".join(lines),
                cwd=self._folder,
                env=detached(),
                limit=MAX_OUTPUT_BYTES,
            )
        )
        if result.error:
            raise LabellerFailed(result.error)
        yield from self._verdicts(result.output, {target.id for target in targets})

    def _verdicts(self, output: bytes, asked: set[str]) -> Iterator[LabellerVerdict]:
        values = FIRE_OUTCOMES if self._table.labels == "fires" else INCIDENT_VERDICTS
        for number, line in enumerate(output.split(b"\n"), 1):
            if not line.strip():
                continue
            try:
                verdict = msgspec.json.decode(line, type=LabellerVerdict)
                if verdict.id not in asked:
                    raise ValueError(f"{verdict.id} was not given, or came twice")
                if verdict.value not in values:
                    raise ValueError(f"the value must be one of {', '.join(values)}")
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                raise LabellerFailed(f"line {number} of its output: {error}") from error
            asked.remove(verdict.id)
            yield verdict
