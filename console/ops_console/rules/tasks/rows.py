"""A task, the attempts at it, and its checks."""

from typing import Any, Literal, get_args

from ops_bus.events.tasks import DEFAULT_PRIORITY, Listing
from ops_bus.ids import content_id
from ops_console.kernel import Queues, Row, Transitions

TaskState = Literal[
    "open",  # A worker may take it.
    "deferred",  # It waits for its not-before time, or for the pause after a failure.
    "running",  # A worker is on it.
    "waiting",  # It waits for its subtasks.
    "checking",  # It waits for its check.
    "blocked",  # It needs you, for instance after `tasks.max_attempts` failures.
    "done",  # It is finished; `verified_by` says what confirmed that.
    "dropped",  # It is no longer wanted.
    "failed",  # Its task list says that it failed.
]

TASK_STATES: tuple[str, ...] = get_args(TaskState)
CLOSED = ("done", "dropped", "failed")
UNCLOSED = tuple(state for state in TASK_STATES if state not in CLOSED)
LEASED = ("leased", "working", "settling", "finishing")  # The states of an attempt that holds its task.

RESTORED = "restored from a backup"  # How the reason begins of work that a merge has brought to rest.


class Task(Row):
    """A piece of work in the queue."""

    table = "task"
    parent_field = "parent_task"
    open_states = UNCLOSED
    transitions = Transitions(
        queue=(UNCLOSED, "open"),
        defer=(UNCLOSED, "deferred"),
        lease=({"open"}, "running"),
        wait=(UNCLOSED, "waiting"),
        check=(UNCLOSED, "checking"),
        block=(UNCLOSED, "blocked"),
        close=(UNCLOSED, "done"),
        drop=(UNCLOSED, "dropped"),
        fail=(UNCLOSED, "failed"),
        relist=(CLOSED, "open"),
    )

    state: TaskState
    subject: str
    priority: int = DEFAULT_PRIORITY
    source: str
    by_operator: bool = False  # They added it, under whatever source.
    key: str = ""
    detail: str = ""
    done_when: str = ""
    parent_task: str = ""
    depth: int = 1
    not_before: float | None = None
    finding: str = ""
    group: tuple[str, ...] = ()  # The findings of that one's group that its detail lists.
    position: int = 0  # In the log, since the events of one batch share their time.
    seen: int = 0  # The position at which it was last added again.
    is_unlisted: bool = False  # It was dropped as `unneeded`, so even one to be done once may come back.
    unneeded: str = ""  # Why no further attempt is wanted: its finding is gone, or its sensor lacks it.
    stopped: str = ""  # How the operator stopped its run. No attempt starts until they have it retried.
    held_by: str = ""  # The task above it that the operator stopped. None starts until that one goes on.
    dropped_with: str = ""  # The task that the operator dropped: this one, or one above it.
    rounds: int = 0  # How often in a row it was done before, with no effect.
    fewest: int = 0  # The lowest sum of the counts in its words, in those rounds.
    recurs: bool = False  # It is meant to come back, so no rounds are counted.
    previous: str = ""  # The task that had its identity before.
    inherited: tuple[str, ...] = ()  # The queues in which its parent was offered.
    sightings: int = 1
    attempts: int = 0
    failures: int = 0  # Since it was added, or since the operator had it retried.
    setbacks: int = 0  # Its latest attempts in a row that met the provider's trouble,
    relapses: int = 0  # those of them that began a new pause just where the one before had passed,
    set_back_on: str = ""  # and the `place` of the last.
    lease: str = ""  # The id of its latest attempt.
    subtasks_done: int = 0
    subtasks_dropped: int = 0
    verified_by: str = ""
    closed_at: float | None = None
    imported_from: str = ""  # The list that first had it.
    entry: str = ""  # Its id in that list, if another task had that id already.
    listings: dict[str, Listing] = {}
    edited: tuple[str, ...] = ()  # Fields that the operator has set, and no list changes.

    @property
    def is_restored(self) -> bool:
        """Whether it is blocked only because it came from a backup."""
        return self.state == "blocked" and self.reason.startswith(RESTORED)

    @property
    def is_operators(self) -> bool:
        """Whether the operator asked for it, by hand or through a list."""
        return self.by_operator or self.source == "operator" or bool(self.imported_from or self.listings)

    @property
    def rank(self) -> tuple[int, int]:
        """Higher is better: the next task stands last in its queue, where taking it moves no other."""
        return (-self.priority, -self.position)

    @property
    def queues(self) -> Queues:
        queues: Queues = (("unclosed", (self.position,)), (f"by {self.source}", (self.position,)))
        if self.parent_task:
            queues += ((f"under {self.parent_task}", (self.position,)),)
        if self.held_by:
            queues += ((f"held by {self.held_by}", (self.position,)),)
        if self.finding:
            queues += ((f"for {self.finding}", (self.position,)),)
        if self.state == "open":
            queues += tuple((name, self.rank) for name in self.offered_in)
        return queues

    @property
    def offered_in(self) -> tuple[str, ...]:
        """The queues from which workers take it."""
        # While one list holds it open, it is no work for a list that has closed it.
        closed = {name for name, each in self.listings.items() if each.state in CLOSED}
        sources = {self.source, *self.listings} - (closed if len(closed) < len(self.listings) else set())
        own = [f"from {source}" for source in sources] + ([] if self.imported_from else ["ready"])
        return tuple(sorted({*own, *self.inherited}))

    def brief(self) -> dict[str, Any]:
        """What a worker or a check is told."""
        names = ("id", "key", "subject", "detail", "priority", "done_when", "source", "finding")
        told = {name: getattr(self, name) for name in names}
        return told | {"parent": self.parent_task, "attempt": self.attempts}


