"""Decides when a wrapper that has retries stops waiting for its command."""

import time

from ops_agents.legs.endings import LegResult
from ops_bus.events.runs import StatusChanged
from ops_bus.formatting import format_duration

_LONGEST_STRIDE = 2.0  # Between two looks. After a longer one, the job was paused.
_SHORT_WAIT = 60.0  # For a limit. The CLI may sit that out itself.


class Watchdog:
    """Times one execution's silence, as the rule for `no_progress` does."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._quiet, self._looked_at = 0.0, time.monotonic()
        self._work: object = None

    def look(self, work: object, status: StatusChanged | None, *, is_waiting: bool) -> LegResult | None:
        """Why to interrupt the command, if it is time. `work` is any value that changes with progress.

        `status` is that of a CLI's session. Any other agent that says it `is_waiting` is left to do so.
        """
        before, self._looked_at = self._looked_at, time.monotonic()
        resets_in = status.until - time.time() if status and status.until else 0
        if resets_in > _SHORT_WAIT:
            return LegResult("failed", "It was waiting for a usage limit to reset.")
        is_excused = is_waiting or resets_in > 0 or (status is not None and status.status == "needs_you")
        self._quiet += min(self._looked_at - before, _LONGEST_STRIDE)
        if work != self._work or is_excused:
            self._work, self._quiet = work, 0
        if self._quiet < self._patience:
            return None
        return LegResult("failed", f"It made no progress for {format_duration(self._patience)}.")
