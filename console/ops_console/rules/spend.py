"""The rows of what runs spend: by message, session, run, night and hour."""

from operator import sub
from typing import Literal

from ops_bus.events.turns import Tokens
from ops_bus.value import Value
from ops_console.kernel import Row, World
from ops_console.rules.watch.nights import Night

Period = Literal["session", "run", "night", "hour"]

# What a row can hold and still be read back.
_MOST_TOKENS = Tokens(input=10**12, output=10**12, cache_read=10**12, cache_write=10**12)
NANO = 10**9  # Dollars are kept to nine places.


def rounded(usd: float) -> float:
    """Several times as fast as `round(usd, 9)`, which goes through decimal digits."""
    return round(usd * NANO) / NANO


class Amount(Value, gc=False):
    """Tokens, and what they cost as far as that is known."""

    tokens: Tokens = Tokens()
    usd: float = 0.0  # Of the messages that have a price.
    unpriced: int = 0  # Messages that have none.
    presumed_usd: float = 0.0  # What those count as towards a limit.

    @property
    def cost_usd(self) -> float | None:
        """None if any part of the cost is unknown. `usd` is then a lower bound."""
        return None if self.unpriced or (not self.usd and self == NOTHING) else self.usd

    @property
    def cautious_usd(self) -> float:
        """What counts towards a dollar limit."""
        return rounded(self.usd + self.presumed_usd)

    def __add__(self, other: "Amount") -> "Amount":
        """A correction that comes after its hour or night takes back no more than the next one holds."""
        tokens, usd = self.tokens + other.tokens, self.usd + other.usd
        unpriced, presumed_usd = self.unpriced + other.unpriced, self.presumed_usd + other.presumed_usd
        return Amount(
            tokens=tokens.joined(_MOST_TOKENS, min) if tokens.total > _MOST_TOKENS.input else tokens,
            usd=rounded(usd) if usd > 0 else 0.0,
            unpriced=unpriced if unpriced > 0 else 0,
            presumed_usd=rounded(presumed_usd) if presumed_usd > 0 else 0.0,
        )

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(
            tokens=self.tokens.joined(other.tokens, sub),
            usd=rounded(self.usd - other.usd),
            unpriced=self.unpriced - other.unpriced,
            presumed_usd=rounded(self.presumed_usd - other.presumed_usd),
        )


NOTHING = Amount()
ByModel = dict[str, Amount]  # The name is empty where the model was not recorded.


class Charge(Row):
    """What has been counted for one model message."""

    table = "charge"

    run: str
    amount: Amount
    model: str = ""  # If one model used it all,
    models: ByModel = {}  # or else the part of each.
    session: str = ""
    after_total: int = 0  # The number of its session's latest total at its first report. Later ones cover it.


class Total(Row):
    """The latest running total that a program has stated. Its id is that of the `Spend` which it replaced."""

    table = "total"

    number: int = 0
    last_with_cost: int = 0  # The number of the latest one that stated a cost.
    tokens: int = 0
    usd: float = 0.0


class Spend(Row):
    """The sum of a run or a session in it, or of live runs in a night or an hour. `at` is when that began."""

    table = "spend"

    state: Period
    amount: Amount = Amount()
    model: str = ""  # As in `Charge`. A night and an hour have neither.
    models: ByModel = {}
    level: Literal["fine", "warned", "over", "ended_over"] = "fine"  # The last: and not stopped by the limit.
    peak_usd: float = 0.0  # What `amount.usd` was before a total lowered it, for counters that must not fall.

    @staticmethod
    def id_of(period: Period, key: object) -> str:
        """`key` is the id of a run or a night, `run/session`, or the start of an hour in whole seconds."""
        return f"{period}/{key}"


def night_is_spent(world: World) -> bool:
    """Whether tonight has reached its limit. It only reads."""
    night = world.first_in(Night, "tonight")
    spend = world.get(Spend, Spend.id_of("night", night.id)) if night else None
    return spend is not None and spend.level == "over"
