"""A wrapped run: its legs, from the first start of the command to the ending."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from msgspec.structs import replace

from ops_agents.changes.survey import survey_of
from ops_agents.intake import Intake
from ops_agents.keeper.family import not_ended
from ops_agents.legs.budget import Budget
from ops_agents.legs.context import LegContext
from ops_agents.legs.endings import LegResult, Notes, explained
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.mailbox import Mailbox
from ops_agents.legs.reporter import Reporter
from ops_agents.wrapper.check import check_in_words, evidence_of_check, run_check
from ops_agents.wrapper.execution import TIMED_OUT, Exit
from ops_agents.wrapper.executions import Executed, Executions
from ops_agents.wrapper.plan import LegStart, Plan, ResumePoint
from ops_agents.wrapper.plan_file import KeptPlan, PlanFile
from ops_agents.wrapper.signals import Signals, shell_status
from ops_agents.wrapper.steering import NextLeg, Resume, Steering
from ops_agents.wrapper.tries import Tries, failure_of
from ops_bus.endings import Evidence, Outcome, decide
from ops_bus.events.runs import ChangesSeen, TryFailed
from ops_bus.formatting import format_duration
from ops_bus.recovery import Failure, GiveUp, NextTry

MAX_OUTPUT, TAIL_LINES = 3000, 20  # Of the output that an ending carries.
_ORDERED = ("stopped", "out_of_time", "over_spend")  # Endings that leave nothing running.
_WAITS_FOR_GIT = 0.25  # At the start, and before the ending.
_LOOK_EVERY = 0.1


class End(NamedTuple):
    status: int
    outcome: Outcome


class _Work(NamedTuple):
    """What a leg's work came to."""

    evidence: list[Evidence]
    output: str  # The command's, or that of a check which failed.
    failure: Failure | None = None
    verified_by: str = ""


