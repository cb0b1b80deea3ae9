"""The environment variables by which a child process joins a run. Hooks import this, so it stays light."""

import os

AGENT = "OPS_AGENT"
RUN_ID = "OPS_RUN_ID"
LEG = "OPS_LEG"
SCOPE = "OPS_SCOPE"
BEGAN = "OPS_BEGAN"  # On the machine's monotonic clock.
BUDGET = "OPS_BUDGET"
NOTES = "OPS_NOTES"  # The folder where the wrapper, and the legs and hooks in it, leave each other notes.
PID = "OPS_PID"  # Of the wrapped command's own process.
RESUME = "OPS_RESUME"  # A handoff's token.
# Marks a step, a check or a sensor, which has no run. An operator's shell may export AGENT, but not this.
JOB = "OPS_JOB"
CHECK_OF = "OPS_CHECK_OF"  # In a run's check, which has no RUN_ID: the id of that run.
# Marks a command's descendants, which a budget or a time-out ends. Empty, it sets a process apart from them.
FAMILY = "OPS_FAMILY"

# A file in NOTES: the wrapper can resume the session, so hooks leave empty replies to it.
RESUMES = "resumes"

_VARIABLES = (AGENT, RUN_ID, LEG, SCOPE, BEGAN, BUDGET, NOTES, PID, RESUME, JOB, CHECK_OF)
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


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


def speaking_as(agent: str) -> dict[str, str]:
    """The variables that make `agent` the speaker of a process that has no run."""
    return {AGENT: agent, JOB: "1"}


def speaker() -> str:
    """The agent for which this process works, in its run or as its step, check or sensor. Or nothing."""
    return os.environ.get(AGENT, "") if os.environ.get(RUN_ID) or os.environ.get(JOB) else ""


def is_a_part() -> bool:
    """Whether a wrapped command has started this process, and may go on after it."""
    return os.environ.get(PID, "") not in ("", str(os.getpid()))


def detached() -> dict[str, str]:
    """The environment for a process that does not share this leg's identity, its deadline or its end."""
    return {name: value for name, value in _as_given().items() if name not in _VARIABLES} | {FAMILY: ""}


def _as_given() -> dict[str, str]:
    """Python changes LC_CTYPE when it starts in the C locale. The system still has the first value."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in _COERCED_LOCALES:
        import psutil

        try:
            environment["LC_CTYPE"] = psutil.Process().environ()["LC_CTYPE"]
        except KeyError:
            del environment["LC_CTYPE"]
        except (OSError, psutil.Error):
            pass
    return environment


def new_run_id() -> str:
    from ops_bus.ids import content_id

    return content_id("r", os.urandom(16))
