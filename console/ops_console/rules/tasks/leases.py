"""Leases tasks to workers. A task has one open attempt at most, and only that can complete it."""

from heapq import merge
from itertools import islice
from typing import Any

from ops_bus.events.runs import StopOrdered
from ops_bus.events.tasks import AttemptEnded, LeaseBid, LeaseHeld, WorkerUnfit
from ops_bus.formatting import format_duration
from ops_bus.recovery import OF_THE_PROVIDER
from ops_console.kernel import Refused, Sender, World, answers, on, on_change, when_due
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.runs.orders import order_to_end
from ops_console.rules.runs.rows import PRESUMED, REPORTED, Leg, Run
from ops_console.rules.spend import night_is_spent
from ops_console.rules.tasks.flow import conclude, enqueue, retry_or_block, without_setbacks
from ops_console.rules.tasks.holds import hold_below
from ops_console.rules.tasks.pauses import Pause, holds_back, note_answer, set_back
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.rules.tasks.takers import queues_of

WORKER_UNFIT = IncidentKind(
    "worker_unfit", raised="A worker lacks its program or a credential.", clears="It starts."
)
# Exit status 0 may yet yield to a silent stop, which hooks and transcripts report a moment later.
SETTLING_SECONDS = 2.0
PROBE_AMONG = 100  # The most urgent tasks.


@on(LeaseBid)
def grant(world: World, event: LeaseBid, sender: Sender) -> None:
    if world.get(Attempt, event.bid) or world.get(Run, event.bid):
        raise Refused(f"{event.bid} is in use: each bid needs a new id")
    task = next_task(world, event.worker, sender.name)
    if task is None:
        return
    clear_incident(world, WORKER_UNFIT, Attempt.place_of(event.worker, sender.name), "the worker took a task")
    number = task.attempts + 1
    attempt = world.create(
        Attempt,
        id=event.bid,
        state="leased",
        task=task.id,
        number=number,
        worker=event.worker,
        host=sender.name,
        verifies=event.verifies,
        follows_up=event.follows_up,
        last_failure=_last_failure(world, task),
        due=world.watch + world.policy.legs_of(event.worker).lost_after,
    )
    why = f"attempt {number} by {event.worker} on {sender.name}"
    world.move(task, "lease", why, attempts=number, lease=event.bid)
    if pause := world.get(Pause, attempt.place):
        world.update(pause, probe=attempt.id)


def _last_failure(world: World, task: Task) -> str:
    """The provider's trouble is nothing to learn from."""
    if not task.failures:
        return ""
    last = world.get(Attempt, task.lease) if task.set_back_on else None
    return last.last_failure if last else task.reason


@answers("lease")
def lease_status(world: World, sender: Sender, bid: str) -> dict[str, Any]:
    attempt = world.get(Attempt, bid)
    if attempt is None or not attempt.is_open or sender.name not in (attempt.host, attempt.worker):
        return {"state": "over", "task": None}
    task = world.require(Task, attempt.task).brief() | {"last_failure": attempt.last_failure}
    return {"state": attempt.state, "task": task}


@on(LeaseHeld)
def hold(world: World, event: LeaseHeld, sender: Sender) -> None:
    attempt = _own_attempt(world, event.lease, sender)
    if attempt.state in ("leased", "finishing"):
        world.update(attempt, due=world.watch + world.policy.legs_of(attempt.worker).lost_after)


@on_change(Run)
def follow_run(world: World, before: Run | None, run: Run) -> None:
    attempt = world.get(Attempt, run.id)
    if attempt is None or run.agent != attempt.worker:
        return
    if not attempt.is_open:
        _fence_off(world, attempt, run)
    elif run.is_open:
        if attempt.may("work"):
            world.move(attempt, "work", "the run's heartbeats hold the lease", due=None)
    elif run.state != "done" or attempt.is_stopped:
        _follow_bad_ending(world, attempt, world.require(Run, run.id))
    elif attempt.may("settle"):
        _settle(world, attempt, run)


def _follow_bad_ending(world: World, attempt: Attempt, run: Run) -> None:
    leg, why = world.require(Leg, Leg.id_of(run.id, run.legs)), f"the run ended {run.state}: {run.reason}"
    if leg.trouble in OF_THE_PROVIDER and run.state != "stopped" and not attempt.is_stopped:
        _end(world, attempt, "revoke", why)
        set_back(world, attempt, run, leg)
        return
    if run.state in REPORTED and run.state != "stopped":
        note_answer(world, attempt.id)
    _fail(world, attempt, why)


@on(StopOrdered)
def hold_for_operator(world: World, event: StopOrdered, sender: Sender) -> None:
    """Only the operator sends this. A stop by a signal or by a rule is a failure like any other."""
    attempt = world.get(Attempt, event.run)
    if attempt is None or not (task := world.require(Task, attempt.task)).is_open:
        return
    why = f"attempt {attempt.number} was stopped by operator {sender.name}"
    task = world.update(task, stopped=why + (f": {event.reason}" if event.reason else ""))
    if attempt.is_open:
        world.update(attempt, is_stopped=True)
    elif task.state in ("open", "deferred"):  # Its run was lost.
        enqueue(world, task, task.stopped)
    hold_below(world, world.require(Task, task.id))


