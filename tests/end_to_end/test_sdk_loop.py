"""The documented loop with the real Anthropic and OpenAI SDKs, against a mock server."""

import json
import os
import subprocess
import sys

import pytest

from ops_bus.events.runs import LegEnded
from tests.support import replies as wire
from tests.support.bus import local_bus, log_of
from tests.support.paths import PROGRAMS
from tests.support.processes import eventually
from tests.support.web import ScriptedServer

AGENT = PROGRAMS / "sdk_agent.py"

# For each API: a tool call, an empty reply and an answer; then what must be sent back of the first.
SCRIPTS = {
    "anthropic": (
        wire.anthropic(wire.THINKING, wire.text(""), wire.TOOL_USE, stop="tool_use"),
        wire.anthropic(wire.THINKING),
        wire.anthropic(wire.text("Done.")),
        [{"role": "assistant", "content": [wire.THINKING, wire.TOOL_USE]}],
    ),
    "chat": (
        wire.chat(None, "tool_calls", tool_calls=[wire.TOOL_CALL], refusal=None, annotations=[]),
        wire.chat(""),
        wire.chat("Done."),
        [{"role": "assistant", "content": None, "tool_calls": [wire.TOOL_CALL]}],
    ),
    "responses": (
        wire.responses(wire.REASONING, wire.FUNCTION_CALL),
        wire.responses(wire.REASONING),
        wire.responses(wire.said("Done.")),
        [wire.REASONING, wire.FUNCTION_CALL],
    ),
}


@pytest.mark.parametrize("api", SCRIPTS)
def test_the_loop_goes_through_tools_a_handoff_and_a_nudge(api, home):
    *answers, history = SCRIPTS[api]
    with local_bus(home), ScriptedServer(*answers) as server:
        env = os.environ | {"API": api, "MOCK_URL": server.url, "BUDGET": "0.001"}
        subprocess.run([sys.executable, AGENT, "shop.example"], env=env, check=True)
        (ending,) = eventually(
            lambda: [each.event for each in log_of(home) if isinstance(each.event, LegEnded)], 90
        )
        told = " ".join(type(each.event).__name__ for each in log_of(home)).replace("Heartbeat ", "")

    requests = [request.json for request in server.requests]
    assert (ending.outcome, ending.leg) == ("done", 2)
    assert (
        told == "LegStarted TurnTaken FindingRaised HandedOff LegStarted TurnTaken Nudged TurnTaken LegEnded"
    )
    _prompt, *sent_back, result, nudge = requests[-1].get("messages") or requests[-1]["input"]
    assert sent_back == history
    assert "500" in json.dumps(result)
    assert "was empty" in nudge["content"]


def test_a_checkpoint_may_hold_the_sdks_own_objects():
    from anthropic.types import Message
    from openai.types.chat import ChatCompletion

    from ops_agents.checkpoints import pack, unpack

    message = Message.model_validate(SCRIPTS["anthropic"][0])
    objects = [
        message,
        *message.content,
        ChatCompletion.model_validate(SCRIPTS["chat"][0]).choices[0].message,
    ]
    restored = unpack(pack(objects))
    assert restored == objects
    assert restored[0].content[-1].name == restored[-1].tool_calls[0].function.name == "fetch"
