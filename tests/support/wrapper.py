"""Real legs and wrappers whose reports go to a list instead of a bus."""

import json
import shlex
import sys
from pathlib import Path

from ops_agents import testing
from ops_agents.legs.context import LegContext
from ops_agents.wrapper import Plan, run_command
from ops_bus.home import Home
from ops_console.rules.runs.rows import Run
from tests.support.paths import PROGRAMS
from tests.support.recordings import STORES
from tests.support.timeline import Timeline


def wrap(argv, run_id=None, strict=False, **terms):
    return run_command(Plan(argv=tuple(argv), **terms), run_id, strict=strict)


def overheard(monkeypatch):
    seen = testing.Seen()
    monkeypatch.setattr(LegContext, "connect", lambda self, agent: testing._Connection(seen))
    return seen


class Replay:
    """The wrapper around a program that replays a real CLI, and the rules' verdict on what it reported."""

    def __init__(self, folder, monkeypatch, config=""):
        self.folder, self.seen = folder, overheard(monkeypatch)
        self.user, self._config = folder / "user", config
        Home.find().config.write_text(config)
        monkeypatch.setenv("PLAY", str(folder))
        monkeypatch.setenv("HOME", str(self.user))
        monkeypatch.chdir(folder)

    def play(self, words, *acts, script=False, **options):
        """One act for each execution. Returns the arguments of each."""
        program, *rest = words.split() if isinstance(words, str) else words
        fake = self.folder / Path(program).name
        if not fake.exists():
            fake.symlink_to(PROGRAMS / "fake_cli.py")
        (self.folder / "acts.json").write_text(json.dumps(acts))
        argv = [sys.executable, "-S", str(fake), *rest]
        argv = ["sh", "-c", f"{shlex.join(argv)}; true"] if script else argv
        self.status = wrap(argv, agent="fixer", **options)
        return [json.loads(line) for line in (self.folder / "calls.jsonl").read_text().splitlines()]

    def night(self, recorded, *, transcripts=True, script=False):
        (execution,) = recorded.executions
        act = [*(self.writing(recorded) if transcripts else ()), recorded.stdout(), execution["status"]]
        # A CLI inside a script is found among the processes, so it must live until it has been.
        self.play(execution["argv"], [1.0, *act] if script else act, script=script)

    def writing(self, recorded):
        """The steps that write its transcripts."""
        store = self.user / STORES[recorded.cli]
        here = (
            (store / path, text.replace("/night/shop", str(self.folder)))
            for path, text in recorded.transcripts.items()
        )
        return [[str(path), text] for path, text in here]

    @property
    def timeline(self):
        timeline = Timeline(self._config)
        assert timeline.agent("fixer", *self.seen.events) is None
        return timeline

    @property
    def run(self):
        return self.timeline.get(Run, self.seen.events[-1].run)
