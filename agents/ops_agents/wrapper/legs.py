"""A wrapped run: its legs, and what follows each exit of the command."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.changes.survey import survey_of
from ops_agents.hooks.spool import Spool
from ops_agents.intake import excerpt
from ops_agents.keeper.family import not_ended
from ops_agents.keeper.handle import KeptCommand
from ops_agents.legs import joining
from ops_agents.legs.budget import Budget
from ops_agents.legs.context import LegContext
from ops_agents.legs.endings import HANDED_OFF, LegResult, Notes, out_of_legs, result_of_order
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.mailbox import Mailbox, as_prompt
from ops_agents.legs.reporter import Reporter
from ops_agents.output.file import remark
from ops_agents.replies.empty_replies import EmptyReplies
from ops_agents.sessions.hook_files import mirror_inbox
from ops_agents.wrapper.agent import WrappedAgent, is_resumable
from ops_agents.wrapper.execution import TIMED_OUT, Execution, Exit, WrapperMailbox, result_of_signal
from ops_agents.wrapper.keeping import begin_keeping
from ops_agents.wrapper.listener import Listener
from ops_agents.wrapper.notes import fresh_notes
from ops_agents.wrapper.sessions import WrappedSessions
from ops_agents.wrapper.signals import Signals, shell_status
from ops_bus.endings import Evidence, Outcome, decide
from ops_bus.events.runs import ChangesSeen, Progressed

CARRY_ON = "You were interrupted because this leg's time was up. Carry on from where you were."
_PROGRESS_REPORTS = 5  # In each `legs.no_progress_after`, at most.
_ORDERED = ("stopped", "out_of_time", "over_spend")  # Endings that leave nothing running.
_LEFTOVERS_GRACE = 2.0
_REMARK = 500
_WAITS_FOR_GIT = 0.25  # At the start, and before the ending.


class Resume(NamedTuple):
    """The next step is to resume the session in the same leg."""

    text: str
    cause: str = ""  # Why the reply that this nudges was empty.


class NextLeg(NamedTuple):
    """The next step is a new leg."""

    prompt: str = ""  # Resume the session with this,
    token: str = ""  # or run the command again for a Python leg that handed off.


class End(NamedTuple):
    status: int
    outcome: Outcome


class WrappedRun:
    """Runs the command, and decides after each exit whether to resume it, begin a new leg or end."""

    def __init__(
        self,
        argv: Sequence[str],
        first: LegIdentity,
        seconds: float | None,
        grace: float,
        signals: Signals,
    ) -> None:
        self._argv, self._identity = argv, first
        self._seconds, self._grace, self._signals = seconds, grace, signals
        self._context = LegContext()
        self._config = self._context.config
        self._connection = self._context.connect(first.agent)
        spool = Spool(self._context.home.folder)
        self._sessions = WrappedSessions(argv, self._config, spool)
        self._mailbox = Mailbox(self._connection, first)
        self._orders = WrapperMailbox(self._mailbox, spool, patience=2 * self._config.legs.heartbeat)
        self._empty_replies = EmptyReplies()
        self._started: list[KeptCommand] = []  # The executions that may have left something running.
        self._survivors: list[str] = []  # The processes that could not be ended.
        self._has_printed, self._progress_reported_at = False, time.monotonic()
        self._keeping = begin_keeping(self._context.home, self._config.record, first.run)
        self._survey = survey_of(".", self._context.home, self._config.record)

    def run(self) -> End:
        with closing(self._connection), ExitStack() as stack:
            stack.callback(self._release)
            if self._survey:
                self._survey.await_first_look(_WAITS_FOR_GIT)
            start = NextLeg()
            while isinstance(ending := self._leg(start), NextLeg):
                start = ending
                last = self._identity
                self._identity = LegIdentity(last.agent, last.run, last.leg + 1, last.scope)
                self._mailbox.reader = self._identity
                self._remark(f"leg {self._identity.leg}")
            return ending

    def _leg(self, start: NextLeg) -> NextLeg | End:
        budget = Budget(self._seconds, self._context.now)
        self._reporter = reporter = Reporter(self._connection, self._config, self._identity, budget)
        reporter.start("command", self._argv)
        after: Resume | NextLeg | LegResult | None = Resume(start.prompt)
        while isinstance(after, Resume):
            with fresh_notes() as notes:
                exit = self._execute(after.text, start.token, budget, notes)
                verdict, handoff = notes.verdict(), notes.read(HANDED_OFF)
            after = self._after(exit, handoff)
            if exit.interruption or isinstance(after, Resume):
                self._sessions.prepare_to_resume()
            if isinstance(after, Resume):
                self._remark(f"resumed with: {after.text}")
        if isinstance(after, NextLeg):
            if not after.token:  # A Python leg has said so itself.
                self._end_descendants()
                reporter.hand_off()
            reporter.stop_heartbeats()
            return after
        if after and handoff:  # Its successor was ours to start, so the handoff must not be left standing.
            reporter.end(after)
        ours = Evidence(witness="exit", sign=after.outcome, reason=after.reason) if after else None
        results = [each for each in (ours, verdict) if each]
        evidence = [*exit.evidence, *results]
        was_ordered = any(each.sign in _ORDERED for each in results)
        if exit.interruption or (was_ordered and not exit.caught):
            self._end_descendants()
        if self._survivors:
            addition = f" But {not_ended(self._survivors)}."
            evidence = [replace(each, reason=(each.reason + addition).lstrip()) for each in evidence]
        with self._reporting_changes():
            reporter.end_with_evidence(evidence, shell_status(exit.code), exit.output)
        timed_out = exit.interruption and after and after.outcome == "out_of_time"
        return End(TIMED_OUT if timed_out else exit.code, decide(evidence).outcome)

    @contextmanager
    def _reporting_changes(self) -> Iterator[None]:
        """Before the ending, so that it comes whole. But a slow git must not hold that up."""
        changes = self._survey and self._survey.changes(_WAITS_FOR_GIT)
        if changes:
            self._reporter.report(ChangesSeen, changes=changes)
        yield
        if self._survey and not changes and (changes := self._survey.changes()):
            self._reporter.report(ChangesSeen, changes=changes)

    def _remark(self, text: str) -> None:
        if self._keeping:
            self._keeping.file.add(remark(excerpt(text, _REMARK)))

    def _end_descendants(self) -> None:
        """Those of every execution so far."""
        grace = min(self._grace, _LEFTOVERS_GRACE)
        self._survivors = [name for each in self._started for name in each.family().end(grace=grace)]

    def _release(self) -> None:
        for command in self._started:
            command.release()

    def _release_idle(self) -> None:
        for command in [each for each in self._started if not each.family().members()]:
            command.release()
            self._started.remove(command)

    def _execute(self, prompt: str, token: str, budget: Budget, notes: Notes) -> Exit:
        self._release_idle()
        argv = self._agent.resume_command(prompt) if prompt else self._argv
        variables = {
            joining.BEGAN: str(budget.began),
            joining.BUDGET: str(budget.seconds or ""),
            joining.NOTES: notes.folder,
            joining.RESUME: token,
        }
        env = joining.detached() | self._identity.environment()
        env |= {name: value for name, value in variables.items() if value}
        if is_resumable(self._argv):
            notes.leave(joining.RESUMES)
        self._sessions.begin_execution(self._reporter, self._identity)
        self._listener = listener = Listener(argv, env, self._sessions, notes)
        self._agent: WrappedAgent = WrappedAgent(listener)
        execution = Execution(
            budget,
            self._orders,
            listener,
            self._agent,
            self._signals,
            self._started,
            self._grace,
            self._keeping,
            self._on_poll,
        )
        return execution.run(stdin=not prompt)

    def _on_poll(self, has_printed: bool) -> None:
        self._has_printed |= has_printed
        now, period = time.monotonic(), self._config.legs.no_progress_after / _PROGRESS_REPORTS
        if self._has_printed and now - self._progress_reported_at >= period:
            self._has_printed, self._progress_reported_at = False, now
            self._reporter.report(Progressed)
        if self._listener.has_hooks:
            with suppress(OSError):
                mirror_inbox(self._context.home, self._config, self._identity.agent, self._connection.inbox())

    def _after(self, exit: Exit, handoff: str | None) -> Resume | NextLeg | LegResult | None:
        """What follows an exit: more work, the wrapper's own reason to end the run, or only the evidence."""
        message = exit.interruption.message if exit.interruption else None
        if message and message.kind == "stop":
            return result_of_order(message)
        if self._sessions.shows_life:
            self._empty_replies.end_row()
        successor = NextLeg(token=handoff) if handoff else None
        after = successor or self._after_interrupt(exit) or self._after_own_exit(exit)
        stop = self._order_to_stop(exit) if isinstance(after, Resume | NextLeg) else None
        if isinstance(after, Resume) and after.cause and not stop:
            self._reporter.nudged(after.cause)
        return stop or after

    def _order_to_stop(self, exit: Exit) -> LegResult | None:
        """A signal or a stop that came after the exit, which only keeps further work from starting."""
        if caught := exit.caught or self._signals.ending():
            return result_of_signal(caught)
        return next((result_of_order(stop) for stop in self._orders.take("stop")), None)

    def _after_interrupt(self, exit: Exit) -> Resume | NextLeg | LegResult | None:
        if self._orders.wrapping_up:
            return result_of_order(self._orders.wrapping_up)
        if not exit.interruption:
            return None
        result, message = exit.interruption
        if message and self._agent.can_resume:
            self._orders.wrapping_up = message if message.kind == "wrap_up" else None
            return Resume(message.text)
        if self._orders.spend_limit:
            return result_of_order(self._orders.spend_limit)
        if self._agent.can_resume:
            return out_of_legs(self._identity.leg, self._config.legs.max_legs) or NextLeg(prompt=CARRY_ON)
        return result

    def _after_own_exit(self, exit: Exit) -> Resume | LegResult | None:
        ending = decide(exit.evidence)
        if ending.sign == "unfinished" and self._orders.spend_limit:
            return result_of_order(self._orders.spend_limit)
        if not self._agent.can_resume or self._orders.spend_limit:
            return None
        if ending.sign == "unfinished":
            cause = self._agent.empty_cause
            nudge, reason = self._empty_replies.add(cause, self._config.replies.max_nudges)
            return Resume(nudge, cause) if nudge else LegResult("silent_stop", reason)
        nudges = self._orders.take("nudge") if ending.outcome == "done" else []
        return Resume(as_prompt(*nudges)) if nudges else None
