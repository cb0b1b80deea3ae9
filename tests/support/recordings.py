"""What the real agent programs printed, wrote and told their hooks. `make recordings` makes them anew."""

import json
import re
import shutil
from pathlib import Path

from ops_bus.events.turns import Tokens
from tests.support.paths import ROOT

RECORDINGS = ROOT / "tests" / "recordings"
# Where each program keeps its transcripts, in the user's home.
STORES = {"claude-code": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp"}

_SESSION = re.compile(r'"(?:session_id|sessionID|thread_id)": ?"([^"]+)"')


class Recorded:
    def __init__(self, cli, night):
        self.cli, self.folder = cli, RECORDINGS / cli / night
        self.executions = json.loads((self.folder / "executions.json").read_text())
        truth = json.loads((self.folder / "truth.json").read_text())
        self.turns, self.tokens = truth["turns"] + truth["subagent_turns"], Tokens(**truth["tokens"])

    @property
    def hooks(self):
        return [json.loads(line) for line in (self.folder / "hooks.jsonl").read_text().splitlines()]

    @property
    def session(self):
        return self.hooks[0]["session_id"]

    @property
    def transcripts(self):
        """By their paths in the program's store."""
        store = self.folder / "transcripts"
        return {file.relative_to(store): file.read_text() for file in sorted(store.rglob("*.jsonl"))}

    def copy_transcripts(self, to):
        return Path(shutil.copytree(self.folder / "transcripts", to))

    def stdout(self, execution=1):
        return (self.folder / ("stdout" if execution == 1 else f"stdout.{execution}")).read_text()

    def stream(self, execution=1, session=None):
        """Its records, perhaps as those of another session."""
        text = self.stdout(execution)
        text = text.replace(_SESSION.search(text)[1], session) if session else text
        return [json.loads(line) for line in text.splitlines()]
