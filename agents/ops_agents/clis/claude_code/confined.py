"""Starts Claude Code with only one server's tools."""

import json

from ops_agents.clis.confinement import SERVER, ConfinedStart, Confinement


def confined_start(wanted: Confinement) -> ConfinedStart:
    """The user's settings still load, since they may hold the way to sign in."""
    program, *arguments = wanted.server
    servers = {"mcpServers": {SERVER: {"command": program, "args": arguments}}}
    variables = {"ENABLE_TOOL_SEARCH": "false", "MCP_TOOL_TIMEOUT": str(wanted.timeout * 1000)}
    settings = {"disableAllHooks": True, "autoMemoryEnabled": False, "env": variables}
    argv = [
        *("claude", "-p", "--output-format", "stream-json", "--verbose"),
        *("--tools", "", "--disable-slash-commands", "--no-chrome"),
        *("--strict-mcp-config", "--mcp-config", json.dumps(servers)),
        *("--permission-mode", "dontAsk", "--allowedTools", f"mcp__{SERVER}"),
        *("--settings", json.dumps(settings)),
        *(("--model", wanted.model) if wanted.model else ()),
    ]
    return ConfinedStart(argv, variables)
