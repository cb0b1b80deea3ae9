"""Whether a CLI's hooks fire, going by the sessions that it has recorded itself."""

import os
from typing import NamedTuple

from ops_agents.clis.contract import Cli
from ops_agents.hooks.spool import CLAIMED, SESSIONS, Spool
from ops_bus.home import Home

_MOST_READ = 20


class Latest(NamedTuple):
    id: str
    was_watched: bool


def latest_session(cli: Cli, home: Home, since: float) -> Latest | None:
    """The latest that began after `since` and had a prompt, leaving out those that only the wrapper saw."""
    spool = Spool(home.folder)
    for path in cli.transcripts(os.environ, since=since)[: -_MOST_READ - 1 : -1]:
        reader = cli.follow(path).read_through()
        if reader.ending and (reader.first_at or 0) >= since:
            was_watched = spool.is_marked(SESSIONS, reader.session)
            if was_watched or not spool.is_marked(CLAIMED, reader.session):
                return Latest(reader.session, was_watched)
    return None
