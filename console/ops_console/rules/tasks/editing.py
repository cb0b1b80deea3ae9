"""Adds tasks, those for recurring work too, and applies the operator's edits and decisions."""

from itertools import islice
from typing import Literal

from ops_bus.events.tasks import (
    MAX_SUBJECT,
    MAX_TEXT,
    PatternDismissed,
    PatternFound,
    TaskAdded,
    TaskDecided,
    TaskEdited,
)
from ops_bus.ids import content_id
from ops_bus.subjects import Role
from ops_console.kernel import Refused, Row, Sender, Transitions, World, on
from ops_console.kernel.memory import Archive
from ops_console.rules.findings.rows import SEVERITIES, Finding
from ops_console.rules.schedules.sensors import WORKFLOW_REVIEW
from ops_console.rules.tasks import flow, holds, pauses, repeats
from ops_console.rules.tasks.conditions import checks_in, with_checks
from ops_console.rules.tasks.rows import Attempt, Task, TaskKey
from ops_console.rules.tasks.takers import inheritance

Rows = World | Archive

EDITABLE = ("subject", "priority", "detail", "done_when", "not_before")
PROPOSAL_PRIORITY = 5
MAX_GROUP = 100  # Findings in one task, apart from their lead.


class Proposal(Row):
    """What became of the pattern with the same id."""

    table = "proposal"
    transitions = Transitions(dismiss=(("proposed", "dismissed"), "dismissed"))

    state: Literal["proposed", "dismissed"]
    task: str = ""


@on(TaskAdded)
def receive(world: World, event: TaskAdded, sender: Sender) -> None:
    if sender.role is Role.OPERATOR:
        flow.require_defined(world, event.done_when)
    if event.finding and (state := world.require(Finding, event.finding).state) != "filed":
        raise Refused(f"finding {event.finding} is {state}: only a filed finding becomes a task")
    source = (event.source or "operator") if sender.role is Role.OPERATOR else sender.name
    add(world, event, source, by_operator=sender.role is Role.OPERATOR)


def add(world: World, event: TaskAdded, source: str, *, by_operator: bool = False) -> Task:
    twin = latest_like(world, event)
    if twin and twin.is_open:
        return _merge(world, twin, event, by_operator=by_operator)
    if twin and by_operator and twin.dropped_with:
        world.update(twin, dropped_with="")
    elif twin and repeats.is_final(world, twin, once=event.once):
        return twin
    flow.require_room(world)
    parent, group = _parent_of(world, event), _group_of(world, event.finding)
    task = world.create(
        Task,
        id=_next_id(world, _identity(event, parent)),
        state="open",
        subject=event.subject.strip(),
        priority=event.priority,
        source=source,
        by_operator=by_operator,
        held_by="" if by_operator else holds.holder_under(parent),
        key=event.key,
        detail=_with_group(event.detail, group),
        done_when=event.done_when.strip(),
        parent_task=parent.id if parent else "",
        depth=_depth_under(world, parent),
        not_before=event.not_before,
        finding=event.finding,
        group=tuple(each.id for each in group),
        position=world.position,
        recurs=event.recurring,
        previous=twin.id if twin else "",
        inherited=inheritance(world.policy, parent, source),
    )
    world.count("tasks_added")
    if by_operator:
        flow.enqueue(world, task, f"added by {source}")
    else:
        repeats.admit(world, task, twin or _under_earlier(world, event, parent), parent)
    flow.follow_condition(world, task)
    return task


def _under_earlier(world: World, event: TaskAdded, parent: Task | None) -> Task | None:
    """A subtask with no key has a new identity under each episode of its parent."""
    earlier = world.get(Task, parent.previous) if parent and parent.previous else None
    return _with_identity(world, _identity(event, earlier)) if earlier else None


def _group_of(world: World, finding_id: str) -> list[Finding]:
    finding = world.get(Finding, finding_id) if finding_id else None
    return list(islice(world.queue(Finding, f"under {finding.group}"), MAX_GROUP)) if finding else []


def _with_group(detail: str, group: list[Finding]) -> str:
    if not group:
        return detail
    listed = "\n\nThese have the same cause:" + "".join(f"\n- {each.title[:150]}" for each in group)
    return detail[: MAX_TEXT - len(listed)] + listed


def latest_like(rows: Rows, event: TaskAdded) -> Task | None:
    """The task that this event would merge into, or did become."""
    return _with_identity(rows, _identity(event, _parent_of(rows, event)))


def task_for(finding: Finding) -> TaskAdded:
    return TaskAdded(
        subject=finding.title.strip()[:MAX_SUBJECT],
        key=finding.id,
        priority=len(SEVERITIES) - finding.level,
        detail=finding.evidence[:MAX_TEXT],
        source=finding.agent,
        finding=finding.id,
    )


def _identity(event: TaskAdded, parent: Task | None) -> str:
    return TaskKey.id_of(event.key, event.subject, parent.id if parent else "")


def _with_identity(rows: Rows, identity: str) -> Task | None:
    known = rows.get(TaskKey, identity)
    return rows.get(Task, known.task) if known else None


def _next_id(world: World, identity: str) -> str:
    known = world.get(TaskKey, identity)
    episode = known.episode + 1 if known else 1
    while world.get(Task, content_id("t", identity, episode)):  # A list from another home may hold it.
        episode += 1
    return world.put(TaskKey(id=identity, task=content_id("t", identity, episode), episode=episode)).task


def _parent_of(rows: Rows, event: TaskAdded) -> Task | None:
    if not event.parent:
        attempt = rows.get(Attempt, event.run) if event.run else None
        return rows.get(Task, attempt.task) if attempt else None
    parent = rows.get(Task, event.parent) or _with_identity(rows, TaskKey.id_of(event.parent))
    if parent is None:
        raise Refused(f"the parent {event.parent!r} is neither the id nor the key of a task")
    return parent


