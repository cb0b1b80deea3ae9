"""How far a session has been followed."""

import msgspec

from ops_agents.sessions.counting import Counted
from ops_agents.sessions.notes import Origin
from ops_agents.sessions.standing import UNPROMPTED, SessionState
from ops_bus.events import runs


class Progress(msgspec.Struct):
    """All that a restarted sidecar needs."""

    origin: Origin
    counted: Counted
    began_at: float = 0  # Of the leg, or under the wrapper of the execution.
    heard_at: float = 0  # From a hook.
    judged_from: float = 0  # Earlier records say nothing of how this leg ends.
    attended: bool | None = None
    prompted: bool = False  # Since the last stop.
    compactions: int = 0  # By the hooks' count.
    closing: bool = False  # The hooks have said their last.
    open: bool = False  # The leg has not ended.
    followed: bool = True  # Its process lives, or did a moment ago.
    standing: SessionState = UNPROMPTED
    told: runs.StatusChanged | None = None

    def __post_init__(self) -> None:
        # Release 0.1.0 kept no count of the results and compactions that it had told, up to the last hook.
        if self.counted.replies and not self.counted.results:
            self.counted.since = max(self.counted.since, self.heard_at)
