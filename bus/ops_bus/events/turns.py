"""A turn as it travels: bounded text, counts, and the measures that the loop rules judge."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta

from ops_bus.events.base import Count, Timestamp
from ops_bus.value import Value

MEASURES_VERSION = 1  # Stored with the measures. There has been no other.
MAX_COST = 1e6  # US dollars. Only a broken count of tokens comes near it.
MAX_SHARES = 8
UNIQUE_ID_FROM = 16  # Characters. Local servers hand out shorter ids, such as chatcmpl-7, again and again.
ANY_FILE = 0  # In place of the fingerprint of an edited file that is not known.

ReplyKind = Literal["text", "tools", "empty", "truncated", "paused", "refused", "error"]
Cost = Annotated[float, Meta(ge=0, le=MAX_COST)]
Fingerprint = Annotated[int, Meta(ge=0, lt=2**32)]
WordBits = Annotated[bytes, Meta(max_length=128, description="One bit is set for each distinct word")]


class Tokens(Value):
    """Counts of tokens. `output` includes reasoning."""

    input: Count = 0  # Without the cache.
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0

    @property
    def prompt(self) -> int:
        """The input with the cache."""
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
        )

    def beyond(self, other: "Tokens") -> "Tokens":
        """Of each sort, how many more this has."""
        return self.joined(other, lambda ours, theirs: max(ours - theirs, 0))

    def joined(self, other: "Tokens", join: Callable[[int, int], int]) -> "Tokens":
        """Each sort of token joined with the other's, such as by `max` or `operator.sub`."""
        return Tokens(
            input=join(self.input, other.input),
            output=join(self.output, other.output),
            cache_read=join(self.cache_read, other.cache_read),
            cache_write=join(self.cache_write, other.cache_write),
        )


class Share(Value):
    """The part of a message's tokens that another model used, such as an advisor, at its own price."""

    tokens: Tokens
    model: str
    cache_write_1h: Count = 0  # As in the whole usage.
    cost_usd: Cost | None = None  # Its part of the message's cost.


class Usage(Value):
    """What one model message used. Reports with the same `message` id count once."""

    tokens: Tokens
    model: str = ""
    message: str = ""
    cost_usd: Cost | None = None  # The cost, if you know it. It overrides any price list.
    cache_write_1h: Count = 0  # The part of `tokens.cache_write` that is kept for an hour.
    shares: Annotated[tuple[Share, ...], Meta(max_length=MAX_SHARES)] = ()
    session: str = ""  # The agent program's session, whose running total includes this message.
    # True for the program's running total of `session`, or with no session of the whole run. It replaces what
    # was counted so far, so send it after the messages that it covers.
    is_total: bool = False

    def all_shares(self) -> tuple[Share, ...]:
        """First that of `model`, which is what the others leave."""
        tokens, for_an_hour, cost = self.tokens, self.cache_write_1h, self.cost_usd
        for other in self.shares:
            tokens = tokens.beyond(other.tokens)
            for_an_hour = max(for_an_hour - other.cache_write_1h, 0)
            cost = None if cost is None or other.cost_usd is None else max(cost - other.cost_usd, 0)
        return Share(tokens=tokens, model=self.model, cache_write_1h=for_an_hour, cost_usd=cost), *self.shares


class Repetition(Value):
    """How much one text repeats itself. A score is None where the text is too short to tell."""

    ratio: Annotated[float, Meta(ge=0, le=2)] | None = None  # Of the part that compresses best.
    copies: Count | None = None  # Of the passage with which the text ends.
    fragment: str = ""  # What repeats.


class Measures(Value):
    """The scores and fingerprints that a sender computes from text, before it cuts or drops that text."""

    version: Count
    at: Timestamp | None = None  # The sender's clock. It shows pauses that a late delivery would hide.


# The measures of a tool call and its result.
class CallMeasures(Measures):
    call: Fingerprint  # Of the name and the arguments.
    words: WordBits = b""  # Of the arguments.
    args: Repetition = Repetition()
    only_waits: bool = False  # It sleeps or looks in on running work, so it is not meant to gain anything.
    checks_nothing: bool = False  # It was denied, or only talks to the watch or keeps the model's own notes.
    edits: Fingerprint | None = None  # Of the path of the file that it changes.
    result: Fingerprint | None = None  # Without its noise. None: not known.
    failed: bool = False  # The tool or its tests said so, and not as `grep` says "no".
    result_size: Count = 0  # In bytes, without its noise.
    counts: Annotated[tuple[Count, ...], Meta(max_length=8)] = ()  # Numbers in the result that may fall.


# The measures of a reply.
class TurnMeasures(Measures):
    text: Repetition = Repetition()
    reasoning: Repetition = Repetition()
    words: WordBits = b""
    passages: Annotated[tuple[Fingerprint, ...], Meta(max_length=8)] = ()  # The longest sentences.


class ToolCall(Value):
    """One call of a tool. An event keeps 300 characters each of its arguments and result."""

    name: str
    args: str = ""
    result: str | None = None  # Null if it is not known yet. Loop detection needs results.
    measures: CallMeasures | None = None


class Turn(Value):
    """One reply of a model. An event keeps 1,000 characters of its text, and 50 calls."""

    kind: ReplyKind
    cause: str = ""  # Why it is empty, cut off, refused or an error.
    text: str = ""
    after_user: bool = False  # True if a person spoke just before.
    after_compaction: bool = False  # For recordings. A live run sends `compacted`.
    tools: tuple[ToolCall, ...] = ()
    more_tools: Count = 0  # Calls that were made but are not listed, to keep the event small.
    usage: Usage | None = None
    measures: TurnMeasures | None = None

    @property
    def call_count(self) -> int:
        return len(self.tools) + self.more_tools
