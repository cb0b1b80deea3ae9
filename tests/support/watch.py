"""`Watch`: a real service with a real nats-server, and the command line to drive it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from ops_bus.home import HOME_VARIABLE, Home
from ops_console.service.launching import start_service, stop_service
from ops_console.store.record import Record
from tests.support.commands import cli

COMMAND = [sys.executable, "-m", "ops_console"]
FREE_PORT = '[metrics]\nlisten = "127.0.0.1:0"\n'
QUICK = '[legs]\nheartbeat = "0.6s"\nlost_after = "4s"\nhandoff_within = "20s"\n'


class Watch:
    def __init__(self, folder, config=QUICK):
        folder.mkdir(parents=True, exist_ok=True)
        self.home = Home.at(folder)
        self.configure(config)

    @property
    def environment(self):
        return os.environ | self.home.environment()

    def configure(self, config):
        self.home.config.write_text(config if "[metrics]" in config else f"{config}\n{FREE_PORT}")

    def up(self):
        return start_service(self.home)

    def down(self):
        stop_service(self.home)

    def cli(self, *args, **options):
        return cli(*args, env={HOME_VARIABLE: str(self.home.folder)}, **options)

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def spawn(self, *args, **options):
        """`ops-console ARGS` as a process of its own."""
        return subprocess.Popen([*COMMAND, *map(str, args)], env=self.environment, **options)

    def rows(self, kind, **filters):
        with Record.at(self.home.database) as record:
            return list(record.rows(kind, **filters))

    def get(self, kind, row_id):
        with Record.at(self.home.database) as record:
            return record.get(kind, row_id)


@contextmanager
def watching(folder, config=QUICK):
    watch = Watch(folder, config)
    try:
        watch.up()
        yield watch
    finally:
        watch.down()
