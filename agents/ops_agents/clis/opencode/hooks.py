"""OpenCode's hook protocol. It has no hooks of its own: `plugin.js` calls ours, in Claude Code's words."""

# Importing pathlib would take longer than the rest of the hook.
# ruff: noqa: PTH111, PTH118

from __future__ import annotations

import os

from ops_agents.clis.dialect import FAILURES_AND_NOTICES, WAIT_OVER, Dialect, LastReply
from ops_agents.replies.empty_replies import empty_cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class OpenCodeDialect(Dialect):
    """The events that `plugin.js` sends."""

    name = "opencode"
    moments = Dialect.moments | FAILURES_AND_NOTICES | {"WaitOver": WAIT_OVER}
    headless_words = ("run",)

    def empty_cause(self, reply: LastReply) -> str:
        cut_off = reply.payload.get("finish") == "length"
        return empty_cause(reply.text, reasoned=bool(reply.payload.get("reasoned")), cut_off=cut_off)

    def transcript(self, session: str, named: str) -> str:
        return f"{database(os.environ)}/{session}"


def database(environment: Mapping[str, str]) -> str:
    """The file that holds all sessions. A session's transcript is addressed as DATABASE/SESSION."""
    home = environment.get("HOME") or os.path.expanduser("~")
    data = environment.get("XDG_DATA_HOME") or f"{home}/.local/share"
    return os.path.join(data, "opencode", environment.get("OPENCODE_DB") or "opencode.db")


DIALECT = OpenCodeDialect()
