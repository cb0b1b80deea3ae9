"""What has been spent, by message, run, night and hour."""

from collections.abc import Callable
from operator import add, sub
from typing import Literal

from ops_bus.events.turns import Tokens
from ops_bus.value import Value
from ops_console.rules.kernel import Row

Period = Literal["run", "night", "hour"]

# What a row can hold and still be read back.
_MOST_TOKENS = Tokens(input=10**12, output=10**12, cache_read=10**12, cache_write=10**12)


class Amount(Value):
    tokens: Tokens = Tokens()
    usd: float = 0.0  # Of the messages that have a price.
    unpriced: int = 0  # Messages that have none.

    @property
    def cost_usd(self) -> float | None:
        """None if any part of the cost is unknown. `usd` is then a lower bound."""
        return None if self.unpriced or self == NOTHING else self.usd

    @property
    def total_tokens(self) -> int:
        return self.tokens.input + self.tokens.output + self.tokens.cache_read + self.tokens.cache_write

    def __add__(self, other: "Amount") -> "Amount":
        """A price that comes after the hour or night of its tokens has nothing to take back in the next."""
        tokens = joined(self.tokens, other.tokens, add)
        if tokens.input + tokens.output + tokens.cache_read + tokens.cache_write > _MOST_TOKENS.input:
            tokens = joined(tokens, _MOST_TOKENS, min)
        usd = round(self.usd + other.usd, 9)
        return Amount(tokens=tokens, usd=usd, unpriced=max(self.unpriced + other.unpriced, 0))

    def __sub__(self, other: "Amount") -> "Amount":
        tokens = joined(self.tokens, other.tokens, sub)
        usd = round(self.usd - other.usd, 9)
        return Amount(tokens=tokens, usd=usd, unpriced=self.unpriced - other.unpriced)


NOTHING = Amount()


class Charge(Row):
    """What has been counted for one model message."""

    table = "charge"

    run: str
    amount: Amount


class Spend(Row):
    """The total of a run, or what live runs spent in a night or an hour. `at` is when that began."""

    table = "spend"

    state: Period
    amount: Amount = Amount()
    level: Literal["fine", "warned", "over"] = "fine"

    @staticmethod
    def id_of(period: Period, key: object) -> str:
        """`key` is the id of a run or a night, or the start of an hour in whole seconds."""
        return f"{period}/{key}"


def joined(one: Tokens, other: Tokens, join: Callable[[int, int], int]) -> Tokens:
    return Tokens(
        input=join(one.input, other.input),
        output=join(one.output, other.output),
        cache_read=join(one.cache_read, other.cache_read),
        cache_write=join(one.cache_write, other.cache_write),
    )
