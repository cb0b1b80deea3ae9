"""A night: one program, watched in one way, plays one script. `Shift` is a night in play."""

import json
import shlex
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.clis.programs import Program
from tests.clis.stage import PATIENCE, PROMPT
from tests.support.processes import eventually
from tests.support.watch import COMMAND

ATTACHED, WRAPPED, IMPORTED = "attached", "wrapped", "imported"
BOTH = "attached+wrapped"
SCRIPTED = "wrapped-script"  # The wrapper sees only a shell script.
JOB = "job"

LOST_AFTER = 15  # Seconds. Less, and a busy machine would lose legs that live.
CONFIG = f'[legs]\nheartbeat = "1s"\nlost_after = {LOST_AFTER}\nneeds_you_after = {LOST_AFTER}\n'

_reading = threading.Lock()


@dataclass(frozen=True)
class Night:
    program: Program
    way: str
    title: str
    steps: list
    state: str
    incidents: frozenset
    act: Callable  # Starts the program, and does what people do meanwhile.
    options: dict = field(default_factory=dict)  # For `Program.command`.
    live: bool = False  # It needs the service during the night.
    runs: int = 1
    compactions: int = 0
    spend_limit: float = 0  # US dollars.
    interrupted: bool = False  # At any moment, so one reply may be on its way.
    terms: dict = field(default_factory=dict)  # The wrapper's `check`, `retries` and `max_wait`.
    setbacks: tuple = ()  # The trouble of each try that another followed.
    gave_up: str = ""  # A part of why there was no further try.
    no_progress_after: int = 0
    resumes: int = 0  # By the operator.
    first: str = ""  # The state of the first of several runs, where that differs.
    has_own_watch: bool = False  # Its sidecar starts the program, and so must have the stage's environment.

    @property
    def name(self):
        return f"{self.program.name}/{self.way}/{self.title}"

    @property
    def agent(self):
        return self.name.replace("/", "-").replace("+", "-")

    def config(self, **more):
        """Its part of the watch's."""
        settings = {"spend_per_run": self.spend_limit, "legs.no_progress_after": self.no_progress_after}
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in (settings | more).items() if value]
        return "".join([f"[agents.{self.agent}]\n", *lines]) if lines else ""

    @property
    def is_wrapped(self):
        return self.way in (WRAPPED, BOTH, SCRIPTED, JOB)


def read(watch, *args):
    """A command's JSON. It runs in this process, which saves a Python's start but allows one at a time."""
    with _reading:
        return watch.json(*args)


class Shift:
    def __init__(self, night, stage, watch, *, is_watched):
        self.is_watched = is_watched  # The service runs during the night.
        self.night, self.stage, self.watch = night, stage, watch
        self.model = stage.model
        self.faults = []
        self.session = None  # The id of an imported run.
        stage.environment |= watch.home.environment()

    def play(self):
        try:
            if self.night.has_own_watch:
                self._start_watch()
            if self.night.way in (ATTACHED, BOTH):
                self.operator("attach", self.night.program.name, "--agent", self.night.agent)
            self.night.act(self)
            if self.night.way == IMPORTED:
                self._import()
        except Exception as error:
            self.faults.append(f"{type(error).__name__}: {error}"[:400])
            self.stage.kill()

    def close(self):
        if self.night.has_own_watch:
            self.watch.down()
        self.stage.close()

    def start(self, prompt=PROMPT, wrapper=(), **options):
        command = self.stage.command(prompt, **self.night.options | options)
        if self.night.way == SCRIPTED:
            script = self.stage.folder / "nightly.sh"
            script.write_text(f"echo Starting.\n{shlex.join(command)}\necho Finished.\n")
            command = ["sh", str(script)]
        if self.night.is_wrapped:
            terms = [f"--{name.replace('_', '-')}={value}" for name, value in self.night.terms.items()]
            command = [*COMMAND, "run", "--agent", self.night.agent, *terms, *wrapper, "--", *command]
        return self.stage.start(command)

    def operator(self, *args):
        ran = subprocess.run([*COMMAND, *args], env=self.stage.environment, capture_output=True, text=True)
        assert ran.returncode == 0, f"ops-console {args[0]} exited {ran.returncode}: {ran.stderr}"
        return ran.stdout

    def owns(self, run):
        return run["id"] == self.session or run["agent"] == self.night.agent

    def run(self, state="running"):
        """The run's id, once it is in this state."""
        ask = ("runs", "list", "--agent", self.night.agent, "--state", state)
        return self.wait_for(f"a run that is {state}", lambda: read(self.watch, *ask))[0]["id"]

    def wait_for(self, what, condition):
        def holds():
            return condition() or (self.stage.executions[-1].poll() is not None and "ended")

        found = eventually(holds, PATIENCE, pause=0.3)
        assert found != "ended", f"the program ended before {what}"
        return found

    def expect(self, holds, fault):
        if not holds:
            self.faults.append(fault)

    def _start_watch(self):
        night, stage = self.night, self.stage
        job = {"command": stage.command(**night.options), "cwd": str(stage.work), **night.terms}
        self.watch.configure(CONFIG + night.config(**job if night.way == JOB else {}))
        self.operator("up")

    def _import(self):
        self.session = self.stage.session()
        folder = self.stage.home / self.night.program.transcripts
        skipped = json.loads(self.operator("import", str(folder), "--json"))["skipped"]
        self.expect(not skipped, f"the import skipped {skipped} lines")
