"""The actions on tasks and patterns."""

import time
from functools import partial
from typing import Literal

from ops_bus.events.tasks import (
    DEFAULT_PRIORITY,
    LOWEST_PRIORITY,
    PatternDismissed,
    TaskAdded,
    TaskDecided,
    TaskEdited,
)
from ops_bus.times import Duration
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.editing import Proposal, task_for
from ops_console.rules.tasks.rows import Task
from ops_console.tui.commands.command import REASON, Action, Field, editable

_DONE_WHEN = Field("Done when (optional; check:NAME names a check)", required=False, taken_from="done_when")
_PRIORITY = Field("Priority (1 is the most urgent)", str(DEFAULT_PRIORITY), taken_from="priority")
_SUBJECT = Field("Subject", taken_from="subject")
_on_open_task = partial(Action, on=(Task,), suits=lambda task: task.is_open)


def _priority(typed: str) -> int:
    if not typed.isdecimal() or not 1 <= int(typed) <= LOWEST_PRIORITY:
        raise ValueError(f"{typed!r} is not a priority: write a number from 1 to {LOWEST_PRIORITY}")
    return int(typed)


def _edit(task: Task, subject: str, done_when: str) -> TaskEdited:
    """Sends only what differs, since a field that the operator has set no longer follows its list."""
    return TaskEdited(
        task=task.id,
        subject=None if subject == editable(task.subject) else subject,
        done_when=None if done_when == editable(task.done_when) else done_when,
    )


def _decision(key: str, decision: Literal["close", "drop"], done: str, warning: str) -> Action:
    return _on_open_task(
        [key],
        decision,
        f"{decision.capitalize()} the task",
        lambda task, reason: TaskDecided(task=task.id, decision=decision, reason=reason),
        asks=[REASON],
        warning=warning,
        done=done,
    )


TASK_ACTIONS = (
    Action(
        ["+"],
        "add task",
        "Add a task",
        lambda subject, priority, when: TaskAdded(
            subject=subject, priority=_priority(priority), done_when=when
        ),
        asks=[_SUBJECT, _PRIORITY, _DONE_WHEN],
        done="Task added",
    ),
    Action(
        ["t"],
        "task",
        "Make a task of the finding",
        task_for,
        on=(Finding,),
        suits=lambda finding: finding.state == "filed",
        done="Task added",
    ),
    _decision("c", "close", "Closing", "A task with a check closes only if the check passes."),
    _decision("d", "drop", "Dropped", "Work on it stops."),
    Action(
        ["r"],
        "retry",
        "Retry the task",
        lambda task: TaskDecided(task=task.id, decision="retry"),
        on=(Task,),
        suits=lambda task: (
            task.state in ("blocked", "deferred")
            or bool(task.dropped_with or (task.state == "open" and task.set_back_on))
        ),
        done="Queued again",
    ),
    _on_open_task(
        ["e"],
        "edit",
        "Edit the task",
        _edit,
        asks=[_SUBJECT, _DONE_WHEN],
        reach="one",
        done="Edited",
    ),
    _on_open_task(
        ["p"],
        "priority",
        "Set the task's priority",
        lambda task, priority: TaskEdited(task=task.id, priority=_priority(priority)),
        asks=[_PRIORITY],
        done="Priority set",
    ),
    _on_open_task(
        ["w"],
        "wait",
        "Put the task off",
        lambda task, wait: TaskEdited(task=task.id, not_before=time.time() + Duration.parse(wait)),
        asks=[Field("For how long", "1d")],
        done="Put off",
    ),
    Action(
        ["d"],
        "dismiss",
        "Dismiss the pattern",
        lambda proposal: PatternDismissed(pattern=proposal.id),
        on=(Proposal,),
        warning="It is never proposed again.",
        done="Dismissed",
    ),
)
