"""What the wrapper is to run and on which terms, and where a later leg can take the work up."""

from ops_bus.config.table import CommandLine
from ops_bus.recovery import MAX_WAIT
from ops_bus.value import Value


class Plan(Value):
    """As the options of `ops-console run`, or the table of a job, give it."""

    agent: str
    argv: tuple[str, ...]
    scope: str = ""
    budget: float | None = None
    grace: float = 10.0
    check: CommandLine = ()
    retries: int = 0
    max_wait: float = float(MAX_WAIT)
    otlp: bool = False
    is_job: bool = False  # Its run stays open while its command lives, or the next might overlap it.


class ResumePoint(Value):
    """The session of an agent CLI, or the token of a Python leg's checkpoint. With neither, it is empty."""

    cli: str = ""
    session: str = ""
    has_replied: bool = False  # Until then, the session may not have saved its task.
    token: str = ""


class LegStart(Value):
    """How a leg begins. With an empty `point`, the command starts afresh."""

    number: int = 1
    point: ResumePoint = ResumePoint()
    prompt: str = ""  # For a session.
    seconds: float | None = None  # What earlier tries have left of the budget.
    run_began_at: float | None = None  # If that was in another process.
