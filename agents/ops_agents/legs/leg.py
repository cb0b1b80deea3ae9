"""`ops_agents.leg`: a Python agent's handle on its current leg."""

import asyncio
import inspect
from collections.abc import Awaitable, Iterable
from typing import Any, NoReturn, Self

from ops_agents.checkpoints import CheckpointError
from ops_agents.intake import Intake, cause_of_exception
from ops_agents.legs.context import LegContext, LegOrigin, checked_scope, origin_of
from ops_agents.legs.endings import (
    INTERRUPTED,
    OWN_RESULT,
    SAW_NO_TURN,
    LegResult,
    out_of_legs,
    result_of_order,
    result_on_leaving,
)
from ops_agents.legs.handoff import HandoffError, Start, Token
from ops_agents.legs.mailbox import Mailbox, as_prompt
from ops_agents.legs.reporter import Reporter, StatementPublisher
from ops_agents.legs.steps import Halted, Step, has_place_for_mail
from ops_agents.replies.empty_replies import EmptyReplies
from ops_agents.replies.providers import classify
from ops_agents.replies.reply import Call, Reply, last_words
from ops_bus.messages import Message, MessageKind
from ops_bus.subjects import checked_name
from ops_bus.times import Duration

GO_ON = "Your last reply was not complete. Go on from where it ended, or say that you are done."

_FOR_THE_MODEL: tuple[MessageKind, ...] = ("nudge", "wrap_up", "challenge", "answer", "review", "refusal")


def leg(
    agent: str, *, scope: str = "", budget: str | float | None = None, resume: str | None = None
) -> "Leg":
    """Open a leg of a run of `agent`, for `with` or `async with`. With no bus, it warns once and works on.

    `scope` names what the run works on, in up to 1,000 characters. `budget` is seconds or text such as "5m".
    `resume` is the token that the previous leg gave to its `start=` callable.
    """
    context = LegContext.current()
    seconds = None if budget is None else float(Duration.parse(budget))
    return Leg(origin_of(checked_name(agent), checked_scope(scope), seconds, resume, context), context)


