from typing import Annotated, Literal

from ops_bus.config.base import Table, about, host_only
from ops_bus.events.base import Name
from ops_bus.times import Duration

BUILT_IN_LABELLERS = ("general", "transcript")


class LabellerTable(Table):
    """A command that reads incidents or fires as JSON Lines, and prints a verdict for those it can judge."""

    command: Annotated[tuple[str, ...], host_only("The program and its arguments")] = ()
    labels: Annotated[Literal["fires", "incidents"], about('"fires" or "incidents"')] = "fires"
    only: Annotated[tuple[str, ...], about("Hooks or kinds of incident; empty means all")] = ()
    rank: Annotated[Literal["auto", "specialized"], about('"auto" or "specialized"')] = "auto"
    timeout: Annotated[Duration, about("After this long it is ended, and labels nothing")] = Duration(600)

    def __post_init__(self) -> None:
        if not self.command:
            raise ValueError('a labeller needs a command, such as ["python3", "judge.py"]')


class AuditTable(Table):
    """Labellers and backups."""

    nightly: Annotated[bool, host_only("Run the labellers when each night ends")] = True
    keep_backups: Annotated[int, host_only("Automatic backups kept, besides twelve monthly ones")] = 5
    transcripts: Annotated[tuple[str, ...], host_only("Where to look for a session's transcript")] = (
        "~/.claude/projects",
        "~/.codex/sessions",
    )
    labellers: Annotated[dict[Name, LabellerTable], host_only("Labellers of your own")] = {}

    def __post_init__(self) -> None:
        if self.keep_backups < 1:
            raise ValueError("keep_backups must be at least 1")
        if taken := self.labellers.keys() & {*BUILT_IN_LABELLERS, "manual"}:
            raise ValueError(f"the name {min(taken)!r} is taken: give your labeller another")
