"""Finds what a replay cannot judge, such as incidents whose events are gone, and says why."""

from collections.abc import Iterator

from ops_bus.config.schema import Config, applied_by_hosts, disagreements
from ops_bus.events.codec import BadEvent, tag_of
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall, Turn
from ops_bus.events.watch import RowRestored
from ops_bus.formatting import LOCAL, format_timestamp
from ops_console.kernel import Refused, World
from ops_console.kernel.bookkeeping import Rejection
from ops_console.kernel.fold import LogEntry, rejection_id
from ops_console.rules.book import BOOK
from ops_console.rules.history import row_of
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.loops.verdicts import LOOP
from ops_console.rules.runs.rows import Run
from ops_console.store.pulses import count_condensed
from ops_console.store.record import Record

# The log holds what agents did under the old value, and nothing can say what they would have done.
_APPLIED_BY_AGENTS = ("legs.", "agents.", "replies.")
_RESTORED = tag_of(RowRestored)


class BlindSpots:
    """What the log lacks for a fair replay of `record` into `scratch`. It sees each entry first."""

    def __init__(self, record: Record, scratch: Record, config: Config) -> None:
        self._record, self._scratch, self._config = record, scratch, config
        self.events = 0
        self.missing = 0  # Positions that have no event any more,
        self.missing_until = 0.0  # and the time by which the last of them had come.
        self.restored: set[str] = set()  # Incidents that came from a backup, and not from a rule.

    def inspect(self, entry: LogEntry, world: World) -> None:
        self.events += 1
        if entry.position != world.position + 1:
            self.missing += entry.position - world.position - 1
            self.missing_until = entry.at
        if entry.type == _RESTORED:
            self._note_restored(entry, world)

    def _note_restored(self, entry: LogEntry, world: World) -> None:
        try:
            event = entry.event
            row = row_of(event) if isinstance(event, RowRestored) else None
        except (BadEvent, Refused):
            return  # The fold sets it aside.
        if isinstance(row, Incident) and world.get(Incident, row.id) is None:
            self.restored.add(row.id)

    def doubt_about(self, incident: Incident) -> str:
        """Why the replay may have missed this incident whatever the policy. Empty if there is no doubt."""
        if kind_named(BOOK, incident.kind).needs_heartbeats and incident.at <= self.missing_until:
            return "events of that time are missing from the log"
        run = self._record.get(Run, incident.run) if incident.run else None
        if run is None:
            return ""
        if fault := self._fault_in(run):
            return f"an event of its run could not be folded: {fault}"
        again = self._scratch.get(Run, run.id)
        if again is None or again.turns < run.turns or again.tool_calls < run.tool_calls:
            return "the log no longer has all the turns and calls of its run"
        if incident.kind == LOOP.name and any(each.measures is None for each in self._turns_and_calls(run)):
            return "its turns have no scores"
        return ""

    def caveats(self) -> Iterator[str]:
        """The limits of the replay as a whole, one sentence each."""
        if self.missing:
            latest = format_timestamp(self.missing_until, LOCAL, seconds=True)
            yield f"{self.missing:,} events are missing from the log, up to {latest}."
        condensed, until = count_condensed(self._record)
        if condensed:
            latest = format_timestamp(until, LOCAL, seconds=True)
            yield (
                f"{condensed:,} steady heartbeats and ticks up to {latest} were pruned. They were "
                "replayed evenly spaced, so a deadline that fell within a beat of one may fall differently."
            )
        for state, what in (("invalid", "could not be read by this version"), ("error", "made a rule fail")):
            if count := self._scratch.count_by_state(Rejection).get(state):
                first = next(self._scratch.rows(Rejection, state=state))
                yield f"{count:,} events {what}; the first: {first.reason}"
        recorded, tried = self._record.policy(), self._config
        for key in disagreements(applied_by_hosts(recorded), applied_by_hosts(tried)):
            if key.startswith(_APPLIED_BY_AGENTS):
                yield f"Agents apply {key} themselves, and the log has only what they did before."
        if any(
            getattr(recorded, table) != getattr(tried, table) for table in ("sensors", "workers", "checks")
        ):
            yield "Sensors, workers and checks keep the settings that they ran with, except incident_after."

    def _fault_in(self, run: Run) -> str:
        for entry in self._record.entries(run=run.id):
            rejection = self._scratch.get(Rejection, rejection_id(entry.subject, entry.source, entry.place))
            if rejection and rejection.state != "refused":
                return rejection.reason
        return ""

    def _turns_and_calls(self, run: Run) -> Iterator[Turn | ToolCall]:
        for entry in self._record.entries(run=run.id):
            try:
                event = entry.event
            except BadEvent:
                continue
            if isinstance(event, TurnTaken | TurnImported):
                yield event.turn
                yield from event.turn.tools
            elif isinstance(event, ToolUsed):
                yield event.call
