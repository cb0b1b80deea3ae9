from typing import Annotated

from ops_bus.config.base import Table, about


class SpendTable(Table):
    """Limits on what agents spend. 0 means no limit."""

    per_run: Annotated[float, about("US dollars for one run, across its legs", ge=0, le=1e9)] = 0
    per_night: Annotated[float, about("US dollars for all runs of a night", ge=0, le=1e9)] = 0
    tokens_per_run: Annotated[int, about("Tokens of every sort, for one run", ge=0)] = 0
    tokens_per_night: Annotated[int, about("The same, for all runs of a night", ge=0)] = 0
    warn_at: Annotated[float, about("The share of a limit that raises a warning", gt=0, le=1)] = 0.8
