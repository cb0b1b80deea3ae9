"""The environment variables by which a child process joins a run. Hooks import this, so it stays light."""

import os

AGENT = "OPS_AGENT"
RUN_ID = "OPS_RUN_ID"
LEG = "OPS_LEG"
SCOPE = "OPS_SCOPE"
BEGAN = "OPS_BEGAN"  # On the machine's monotonic clock.
BUDGET = "OPS_BUDGET"
NOTES = "OPS_NOTES"  # The folder where the wrapper, and the legs and hooks in it, leave each other notes.
RESUME = "OPS_RESUME"  # A handoff's token.

# A file in NOTES: the wrapper can resume the session, so hooks leave empty replies to it.
RESUMES = "resumes"

_VARIABLES = (AGENT, RUN_ID, LEG, SCOPE, BEGAN, BUDGET, NOTES, RESUME)


class LegIdentity:
    """Names one leg: its agent, its run, its number in the run, and its scope."""

    def __init__(self, agent: str, run: str, leg: int = 1, scope: str = "") -> None:
        self.agent = agent
        self.run = run
        self.leg = leg
        self.scope = scope

    def environment(self) -> dict[str, str]:
        return {AGENT: self.agent, RUN_ID: self.run, LEG: str(self.leg), SCOPE: self.scope}


def joined() -> LegIdentity | None:
    """The leg of `ops-console run` that this process runs inside, if any."""
    agent, run, leg = os.environ.get(AGENT), os.environ.get(RUN_ID), os.environ.get(LEG, "")
    if not agent or not run:
        return None
    return LegIdentity(agent, run, max(int(leg), 1) if leg.isdecimal() else 1, os.environ.get(SCOPE, ""))


def detached() -> dict[str, str]:
    """The environment without this leg's identity and deadline."""
    return {name: value for name, value in os.environ.items() if name not in _VARIABLES}


def new_run_id() -> str:
    from ops_bus.ids import content_id

    return content_id("r", os.urandom(16))
