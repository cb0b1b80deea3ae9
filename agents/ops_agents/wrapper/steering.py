"""What follows each exit of the command: a nudge, a message, a handoff, or an order to end."""

from typing import NamedTuple

from ops_agents.legs.endings import LegResult, out_of_legs, result_of_order
from ops_agents.legs.mailbox import as_prompt
from ops_agents.replies.empty_replies import EmptyReplies
from ops_agents.wrapper.agent import WrappedAgent
from ops_agents.wrapper.execution import Exit, WrapperMailbox, result_of_signal
from ops_agents.wrapper.signals import Signals
from ops_bus.endings import decide

CARRY_ON = "You were interrupted because this leg's time was up. Carry on from where you were."


class Resume(NamedTuple):
    """The next step is to resume the session in the same leg."""

    text: str
    cause: str = ""  # Why the reply that this nudges was empty.


class NextLeg(NamedTuple):
    """The next step is a new leg, with a budget of its own."""

    prompt: str = ""  # Resume the session with this,
    token: str = ""  # or run the command again for a Python leg that handed off.


Sequel = Resume | NextLeg | LegResult | None  # None: the evidence decides.


class Steering:
    """Decides for one run. Failures are not its business, but that of `Tries`."""

    def __init__(self, orders: WrapperMailbox, signals: Signals, max_legs: int, max_nudges: int) -> None:
        self._orders, self._signals = orders, signals
        self._max_legs, self._max_nudges = max_legs, max_nudges
        self.empty_replies = EmptyReplies()

    def after(self, exit: Exit, agent: WrappedAgent, token: str | None, leg: int, *, is_last: bool) -> Sequel:
        """`token` is that of a handoff. A leg that `is_last` gets no successor when its time is up."""
        message = exit.interruption.message if exit.interruption else None
        if message and message.kind == "stop":
            return result_of_order(message)
        after = (
            (NextLeg(token=token) if token else None)
            or self._after_interrupt(exit, agent, leg, is_last=is_last)
            or self._after_own_exit(exit, agent)
        )
        return (self.order_to_stop(exit) if isinstance(after, Resume | NextLeg) else None) or after

    def order_to_stop(self, exit: Exit) -> LegResult | None:
        """A signal or a stop that came after the exit, which only keeps further work from starting."""
        if caught := exit.caught or self._signals.ending():
            return result_of_signal(caught)
        return next((result_of_order(stop) for stop in self._orders.take("stop")), None)

    def order_to_end(self, exit: Exit) -> LegResult | None:
        """The same, or a spend limit."""
        stop, limit = self.order_to_stop(exit), self._orders.spend_limit
        return stop or (result_of_order(limit) if limit else None)

    def _after_interrupt(self, exit: Exit, agent: WrappedAgent, leg: int, *, is_last: bool) -> Sequel:
        if self._orders.wrapping_up:
            return result_of_order(self._orders.wrapping_up)
        if not exit.interruption:
            return None
        result, message = exit.interruption
        if message and agent.can_resume:
            self._orders.wrapping_up = message if message.kind == "wrap_up" else None
            return Resume(message.text)
        if self._orders.spend_limit:
            return result_of_order(self._orders.spend_limit)
        if agent.can_resume and result.outcome == "out_of_time" and not is_last:
            return out_of_legs(leg, self._max_legs) or NextLeg(prompt=CARRY_ON)
        return result

    def _after_own_exit(self, exit: Exit, agent: WrappedAgent) -> Sequel:
        ending = decide(exit.evidence)
        if ending.sign == "unfinished" and self._orders.spend_limit:
            return result_of_order(self._orders.spend_limit)
        if not agent.can_resume or self._orders.spend_limit:
            return None
        if ending.sign == "unfinished":
            nudge, reason = self.empty_replies.add(cause := agent.empty_cause, self._max_nudges)
            return Resume(nudge, cause) if nudge else LegResult("silent_stop", reason)
        nudges = self._orders.take("nudge") if ending.outcome == "done" else []
        return Resume(as_prompt(*nudges)) if nudges else None
