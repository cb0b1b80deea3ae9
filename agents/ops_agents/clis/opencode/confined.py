"""Starts OpenCode with only one server's tools."""

import json

from ops_agents.clis.confinement import SERVER, ConfinedStart, Confinement


def confined_start(wanted: Confinement) -> ConfinedStart:
    """An agent's own rules come after the user's, and the last rule that matches holds."""
    settings = {
        "mcp": {SERVER: {"type": "local", "command": wanted.server, "timeout": wanted.timeout * 1000}},
        "agent": {SERVER: {"mode": "primary", "permission": {"*": "deny", f"{SERVER}_*": "allow"}}},
        "share": "disabled",
        "snapshot": False,
    }
    argv = [
        *("opencode", "run", "--format", "json", "--pure", "--agent", SERVER),
        *(("--model", wanted.model) if wanted.model else ()),
    ]
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
    return ConfinedStart(argv, variables)
