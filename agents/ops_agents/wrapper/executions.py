"""Starts each execution of a run's command, and keeps what outlasts one: sessions, output and processes."""

import time
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.clis.registry import CLIS, cli_run_by
from ops_agents.clis.settings import hook_command
from ops_agents.hooks.spool import Spool
from ops_agents.intake import excerpt
from ops_agents.keeper.handle import KeptCommand
from ops_agents.legs import joining
from ops_agents.legs.budget import Budget
from ops_agents.legs.context import Connection, LegContext
from ops_agents.legs.endings import CHECKS, HANDED_OFF, LAST_WORD, RECOVERS, REPLIED, Notes
from ops_agents.legs.handoff import Token
from ops_agents.legs.mailbox import Mailbox
from ops_agents.legs.reporter import Reporter
from ops_agents.legs.told import ToldCalls
from ops_agents.output.file import remark
from ops_agents.sessions.hook_files import mirror_inbox
from ops_agents.wrapper.agent import WrappedAgent, command_at, is_resumable
from ops_agents.wrapper.execution import Execution, Exit, WrapperMailbox
from ops_agents.wrapper.keeping import begin_keeping
from ops_agents.wrapper.listener import Listener
from ops_agents.wrapper.notes import fresh_notes
from ops_agents.wrapper.otlp_option import telemetry_of
from ops_agents.wrapper.plan import LegStart, Plan
from ops_agents.wrapper.plan_file import PlanFile
from ops_agents.wrapper.sessions import WrappedSessions
from ops_agents.wrapper.signals import Signals
from ops_agents.wrapper.standard_input import StandardInput
from ops_agents.wrapper.watchdog import Watchdog
from ops_bus.endings import Evidence
from ops_bus.events.runs import Progressed

_PROGRESS_REPORTS = 5  # In each `legs.no_progress_after`, at most.
_LEFTOVERS_GRACE = 2.0
_REMARK = 500


class Executed(NamedTuple):
    """An execution that is over."""

    exit: Exit
    agent: WrappedAgent
    verdict: Evidence | None  # From inside the command.
    handoff: str | None  # A Python leg's token, or "" if it has started its successor itself.
    is_paid: bool  # A model has replied in this leg.
    was_resumed: bool


class Executions:
    """Those of one run."""

    def __init__(
        self,
        plan: Plan,
        first: LegStart,
        context: LegContext,
        connection: Connection,
        mailbox: Mailbox,
        signals: Signals,
        file: PlanFile,
    ) -> None:
        self._plan, self._context, self._connection = plan, context, connection
        self._mailbox, self._signals, self._file = mailbox, signals, file
        self._limits, spool = context.config.legs_of(plan.agent), Spool(context.home.folder)
        self.sessions = WrappedSessions(plan.argv, context.config, spool, first.run_began_at)
        if first.point.session:
            self.sessions.take_over(CLIS[first.point.cli], first.point.session)
        self.orders = WrapperMailbox(mailbox, spool, patience=2 * self._limits.heartbeat)
        self.input = StandardInput()
        self.survivors: list[str] = []  # The processes that could not be ended.
        self._started: list[KeptCommand] = []  # The executions that may have left something running.
        self._has_progressed, self._progress_reported_at = False, time.monotonic()
        self._keeping = begin_keeping(context.home, context.config.record, mailbox.reader.run)
        self._telemetry = telemetry_of(plan, context)

    def begin_leg(self, start: LegStart, reporter: Reporter, budget: Budget) -> None:
        self.point, self._reporter, self._budget, self._is_paid = start.point, reporter, budget, False
        self._file.note(self.point, self.input)

    def execute(self, prompt: str) -> Executed:
        """From its `point`, which then moves on to the session that it has found."""
        self._release_idle()
        resumes = bool(self.point.session)
        with fresh_notes() as notes:
            self._leave_terms(notes)
            if self._telemetry:
                self._telemetry.begin_execution(self._reporter, self._mailbox.reader, notes)
            told = ToldCalls.of_wrapper({joining.NOTES: notes.folder})
            self.sessions.begin_execution(self._reporter, self._mailbox.reader, told)
            argv = command_at(self.point, self._plan.argv, prompt)
            self._listener = Listener(argv, self._environment(notes), self.sessions, notes, self._telemetry)
            self._agent = WrappedAgent(self._listener)
            exit = self._execution().run(stdin=not resumes)
            self._note_point()
            self._is_paid |= self._listener.turns > 0 or notes.read(REPLIED) is not None
            verdict, handoff = notes.verdict(), notes.read(HANDED_OFF)
            verdict = self._telemetry.weighed(verdict, notes) if self._telemetry else verdict
        return Executed(exit, self._agent, verdict, handoff, self._is_paid, resumes)

    def remark(self, text: str, output: str = "") -> None:
        """Adds to the kept output. `output` is masked."""
        if self._keeping:
            self._keeping.file.add(remark(excerpt(text, _REMARK)) + (output and f"{output}\n"))

    def report_progress(self, *, is_made: bool) -> None:
        self._has_progressed |= is_made
        now, period = time.monotonic(), self._limits.no_progress_after / _PROGRESS_REPORTS
        if self._has_progressed and now - self._progress_reported_at >= period:
            self._has_progressed, self._progress_reported_at = False, now
            self._reporter.report(Progressed)

    def end_descendants(self) -> None:
        """Those of every execution so far."""
        grace = min(self._plan.grace, _LEFTOVERS_GRACE)
        self.survivors = [name for each in self._started for name in each.family().end(grace=grace)]

    def release(self) -> None:
        for command in self._started:
            command.release()
        if self._telemetry:
            self._telemetry.close()

    def _release_idle(self) -> None:
        for command in [each for each in self._started if not each.family().members()]:
            command.release()
            self._started.remove(command)

    def _leave_terms(self, notes: Notes) -> None:
        plan = self._plan
        terms = {joining.RESUMES: is_resumable(plan.argv), CHECKS: plan.check, RECOVERS: plan.retries}
        terms[LAST_WORD] = bool(plan.check or plan.retries or plan.is_job or self._telemetry)
        for name in filter(terms.get, terms):
            notes.leave(name)

    def _environment(self, notes: Notes) -> dict[str, str]:
        identity, token = self._mailbox.reader, self.point.token
        variables = {
            joining.BEGAN: str(self._budget.began),
            joining.BUDGET: str(self._budget.seconds or ""),
            joining.NOTES: notes.folder,
            # A checkpoint may serve several tries.
            joining.RESUME: token and replace(Token.parse(token), leg=identity.leg).text(),
        }
        given = {name: value for name, value in variables.items() if value}
        environment = joining.detached() | identity.environment() | given
        if self._plan.retries and (cli := cli_run_by(self._plan.argv)):
            hook = hook_command(cli.name, self._plan.agent, self._context.home.folder)
            environment |= cli.lent_hook(hook, environment)
        return environment | (self._telemetry.variables() if self._telemetry else {})

    def _execution(self) -> Execution:
        return Execution(
            self._plan,
            self._budget,
            self.orders,
            self._listener,
            self._agent,
            self._signals,
            self._started,
            self._keeping,
            Watchdog(self._limits.no_progress_after) if self._plan.retries else None,
            self._on_poll,
        )

    def _on_poll(self, has_printed: bool) -> None:
        self.report_progress(is_made=has_printed)
        self._note_point()
        if self._listener.has_hooks:
            context = self._context
            with suppress(OSError):
                mirror_inbox(context.home, context.config, self._plan.agent, self._connection.inbox())

    def _note_point(self) -> None:
        self.point = self._agent.resume_point(self.point)
        self._file.note(self.point, self.input)
