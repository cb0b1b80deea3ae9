"""What follows a try that failed: one pure function."""

from typing import Literal

from ops_bus.times import Duration

MAX_RETRIES = 100
MAX_WAIT = Duration(6 * 3600)

Trouble = Literal[
    "limit",  # A usage limit, with a time at which it resets.
    "outage",  # Overload, a 5xx, a 429 with no reset time, or a broken connection to the provider.
    "key",  # The provider refuses the key or the account.
    "refusal",  # The model or its CLI would not do the work.
    "hang",
    "crash",
    "check",
]
OF_THE_PROVIDER: tuple[Trouble, ...] = ("limit", "outage", "key")