class Leg(StatementPublisher):
    """One process's part of a run, made by `ops_agents.leg`. Its methods stay plain calls under `async with`.

    Leaving the block after a whole answer ends the run as `done`, as does leaving with no turns after
    reporting findings. An exception, a refusal or an error ends it as `failed`. Anything else is
    `silent_stop`, or `out_of_time` if the budget is spent.
    """

    def __init__(self, origin: LegOrigin, context: LegContext) -> None:
        identity, self._budget, self._token, self._notes, self._is_a_part = origin
        super().__init__(context.connect(identity.agent), identity, Intake(context.config))
        self.run_id = identity.run  # The run's id, which all its legs share.
        self.number = identity.leg  # This leg's number, from 1.
        self.checkpoint: Any = None  # What the previous leg handed off, or None.
        self._context = context
        self._storage = context.storage(identity.agent)
        told = context.told_calls()
        self._reporter = Reporter(self._connection, context.config, identity, self._budget, self._notes, told)
        self._mailbox = Mailbox(self._connection, identity, self._token.taken if self._token else ())
        self._empty_replies = EmptyReplies(*self._token.silence) if self._token else EmptyReplies()
        self._unread: list[Message] = []
        self._last: Reply | None = None
        self._forced_result: LegResult | None = None  # After a request to wrap up, the run ends no other way.
        self._result: LegResult | None = None
        self._handed_off = False
        self._starting: Awaitable[object] | None = None

    @property
    def remaining(self) -> float:
        """Seconds left of the budget; infinite without one."""
        return self._budget.remaining

    def has_time(self) -> bool:
        """Whether there is time for another turn and a handoff, and the run has not ended.

        It allows 1.25 times the longest turn so far, plus up to 5 s. A leg never interrupts your code.
        """
        self._take("stop")
        return not self._is_over and self._budget.has_room()

    def turn(self, reply: object, tools: Iterable[object] | None = None) -> Step:
        """Record a model's reply, and say what to do next.

        `reply` is a whole response of Anthropic Messages, OpenAI Chat or Responses, Gemini or Ollama (dict or
        SDK object), an exception, or text. With text, `tools` lists names, `(name, args)` pairs or dicts of
        `name`, `args` and `result`. Anything else raises TypeError.
        """
        step = self._record(classify(reply, tools))
        return step._replace(message=self._with_mail(step.message)) if has_place_for_mail(step) else step

    def tool(self, name: str, args: object = None, result: object = None) -> None:
        """Record a tool call with its result or exception. Loop detection needs these."""
        self._budget.note_work()
        failed = isinstance(result, Exception)
        self._reporter.tool(Call(str(name), args, "" if result is None else result, failed))

    def inbox(self) -> list[Message]:
        """Return and acknowledge new messages. The first call may wait 2 s for the service."""
        self._mailbox.catch_up(timeout=2)
        self._take()
        messages, self._unread = self._unread, []
        return messages

    def done(self, summary: str = "") -> None:
        """End the run as done."""
        self._end(LegResult("done", str(summary or "The agent said that it is done.")))

    def handoff(self, checkpoint: object = None, *, start: Start | None = None) -> None:
        """Save `checkpoint`, start the next leg and return. If the run has ended, nothing starts.

        `start` is a command line, which runs detached, or a callable that takes the token for `leg(...,
        resume=token)`. Under `ops-console run`, leave it out to run the same command again.

        The checkpoint may have 256 MiB of JSON-like data, common standard types, dataclasses and pydantic
        models. It is not masked or pickled: an object whose class the next leg has not imported comes back as
        a dict.
        """
        self._take("stop")
        max_legs = self._context.config.legs_of(self._identity.agent).max_legs
        if result := self._forced_result or out_of_legs(self.number, max_legs):
            self._end(result)
        if self._is_over:
            return
        token = self._save(checkpoint, travels=callable(start))
        self._reporter.hand_off()
        self._handed_off = True
        try:
            started = self._context.start(start, token, self._notes)
        except Exception as error:
            self._fail_handoff(error)
        self._starting = started if inspect.isawaitable(started) else None

    def __enter__(self) -> Self:
        self._reporter.start("python")
        if self._token:
            try:
                self.checkpoint = self._storage.load(self._token.checkpoint)
            except CheckpointError as error:
                self._end(LegResult("failed", f"Leg {self.number} could not resume: {error}"))
                self._connection.close()
                raise
        self._mailbox.catch_up(timeout=0.5)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if inspect.iscoroutine(self._starting):
                self._starting.close()
            if self._starting:
                self._fail_handoff(TypeError("an async start= needs `async with`"))
            if not self._is_over:
                self._take("stop")
                self._end(self._result_on_exit(error))
            if self._token and (self._handed_off or (self._result and self._result.outcome == "done")):
                self._storage.discard(self._token.checkpoint)
        finally:
            self._connection.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        starting, self._starting = self._starting, None
        try:
            if starting:
                await starting
        except Exception as failure:
            self._fail_handoff(failure)
        finally:
            await asyncio.to_thread(self.__exit__, kind, error, traceback)

    @property
    def _is_over(self) -> bool:
        return self._handed_off or self._result is not None

    @property
    def _why_halted(self) -> str:
        if self._result:
            return self._result.reason
        return "handed off" if self._handed_off else "The budget has no room for another turn."

    def _take_tools_as_answer(self) -> None:
        """For adapters: a framework may end, as it was told to, with a tool's result as its output."""
        if self._last and self._last.kind == "tools":
            self._last = Reply("text")

    def _record(self, reply: Reply) -> Step:
        """The step, without mail."""
        self._budget.note_work()
        self._reporter.turn(reply)
        self._last = reply if reply.is_turn else self._last
        self._take("stop")
        if self._forced_result:
            self._end(self._forced_result)
        step = self._step(reply)
        if self._is_over:
            return Step("stop", step.history, reason=self._why_halted)
        return (
            step._replace(action="nudge")
            if step.action == "done" and self._mailbox.pending("nudge")
            else step
        )

    def _step(self, reply: Reply) -> Step:
        if reply.kind != "empty":
            if reply.shows_life:
                self._empty_replies.end_row()
            return _step_after(reply)
        nudge, reason = self._empty_replies.add(reply.cause, self._context.config.replies.max_nudges)
        if not nudge:
            self._end(LegResult("silent_stop", reason))
        elif not self._is_over:
            self._reporter.nudged(reply.cause)
        return Step("nudge", [], nudge, reply.cause)

    def _with_mail(self, text: str) -> str:
        """Taking mail acknowledges it, so this is for words that the model is sure to get."""
        return as_prompt(text, *self._take(*_FOR_THE_MODEL))

    def _take(self, *kinds: MessageKind) -> list[Message]:
        messages = self._mailbox.take(*kinds)
        for message in messages:
            self._unread.append(message)
            self._challenge_ids[message.id] = message.about
            if message.kind == "stop":
                self._end(result_of_order(message))
            elif message.kind == "wrap_up":
                self._forced_result = result_of_order(message)
        return messages

    def _end(self, result: LegResult) -> None:
        """The first result stands."""
        if not self._is_over:
            self._result = self._forced_result or result
            self._reporter.end(self._result, is_a_part=self._is_a_part)
            self._notes.leave_result(OWN_RESULT, self._result)

    def _result_on_exit(self, error: BaseException | None) -> LegResult:
        if isinstance(error, Halted) and self._budget.is_spent:
            return self._notes.read_result(INTERRUPTED) or result_on_leaving(None, None, self._budget.seconds)
        if error and not (isinstance(error, SystemExit) and not error.code):
            return self._notes.interruption_behind(error) or LegResult("failed", cause_of_exception(error))
        spent = self._budget.seconds if self._budget.is_spent else None
        result = result_on_leaving(self._last, self._findings, spent)
        if self._last is None and spent is None:
            self._notes.leave(SAW_NO_TURN)
        return result if result.outcome == "done" else self._notes.read_result(INTERRUPTED) or result

    def _save(self, checkpoint: object, *, travels: bool) -> Token:
        me, empty = self._identity, self._empty_replies
        try:
            name = self._storage.save(checkpoint, f"{me.run} {me.leg}", travels=travels)
        except CheckpointError as error:
            self._end(LegResult("failed", f"Leg {self.number} could not hand off: {error}"))
            raise
        counts, taken = (empty.in_a_row, empty.nudges), self._mailbox.still_listed()
        return Token(me.agent, me.scope, me.run, me.leg + 1, name, counts, taken)

    def _fail_handoff(self, error: Exception) -> NoReturn:
        self._handed_off = False
        reason = f"Leg {self.number + 1} could not be started: {error}"
        self._end(LegResult("failed", reason))
        raise HandoffError(reason) from error


def _step_after(reply: Reply) -> Step:
    """For any reply but an empty one, whose step depends on those before it."""
    history = list(reply.history)
    if reply.kind in ("refused", "error"):
        return Step("stop", history, reason=last_words(reply)[1])
    if reply.kind == "tools":
        return Step("tools", history)
    if reply.is_answer:
        return Step("done", history)
    # A paused reply goes back unchanged. After any other, most models need a user's turn.
    return Step("continue", history, "" if reply.kind == "paused" else GO_ON, reply.cause)