@when_due(Attempt)
def pass_deadline(world: World, attempt: Attempt) -> None:
    if attempt.state == "settling":
        _accept_run(world, attempt)
    else:
        waited = format_duration(world.policy.legs_of(attempt.worker).lost_after)
        when = "before its run began" if attempt.state == "leased" else "after its run"
        _fail(world, attempt, f"the worker was silent for {waited} {when}")


@on(AttemptEnded)
def end(world: World, event: AttemptEnded, sender: Sender) -> None:
    attempt = _own_attempt(world, event.lease, sender)
    if not attempt.is_open:
        raise Refused(f"attempt {attempt.number} at task {attempt.task} is over: {attempt.reason}")
    if event.error:
        _fail(world, attempt, f"{event.step} failed: {event.error}")
    else:
        _succeed(world, attempt)


@on_change(Task)
def revoke_lease_of_closed_task(world: World, before: Task | None, task: Task) -> None:
    attempt = world.get(Attempt, task.lease) if task.lease and not task.is_open else None
    if attempt and attempt.is_open:
        _end(world, attempt, "revoke", f"the task closed meanwhile: {task.reason}")


@on(WorkerUnfit)
def report_unfit(world: World, event: WorkerUnfit, sender: Sender) -> None:
    key = Attempt.place_of(event.worker, sender.name)
    raise_incident(world, WORKER_UNFIT, key, f"worker {key} cannot start: {event.error}", agent=event.worker)


def _own_attempt(world: World, lease: str, sender: Sender) -> Attempt:
    attempt = world.require(Attempt, lease)
    if attempt.worker != sender.name:
        raise Refused(f"lease {lease} belongs to {attempt.worker}, not to {sender.name}")
    return attempt


def _settle(world: World, attempt: Attempt, run: Run) -> None:
    due = world.watch + min(SETTLING_SECONDS, world.policy.legs_of(attempt.worker).heartbeat)
    attempt = world.move(attempt, "settle", "the run ended done", due=due)
    if not world.require(Leg, Leg.id_of(run.id, run.legs)).inferred:
        _accept_run(world, attempt)


def _accept_run(world: World, attempt: Attempt) -> None:
    note_answer(world, attempt.id)
    if attempt.follows_up:
        due = world.watch + world.policy.legs_of(attempt.worker).lost_after
        world.move(attempt, "finish", "the worker's verify and after are at work", due=due)
    else:
        _succeed(world, attempt)


def _succeed(world: World, attempt: Attempt) -> None:
    _end(world, attempt, "succeed", "the work was done")
    worker = attempt.worker
    witness = f"the verify command of {worker}" if attempt.verifies else f"{worker}'s word only"
    task = without_setbacks(world, world.require(Task, attempt.task))
    conclude(world, task, f"{witness} (attempt {attempt.number})")


def _fail(world: World, attempt: Attempt, why: str) -> None:
    _end(world, attempt, "revoke" if attempt.is_stopped else "fail", why)
    task = without_setbacks(world, world.require(Task, attempt.task))
    if attempt.is_stopped:
        enqueue(world, task, task.stopped)
    else:
        retry_or_block(world, task, f"attempt {attempt.number}: {why}")


def _end(world: World, attempt: Attempt, trigger: str, why: str) -> None:
    attempt = world.move(attempt, trigger, why, ended_at=world.now, due=None)
    world.count("task_attempts", outcome=attempt.state)
    run = world.get(Run, attempt.id)
    if run and run.agent == attempt.worker and (run.is_open or run.state in PRESUMED):
        _stop(world, attempt, run)


def _fence_off(world: World, attempt: Attempt, run: Run) -> None:
    """The run has outlived its lease."""
    if run.is_open:
        _stop(world, attempt, run)
    elif run.state == "done" and attempt.state != "succeeded":
        why = f"the completion of attempt {attempt.number} was refused: its lease had ended"
        world.note(world.require(Task, attempt.task), why)


def _stop(world: World, attempt: Attempt, run: Run) -> None:
    order_to_end(world, run, "stop", f"Stop: your lease on task {attempt.task} has ended.")


def is_urgent(world: World, task: Task) -> bool:
    """Whether the task is worked on past the night's spend limit."""
    return task.priority <= world.policy.tasks.urgent


def next_task(world: World, worker: str, host: str) -> Task | None:
    """The most urgent task that the worker may start now, and the oldest of those."""
    table, place = world.policy.workers.get(worker), Attempt.place_of(worker, host)
    if table is None or world.queue_length(Attempt, place) >= table.concurrency:
        return None
    if (pause := world.get(Pause, place)) and holds_back(world, pause):
        return None
    queues = (world.queue(Task, name, backwards=True) for name in queues_of(table))
    ranked = merge(*queues, key=lambda task: task.rank, reverse=True)
    # Tasks take turns as the probe, in case one of them brings the trouble on. A limit mostly ends as said.
    choice = islice(ranked, PROBE_AMONG if pause and (pause.trouble != "limit" or pause.tries > 1) else 1)
    allowed = (task for task in choice if is_urgent(world, task) or not night_is_spent(world))
    return min(allowed, key=lambda task: task.setbacks, default=None)
