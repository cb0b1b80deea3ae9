"""One execution of the command, from its start until it exits or is interrupted."""

import signal
import time
from collections.abc import Callable
from typing import NamedTuple

from ops_agents.hooks.spool import DELIVERED, Spool
from ops_agents.keeper.handle import KeptCommand
from ops_agents.legs.budget import Budget
from ops_agents.legs.endings import INTERRUPTED, WORKED, LegResult, result_of_order
from ops_agents.legs.mailbox import Mailbox
from ops_agents.wrapper.agent import WrappedAgent
from ops_agents.wrapper.child import Child
from ops_agents.wrapper.keeping import Keeping
from ops_agents.wrapper.listener import Listener
from ops_agents.wrapper.plan import Plan
from ops_agents.wrapper.signals import Signals, shell_status
from ops_agents.wrapper.watchdog import Watchdog
from ops_bus.endings import Evidence, Sign
from ops_bus.formatting import format_duration
from ops_bus.messages import Message, MessageKind
from ops_bus.warning import warn_once

TIMED_OUT = 124  # As timeout(1) has it.
_NO_STATUS = 125  # Likewise.
TURNS_TO_WRAP_UP = 2  # One to save the work, and one to say so.
_NO_WAY_BACK = "telemetry offers no way back to the model; the run can only be stopped"
_POLL_EVERY = 0.1
_STOP_PATIENCE = 5.0
_LAST_WORDS_SECONDS = 2
_OBEYS_WITHIN = 1.0  # A command that exits so soon after a signal has been ended by it, whatever its status.


class Interruption(NamedTuple):
    """Why the wrapper interrupts the command."""

    result: LegResult
    message: Message | None = None  # What it was interrupted for.


class Exit(NamedTuple):
    """How an execution ended."""

    code: int  # The exit status, or minus the signal that the wrapper is to die of too.
    evidence: list[Evidence]
    output: str = ""
    interruption: Interruption | None = None  # By the wrapper, with work still under way.
    caught: signal.Signals | None = None  # A signal that the wrapper passed on.


class WrapperMailbox:
    """Chooses the messages that the wrapper delivers itself.

    It can only interrupt, so a Python leg or a hook inside has `patience` seconds to deliver them first.
    """

    def __init__(self, mailbox: Mailbox, spool: Spool, patience: float) -> None:
        self._mailbox = mailbox
        self._spool = spool
        self._patience = patience
        self._first_seen: dict[str, float] = {}
        self.spend_limit: Message | None = None  # Set once a wrap-up was ordered, whoever delivers it.
        self.wrapping_up: Message | None = None  # Set once the wrapper has resumed the session with it.

    def overdue(self, listener: Listener, *, can_prompt: bool) -> Message | None:
        """A message for which the command is to be interrupted now."""
        now, adopted = time.monotonic(), listener.is_adopted
        for message in self._pending("stop", "wrap_up", "nudge"):
            waited = now - self._first_seen.setdefault(message.id, now)
            if message.kind == "stop":
                is_due = not adopted or waited >= min(self._patience, _STOP_PATIENCE)
            elif message.kind == "wrap_up":  # Each moment costs money.
                is_due = not adopted and (not listener.has_hooks or waited >= self._patience)
            elif listener.cannot_be_prompted:
                self._mailbox.give_back(message, _NO_WAY_BACK)
                continue
            else:
                is_due = not adopted and can_prompt and waited >= self._patience
            if is_due and self._take(message):
                return message
        return None

    def take(self, *kinds: MessageKind) -> list[Message]:
        return [message for message in self._pending(*kinds) if self._take(message)]

    def _pending(self, *kinds: MessageKind) -> list[Message]:
        self.spend_limit = self.spend_limit or next(iter(self._mailbox.pending("wrap_up")), None)
        return sorted(self._mailbox.pending(*kinds), key=lambda message: message.kind != "stop")

    def _take(self, message: Message) -> bool:
        """Returns False if a hook has just delivered it, and its acknowledgement is still on the way."""
        self._mailbox.acknowledge(message)
        try:
            return message.kind == "stop" or self._spool.mark(DELIVERED, message.id)
        except OSError:
            return True


