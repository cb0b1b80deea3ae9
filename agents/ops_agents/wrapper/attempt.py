"""One execution of the command, from its start until it exits or is interrupted."""

import signal
import time
from collections.abc import Sequence
from typing import NamedTuple

from ops_agents.legs.budget import Budget
from ops_agents.legs.mailbox import verdict_of
from ops_agents.legs.notes import ADOPTED, Notes
from ops_agents.legs.reporter import Verdict
from ops_agents.wrapper.child import ENDING_SIGNALS, Child
from ops_agents.wrapper.orders import Orders
from ops_agents.wrapper.streams import Listener
from ops_bus.durations import spoken
from ops_bus.mail import Message
from ops_bus.warning import warn_once

TIMED_OUT = 124  # As timeout(1) has it.
TURNS_TO_WRAP_UP = 2  # One to save the work, and one to say so.
_LOOK_EVERY = 0.1
_LAST_WORDS_SECONDS = 2


class Exit(NamedTuple):
    status: int  # As a shell reports it.
    verdict: Verdict  # Going by the status alone, or by why the command was interrupted.
    output: str = ""
    interrupted: bool = False
    message: Message | None = None  # What it was interrupted for.


class Attempt(NamedTuple):
    budget: Budget
    notes: Notes
    orders: Orders
    listener: Listener
    signals: list[signal.Signals]
    grace: float
    wrapping_up: Message | None

    def run(self, argv: Sequence[str], env: dict[str, str], *, stdin: bool) -> Exit:
        try:
            child = Child(argv, env, self.listener.read_line, stdin=stdin)
        except OSError as error:
            status = 127 if isinstance(error, FileNotFoundError) else 126
            reason = f"cannot run {argv[0]!r}: {error.strerror}"
            warn_once(reason, reason)
            return Exit(status, Verdict("failed", f"The wrapper {reason}."))
        verdict, message = self._watch(child)
        # A reader of our output that has stalled must not keep the run open against a budget or a signal.
        patience = time.monotonic() + _LAST_WORDS_SECONDS
        code = child.finish(lambda: time.monotonic() > patience and self._must_end(verdict))
        self.listener.end()
        status = code if code >= 0 else 128 - code
        return Exit(status, verdict or _verdict_of_exit(code), child.tail.text(), bool(verdict), message)

    def _watch(self, child: Child) -> tuple[Verdict | None, Message | None]:
        signalled = None
        while not child.has_exited(within=min(_LOOK_EVERY, self.budget.remaining)):
            signalled = self._pass_on_signals(child) or signalled
            verdict, message = self._reason_to_interrupt()
            if verdict:
                self.notes.explain_interrupt(verdict)
                child.interrupt(self.grace)
                return (signalled, None) if signalled else (verdict, message)
        return signalled, None

    def _must_end(self, verdict: Verdict | None) -> bool:
        return bool(verdict or not self.budget.remaining or set(self.signals) & set(ENDING_SIGNALS))

    def _pass_on_signals(self, child: Child) -> Verdict | None:
        verdict = None
        while self.signals:
            caught = self.signals.pop(0)
            if caught in ENDING_SIGNALS:
                self.notes.explain_interrupt(verdict := verdict_of_signal(caught))
            child.send(caught)
        return verdict

    def _reason_to_interrupt(self) -> tuple[Verdict | None, Message | None]:
        adopted = self.notes.read(ADOPTED) is not None
        if message := self.orders.overdue(adopted=adopted, can_prompt=self.listener.can_resume):
            is_nudge = message.kind == "nudge"
            return Verdict("stopped", "Interrupted for a nudge.") if is_nudge else verdict_of(
                message
            ), message
        if self.wrapping_up and self.listener.turns > TURNS_TO_WRAP_UP:
            return verdict_of(self.wrapping_up), None
        if self.budget.seconds and not self.budget.remaining:
            return Verdict("out_of_time", f"Its budget of {spoken(self.budget.seconds)} ran out."), None
        return None, None


def verdict_of_signal(caught: signal.Signals) -> Verdict:
    return Verdict("stopped", f"The wrapper received {caught.name} and passed it on.")


def _verdict_of_exit(code: int) -> Verdict:
    if code < 0:
        return Verdict("failed", f"The command was killed by signal {-code} ({signal.strsignal(-code)}).")
    return Verdict("failed" if code else "done", f"The command exited with status {code}.")
