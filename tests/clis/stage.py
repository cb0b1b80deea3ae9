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
from tests.clis.programs import merge_json

PROMPT = "Fix the failing tests."
PATIENCE = 240  # Seconds. Only a night that goes wrong waits so long.
_SESSION = re.compile(r'"(?:session_id|sessionId|sessionID|thread_id)": ?"([^"]+)"')


class Stage:
    def __init__(self, program, steps, folder):
        assert sandbox.is_offline(), "an agent program runs only where there is no network"
        self.program, self.folder = program, folder
        self.home, self.work, self.tmp = (folder / name for name in ("home", "work", "tmp"))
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

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self.model.close()
        (self.folder / "truth.json").write_text(json.dumps(self.model.truth(), indent=1) + "\n")
        bodies = (json.dumps(request.body) + "\n" for request in self.model.requests)
        (self.folder / "requests.jsonl").write_text("".join(bodies))

    def log_hooks(self):
        """Has every hook's payload written to `hooks.jsonl`."""
        if events := self.program.hook_events:
            hook = {"type": "command", "command": f"{Path(__file__).with_name('log_hook.sh')} {self.folder}"}
            hooks = {event: [{"hooks": [hook]}] for event in events}
            merge_json(self.home / self.program.hook_file, {"hooks": hooks})

    def command(self, prompt=PROMPT, **options):
        return [str(self.program.path), *self.program.command(prompt, **options)]

    def start(self, command):
        """Its output goes to `stdout` and `stderr`; that of a second execution to `stdout.2`, and so on."""
        suffix = f".{len(self.executions) + 1}" if self.executions else ""
        with (
            (self.folder / f"stdout{suffix}").open("w") as out,
            (self.folder / f"stderr{suffix}").open("w") as err,
        ):
            process = subprocess.Popen(
                command,
                cwd=self.work,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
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