class Execution(NamedTuple):
    """Runs the command once, passes signals on, and interrupts it for a message or its budget."""

    plan: Plan
    budget: Budget
    mailbox: WrapperMailbox
    listener: Listener
    agent: WrappedAgent
    signals: Signals
    started: list[KeptCommand]  # The command is added, since what it leaves running outlasts the execution.
    keeping: Keeping | None
    watchdog: Watchdog | None
    on_poll: Callable[[bool], None]  # Told whether a plain command has printed since the last poll.

    def run(self, *, stdin: bool) -> Exit:
        listener = self.listener
        try:
            child = Child(
                listener.argv,
                listener.environment,
                listener.output.add,
                self.signals,
                stdin=stdin,
                seconds=self.budget.remaining,
                grace=self.plan.grace,
                notes=listener.notes.folder,
                keeping=self.keeping,
            )
        except OSError as error:
            status = 127 if isinstance(error, FileNotFoundError) else 126
            reason = f"cannot run {listener.argv[0]!r}: {error.strerror}"
            warn_once(reason, reason)
            return Exit(status, [_exit_evidence("crashed", f"The wrapper {reason}.")])
        self.started.append(child.command)
        if listener.telemetry:
            listener.telemetry.note_start(child.command.pid)
        interruption, caught, caught_at = self._watch(child)
        outlived = time.monotonic() - caught_at
        is_for_time = interruption and interruption.result.outcome in ("out_of_time", "failed")
        if is_for_time and self.agent.has_finished:
            return self._end_lingering(child)
        code, of_exit = self._finish(child, interruption)
        if code > 0 and not interruption:
            self.agent.read_last_words(child.tail.text())
        evidence = [*self.agent.evidence(exited_well=not code and not interruption), of_exit]
        if caught:
            evidence += _of_signal(caught, code, outlived, evidence)
        # Our own interrupt is not for us to die of.
        return Exit(
            shell_status(code) if interruption else code, evidence, child.tail.text(), interruption, caught
        )

    def _watch(self, child: Child) -> tuple[Interruption | None, signal.Signals | None, float]:
        caught, caught_at, interruption, prints = None, 0.0, None, 0

        def note(ending: signal.Signals) -> None:
            nonlocal caught, caught_at
            caught, caught_at = ending, time.monotonic()
            if ending not in child.command.own_signals:
                self.listener.notes.leave_result(INTERRUPTED, result_of_signal(ending))

        while not interruption:
            has_exited = child.command.has_exited(within=min(_POLL_EVERY, self.budget.remaining))
            child.pass_on_signals(note)  # Even so: one that went to the whole group may be what ended it.
            if has_exited:
                break
            child.descriptors.drop_closed()
            self.listener.poll(child.command.pid)
            has_printed = child.tail.has_grown() and not (self.agent.is_at_work or self.listener.is_adopted)
            prints += has_printed
            self.on_poll(has_printed)
            interruption = self._reason_to_interrupt() or self._stall(prints)
        # A script that tidies up with `kill 0` has not been stopped by anyone.
        return interruption, None if caught in child.command.own_signals else caught, caught_at

    def _end_lingering(self, child: Child) -> Exit:
        """Ends a CLI that had finished, so that the interrupt says nothing of its work."""
        evidence = self.agent.evidence(exited_well=False)
        code, _ = self._finish(child, Interruption(LegResult("stopped", "It lingered after its last reply.")))
        has_answered = all(each.sign not in ("failed", "looped") for each in evidence)
        return Exit(0 if has_answered else shell_status(code) or 1, evidence, child.tail.text())

    def _finish(self, child: Child, interruption: Interruption | None) -> tuple[int, Evidence]:
        if interruption:
            self.listener.notes.leave_result(INTERRUPTED, interruption.result)
            # A session that is resumed with a message may still need the servers that it has started.
            goes_on = interruption.message and interruption.message.kind != "stop" and self.agent.can_resume
            child.interrupt(whole=not goes_on)
        # A reader of our output that has stalled must not keep the run open against a budget or a signal.
        patience = time.monotonic() + _LAST_WORDS_SECONDS
        lost = child.finish(lambda: time.monotonic() > patience and (bool(interruption) or self._must_end()))
        self.listener.poll(child.command.pid, has_exited=True)
        if (code := child.command.code) is None:
            return _NO_STATUS, _exit_evidence("crashed", "The command's exit status could not be learned.")
        if lost:
            reason = f"The command's output could not be written: {lost}."
            warn_once(reason, reason)
            return code or 1, _exit_evidence("crashed", reason)
        return code, _of_exit(code)

    def _must_end(self) -> bool:
        return not self.budget.remaining or bool(self.signals.ending())

    def _reason_to_interrupt(self) -> Interruption | None:
        if message := self.mailbox.overdue(self.listener, can_prompt=self.agent.can_resume):
            for_a_nudge = LegResult("stopped", "Interrupted for a nudge.")
            return Interruption(for_a_nudge if message.kind == "nudge" else result_of_order(message), message)
        if self.mailbox.wrapping_up and self.listener.sessions.turns > TURNS_TO_WRAP_UP:
            return Interruption(result_of_order(self.mailbox.wrapping_up))
        if self.plan.budget and not self.budget.remaining:
            reason = f"Its budget of {format_duration(self.plan.budget)} ran out."
            return Interruption(LegResult("out_of_time", reason))
        return None

    def _stall(self, prints: int) -> Interruption | None:
        if not self.watchdog:
            return None
        sessions, notes = self.listener.sessions, self.listener.notes
        work = prints, self.listener.progress, notes.touched_at(WORKED)
        result = self.watchdog.look(work, sessions.status, is_waiting=notes.tells_of_a_wait)
        return Interruption(result) if result else None


def result_of_signal(caught: signal.Signals) -> LegResult:
    return LegResult("stopped", f"The wrapper received {caught.name} and passed it on.")


def _of_signal(caught: signal.Signals, code: int, outlived: float, others: list[Evidence]) -> list[Evidence]:
    """A signal explains the ending only if it brought that about."""
    was_interrupted = any(each.sign == "interrupted" for each in others)
    if shell_status(code) == 128 + caught or outlived < _OBEYS_WITHIN or was_interrupted:
        return [_exit_evidence("stopped", result_of_signal(caught).reason)]
    # It may have taken its time to clean up. A hang-up more often means "reload".
    return [] if caught == signal.SIGHUP else [_exit_evidence("quit", result_of_signal(caught).reason)]


def _of_exit(code: int) -> Evidence:
    if code < 0:
        return _exit_evidence(
            "crashed", f"The command was killed by signal {-code} ({signal.strsignal(-code)})."
        )
    return _exit_evidence("crashed" if code else "exited", f"The command exited with status {code}.")


def _exit_evidence(sign: Sign, reason: str) -> Evidence:
    return Evidence(witness="exit", sign=sign, reason=reason)
