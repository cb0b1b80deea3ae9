"""Counts a session's turns, tool calls and tokens as its records grow, and publishes none twice."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

from msgspec.structs import replace

from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import Reader
from ops_agents.clis.tail import Tail
from ops_agents.intake import Intake
from ops_agents.replies.reply import Reply
from ops_agents.sessions.state import SessionProgress
from ops_bus.events import runs
from ops_bus.events.turns import Share, Tokens, Usage

Used = TypeVar("Used", Usage, Share)


class TurnCounter:
    """Makes events of the messages in a session's files, its subagents' included."""

    def __init__(self, progress: SessionProgress, intake: Intake) -> None:
        self.spent: defaultdict[str, Tokens] = defaultdict(Tokens)  # By model, since it was last cleared.
        self._progress = progress
        self._counted = progress.counted
        self._intake = intake
        self._usages: dict[str, Usage] = {}  # By message, as last published.
        self._owners: dict[str, str] = {}  # By message, its file: a subagent's may hold copies.

    def new_events(self, tail: Tail, *, at_rest: bool, until: float | None) -> Iterator[runs.LegEvent]:
        """The events for what one file has gained."""
        file = str(tail.reader.path)
        results_published = self._counted.results.get(file, 0)
        for message in tail.messages(until):
            if not tail.grew and message.number <= self._counted.replies.get(file, 0):
                continue
            is_history = self._is_history(message.at) or message.session != tail.reader.session
            if self._owners.setdefault(message.id, file) == file and not is_history:
                yield from self._turn(message, tail, at_rest)
                yield from self._usage(message, tail)
                for call in (id for id, place in message.returned.items() if place > results_published):
                    yield runs.ToolUsed(**self._progress.address, call=self._intake.call(message.calls[call]))
        self._counted.results[file] = tail.reader.result_count

    def compactions(self, count: int) -> Iterator[runs.LegEvent]:
        """Events up to this count. A hook and the transcript may each report the same compaction."""
        while self._counted.compactions < count:
            self._counted.compactions += 1
            yield runs.Compacted(**self._progress.address)

    def compactions_in(self, tail: Tail, before: float | None = None) -> int:
        times = (at for at in tail.reader.compactions if not self._is_history(at))
        return sum(before is None or at is None or at <= before for at in times)

    def nudges(self, before: float) -> Iterator[runs.LegEvent]:
        while self._counted.nudges and self._counted.nudges[0][0] < before:
            yield runs.Nudged(**self._progress.address, cause=self._counted.nudges.pop(0)[1])

    def _is_history(self, at: float | None) -> bool:
        return at is not None and at < self._counted.since

    def _turn(self, message: ModelMessage, tail: Tail, at_rest: bool) -> Iterator[runs.LegEvent]:
        file = str(tail.reader.path)
        if message.number <= self._counted.replies.get(file, 0):
            return
        reply = tail.reader.reply(message)
        if not _is_ready(message, reply, tail, at_rest):
            return
        self._counted.replies[file] = message.number
        if not message.is_turn:
            return
        if not message.by_subagent:
            yield from self.nudges(message.at or 0)
        if message.after_compaction:
            yield from self.compactions(self.compactions_in(tail, message.at))
        self._remember(message, reply.usage)
        asked = tuple(call._replace(result=None, failed=False) for call in reply.calls)
        turn = self._intake.turn(reply._replace(calls=asked), at=message.at, after_user=message.after_user)
        yield runs.TurnTaken(**self._progress.address, turn=turn)

    def _usage(self, message: ModelMessage, tail: Tail) -> Iterator[runs.LegEvent]:
        """Reports a message's tokens at once, and again if they grow."""
        is_past = message.number < self._counted.replies.get(str(tail.reader.path), 0)
        was_published_before_a_restart = is_past and message.is_turn and message.id not in self._usages
        usage = tail.reader.usage(message)
        if usage and not was_published_before_a_restart and self._remember(message, usage):
            yield runs.UsageReported(**self._progress.address, usage=self._intake.usage(usage, at=message.at))

    def _remember(self, message: ModelMessage, usage: Usage | None) -> bool:
        """Returns whether the usage has changed."""
        usage = usage or Usage(tokens=Tokens())
        before = self._usages.get(message.id) or replace(usage, tokens=Tokens())
        self._usages[message.id] = usage
        self.spent[usage.model] += usage.tokens.beyond(before.tokens)
        return usage != before


def _is_ready(message: ModelMessage, reply: Reply, tail: Tail, at_rest: bool) -> bool:
    """Whether a message can count as a turn. The last may lack parts, and would pass for an empty one."""
    if message.number < tail.reader.message_count or message.returned:
        return True
    if message.is_whole or message.calls:
        return at_rest or not tail.grew
    return at_rest and reply.kind != "empty"


def total_since(readers: Collection[Reader], since: float) -> Usage | None:
    """The CLI's own highest running total, less what was spent before `since`. None if either is unknown."""
    totals = [each for reader in readers for each in reader.totals]
    earlier = [total for at, total in totals if at is not None and at < since]
    later = [total for at, total in totals if at is None or at >= since]
    has_past = any(each.has_unknown_past or (each.first_message_at or since) < since for each in readers)
    if not later or (has_past and not earlier):
        return None
    total = max(later, key=lambda each: each.tokens.total)
    if not earlier or earlier[-1].tokens.total > total.tokens.total:  # Older versions begin anew on resuming.
        return total
    before = earlier[-1]
    past = {share.model: share for share in before.shares}
    shares = (_beyond(share, past[share.model]) if share.model in past else share for share in total.shares)
    return replace(_beyond(total, before), shares=tuple(shares))


def _beyond(total: Used, before: Used) -> Used:
    is_priced = total.cost_usd is not None and before.cost_usd is not None
    cost = max((total.cost_usd or 0) - (before.cost_usd or 0), 0) if is_priced else None
    return replace(total, tokens=total.tokens.beyond(before.tokens), cost_usd=cost)


def remainders(stated: Mapping[str, Tokens], counted: Mapping[str, Tokens]) -> Iterator[Usage]:
    """For each model, the tokens that no message accounts for. A message may name its model another way."""
    unmatched = sum((tokens for model, tokens in counted.items() if model not in stated), Tokens())
    for model, tokens in sorted(stated.items(), key=lambda each: -each[1].total):
        missing = tokens.beyond(counted.get(model, Tokens()))
        missing, unmatched = missing.beyond(unmatched), unmatched.beyond(missing)
        if missing.total:
            yield Usage(tokens=missing, model=model)
