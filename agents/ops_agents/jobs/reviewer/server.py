"""Serves the reviewer's tools over MCP. It needs so little of the protocol that it does without the extra."""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from ops_agents.clis.confinement import SERVER
from ops_agents.jobs.reviewer.tools import ReviewTools

_PROTOCOL = "2025-06-18"
_NOT_JSON, _NO_SUCH_METHOD = -32700, -32601


def command_for(shared: Path) -> list[str]:
    return [sys.executable, "-P", "-m", "ops_agents.jobs.reviewer.server", str(shared)]


def answer(tools: ReviewTools, line: bytes) -> dict[str, Any] | None:
    """None for a notification."""
    try:
        request = json.loads(line)
    except ValueError:
        return {"jsonrpc": "2.0", "id": None, "error": {"code": _NOT_JSON, "message": "Not JSON"}}
    if not isinstance(request, dict) or not {"id", "method"} <= request.keys():
        return None
    if (result := _result(tools, request)) is None:
        error = {"code": _NO_SUCH_METHOD, "message": "Method not found"}
        return {"jsonrpc": "2.0", "id": request["id"], "error": error}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _result(tools: ReviewTools, request: dict[str, Any]) -> dict[str, Any] | None:
    match request:
        case {"method": "initialize"}:
            about = {"name": SERVER, "version": "1"}
            return {"protocolVersion": _PROTOCOL, "capabilities": {"tools": {}}, "serverInfo": about}
        case {"method": "ping"}:
            return {}
        case {"method": "tools/list"}:
            return {"tools": tools.described()}
        case {"method": "tools/call", "params": {"name": str(name)} as params}:
            arguments = params.get("arguments")
            text, failed = tools.call(name, arguments if isinstance(arguments, dict) else {})
            return {"content": [{"type": "text", "text": text}], "isError": failed}
    return None


def serve(shared: Path) -> None:
    """Until the client closes the input."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a running check is ended too.
    tools = ReviewTools(shared)
    for line in sys.stdin.buffer:
        if response := answer(tools, line):
            print(json.dumps(response), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