class WrappedRun:
    """Runs the command, and after each leg hands off, tries again or ends the run."""

    def __init__(
        self,
        plan: Plan,
        run: str,
        start: LegStart,
        kept: KeptPlan | None,
        signals: Signals,
        context: LegContext,
    ) -> None:
        self._plan, self._run, self._start, self._signals = plan, run, start, signals
        self._context = context
        self._config, self._intake = context.config, Intake(context.config)
        self._connection = context.connect(plan.agent)
        self._mailbox = Mailbox(self._connection, self._identity_of(start))
        own = KeptPlan.of(plan) if context.config.record.text and not kept else None
        file = PlanFile(context.home, run, kept or own, is_first=not kept)
        self._executions = Executions(plan, start, context, self._connection, self._mailbox, signals, file)
        if kept and (missing := " ".join(name for name in kept.withheld if name not in os.environ)):
            self._executions.remark(f"the sidecar lacks these secrets, so they are not set: {missing}")
        limits = context.config.legs_of(plan.agent).max_legs, context.config.replies.max_nudges
        self._steering = Steering(self._executions.orders, signals, *limits)
        self._tries = Tries(plan)
        self._survey = survey_of(".", context.home, context.config.record)

    def run(self) -> End:
        with closing(self._connection), ExitStack() as stack:
            stack.callback(self._executions.release)
            if self._survey:
                self._survey.await_first_look(_WAITS_FOR_GIT)
            ending = self._leg(self._start)
            while isinstance(ending, LegStart):
                self._executions.remark(f"leg {ending.number}")
                ending = self._leg(ending)
            return ending

    def _identity_of(self, start: LegStart) -> LegIdentity:
        return LegIdentity(self._plan.agent, self._run, start.number, self._plan.scope)

    def _leg(self, start: LegStart) -> LegStart | End:
        self._mailbox.reader = identity = self._identity_of(start)
        seconds = start.seconds or self._plan.budget
        self._budget = budget = Budget(seconds and float(seconds), self._context.now)
        self._reporter = reporter = Reporter(self._connection, self._config, identity, budget, Notes(""))
        reporter.start("command", self._plan.argv, recovers=self._plan.retries > 0)
        self._executions.begin_leg(start, reporter, budget)
        last, after = self._execute(start)
        if isinstance(after, NextLeg):
            return self._hand_off(after, start.number + 1)
        if after and last.handoff:
            reporter.end(after)  # Its successor was ours to start, so the handoff must not be left standing.
        work = self._judged(last, after)
        if work.failure and self._plan.retries and last.handoff is None:
            return self._recover(work, work.failure, last.exit, start)
        return self._end(work, last.exit)

    def _execute(self, start: LegStart) -> tuple[Executed, NextLeg | LegResult | None]:
        """Once, and again for each nudge or message."""
        executions, steering, prompt = self._executions, self._steering, start.prompt
        while True:
            last = executions.execute(prompt)
            if executions.sessions.shows_life:
                steering.empty_replies.end_row()
            # Tries share their budget, so none gets a new one by using it up.
            is_last = self._tries.has_retried
            after = steering.after(last.exit, last.agent, last.handoff, start.number, is_last=is_last)
            if last.exit.interruption or last.exit.caught or isinstance(after, Resume):
                executions.sessions.prepare_to_resume()
            if not isinstance(after, Resume):
                return last, after
            if after.cause:
                self._reporter.nudged(after.cause)
            executions.remark(f"resumed with: {(prompt := after.text)}")

    def _hand_off(self, after: NextLeg, number: int) -> LegStart:
        if after.token:  # A Python leg has said so itself.
            self._reporter.stop_heartbeats()
            return LegStart(number=number, point=ResumePoint(token=after.token))
        self._executions.end_descendants()
        self._reporter.hand_off()
        return LegStart(number=number, point=self._executions.point, prompt=after.prompt)

    def _judged(self, last: Executed, ours: LegResult | None) -> _Work:
        exit = last.exit
        results = [each for each in (ours and _as_evidence(ours), last.verdict) if each]
        if exit.interruption or (any(each.sign in _ORDERED for each in results) and not exit.caught):
            self._executions.end_descendants()
        output = exit.output if self._config.record.text else ""
        evidence = explained([*exit.evidence, *results], shell_status(exit.code), output)
        ending = decide(evidence)
        if self._plan.check and ending.outcome in ("done", "unknown") and last.handoff is None:
            return self._checked(_Work(evidence, output), ending.reason, last)
        return _Work(evidence, output, failure_of(evidence, last))

    def _checked(self, work: _Work, claim: str, last: Executed) -> _Work:
        """The agent's word has been only a part of the work, so it does not outweigh what follows."""
        command = self._intake.quote(check_in_words(self._plan), 200)
        claimed = Evidence(witness="part", sign="done", reason=claim)
        result = run_check(self._plan, self._run, lambda: self._look_during_check(last.exit))
        if isinstance(result, LegResult):
            return _Work([claimed, _as_evidence(result)], work.output)
        self._executions.remark(f"the check {'fails' if result.error else 'passes'}: {command}", result.end)
        if not result.error:
            if decide(work.evidence).outcome == "unknown":
                passed = Evidence(witness="exit", sign="done", reason="Its check passed.")
                work = work._replace(evidence=[*work.evidence, passed])
            return work._replace(verified_by=f"check: {command}" if command else "check")
        seen = evidence_of_check(result, command, self._intake)
        failure = Failure("check", seen.cause or seen.reason, is_paid=last.is_paid, output=result.end)
        return _Work([claimed, seen], result.end if self._config.record.text else "", failure)

    def _look_during_check(self, exit: Exit) -> LegResult | None:
        self._executions.report_progress(is_made=True)  # Its time-out stands in for `no_progress_after`.
        self._signals.act_alone()
        return self._steering.order_to_stop(exit)

    def _recover(self, work: _Work, failure: Failure, exit: Exit, start: LegStart) -> LegStart | End:
        executions = self._executions
        step = self._tries.after(failure, executions.point, self._budget, executions.input)
        # A spend limit or a stop that came too late to end the try leaves its failure standing.
        if order := self._steering.order_to_end(exit):
            step = GiveUp(order.reason)
        if isinstance(step, GiveUp):
            return self._end(work, exit, gave_up=step.why)
        executions.end_descendants()
        executions.sessions.prepare_to_resume()
        told = {"trouble": failure.trouble, "cause": failure.cause, "pause": step.pause}
        self._reporter.report(TryFailed, **told, **_last_words(work, exit))
        executions.remark(f"tried again in {format_duration(step.pause)}, after: {failure.cause}")
        if order := self._wait(step, exit):
            return self._end(_Work([_as_evidence(order)], work.output), exit._replace(code=exit.code or 1))
        following = self._tries.next_start(start, executions.point, self._budget, executions.input)
        if isinstance(following, GiveUp):
            return self._end(work, exit, gave_up=following.why)
        self._reporter.hand_off()
        return following

    def _wait(self, step: NextTry, exit: Exit) -> LegResult | None:
        """By either clock, since one stands still while the machine sleeps, and the other may be set back."""
        began, ends_at = time.monotonic(), time.time() + step.pause
        while (now := time.monotonic()) - began < step.pause and time.time() < ends_at:
            time.sleep(min(_LOOK_EVERY, step.pause))
            self._signals.act_alone()
            if step.is_free:
                self._budget.excuse(time.monotonic() - now)
            if order := self._steering.order_to_end(exit):
                return order
        return None

    def _end(self, work: _Work, exit: Exit, gave_up: str = "") -> End:
        evidence, failure = work.evidence, work.failure
        if gave_up:
            self._executions.remark(f"not tried again: {gave_up}")
        if survivors := self._executions.survivors:
            addition = f" But {not_ended(survivors)}."
            evidence = [replace(each, reason=(each.reason + addition).lstrip()) for each in evidence]
        told = _last_words(work, exit) | {"gave_up": gave_up, "verified_by": work.verified_by}
        if failure:
            told |= {"trouble": failure.trouble, "until": failure.resets_at}
        with self._reporting_changes():
            self._reporter.end_with_evidence(evidence, **told)
        outcome = decide(evidence).outcome
        return End(self._status_of(outcome, work, exit), outcome)

    def _status_of(self, outcome: Outcome, work: _Work, exit: Exit) -> int:
        if any(each.sign == "out_of_time" and each.witness == "exit" for each in work.evidence):
            return TIMED_OUT if exit.interruption else exit.code
        if outcome == "stopped" and not exit.caught and (caught := self._signals.ending()):
            return -caught
        if exit.interruption and exit.interruption.result.outcome == "failed":  # For a hang.
            return int(outcome != "done")
        return exit.code or int(bool(self._plan.check) and outcome != "done")

    @contextmanager
    def _reporting_changes(self) -> Iterator[None]:
        """Before the ending, so that it comes whole. But a slow git must not hold that up."""
        changes = self._survey and self._survey.changes(_WAITS_FOR_GIT)
        if changes:
            self._reporter.report(ChangesSeen, changes=changes)
        yield
        if self._survey and not changes and (changes := self._survey.changes()):
            self._reporter.report(ChangesSeen, changes=changes)


def _as_evidence(result: LegResult) -> Evidence:
    return Evidence(witness="exit", sign=result.outcome, reason=result.reason)


def _last_words(work: _Work, exit: Exit) -> dict[str, Any]:
    tail = "\n".join(work.output[-MAX_OUTPUT:].splitlines()[-TAIL_LINES:])
    return {"exit_status": shell_status(exit.code), "output": tail}
