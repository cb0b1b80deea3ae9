"""Attached sessions with no real CLI or bus: `Cli` calls the hook, and `Night` relays to the rules."""

import json
import os
import subprocess
from contextlib import contextmanager

from ops_agents.clis.dialect import dialect_of
from ops_agents.hooks.hook import answer
from ops_agents.hooks.spool import Spool
from ops_agents.sessions.relay import Relay
from ops_bus.config.file import parse_config
from ops_bus.events import codec
from ops_bus.events.runs import SidecarAlive
from ops_bus.outbox import Outbox, unframe
from ops_bus.subjects import Role, Sender
from ops_console.rules.inbox import inbox_of
from ops_console.rules.runs.rows import Run
from tests.support.timeline import Timeline


class Cli:
    """Calls the hook in this process. `cli.Stop(...)` is the hook's answer to that event."""

    def __init__(self, home, name="claude-code", session="s1", transcript=None, pid=None, agent=None):
        self.spool, self.name, self.pid = Spool(home.folder), name, pid or os.getpid()
        self.agent = agent or name
        self.common = {"session_id": session, "cwd": "/project", "transcript_path": str(transcript or "")}

    def __getattr__(self, event):
        def fire(**fields):
            payload = self.common | {"hook_event_name": event} | fields
            return answer(dialect_of(self.name), payload, self.spool, self.agent, self.pid)

        return fire

    def begin(self, source="startup"):
        self.SessionStart(source=source)
        self.BeforeAgent(prompt="Go.") if self.name == "gemini" else self.UserPromptSubmit(prompt="Go.")
        return self

    def tool(self, result="ok", **fields):
        return self.PostToolUse(
            tool_name="Bash", tool_input={"command": "make"}, tool_response=result, **fields
        )

    def stop(self, reply, **fields):
        if self.name == "gemini":
            return self.AfterAgent(prompt_response=reply, **fields)
        return self.Stop(last_assistant_message=reply, **fields)


class Night:
    """The real relay, whose outbox is shipped straight into the real rules."""

    name = "laptop"

    def __init__(self, home, config=""):
        self.home, self.config, self.timeline = home, parse_config(config), Timeline(config)
        self.events = []
        self.restart_sidecar()

    def restart_sidecar(self):
        self.relay = Relay(self)

    @contextmanager
    def outbox(self, agent):
        outbox = Outbox(self.home, Sender(Role.AGENT, agent))
        try:
            yield outbox
            while unshipped := outbox.oldest_unshipped():
                source, frames, offset = unshipped
                self.ship(agent, source, frames)
                outbox.confirm(offset)
            outbox.close()
        finally:
            outbox.abandon()

    def ship(self, agent, source, frames):
        for place, body in unframe(frames):
            self.publish(codec.decode(body), agent, source=source, first=place)

    def publish(self, event, agent, **id):
        self.events.append(event)
        assert self.timeline.send(Sender(Role.AGENT, agent), event, **id) is None

    def beat(self, event, agent):
        self.timeline.agent(agent, event)

    def inbox(self, agent):
        return inbox_of(self.timeline.world, agent).messages

    def run(self, id="s1"):
        """The run, once the sidecar has caught up."""
        self.relay.publish_notes()
        self.relay.follow_transcripts()
        self.relay.follow_transcripts()
        self.relay.mirror_inboxes()
        return self.timeline.get(Run, id)

    def wait(self, duration):
        def pulse():
            self.timeline.sidecar(self.name, SidecarAlive())
            self.relay.beat()

        self.timeline.wait(duration, pulse)


def fire(command, event, *, env=None, **fields):
    """Runs a hook command as a CLI does: through a shell, with the payload on its input."""
    payload = json.dumps({"session_id": "s1", "cwd": "/project", "hook_event_name": event, **fields})
    return subprocess.run(command, shell=True, input=payload, capture_output=True, text=True, env=env)


def command_in(settings, event="Stop"):
    return json.loads(settings.read_text())["hooks"][event][-1]["hooks"][0]["command"]
