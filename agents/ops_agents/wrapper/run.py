"""A wrapped run: its legs, and what follows each exit of the command."""

import contextlib
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ops_agents import joining
from ops_agents.joining import Joined
from ops_agents.legs.budget import Budget
from ops_agents.legs.handoff import out_of_legs
from ops_agents.legs.mailbox import Mailbox, as_prompt, verdict_of
from ops_agents.legs.notes import HANDED_OFF, Notes
from ops_agents.legs.reporter import Reporter, Verdict
from ops_agents.legs.surroundings import Surroundings
from ops_agents.silence import Silence
from ops_agents.wrapper.attempt import TIMED_OUT, Attempt, Exit, verdict_of_signal
from ops_agents.wrapper.child import ENDING_SIGNALS, catching_signals
from ops_agents.wrapper.orders import Orders
from ops_agents.wrapper.streams import Listener
from ops_bus.mail import Message
from ops_bus.subjects import checked_name

CARRY_ON = "You were interrupted because this leg's time was up. Carry on from where you were."


class Prompt(NamedTuple):
    """Resume the session in the same leg."""

    text: str


class NextLeg(NamedTuple):
    prompt: str = ""  # Resume the session with this,
    token: str = ""  # or run the command again for a Python leg that handed off.


def run_command(
    argv: Sequence[str],
    *,
    agent: str,
    budget: float | None = None,
    scope: str = "",
    run_id: str | None = None,
    grace: float = 10.0,
) -> int:
    """Run a command under watch and return its exit status. Only the main thread may call this."""
    first = Joined(checked_name(agent), run_id or joining.new_run_id(), 1, scope)
    with catching_signals() as signals:
        return _Run(argv, first, budget, grace, signals).to_its_end()


class _Run:
    def __init__(
        self,
        argv: Sequence[str],
        first: Joined,
        seconds: float | None,
        grace: float,
        signals: list[signal.Signals],
    ) -> None:
        self._argv, self._me, self._seconds, self._grace, self._signals = argv, first, seconds, grace, signals
        self._around = Surroundings()
        self._config = self._around.config
        self._connection = self._around.connect(first.agent)
        self._listener = Listener(argv, self._around.home)
        self._mailbox = Mailbox(self._connection, first)
        self._orders = Orders(self._mailbox, self._around.home, patience=2 * self._config.legs.heartbeat)
        self._silence = Silence()
        self._wrapping_up: Message | None = None

    def to_its_end(self) -> int:
        with contextlib.closing(self._connection):
            start = NextLeg()
            while isinstance(ending := self._leg(start), NextLeg):
                start = ending
                self._me = Joined(self._me.agent, self._me.run, self._me.leg + 1, self._me.scope)
                self._mailbox.reader = self._me
            return ending

    def _leg(self, start: NextLeg) -> NextLeg | int:
        budget = Budget(self._seconds, self._around.now)
        reporter = Reporter(self._connection, self._config, self._me, budget)
        reporter.start("command")
        prompt = start.prompt
        while True:
            with _fresh_notes() as notes:
                exit = self._attempt(prompt, start.token, budget, reporter, notes)
                after = self._after(exit, notes.read(HANDED_OFF), reporter)
            if not isinstance(after, Prompt):
                break
            prompt = after.text
        if isinstance(after, NextLeg):
            if not after.token:  # A Python leg has said so itself.
                reporter.hand_off()
            reporter.fall_silent()
            return after
        # The record keeps a Python leg's or a hook's own verdict, or handoff, over this one.
        reporter.end(after, inferred=True, exit_status=exit.status, output=exit.output)
        return TIMED_OUT if exit.interrupted and after.outcome == "out_of_time" else exit.status

    def _attempt(self, prompt: str, token: str, budget: Budget, reporter: Reporter, notes: Notes) -> Exit:
        argv = self._listener.resuming(prompt) if prompt else self._argv
        self._listener.begin(reporter)
        told = {
            joining.BEGAN: str(budget.began),
            joining.BUDGET: str(budget.seconds or ""),
            joining.NOTES: notes.folder,
            joining.RESUME: token,
        }
        # Python would otherwise hold back its output, as it sees a pipe, and lose it when killed.
        env = {"PYTHONUNBUFFERED": "1"} | joining.detached() | self._me.environment()
        attempt = Attempt(
            budget, notes, self._orders, self._listener, self._signals, self._grace, self._wrapping_up
        )
        return attempt.run(
            argv, env | {name: value for name, value in told.items() if value}, stdin=not prompt
        )

    def _after(self, exit: Exit, handoff: str | None, reporter: Reporter) -> Prompt | NextLeg | Verdict:
        if stop := self._order_to_stop(exit):
            if handoff:  # Its successor was ours to start, so the handoff must not be left standing.
                reporter.end(stop)
            return stop
        if handoff:
            return NextLeg(token=handoff)
        if self._listener.shows_life:
            self._silence = self._silence.broken()
        if self._listener.can_resume and not self._wrapping_up:
            if exit.message and exit.message.kind == "wrap_up":
                self._wrapping_up = exit.message
            if exit.message:
                return Prompt(exit.message.text)
        if self._orders.spend_limit and (self._wrapping_up or exit.interrupted or self._listener.empty_cause):
            return verdict_of(self._orders.spend_limit)
        if exit.interrupted and self._listener.can_resume:
            return out_of_legs(self._me.leg, self._config.legs.max_legs) or NextLeg(prompt=CARRY_ON)
        return exit.verdict if exit.interrupted else self._after_own_exit(exit, reporter)

    def _order_to_stop(self, exit: Exit) -> Verdict | None:
        if exit.verdict.outcome == "stopped" and not (exit.message and exit.message.kind == "nudge"):
            return exit.verdict
        if caught := next((each for each in self._signals if each in ENDING_SIGNALS), None):
            return verdict_of_signal(caught)
        return next((verdict_of(stop) for stop in self._orders.take("stop")), None)

    def _after_own_exit(self, exit: Exit, reporter: Reporter) -> Prompt | Verdict:
        listener = self._listener
        if failure := listener.failure(exit.status):
            return failure
        if exit.status:
            return exit.verdict
        if not (cause := listener.empty_cause):
            nudges = self._orders.take("nudge") if listener.can_resume else []
            return Prompt(as_prompt(*nudges)) if nudges else exit.verdict
        if not listener.can_resume:
            return Verdict("silent_stop", f"It exited after an empty reply ({cause}), and cannot be resumed.")
        ruling = self._silence.after_empty(cause, self._config.replies.max_nudges)
        self._silence = ruling.silence
        if not ruling.nudge:
            return Verdict("silent_stop", ruling.reason)
        reporter.nudged(cause)
        return Prompt(ruling.nudge)


@contextlib.contextmanager
def _fresh_notes() -> Iterator[Notes]:
    try:
        folder = tempfile.mkdtemp(prefix="ops-leg-")
    except OSError:
        folder = ""
    try:
        yield Notes(folder)
    finally:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
