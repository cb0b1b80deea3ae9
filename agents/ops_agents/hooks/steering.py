"""What a hook decides by itself, with the bus down if need be: to nudge, to pass a message on, to halt."""

from ops_agents.clis.dialect import AFTER_TOOL, BEFORE_TOOL, END, PROMPT, START, STOP
from ops_agents.hooks.inbox import MirroredInbox
from ops_agents.hooks.payload import HookPayload
from ops_agents.legs.joining import LegIdentity
from ops_agents.replies.empty_replies import EmptyReplies

CALLS_TO_WRAP_UP = 5  # Enough to save the work.
_CALLS_KEPT = 32

_CAN_HALT = (PROMPT, BEFORE_TOOL, AFTER_TOOL, STOP)
_CAN_INFORM = (START, PROMPT, AFTER_TOOL, STOP)


class HookState:
    """What the hooks of one session keep between calls. Its attributes are the stored fields."""

    def __init__(self, stored: dict[str, object]) -> None:
        self.run = ""
        self.agent = ""
        self.leg = 0
        self.pid = 0
        self.open = False
        self.halted = ""  # Why. It answers every hook until the next prompt.
        self.wrapping_up = False
        self.calls_left = 0
        self.answered_by_tool = False
        self.empty_in_a_row = 0
        self.nudges = 0
        self.answered: dict[str, str] = {}  # By payload, the attachment that got it first.
        known = vars(self)
        known.update({key: stored[key] for key in known if type(stored.get(key)) is type(known[key])})

    def enter(self, run: str, leg: int, pid: int) -> None:
        if run != self.run:
            self.empty_in_a_row = self.nudges = 0
        self.run, self.leg, self.pid = run, leg, pid
        self.open, self.halted, self.wrapping_up = True, "", False

    def is_echo(self, payload: str, attachment: str) -> bool:
        """Whether another attachment has had this payload. A user's and a project's hooks both get it."""
        if self.answered.pop(payload, attachment) != attachment:
            return True
        self.answered = dict([*self.answered.items(), (payload, attachment)][-_CALLS_KEPT:])
        return False


class HookDecision:
    """Decides one hook call. Afterwards `say` is for the model, `halt` stops it, `facts` are for the note."""

    def __init__(self, payload: HookPayload, state: HookState, inbox: MirroredInbox) -> None:
        self._payload = payload
        self._state = state
        self._inbox = inbox
        self.say: list[str] = []
        self.halt = ""
        self.facts: dict[str, object] = {}

    def decide(self, pid: int, wrapper: LegIdentity | None, *, wrapper_nudges: bool) -> None:
        moment, state = self._payload.moment, self._state
        self._find_leg(pid, wrapper)
        cause = self.facts["cause"] = self._empty_cause()
        if moment == END:
            state.open = False
        if state.open and not wrapper and moment in _CAN_HALT:
            self._obey_stop()
        if state.open and state.wrapping_up and not self._payload.subagent:
            self._wrap_up()
        if state.open and not wrapper_nudges and not self._payload.subagent:
            self._nudge_if_empty(cause)
        if state.open and moment in _CAN_INFORM and not self._payload.subagent:
            self._pass_on_mail()
        if moment in _CAN_HALT:
            self.halt = state.halted
        self.facts |= {"received": self._inbox.taken, "goes_on": bool(self.say)}

    def _find_leg(self, pid: int, wrapper: LegIdentity | None) -> None:
        """A session that goes on after its leg has ended, or in a new process, is the run's next leg."""
        moment, state, session = self._payload.moment, self._state, self._payload.session
        goes_on = moment in (START, PROMPT) or (moment == BEFORE_TOOL and not state.halted)
        reopens = (goes_on and not state.open) or (moment == START and pid != state.pid)
        if wrapper:
            run, leg = wrapper.run, wrapper.leg
        else:
            run, leg = session, state.leg + reopens if state.run == session else 1
        if reopens or (run, leg) != (state.run, state.leg):
            state.enter(run, leg, pid)
            self.facts["opens"] = True
        elif moment != END:  # Not every CLI waits for that hook, so its parent may be gone.
            state.pid = pid

    def _obey_stop(self) -> None:
        for _, text in self._inbox.take(self._state.run, self._state.leg, stops=True):
            self._end("stopped", text, halt=True)

    def _wrap_up(self) -> None:
        state = self._state
        state.calls_left -= self._payload.moment == BEFORE_TOOL
        if self._payload.moment == STOP or state.calls_left < 0:
            self._end("over_spend", "It reached its spend limit, and was asked to wrap up.", halt=True)

    def _empty_cause(self) -> str:
        payload, state = self._payload, self._state
        if payload.moment in (PROMPT, AFTER_TOOL) and not payload.subagent:
            state.answered_by_tool = payload.is_answer_by_tool
        return "" if state.answered_by_tool else payload.empty_cause

    def _nudge_if_empty(self, cause: str) -> None:
        payload, state = self._payload, self._state
        if payload.moment not in (BEFORE_TOOL, AFTER_TOOL, STOP):
            return
        empties = EmptyReplies(state.empty_in_a_row, state.nudges)
        if not cause:
            empties.end_row()
        elif not payload.awaits_background_work:
            nudge, reason = empties.add(cause, self._inbox.max_nudges)
            if nudge:
                self.say.append(nudge)
                self.facts["nudged"] = True
            else:
                self._end("silent_stop", reason, halt=False)
        state.empty_in_a_row, state.nudges = empties.in_a_row, empties.nudges

    def _pass_on_mail(self) -> None:
        state = self._state
        for kind, text in self._inbox.take(state.run, state.leg, stops=False):
            self.say.append(f"A message came through ops-console ({kind}): {text}")
            if kind == "wrap_up":
                state.wrapping_up, state.calls_left = True, CALLS_TO_WRAP_UP

    def _end(self, outcome: str, reason: str, *, halt: bool) -> None:
        self.facts |= {"outcome": outcome, "reason": reason}
        self._state.open = False
        self._state.halted = reason if halt else ""