def _depth_under(world: World, parent: Task | None) -> int:
    limit = world.policy.tasks.max_depth
    if parent and parent.depth >= limit:
        raise Refused(f"task {parent.id} ends a chain of {limit} tasks, which is tasks.max_depth")
    return parent.depth + 1 if parent else 1


def _merge(world: World, task: Task, event: TaskAdded, *, by_operator: bool) -> Task:
    """A duplicate may hurry a task, fill its gaps and add checks, but undoes no edit of the operator's."""
    done_when = task.done_when or event.done_when.strip()
    if checks := checks_in(event.done_when, world.policy.checks):
        done_when = with_checks(done_when, checks)
    offered = {
        "priority": min(task.priority, event.priority),
        "detail": task.detail or event.detail,
        "done_when": done_when,
        "finding": task.finding or event.finding,
        "recurs": task.recurs or event.recurring,
        "unneeded": "",
    }
    kept = set(task.edited) - ({"done_when"} if by_operator and checks else set())
    changes = {name: value for name, value in offered.items() if name not in kept}
    task = world.update(task, sightings=task.sightings + 1, seen=world.position, **changes)
    flow.follow_condition(world, task)
    return task


@on(TaskEdited)
def edit(world: World, event: TaskEdited, sender: Sender) -> None:
    task = world.require(Task, event.task)
    if not task.is_open:
        raise Refused(f"task {task.id} is {task.state}: an edit would have no effect")
    asked = {name: value for name in EDITABLE if (value := getattr(event, name)) is not None}
    changes = {name: value for name, value in asked.items() if (value or "") != (getattr(task, name) or "")}
    if not changes:
        raise Refused(f"task {task.id} has these values already: the edit would have no effect")
    flow.require_defined(world, changes.get("done_when", ""))
    task = world.update(task, edited=tuple(sorted({*task.edited, *changes})), **changes)
    world.note(task, f"{', '.join(changes)} edited by {sender.name}")
    if "not_before" in changes and task.state in ("open", "deferred"):
        flow.enqueue(world, task, f"its not-before time was set by {sender.name}")
    flow.follow_condition(world, task)


@on(TaskDecided)
def decide(world: World, event: TaskDecided, sender: Sender) -> None:
    task = world.require(Task, event.task)
    who = f"operator {sender.name}" + (f": {event.reason}" if event.reason else "")
    if sender.role is Role.AGENT:
        _take_word(world, task, event, sender.name)
    elif event.decision == "drop":
        flow.drop(world, task, f"dropped by {who}", dropped_with=task.id)
    elif event.decision == "retry":
        _retry(world, world.update(task, recurs=task.recurs or event.recurring), f"retried by {who}")
    else:
        _close(world, task, who)


def _take_word(world: World, task: Task, event: TaskDecided, agent: str) -> None:
    """It changes nothing: the run's ending, `verify` and the checks decide, as they would without it."""
    attempt = world.get(Attempt, task.lease) if task.lease else None
    if event.decision != "close" or not (attempt and attempt.is_open and attempt.worker == agent):
        raise Refused(f"only the operator may {event.decision} task {task.id}, and {agent} is an agent")
    world.note(task, f"{agent} says that it is done" + (f": {event.reason}" if event.reason else ""))


def _retry(world: World, task: Task, why: str) -> None:
    if task.dropped_with:
        flow.require_room(world)
        flow.reopen(world, world.update(task, not_before=None), why)
    elif task.state in ("blocked", "deferred") or (
        task.state == "open" and pauses.end_waits_for(world, task)
    ):
        flow.enqueue(world, world.update(flow.afresh(world, task), not_before=None), why)
        flow.follow_condition(world, task)  # One from a backup has lost its daily check.
    else:
        which = "a task that is blocked, deferred, held by a pause or dropped by you"
        raise Refused(f"task {task.id} is {task.state}: only {which} is retried")
    pauses.end_waits_for(world, task)


def _close(world: World, task: Task, who: str) -> None:
    task.state_after("close")  # Refuses a task that has closed.
    if count := flow.open_subtasks(world, task):
        raise Refused(f"task {task.id} has open subtasks ({count}): close or drop them first")
    if names := flow.checks_of(world, task):
        flow.require_defined(world, task.done_when)
        world.note(task, f"check {', '.join(names)} was asked for by {who}")
        flow.want_check(world, task)
    else:
        flow.close(world, task, who)


def room_for_proposals(world: World) -> int:
    return max(world.policy.tasks.max_proposals - world.queue_length(Task, f"by {WORKFLOW_REVIEW}"), 0)


@on(PatternFound)
def propose(world: World, event: PatternFound, sender: Sender) -> None:
    if world.get(Proposal, event.pattern) or not room_for_proposals(world):
        return
    wanted = TaskAdded(
        subject=f"Make a named workflow of: {event.title}"[:MAX_SUBJECT],
        key=event.pattern,
        priority=PROPOSAL_PRIORITY,
        detail=f"It came up {event.count} times in 7 days, as in tasks {', '.join(event.examples)}.",
        done_when="A named workflow does this work.",
    )
    task = add(world, wanted, WORKFLOW_REVIEW)
    world.create(Proposal, id=event.pattern, state="proposed", task=task.id)


@on(PatternDismissed)
def dismiss(world: World, event: PatternDismissed, sender: Sender) -> None:
    known = world.get(Proposal, event.pattern) or world.create(Proposal, id=event.pattern, state="dismissed")
    world.move_unnoted(known, "dismiss", at=world.now)
    if known.task and (task := world.get(Task, known.task)) and task.is_open:
        flow.drop(world, task, f"its pattern was dismissed by {sender.name}")
