"""One program with a home, a work folder and a model server of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.clis import sandbox
from tests.clis.model import Model
from tests.clis.script import Limit, Reply
from tests.clis.terminal import Terminal

PROMPT = "Fix the failing tests."
PATIENCE = 300  # Seconds. Only a night that goes wrong waits so long.
_SESSION = re.compile(r'"(?:session_id|sessionId|sessionID|thread_id)": ?"([^"]+)"')


class Stage:
    def __init__(self, program, steps, folder):
        assert sandbox.is_offline(), "an agent program runs only where there is no network"
        self.program, self.folder = program, folder
        self.home, self.work, self.tmp = (folder / name for name in ("home", "shop", "tmp"))
        for each in (self.home, self.work, self.tmp):
            each.mkdir(parents=True)
        self.model = Model(program, steps)
        self.executions = []
        tools = [Path(sys.executable).parent, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PATH": os.pathsep.join(map(str, tools)),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "NODE_COMPILE_CACHE": str(sandbox.FOLDER / "compiled"),
        } | program.set_up(self.home, self.work, self.model.url)
        if any(isinstance(step, Reply) and step.context for step in steps):
            program.expect_compaction(self.home)
        if any(isinstance(step, Limit) for step in steps):
            program.subscribe(self.environment)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.kill()
        self.model.close()
        (self.folder / "truth.json").write_text(json.dumps(self.model.truth()) + "\n")
        bodies = (json.dumps(request.body) + "\n" for request in self.model.requests)
        (self.folder / "requests.jsonl").write_text("".join(bodies))

    def log_hooks(self):
        """Has every hook's payload written to `hooks.jsonl`."""
        self.program.add_hook(self.home, f'printf "%s\\n" "$(cat)" >> {self.folder}/hooks.jsonl')

    def command(self, prompt=PROMPT, extra=(), **options):
        return [str(self.program.path), *self.program.command(prompt, **options), *extra]

    def start(self, command):
        with self._output("stdout").open("w") as out, self._output("stderr").open("w") as err:
            return self._spawn(command, self.environment, subprocess.DEVNULL, out, err)

    def start_on_terminal(self, command):
        self.terminal = Terminal(self._output("stdout"))
        with self.terminal.device as device:
            environment = self.environment | {"TERM": "xterm-256color"}
            return self._spawn(["setsid", "--ctty", *command], environment, device, device, device, False)

    def _output(self, name):
        """That of a second execution is `stdout.2`."""
        return self.folder / (f"{name}.{len(self.executions) + 1}" if self.executions else name)

    def _spawn(self, command, environment, stdin, stdout, stderr, new_session=True):
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        process = subprocess.Popen(
            command, cwd=self.work, env=environment, start_new_session=new_session, **streams
        )
        self.executions.append(process)
        return process

    def session(self):
        """The id that the first execution printed."""
        return _SESSION.search((self.folder / "stdout").read_text())[1]

    def processes(self):
        """All that this stage started, down to daemons: no other process has its temporary folder."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.tmp):
                    found.append(process)
        return found

    def kill(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for execution in self.executions:
            execution.wait()
