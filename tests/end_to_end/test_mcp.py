"""A real MCP client, `ops-console mcp` as its child, and a real service."""

import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

import ops_agents
from ops_agents.legs.joining import LegIdentity
from ops_agents.tools import definitions, dispatch
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import Finding
from tests.support.paths import DOCS
from tests.support.processes import eventually
from tests.support.watch import COMMAND, QUICK, Watch

CONFIG = QUICK + '[review]\nreviewer = "critic"\nof = ["claims"]\n'
MANUAL = (DOCS / "own-agent.md").read_text()
[SETTINGS] = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])["mcpServers"].values()


class ToolError(Exception):
    pass


@asynccontextmanager
async def served(watch, *args, **environment):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], *args], env=watch.home.environment() | environment
    )
    async with Client(server) as client:

        async def call(name, **arguments):
            result = await client.call_tool(f"ops_{name}", arguments)
            if result.is_error:
                raise ToolError(result.content[0].text)
            return json.loads(result.content[0].text)

        call.client = client
        yield call


async def test_two_agents_argue_and_review(watch):
    async with (
        served(watch, *SETTINGS["args"]) as author,
        served(watch, "mcp", "--agent", "critic", "--scope", "example.org") as critic,
    ):
        listed = [(tool.name, tool.input_schema) for tool in (await author.client.list_tools()).tools]
        assert listed == [(tool["name"], tool["input_schema"]) for tool in definitions("anthropic")]

        raised = await author("raise_finding", title="Cart is down", severity="high")
        assert raised["status"] == "recorded"
        assert [known["id"] for known in (await critic("list_findings"))["findings"]] == [raised["id"]]
        with pytest.raises(ToolError, match="refused: site-check cannot challenge its own finding"):
            await author("challenge", target=raised["id"], question="Really?")

        challenge = (await critic("challenge", target=raised["id"], question="For everyone?"))["id"]
        [message] = (await author("read_inbox"))["messages"]
        assert (message["kind"], message["about"]) == ("challenge", challenge)
        assert await author("read_inbox") == {"messages": []}
        await author("answer_challenge", challenge=challenge, text="For me.")
        await critic("press_challenge", challenge=challenge, text="And for others?")
        await author("answer_challenge", challenge=challenge, text="From three hosts.")
        await critic("accept_defence", challenge=challenge)
        assert watch.get(Challenge, challenge).state == "dropped"

        await author("make_claim", key="errors", value=12, method="grep", counts="lines with 500")
        review = (await critic("read_inbox"))["messages"][-1]["about"]
        with pytest.raises(ToolError, match="is for critic"):
            await author("pass_review", review=review, checked="Nothing.")
        await critic("pass_review", review=review, checked="Counted again.")
        assert watch.get(Review, review).state == "passed"
        with pytest.raises(ToolError, match="there is no tool"):
            await critic("file_everything")


async def test_inside_a_run_it_joins_and_leaves_a_stop_to_the_leg(watch):
    with ops_agents.leg("inner", scope="shop") as leg:
        async with served(watch, "mcp", **LegIdentity("inner", leg.run_id, 1, "shop").environment()) as call:
            finding = watch.get(Finding, (await call("raise_finding", title="Slow"))["id"])
            assert (finding.agent, finding.run, finding.scope) == ("inner", leg.run_id, "shop")
            watch.cli("runs", "stop", leg.run_id)
            for _ in range(2):
                assert [message["kind"] for message in (await call("read_inbox"))["messages"]] == ["stop"]
        eventually(lambda: not leg.has_time())


CLIENT = """
import asyncio, json, sys
from mcp import Client, StdioServerParameters

async def main(command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args))) as client:
        print((await client.call_tool("ops_raise_finding", {"title": "Saw hunter-two"})).content[0].text)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("options", "expected"), [([], ("outer", "r1", "shop")), (["--agent", "other"], ("other", "", ""))]
)
def test_it_finds_the_watch_and_the_run_though_the_client_passes_on_nothing(watch, options, expected):
    run = LegIdentity("outer", "r1", 1, "shop").environment() | {
        "OPS_CREDENTIALS": "KEY",
        "KEY": "hunter-two",
    }
    environment = {"HOME": str(watch.home.folder / "elsewhere")} | watch.home.environment() | run
    client = [sys.executable, "-c", CLIENT, *COMMAND, "mcp", *options]
    assert json.loads(subprocess.check_output(client, env=environment))["status"] == "recorded"
    [finding] = (each for each in watch.rows(Finding) if each.agent == expected[0])
    assert (finding.agent, finding.run, finding.scope, finding.title) == (
        *expected,
        f"Saw $KEY [id {finding.id}]",
    )


async def test_the_tools_say_that_they_are_safe_to_call_unattended(watch):
    async with served(watch, *SETTINGS["args"]) as call:
        hints = {tool.name: tool.annotations for tool in (await call.client.list_tools()).tools}
    assert {(each.destructive_hint, each.open_world_hint) for each in hints.values()} == {(False, False)}
    assert [name for name, each in hints.items() if each.read_only_hint] == ["ops_list_findings"]


async def test_with_no_service_writes_are_queued_and_reads_say_so(tmp_path):
    watch = Watch(tmp_path / "asleep")
    async with served(watch, "mcp", "--agent", "early") as call:
        raised = await call("raise_finding", title="Cart is down")
        assert raised["status"].startswith("queued")
        for read in ("list_findings", "read_inbox"):
            with pytest.raises(ToolError, match="no service answers"):
                await call(read)
    try:
        watch.up()
        assert eventually(lambda: watch.get(Finding, raised["id"])).agent == "early"
    finally:
        watch.down()


def test_a_refusal_reaches_a_hand_written_loop(watch):
    with ops_agents.leg("by-hand") as leg:
        result = dispatch(leg, {"id": "u1", "name": "ops_accept_defence", "input": {"challenge": "c-none"}})
    assert (result["is_error"], result["content"]) == (True, "Error: refused: there is no challenge c-none")


def test_a_missing_extra_names_the_install_command(watch, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "ops_agents.tools.server", raising=False)
    assert "pip install 'ops-console[mcp]'" in watch.cli("mcp", "--agent", "a", status=1).stderr
