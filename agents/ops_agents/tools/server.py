"""Serves the tools over MCP, on standard input and output."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version
from typing import Any, cast

import msgspec
import psutil

from ops_agents.adapters import needs_extra
from ops_agents.adapters.json_lines import MAX_LINE_BYTES
from ops_agents.bounded import PastLimit, checked_json, numbered_lines
from ops_agents.intake import Intake
from ops_agents.legs import joining
from ops_agents.legs.context import Connection, LegContext, answer_to
from ops_agents.legs.joining import LegIdentity
from ops_agents.tools.catalogue import TOOLS, Toolbox
from ops_bus import credentials
from ops_bus.events.runs import MessageReceived
from ops_bus.home import HOME_VARIABLE
from ops_bus.masking import mask_id
from ops_bus.messages import Inbox, Message

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

_WATCH_VARIABLES = (HOME_VARIABLE, "XDG_DATA_HOME", "XDG_CONFIG_HOME", "NATS_")  # Names, or how they begin.

INSTRUCTIONS = (
    "You work unattended, under ops-console's watch. Read your inbox when you start and before you finish, "
    "and answer every challenge in it. Raise each problem that a person should know about as a finding."
)


def serve(identity: LegIdentity) -> None:
    """Until the client closes the input."""
    context = LegContext.current()
    with closing(context.connect(identity.agent)) as connection:
        inbox = partial(_read_inbox, connection, identity, set())
        asyncio.run(_serve(Toolbox(connection, identity, Intake(context.config), inbox)))


def _read_inbox(connection: Connection, reader: LegIdentity, taken: set[str]) -> list[Message]:
    """Asked for, since the pushed inbox may lag behind what another agent was just told is recorded."""
    inbox = msgspec.convert(answer_to(connection, "inbox") or {}, Inbox)
    run = mask_id(reader.run)
    new = [each for each in inbox.messages if each.id not in taken and each.is_for(run, reader.leg)]
    for message in new:
        if message.kind not in ("stop", "wrap_up"):  # Left for the wrapper or hook, which can enforce them.
            taken.add(message.id)
            connection.publish(MessageReceived(message=message.id))
    return new


async def _serve(toolbox: Toolbox) -> None:
    one_at_a_time = asyncio.Lock()

    async def on_list(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in TOOLS])

    async def on_call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        async with one_at_a_time:
            text, failed = await asyncio.to_thread(toolbox.call, params.name, params.arguments)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server = Server(
        "ops-console",
        version=version("ops-console"),
        instructions=INSTRUCTIONS,
        on_list_tools=on_list,
        on_call_tool=on_call,
    )
    requests = _Requests()
    async with stdio_server(cast(Any, requests)) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
    if requests.endless:
        raise requests.endless


class _Requests:
    """Standard input within limits. The SDK's own reader takes a line of any length."""

    endless: PastLimit | None = None

    async def __aiter__(self) -> AsyncIterator[str]:
        lines = numbered_lines(sys.stdin.buffer, MAX_LINE_BYTES)
        try:
            while numbered := await asyncio.to_thread(next, lines, None):
                yield _within_limits(*numbered)
        except PastLimit as error:
            self.endless = error


def _within_limits(number: int, line: bytes) -> str:
    try:
        return checked_json(line, MAX_LINE_BYTES).decode(errors="replace")
    except PastLimit as error:
        print(f"ops-console: line {number} is refused: {error}", file=sys.stderr)
        return "refused"  # No JSON, so the SDK answers with an error.


def _described(name: str) -> types.Tool:
    return types.Tool(
        name=name,
        description=TOOLS[name].description,
        input_schema=TOOLS[name].schema(),
        # They only add to the watch's own record. Unattended, Codex refuses a tool that may do more.
        annotations=types.ToolAnnotations(
            read_only_hint=name == "ops_list_findings", destructive_hint=False, open_world_hint=False
        ),
    )


def recover_environment() -> None:
    """An MCP client may withhold the variables of the watch and the run: take them from an ancestor.

    That cannot work from inside a container or as another user, so there the client must pass them on.
    """
    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            theirs = ancestor.environ()
            if any(
                name.startswith(("OPS_", *_WATCH_VARIABLES)) for name in theirs.keys() - os.environ.keys()
            ):
                os.environ.update(_withheld(theirs, os.environ))
                return


def _withheld(theirs: Mapping[str, str], ours: Mapping[str, str]) -> dict[str, str]:
    """A server that was told of another watch takes nothing, and one told of another run only the watch."""

    def agree_on(*names: str) -> bool:
        return all(theirs.get(name) == value for name, value in ours.items() if name.startswith(names))

    if not agree_on(*_WATCH_VARIABLES):
        return {}
    wanted = (*_WATCH_VARIABLES, "OPS_") if agree_on(joining.AGENT, joining.RUN_ID) else _WATCH_VARIABLES
    found = {name: value for name, value in theirs.items() if name.startswith(wanted)}
    if values := credentials.credentials_in(theirs):  # To keep them out of what the model says.
        found |= {**values, credentials.VARIABLE: theirs[credentials.VARIABLE]}
    return {name: value for name, value in found.items() if name not in ours}
