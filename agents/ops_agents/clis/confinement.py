"""Starting a CLI with none of its own tools, and with those of one MCP server in their place.

A CLI's own rules for commands differ by program and by version, and add to what the user has allowed. Taking
the tools away leaves nothing for either to apply to.
"""

from collections.abc import Mapping
from typing import NamedTuple

SERVER = "ops-review"  # Gemini CLI misreads a name with an underscore.
VERDICT_TOOL = "ops_give_verdict"  # By its prefix, the intake knows that a call of it checks nothing.


class Confinement(NamedTuple):
    """What a confined session is to have."""

    server: list[str]  # The command line of the MCP server.
    model: str  # Or "" for the CLI's own choice.
    timeout: int  # The seconds for which it must wait for a tool.
    environment: Mapping[str, str]


class ConfinedStart(NamedTuple):
    """How to start it in an empty folder. It reads its prompt from standard input, and prints a stream."""

    argv: list[str]
    variables: Mapping[str, str] = {}  # To add to its environment.
    files: Mapping[str, str] = {}  # To write first, by their paths in that folder.
