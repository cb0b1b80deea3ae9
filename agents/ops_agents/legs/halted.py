from typing import Any


class Halted(Exception):
    """An adapter left its framework's loop, because the run has ended or the leg is out of time.

    It is no failure: the leg keeps its verdict. `history` is the conversation so far, in the framework's
    own messages and fit to resume from.
    """

    def __init__(self, reason: str, history: list[Any]) -> None:
        super().__init__(reason)
        self.history = history
