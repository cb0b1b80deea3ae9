"""Makes tasks of filed findings, and withdraws work once its finding is gone or its sensor lacks it."""

from msgspec.structs import replace

from ops_bus.events.findings import ScanCompleted
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.findings.lifecycle import merge_target
from ops_console.rules.findings.rows import GONE, LIVE, Finding
from ops_console.rules.schedules.sensors import SensorRun
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.editing import add, latest_like, task_for
from ops_console.rules.tasks.rows import Task


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    finding = world.require(Finding, finding.id)
    if finding.state == "filed":
        last = latest_like(world, task_for(finding))
        withdrawn = last if last and last.unneeded and last.state != "done" else None
        if withdrawn or world.policy.tasks.from_findings:
            _take_up(world, finding, withdrawn)
    elif finding.state in GONE:
        for task in list(world.queue(Task, f"for {finding.id}")):
            _follow_gone(world, task, finding)


def _follow_gone(world: World, task: Task, finding: Finding) -> None:
    """A worker may itself have resolved the finding, so only the operator's dismissal stops it in mid-run."""
    _withdraw(world, task, f"finding {finding.id} is {finding.state}", at_once=finding.state == "dismissed")
    holder = merge_target(world, finding)
    if holder.state == "filed" and not (world.require(Task, task.id).is_open or _has_task(world, holder)):
        _take_up(world, holder, task)  # The problem is still there, under another name.


def _has_task(world: World, finding: Finding) -> bool:
    return world.queue_length(Task, f"for {finding.id}") > 0


def _take_up(world: World, finding: Finding, earlier: Task | None) -> None:
    if not flow.has_room(world):  # A refusal would undo the filing.
        return
    wanted = replace(task_for(finding), done_when=earlier.done_when if earlier else "")
    last = latest_like(world, wanted)
    if last and last.dropped_with and finding.worse_than and (finding.news_at or 0) > (last.closed_at or 0):
        world.update(last, dropped_with="")  # Worse is news.
    add(world, wanted, earlier.source if earlier else finding.agent)


@on(ScanCompleted)
def drop_unlisted(world: World, event: ScanCompleted, sender: Sender) -> None:
    """A sensor's complete list lacks these. Subtasks go first."""
    reading = world.get(SensorRun, event.scan)
    if reading is None or reading.sensor != sender.name:
        return
    for task in list(world.queue(Task, f"by {sender.name}", backwards=True)):
        finding = world.get(Finding, task.finding)
        is_wanted = max(task.position, task.seen) >= reading.began or (finding and finding.state in LIVE)
        if not (is_wanted or task.is_operators or _has_wanted_part(world, task, sender.name)):
            _withdraw(world, task, f"{sender.name} no longer lists it")


def _has_wanted_part(world: World, task: Task, sensor: str) -> bool:
    parts = flow.below(world, task)
    return any(each.is_operators or (each.source == sensor and not each.unneeded) for each in parts)


def _withdraw(world: World, task: Task, why: str, *, at_once: bool = False) -> None:
    """An attempt under way may be what ended the need, so it is left to finish. None follows it."""
    task = world.require(Task, task.id)
    if not task.is_open:
        return
    task = world.update(task, unneeded=why)
    if not at_once and (task.state == "running" or task.verified_by):
        return
    if at_once or not any(each.unneeded for each in flow.below(world, task)):
        flow.drop_unneeded(world, task)
        return
    # One is finishing, and the task goes with it.
    for subtask in list(world.queue(Task, f"under {task.id}")):
        _withdraw(world, subtask, why)
