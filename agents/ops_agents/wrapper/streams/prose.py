"""For streams that do not mark where one model reply ends: a turn is a tool call or the final answer."""

from ops_agents.legs.reporter import Reporter
from ops_agents.replies import Call
from ops_agents.replies.reply import judged
from ops_agents.wrapper.streams.stream import Stream, cli_error, names_a_rate_limit


class ProseStream(Stream):
    def begin(self, reporter: Reporter) -> None:
        super().begin(reporter)
        self.said: list[str] = []
        self.thoughts: list[str] = []

    def end(self) -> None:
        if any(self.said):
            self._reply()

    def called(self, call_id: str, call: Call) -> None:
        """A call made while another is pending, with no words between, came in the same reply."""
        if call_id in self.calls:
            return
        if self.said or self.thoughts or not self.calls:
            self._reply(call)
        self.calls[call_id] = call

    def conclude(self) -> None:
        self.concluded, self.failure = True, None
        self._reply()

    def warned(self, message: str) -> None:
        if names_a_rate_limit(message):
            self.limited(message)

    def fail(self, message: str) -> None:
        self.end()
        self.warned(message)
        self.failure = cli_error(message)

    def _reply(self, *calls: Call) -> None:
        self.turn(judged(text="".join(self.said), thoughts=self.thoughts, calls=calls))
        self.said, self.thoughts = [], []
