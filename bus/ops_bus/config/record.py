from typing import Annotated

from ops_bus.config.base import Table, about, host_only
from ops_bus.times import Duration

_DAY = 86400


class RecordTable(Table):
    """What is recorded, and for how long. Runs, findings, challenges, incidents and labels stay for ever."""

    text: Annotated[bool, about("false keeps the text of turns and tool calls off the bus")] = True
    keep_heartbeats: Annotated[Duration, host_only("After this, only the gaps are kept")] = Duration(7 * _DAY)
    keep_text: Annotated[Duration, host_only("After this, turns keep only scores")] = Duration(90 * _DAY)
