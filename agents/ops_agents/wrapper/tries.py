"""The tries of one run: what went wrong with each, and how the next begins."""

import time
from collections.abc import Sequence

from ops_agents.intake import cause_of_exit, ending
from ops_agents.legs.budget import Budget
from ops_agents.replies.troubles import Found, trouble_in, trouble_printed
from ops_agents.wrapper.check import check_in_words
from ops_agents.wrapper.executions import Executed
from ops_agents.wrapper.plan import LegStart, Plan, ResumePoint
from ops_agents.wrapper.signals import shell_status
from ops_agents.wrapper.standard_input import StandardInput
from ops_bus.endings import Ending, Evidence, decide
from ops_bus.recovery import Failure, GiveUp, Means, NextTry, Trouble, after_failure, retries_used

_SHOWN = 6000  # Characters of a check's output, for the model.
_LEAST_BUDGET = 0.001  # None at all would mean no limit.
_CRASH: Found = ("crash", None)
_CARRY_ON = "Carry on with your task from where you were. A step that was under way may not have finished."
_WHY: dict[Trouble, str] = {
    "limit": "You were stopped by a usage limit, which has now reset.",
    "outage": "You were stopped by an error of the provider.",
    "hang": "You were interrupted, since nothing happened for a long time. Avoid a command that hangs.",
}
_CHECK_FAILED = """\
The work is not done: its check, `{check}`, fails. Mend the cause, and leave the check as it is. It printed:

{output}"""
RESUMED = f"This run had ended, and the operator has resumed it. {_CARRY_ON}"


class Tries:
    """Remembers a run's failures, and asks `after_failure` what follows each."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._failures: list[Failure] = []

    @property
    def has_retried(self) -> bool:
        return retries_used(self._failures) > 0

    def after(
        self, failure: Failure, point: ResumePoint, budget: Budget, given: StandardInput
    ) -> NextTry | GiveUp:
        self._failures.append(failure)
        has = bool(point.session), bool(point.token), given.source is not None
        self._means = Means(self._plan.retries, self._plan.max_wait, budget.remaining, *has)
        return after_failure(self._failures, self._means)

    def next_start(
        self, last: LegStart, point: ResumePoint, budget: Budget, given: StandardInput
    ) -> LegStart | GiveUp:
        """After the pause, in which a slow pipe may have shown that it had input."""
        step = after_failure(self._failures, self._means._replace(has_input=given.source is not None))
        if isinstance(step, GiveUp):
            return step
        given.rewind()
        seconds = None if budget.seconds is None else max(budget.remaining, _LEAST_BUDGET)
        point = point if step.resumes else ResumePoint()
        return LegStart(number=last.number + 1, point=point, prompt=self._prompt(), seconds=seconds)

    def _prompt(self) -> str:
        last = self._failures[-1]
        if last.trouble != "check":
            return f"{_WHY.get(last.trouble, 'Your process ended before your task did.')} {_CARRY_ON}"
        shown = ending(last.output, _SHOWN).replace("\0", "") or last.cause
        return _CHECK_FAILED.format(check=check_in_words(self._plan), output=shown)


def failure_of(evidence: Sequence[Evidence], last: Executed) -> Failure | None:
    """None unless the leg failed, or its time ran out while the provider held it up."""
    decided, now = decide(evidence), time.time()
    if decided.outcome == "failed":
        has_own_word = any(each.witness == "own" for each in evidence)
        trouble, until = _trouble_of(decided, last, now, has_own_word=has_own_word)
    elif decided.outcome == "out_of_time" and (found := _of_its_session(last, now)):
        trouble, until = found
    else:
        return None
    cause = decided.cause or decided.reason
    return Failure(trouble, cause, now, until, is_paid=last.is_paid, was_resumed=last.was_resumed)


def _of_its_session(last: Executed, now: float) -> Found | None:
    """It goes by words that are not masked, and that `record.text` may keep out of the evidence."""
    error, until = last.agent.error
    return ("limit", until) if until else trouble_in(error, now, is_of_a_model=True)


def _trouble_of(decided: Ending, last: Executed, now: float, *, has_own_word: bool) -> Found:
    exit = last.exit
    if decided.sign in ("denied", "looped"):
        return "refusal", None
    if found := _of_its_session(last, now):
        return found
    if exit.interruption and exit.interruption.result.outcome == "failed":
        return "hang", None
    if has_own_word:
        return trouble_in(decided.reason, now) or _CRASH
    if last.agent.error[0]:
        return _CRASH
    said = cause_of_exit(shell_status(exit.code), exit.output)
    if last.is_paid:  # The output also holds what the model's commands printed, and errors that passed.
        return trouble_in(said, now) or _CRASH
    found = trouble_in(said, now, is_of_a_model=last.agent.is_a_cli)
    return found or trouble_printed(exit.output, now) or _CRASH
