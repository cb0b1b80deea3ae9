"""Holds a worker's queue on one host while its provider is in trouble, with one task as the probe."""

from typing import Literal

from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import DAY, format_clock, format_day_clock
from ops_bus.recovery import Trouble
from ops_console.kernel import Queues, Row, Sender, Transitions, World, on, when_due
from ops_console.rules.incidents import (
    IncidentKind,
    clear_incident,
    find_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.endings import INCIDENT_OF_ENDING
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.rules.tasks.takers import has_work, takers_of

WORKER_PAUSED = IncidentKind(
    "worker_paused",
    raised="A worker waits out a usage limit, an outage or a refused key.",
    clears="The provider answers. Only a refused key then still needs you.",
    is_wait=True,
)

LONGEST_BACKOFF = 1800.0
KEY_PAUSE = 3600.0  # A key is often mended where the watch cannot see it, as by logging in.
MAX_SETBACKS = 50  # In a row for one task: most of a day, if it is the only one.
MAX_RELAPSES = 5
PROBE_WITHIN = 300.0  # A host that tries no task for so long after its wait has none to try, or is gone.

_WORDS = {"limit": "a usage limit", "outage": "an outage of its provider", "key": "a refused key"}


class Pause(Row):
    """The id is the `place` of the attempts that it holds back. While it is `probing`, one may run."""

    table = "pause"
    open_states = ("waiting", "probing")
    transitions = Transitions(wait=(open_states, "waiting"), probe=(open_states, "probing"))

    state: Literal["waiting", "probing"] = "waiting"
    worker: str
    trouble: Trouble
    tries: int = 0  # That met the trouble, one after another.
    told: float = 0  # The wait with which its incident began.
    probe: str = ""  # The id of the attempt that is finding out.

    @property
    def queues(self) -> Queues:
        return ((f"probe {self.probe}", ()),)

    @property
    def incident_key(self) -> str:
        return f"{self.id} {self.trouble}"


def holds_back(world: World, pause: Pause) -> bool:
    probe = world.get(Attempt, pause.probe) if pause.probe else None
    return pause.state == "waiting" or (probe is not None and probe.is_open)


def set_back(world: World, attempt: Attempt, run: Run, leg: Leg) -> None:
    """The attempt met the provider's trouble. Its task goes back to the queue, with no failure counted."""
    assert leg.trouble is not None
    world.update(attempt, is_set_back=True)
    known = world.get(Pause, attempt.place)
    pause = known or world.create(Pause, id=attempt.place, worker=attempt.worker, trouble=leg.trouble)
    wait = _wait(world, leg, pause.tries + 1 if leg.trouble == pause.trouble else 1)
    is_expected = known is None or known.probe == attempt.id
    # Attempts that were already under way tell nothing new, unless theirs is a graver trouble.
    if is_expected or (leg.trouble != "outage" and _is_later(world, pause, leg, wait)):
        pause = _prolong(world, pause, run, leg.trouble, wait)
    if kind := INCIDENT_OF_ENDING.get(run.state):
        withdraw_incident(world, kind, leg.id, "the provider's trouble is told for the worker's queue")
    _give_back(world, attempt, leg.trouble, run.why, is_fresh=known is None)


def _is_later(world: World, pause: Pause, leg: Leg, wait: float) -> bool:
    until = (leg.limited_until or 0) if leg.trouble == pause.trouble else world.now + wait
    return until > (pause.due_at or world.now)


def _wait(world: World, leg: Leg, tries: int) -> float:
    first = max(float(world.policy.tasks.retry_after), 1.0)
    backoff = min(first * (1 << min(tries - 1, 20)), max(first, LONGEST_BACKOFF))
    if leg.trouble == "key":
        return KEY_PAUSE
    if leg.trouble == "limit" and (left := (leg.limited_until or 0) - world.now) > 0:
        return left if tries == 1 else max(left, backoff)  # A reset that is always near must not spin.
    return backoff


def _prolong(world: World, pause: Pause, run: Run, trouble: Trouble, wait: float) -> Pause:
    if trouble != pause.trouble:
        _end_incident(world, pause, f"the trouble is now {_WORDS[trouble]}")
        pause = world.update(pause, trouble=trouble, tries=0, told=0)
    if not pause.told or _is_news(world, pause, wait):
        _end_incident(world, pause, "the wait is now much longer")
        pause = world.update(pause, told=wait)
    until = (format_clock if wait < DAY else format_day_clock)(world.now + wait, world.policy.night.zone)
    reason = f"worker {pause.id} waits until {until} after {_WORDS[trouble]}"
    pause = world.move_unnoted(
        pause, "wait", reason=reason, tries=pause.tries + 1, probe="", due_at=world.now + wait
    )
    advice = "; once it is mended, `ops-console config apply` goes on at once" if trouble == "key" else ""
    raise_incident(
        world,
        WORKER_PAUSED,
        pause.incident_key,
        f"{run.why} · {reason}{advice}",
        agent=run.agent,
        run=run.id,
        scope=run.scope,
        fingerprint=run.fingerprint,  # Workers and jobs that meet the same trouble share a line.
        evidence={"trouble": trouble, "tries": pause.tries, "since": pause.at},
    )
    return pause


def _is_news(world: World, pause: Pause, wait: float) -> bool:
    """Who has seen a short wait has not agreed to a long one, nor to short ones without end."""
    incident = find_incident(world, WORKER_PAUSED, pause.incident_key)
    if incident is None or pause.trouble == "key":
        return False
    return wait > 2 * pause.told + LONGEST_BACKOFF or world.now > incident.at + pause.told + DAY


def _give_back(world: World, attempt: Attempt, trouble: Trouble, cause: str, *, is_fresh: bool) -> None:
    """Only a task that itself seems to bring the trouble on goes to the operator."""
    task = world.require(Task, attempt.task)
    task = world.update(
        task,
        setbacks=task.setbacks + 1,
        relapses=task.relapses + (trouble != "limit" and is_fresh and task.set_back_on == attempt.place),
        set_back_on=attempt.place,
    )
    is_the_keys_fault = trouble == "key" and not task.relapses  # No other task has got past it.
    if task.relapses >= MAX_RELAPSES or (task.setbacks >= MAX_SETBACKS and not is_the_keys_fault):
        others = ", though the provider answered in between" if task.relapses >= MAX_RELAPSES else ""
        flow.give_up(world, task, f"it met the provider's trouble {task.setbacks} times{others}: {cause}")
    else:
        flow.enqueue(world, task, f"attempt {attempt.number} does not count: {cause}")


@when_due(Pause, calendar=True)
def pass_pauses_deadline(world: World, pause: Pause) -> None:
    if pause.state == "waiting":
        look_again(world, pause)
    elif holds_back(world, pause):
        world.update(pause, due_at=world.now + PROBE_WITHIN)
    elif pause.trouble == "key":
        world.update(pause, due_at=None)
    else:
        _lift(world, pause, "the wait is over")


def look_again(world: World, pause: Pause) -> None:
    is_key_in_use = pause.trouble == "key" and pause.worker in world.policy.workers
    if not (is_key_in_use or has_work(world, pause.worker)):
        _lift(world, pause, "no task waits for the worker")
    elif pause.state == "waiting":
        reason = f"worker {pause.id} tries one task first, after {_WORDS[pause.trouble]}"
        world.move_unnoted(pause, "probe", reason=reason, due_at=world.now + PROBE_WITHIN)
        if incident := find_incident(world, WORKER_PAUSED, pause.incident_key):
            world.update(incident, reason=incident.reason.replace(pause.reason, reason))


@on(PolicyApplied)
def end_waits(world: World, event: PolicyApplied, sender: Sender) -> None:
    """The operator may have changed a key or a model, which the policy does not show."""
    for pause in world.open(Pause):
        look_again(world, pause)


def end_waits_for(world: World, task: Task) -> bool:
    """Whether any pause held the task."""
    takers = takers_of(world.policy, task)
    holding = [pause for pause in world.open(Pause) if pause.worker in takers]
    for pause in holding:
        look_again(world, pause)
    return bool(holding)


@on(TurnTaken, ToolUsed)
def hear_provider(world: World, event: TurnTaken | ToolUsed, sender: Sender) -> None:
    if isinstance(event, ToolUsed) or event.turn.kind == "tools":  # A CLI may show an error as text.
        note_answer(world, event.run)


def note_answer(world: World, attempt_id: str) -> None:
    """This attempt has got past the provider. If it was a probe, the queue goes on."""
    if pause := world.first_in(Pause, f"probe {attempt_id}"):
        _lift(world, pause, "the provider answers again")


def _lift(world: World, pause: Pause, why: str) -> None:
    _end_incident(world, pause, why)
    world.remove(pause)


def _end_incident(world: World, pause: Pause, why: str) -> None:
    """What was waited out needs nobody. A key that was refused is still worth a look."""
    end = clear_incident if pause.trouble == "key" else withdraw_incident
    end(world, WORKER_PAUSED, pause.incident_key, why)
