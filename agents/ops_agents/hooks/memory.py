"""What the hooks of one session keep between calls."""

from __future__ import annotations

_CALLS_KEPT = 32


class Memory:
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
        """With hooks in both the user's and the project's settings, each payload comes twice."""
        if self.answered.pop(payload, attachment) != attachment:
            return True
        self.answered = dict([*self.answered.items(), (payload, attachment)][-_CALLS_KEPT:])
        return False
