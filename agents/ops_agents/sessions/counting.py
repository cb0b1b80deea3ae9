"""A session's turns and tokens, from its transcripts and its hooks, with nothing counted twice."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from ops_agents import replies
from ops_agents.intake import Intake
from ops_agents.sessions.notes import Note
from ops_agents.transcripts import Reader, Reply
from ops_agents.transcripts.tail import Tail
from ops_agents.transcripts.turns import kind_of, turn_of, usage_of
from ops_bus.events.turns import ReplyKind, Tokens, Turn, Usage


class Counted(msgspec.Struct):
    """What has been published. It is stored, so that a restarted sidecar goes on from here."""

    since: float = 0  # Older replies are the history of a resumed or forked session.
    replies: dict[str, int] = {}  # For each file, how many.
    # The reply at a stop is told twice, by the hook and by the transcript, and either may be first or absent.
    answers_by_hook: int = 0
    answers_by_transcript: int = 0


class Counter:
    def __init__(self, reader: type[Reader], counted: Counted, intake: Intake) -> None:
        self._reader = reader
        self._counted = counted
        self._intake = intake
        self._tails: dict[str, Tail] = {}
        self._tokens: dict[str, Tokens | None] = {}  # By reply, as last published.
        self._owners: dict[str, str] = {}  # By reply, its file: a subagent's may hold copies.
        self._main = ""

    @property
    def main(self) -> Reader | None:
        return self._tails[self._main].reader if self._main else None

    def follow(self, path: str, *, main: bool = False) -> None:
        if path and path not in self._tails:
            self._tails[path] = Tail(self._reader(Path(path)))
            self._counted.replies.setdefault(path, 0)
        if path and main:
            self._main = path

    def answer(self, note: Note) -> Turn | None:
        """The turn that a stop hook saw, unless the transcript has told it."""
        self._counted.answers_by_hook += 1
        if self._counted.answers_by_hook <= self._counted.answers_by_transcript:
            return None
        kind: ReplyKind = "empty" if note.cause else "text"
        return self._intake.turn(replies.Reply(kind, note.cause, note.text), at=note.at, after_user=True)

    def news(self, *, at_rest: bool) -> Iterator[Turn | Usage]:
        """What the files have gained. A session `at_rest` will add nothing to its last reply."""
        subagents = map(str, self.main.subagent_files() if self.main else ())
        for path in dict.fromkeys([*self._counted.replies, *subagents]):  # A second look would see a pause.
            self.follow(path)
            tail = self._tails[path]
            for reply in tail.replies():
                is_history = (reply.at or self._counted.since) < self._counted.since
                if self._owners.setdefault(reply.id, path) == path and not is_history:
                    yield from self._news_of(reply, path, tail, at_rest)

    def _news_of(self, reply: Reply, path: str, tail: Tail, at_rest: bool) -> Iterator[Turn | Usage]:
        if reply.number > self._counted.replies[path] and _is_ready(reply, tail, at_rest):
            self._counted.replies[path] = reply.number
            if self._is_untold(reply):
                self._tokens[reply.id] = reply.tokens
                yield turn_of(reply, self._intake, with_results=False)  # Hooks tell the results.
        is_old = reply.number < self._counted.replies[path] and reply.id not in self._tokens
        if not is_old and self._tokens.get(reply.id) != reply.tokens and (usage := usage_of(reply)):
            self._tokens[reply.id] = reply.tokens
            yield self._intake.usage(usage, at=reply.at)

    def _is_untold(self, reply: Reply) -> bool:
        if reply.calls or reply.by_subagent:
            return True
        self._counted.answers_by_transcript += 1
        return self._counted.answers_by_transcript > self._counted.answers_by_hook


def _is_ready(reply: Reply, tail: Tail, at_rest: bool) -> bool:
    """The last reply may lack blocks that are still to come, so it waits for a pause and for some content."""
    if reply.number < tail.reader.reply_count:
        return True
    has_content = kind_of(reply)[0] != "empty"
    return (at_rest or not tail.grew) if has_content else (at_rest and not tail.grew)
