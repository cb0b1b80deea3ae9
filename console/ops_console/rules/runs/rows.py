"""The rows of runs and legs, with all that decides whether a leg may change state."""

from typing import Literal, Self, get_args

from ops_bus.endings import Evidence, Outcome
from ops_bus.events.runs import Changes, Status
from ops_bus.events.turns import Tokens
from ops_bus.recovery import Trouble
from ops_bus.value import Value
from ops_console.kernel import Queues, Row, Transitions
from ops_console.rules.incidents import job_of

RunState = (
    Status
    | Outcome
    | Literal[
        "handing_off",  # A leg has started the next one, which has not reported yet.
        "unobserved",  # The sidecar that sends its heartbeats is silent, so nothing is known.
        "lost",  # No heartbeat came for `legs.lost_after`. A later report reverses this.
        "handoff_dropped",  # No next leg reported within `legs.handoff_within`. A later report reverses this.
    ]
)

ALIVE: tuple[str, ...] = get_args(Status)
REPORTED: tuple[str, ...] = get_args(Outcome)
PRESUMED = ("lost", "handoff_dropped")  # Verdicts from silence, which later evidence can reverse.
OPEN = (*ALIVE, "handing_off", "unobserved")
ENDED = (*REPORTED, *PRESUMED)
RUN_STATES = (*OPEN, *ENDED)

_UNFINISHED = (*OPEN, *PRESUMED)


class Setback(Value):
    """A try that failed, and that another followed or is to follow."""

    leg: int
    trouble: Trouble
    cause: str
    pause: float  # Before the next try.


class Run(Row):
    """One piece of an agent's work, from start to end."""

    table = "run"
    parent_field = "agent"
    open_states = OPEN
    # It takes the state of its highest leg, which may be a new one. An import may tell any ending.
    transitions = Transitions(**{state: (RUN_STATES, state) for state in (*OPEN, *REPORTED, *PRESUMED)})

    state: RunState
    agent: str
    scope: str = ""
    via: str = ""
    began: int = 0  # The position in the log at which this use of its id began.
    legs: int = 0
    earlier_legs: int = 0  # Those of earlier uses of its id. The agent counts its own from 1 again.
    turns: int = 0
    empty_replies: int = 0
    nudges: int = 0
    calls_asked: int = 0
    calls_returned: int = 0
    compactions: int = 0
    tokens: Tokens = Tokens()
    cost_usd: float | None = None  # None: unknown.
    ended_at: float | None = None
    imported: bool = False
    order: Literal["stop", "wrap_up"] | None = None  # Binds every leg until one has obeyed.
    order_text: str = ""
    command: str = ""
    prompt: str = ""
    transcript: str = ""  # Of an import. A live run's are named by its sessions.
    changes: Changes | None = None  # None: unknown.
    cause: str = ""  # Empty unless it ended badly.
    fingerprint: str = ""  # Of the cause.
    setbacks: tuple[Setback, ...] = ()
    gave_up: str = ""  # Why it was not tried again, though it had retries.
    verified_by: str = ""  # The check that it passed.
    retry_of: str = ""
    is_job: bool = False  # A sidecar started it with the command of its agent's table.

    @property
    def queues(self) -> Queues:
        return ((job_of(self), (self.at,)),)

    def stays_in_place(self, before: Self) -> bool:
        return self.at == before.at and self.scope == before.scope and self.agent == before.agent

    @property
    def why(self) -> str:
        """The line to show for it. Rows of format 1 have no cause."""
        return self.cause or self.reason

    @property
    def tool_calls(self) -> int:
        # Some agents report what the model asked for, some what returned, and some both.
        return max(self.calls_asked, self.calls_returned)


class Leg(Row):
    """One process of a run. A run has several if it hands off or is resumed."""

    table = "leg"
    parent_field = "run"
    has_history = False  # Its run's tells it.
    open_states = OPEN
    transitions = Transitions(
        **{status: ((*ALIVE, "unobserved", "lost"), status) for status in ALIVE},
        # A witness that speaks late may change the ending.
        **{outcome: ((*_UNFINISHED, *REPORTED), outcome) for outcome in REPORTED},
        hand_off=((*ALIVE, "unobserved", "lost", *REPORTED), "handing_off"),
        be_succeeded=(("handing_off", "handoff_dropped"), "handed_off"),
        drop_handoff=(("handing_off",), "handoff_dropped"),
        lose_observer=(ALIVE, "unobserved"),
        be_lost=((*ALIVE, "unobserved"), "lost"),
    )

    state: RunState | Literal["handed_off"]
    run: str
    number: int
    agent: str
    status: Status = "running"  # What the leg last said of itself.
    status_reason: str = ""
    status_at: float = 0.0
    limited_until: float | None = None
    budget: float | None = None
    elapsed: float = 0.0  # On the leg's own clock, as of `seen_at`.
    seen_at: float = 0.0
    seen: float = 0.0  # The same moment in watch time.
    progressed: float = 0.0  # Watch time of the last turn, tool call or change of status.
    stall: str = ""  # The kind of the incident raised since then.
    turns: int = 0
    sidecar: str = ""
    host: str = ""
    pid: int | None = None
    ended_at: float | None = None
    unannounced: bool = False  # Other events have outrun its `leg_started`.
    inferred: bool = False  # Its ending is not its own word,
    evidence: tuple[Evidence, ...] = ()  # but follows from this.
    exit_status: int | None = None
    output: str = ""
    cause: str = ""  # As `Ending.cause`.
    recovers: bool = False  # Its wrapper deals with a hang or a usage limit.
    trouble: Trouble | None = None  # With a `limit`, `limited_until` is its reset.

    @staticmethod
    def id_of(run: str, number: int) -> str:
        return f"{run}/{number}"

    @property
    def queues(self) -> Queues:
        return ((self.agent, ()),)

    def stays_in_place(self, before: Self) -> bool:
        return self.agent == before.agent

    @property
    def is_concluded(self) -> bool:
        """The leg has said itself how it ended."""
        return self.state == "handed_off" or (self.state in REPORTED and not self.inferred)

    @property
    def may_hand_off(self) -> bool:
        return self.may("hand_off") and not self.is_concluded

    def ignores_ending(self, *, inferred: bool) -> bool:
        """A handoff is the leg's own word too. Only its own ending overrules one that is not complete."""
        return self.state == "handed_off" or (inferred and self.state in ("handing_off", "handoff_dropped"))


class Session(Row):
    """A session of an agent CLI, by the CLI's own id. Unless it was wrapped, its run has that id too."""

    table = "session"
    parent_field = "run"

    run: str
    cli: str
    transcript: str = ""
