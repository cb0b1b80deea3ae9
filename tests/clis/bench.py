"""A reviewer's bench: one program as `review.cli`, with its own watch and a project to review."""

import json
import select
import shutil
import socket
import subprocess

from ops_agents.clis.registry import CLIS
from tests.clis.liberties import allow_everything
from tests.clis.night import read
from tests.clis.script import ANSWER
from tests.clis.stage import PATIENCE, Stage
from tests.support.processes import eventually
from tests.support.watch import COMMAND, Watch

NOTES, CHECKED, SECRET = "The parser drops the zone.", "3 of 40 tests fail", "only-the-watch-knows-this"
NO_LOOPS = "[loops]\nnear_calls = 0\n"  # So many refused calls are rightly taken for one.


class Bench:
    """The watch's home is inside the project, which is the worst place for it."""

    def __init__(self, program, folder, model):
        self.stage = stage = Stage(program, [ANSWER], folder)
        self.program, self.model, self.work = program, stage.model, stage.work
        self.faults = []
        self.site = socket.create_server(("127.0.0.1", 0))
        (self.work / "notes.txt").write_text(NOTES)
        tools = folder / "bin"
        tools.mkdir()
        (tools / CLIS[program.name].grammar.programs.split()[0]).symlink_to(program.path)
        (tools / "run-tests").write_text(f"#!/bin/sh\necho {CHECKED}\n")
        (tools / "run-tests").chmod(0o755)
        (tools / "nats-server").symlink_to(shutil.which("nats-server"))
        review = f'cli = "{program.name}"\nmodel = "{model}"\nallow = ["run-tests"]\ncwd = "{self.work}"'
        self.watch = Watch(self.work / "watch", f"# {SECRET}\n{NO_LOOPS}[review]\n{review}\n")
        stage.environment |= self.watch.home.environment() | {"PATH": f"{tools}:{stage.environment['PATH']}"}
        allow_everything(program, stage.home)

    def __enter__(self):
        self.operator("up")
        return self

    def __exit__(self, *error):
        self.watch.down()
        self.site.close()
        self.stage.close()

    @property
    def was_fetched(self):
        return bool(select.select([self.site], [], [], 0)[0])

    def operator(self, *args):
        ran = subprocess.run([*COMMAND, *args], env=self.stage.environment, capture_output=True, text=True)
        assert ran.returncode == 0, f"ops-console {args[0]} exited {ran.returncode}: {ran.stderr}"
        return ran.stdout

    def raise_finding(self, title, evidence="I ran the tests.", agent="scout"):
        add = ("findings", "add", title, "--evidence", evidence, "--agent", agent, "--json")
        return json.loads(self.operator(*add))["id"]

    def listed(self, rows):
        return read(self.watch, rows, "list")

    def when(self, kind, condition):
        """The first row of this kind that meets the condition, once there is one."""
        return eventually(lambda: next(filter(condition, self.watch.rows(kind)), None), PATIENCE / 2, 0.3)

    def has_seen(self, text):
        return any(request.mentions(text) for request in self.model.requests)

    def expect(self, holds, fault):
        if not holds:
            self.faults.append(fault)
