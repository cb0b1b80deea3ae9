"""Reads an agent's inbox from the file in which the sidecar or the wrapper last mirrored it."""

import os
import sys

from ops_agents.hooks.spool import DELIVERED, INBOXES, Spool

DEFAULT_MAX_NUDGES = 5  # As in the config, which takes too long to read.
_MAX_AT_ONCE = 2  # Two of the longest fit the 10,000 characters that Claude Code takes. The rest waits.
_PROGRAM = "ops-console"
_HOW_TO_ANSWER = {
    "challenge": "ops-console challenges answer {about} --agent {agent} --defend TEXT (or --concede)",
    "answer": "ops-console challenges accept {about} --agent {agent} (or press {about} TEXT)",
}


class MirroredInbox:
    """An agent's pending messages and its limit of nudges. `taken` has the ids of those passed on."""

    def __init__(self, spool: Spool, agent: str) -> None:
        self._spool = spool
        self._agent = agent
        mirror = spool.read(INBOXES, agent)
        messages, limit = mirror.get("messages"), mirror.get("max_nudges")
        self._messages = list(filter(_is_whole, messages)) if isinstance(messages, list) else []
        self.max_nudges = limit if isinstance(limit, int) else DEFAULT_MAX_NUDGES
        environment = mirror.get("environment")
        self._environment = environment if isinstance(environment, dict) else {}
        self.taken: list[str] = []

    def take(self, run: str, leg: int, *, stops: bool) -> list[tuple[str, str]]:
        """Kind and text of this leg's stops, or its other messages. Each goes to one hook of one session."""
        taken: list[tuple[str, str]] = []
        for message in self._messages:
            is_ours = message.get("run", "") in ("", run) and message.get("leg", 0) in (0, leg)
            wanted = is_ours and (message["kind"] == "stop") == stops and len(taken) < _MAX_AT_ONCE
            if wanted and self._spool.mark(DELIVERED, message["id"]):
                taken.append((message["kind"], self._text_of(message)))
                self.taken.append(message["id"])
        return taken

    def _text_of(self, message: dict[str, str]) -> str:
        text, command = message["text"], _HOW_TO_ANSWER.get(message["kind"])
        if command and (about := message.get("about")):
            text += f"\nThe command for that: {command.format(about=about, agent=self._agent)}"
        if (command or message["kind"] == "review") and (program := self._program()) != _PROGRAM:
            text += f"\nIn place of `{_PROGRAM}`, run: {program}"
        return text

    def _program(self) -> str:
        """The command for ops-console in a session that may lack it on its PATH, or lack this home."""
        import shlex
        import shutil

        lacking = {name: value for name, value in self._environment.items() if os.environ.get(name) != value}
        words = [_PROGRAM] if shutil.which(_PROGRAM) else [sys.executable, "-P", "-m", "ops_console"]
        variables = [f"{name}={value}" for name, value in lacking.items()]
        return shlex.join(["env", *variables, *words] if variables else words)


def _is_whole(message: object) -> bool:
    return isinstance(message, dict) and all(
        isinstance(message.get(key), str) for key in ("id", "kind", "text")
    )