class TaskKey(Row):
    """The latest task with one identity. Each later one gets the next episode, and so a new id."""

    table = "task_key"

    task: str
    episode: int

    @staticmethod
    def id_of(key: str, subject: str = "", parent: str = "") -> str:
        parts = [key] if key else [parent, " ".join(subject.casefold().split())]
        return content_id("t", *parts)


class Attempt(Row):
    """One lease on a task. Its id is also the id of its run."""

    table = "attempt"
    parent_field = "task"
    open_states = LEASED
    transitions = Transitions(
        work=({"leased", "settling", "finishing"}, "working"),
        settle=({"leased", "working"}, "settling"),
        finish=({"settling"}, "finishing"),
        succeed=({"settling", "finishing"}, "succeeded"),
        fail=(LEASED, "failed"),
        revoke=(LEASED, "revoked"),
    )

    state: Literal["leased", "working", "settling", "finishing", "succeeded", "failed", "revoked"]
    task: str
    number: int
    worker: str
    host: str
    verifies: bool = False
    follows_up: bool = False
    last_failure: str = ""  # Of the attempt before, for the worker to learn from.
    ended_at: float | None = None
    is_stopped: bool = False  # By the operator. It holds its task until its run has ended.
    is_set_back: bool = False  # By the provider's trouble.

    @staticmethod
    def place_of(worker: str, host: str) -> str:
        """The key of a worker's pause, and of its incidents."""
        return f"{worker} on {host}"

    @property
    def place(self) -> str:
        return self.place_of(self.worker, self.host)

    @property
    def queues(self) -> Queues:
        is_busy = self.state != "settling" or self.follows_up
        return ((self.place, ()),) if is_busy else ()


class Check(Row):
    """The checks of the open task with the same id. They run in turn, and `name` is the one at hand."""

    table = "check"
    open_states = ("wanted", "running")
    transitions = Transitions(
        want=({"resting", "wanted", "running"}, "wanted"),
        start=({"wanted"}, "running"),
        rest=({"resting", "wanted", "running"}, "resting"),
    )

    state: Literal["resting", "wanted", "running"]
    name: str
    names: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()  # What those before `name` have said in this round.
    bid: str = ""
    ran_at: float | None = None
    error: str = ""

    @property
    def queues(self) -> Queues:
        return ((f"wanted {self.name}" if self.state == "wanted" else f"bid {self.bid}", (self.at,)),)
