"""How a leg ends: its result, and the notes by which it and its wrapper tell each other, with no bus."""

import contextlib
import math
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

from msgspec.structs import replace

from ops_agents.atomic import PRIVATE, write_atomically
from ops_agents.intake import cause_of_exit, excerpt, is_echo
from ops_agents.replies.reply import Reply, last_words
from ops_bus.endings import OUTCOMES, Evidence, Outcome, Sign, decide
from ops_bus.events.base import Event
from ops_bus.events.runs import PROGRESS, LegEnded, StatusChanged, TurnTaken
from ops_bus.formatting import format_duration
from ops_bus.messages import Message

MAX_REASON = 2000
_NOTED_WITHIN = 2.0

ADOPTED = "adopted"  # A Python leg speaks for the wrapper's leg.
IS_THE_COMMAND = "is-the-command"  # That leg lives in the wrapped command's own process.
HANDED_OFF = "handed-off"  # It holds the token, if the wrapper is to start the successor.
INTERRUPTED = "interrupted"  # Why the wrapper sent a signal.
OWN_RESULT = "own-word"  # How the leg says that it ended.
SAW_NO_TURN = "saw-no-turn"  # That leg left with no turn and no word of its own, so telemetry may know more.
LAST_WORD = "last-word"  # The wrapper tells the ending, once the command has exited.
CHECKS = "checks"  # The wrapper has a check to run.
RECOVERS = "recovers"  # The wrapper has retries.
WORKED = "worked"  # Touched at each turn and tool call, since a wrapper that recovers looks out for a hang.
WAITS = "waits"  # Until when the agent has said that it waits, which is no hang.
REPLIED = "replied"  # A model has.


class LegResult(NamedTuple):
    """A leg's outcome, and a sentence that says why."""

    outcome: Outcome
    reason: str


class Notes:
    """A folder of notes, most written once. With `folder` empty, none can be left or read."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def leave(self, name: str, text: str = "") -> bool:
        """False if the note is there already, or cannot be written."""
        with contextlib.suppress(OSError):
            self._path(name).touch(mode=PRIVATE, exist_ok=False)
            self._path(name).write_text(text, encoding="utf-8")
            return True
        return False

    def read(self, name: str) -> str | None:
        with contextlib.suppress(OSError):
            return self._path(name).read_text(encoding="utf-8")
        return None

    def leave_result(self, name: str, result: LegResult) -> None:
        self.leave(name, " ".join(result).encode(errors="replace").decode())

    def read_result(self, name: str) -> LegResult | None:
        outcome, _, reason = (self.read(name) or "").partition(" ")
        return LegResult(cast(Outcome, outcome), reason) if outcome else None

    @property
    def leaves_ending_to_wrapper(self) -> bool:
        """Then a leg's own word is only a note: a check or another try may follow it."""
        return self.read(LAST_WORD) is not None

    def note_work(self, event: Event) -> None:
        if isinstance(event, PROGRESS) and self._recovers:
            with contextlib.suppress(OSError):
                self._path(WORKED).touch(mode=PRIVATE)
            if isinstance(event, TurnTaken):
                self.leave(REPLIED)
        elif isinstance(event, StatusChanged) and self._recovers:
            until = math.inf if event.status in ("needs_you", "idle") else event.until or 0
            with contextlib.suppress(OSError):
                write_atomically(self._path(WAITS), str(until).encode())

    @property
    def tells_of_a_wait(self) -> bool:
        return float(self.read(WAITS) or 0) > time.time()

    def touched_at(self, name: str) -> int:
        with contextlib.suppress(OSError):
            return self._path(name).stat().st_mtime_ns
        return 0

    @cached_property
    def _recovers(self) -> bool:
        return self.read(RECOVERS) is not None

    def verdict(self) -> Evidence | None:
        """What was said inside the wrapped command of how it ended."""
        if not (result := self.read_result(OWN_RESULT)):
            return None
        return verdict_of(result, is_a_part=self.read(IS_THE_COMMAND) is None)

    def interruption_behind(self, error: BaseException) -> LegResult | None:
        """A signal to the whole process group, such as Ctrl-C, reaches a leg before the wrapper's note."""
        is_signal = (
            error.code in (130, 143) if isinstance(error, SystemExit) else not isinstance(error, Exception)
        )
        deadline = time.monotonic() + (_NOTED_WITHIN if is_signal and self.folder else 0)
        while not (result := self.read_result(INTERRUPTED)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return result

    def _path(self, name: str) -> Path:
        if not self.folder:
            raise FileNotFoundError("there is no wrapper, or it could not make a folder")
        return Path(self.folder, name)


def verdict_of(result: LegResult, *, is_a_part: bool) -> Evidence:
    """A part of a command can end the run badly, but cannot answer for what follows it."""
    is_partial = is_a_part and result.outcome == "done"
    return Evidence(witness="part" if is_partial else "own", sign=result.outcome, reason=result.reason)


def result_of_order(order: Message) -> LegResult:
    """How a `stop` or a `wrap_up` ends the run."""
    if order.kind == "stop":
        return LegResult("stopped", order.text or "The operator stopped the run.")
    return LegResult("over_spend", "The run reached its spend limit and was asked to wrap up.")


def out_of_legs(number: int, max_legs: int) -> LegResult | None:
    """How the run ends if leg `number` may have no successor."""
    if number < max_legs:
        return None
    return LegResult("out_of_time", f"It needed more than the {max_legs} legs that legs.max_legs allows.")


def result_on_leaving(last: Reply | None, findings: int | None, spent_budget: float | None) -> LegResult:
    """For a leg that said neither `done` nor `handoff`. `spent_budget` is its budget, if that ran out."""
    sign, reason = last_words(last) if last else _without_turns(findings)
    if sign == "unfinished" and spent_budget is not None:
        budget = format_duration(spent_budget)
        return LegResult("out_of_time", f"Its budget of {budget} ran out, with no handoff.")
    return LegResult(OUTCOMES[sign], reason)


def inferred_end(run: str, leg: int, evidence: Iterable[Evidence], elapsed: float) -> LegEnded:
    """The event for a leg whose end is left to the evidence: what an onlooker saw, or a part said."""
    seen = tuple(replace(each, reason=excerpt(each.reason, MAX_REASON)) for each in evidence)
    outcome, reason, *_ = decide(seen)
    return LegEnded(
        run=run, leg=leg, outcome=outcome, reason=reason, elapsed=elapsed, inferred=True, evidence=seen
    )


def explained(evidence: Iterable[Evidence], exit_status: int, output: str) -> list[Evidence]:
    """Evidence that says only that something failed takes its cause from the command's output."""
    return [
        replace(each, cause=cause_of_exit(exit_status, output)) if _lacks_cause(each) else each
        for each in evidence
    ]


def _lacks_cause(seen: Evidence) -> bool:
    is_fatal_signal = seen.sign == "crashed" and "killed by signal" in seen.reason
    return is_fatal_signal or (OUTCOMES[seen.sign] == "failed" and not seen.cause and is_echo(seen.reason))


def _without_turns(findings: int | None) -> tuple[Sign, str]:
    if findings is not None:
        return "done", f"It reported {findings} finding{'s' * (findings != 1)}."
    return "unfinished", "It ended with no turn and no finding, without saying that it was done."
