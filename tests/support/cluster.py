"""Three real nats-servers on loopback, run from the shipped config with TLS and its users."""

import asyncio
import json
import os
import secrets
import socket
import subprocess
from contextlib import contextmanager, suppress

from ops_bus.client.jetstream import ensure_stream
from ops_bus.client.link import LINK_ERRORS
from ops_bus.config.file import parse_config
from ops_bus.home import Home
from ops_bus.server import checked_program
from ops_bus.subjects import STREAM
from tests.support.bus import linked
from tests.support.paths import ROOT
from tests.support.processes import eventually, running

SHIPPED = ROOT / "config/nats/server.conf"
USERS = ("console", "site-check", "web-1")
NODES = ("bus1", "bus2", "bus3")


def free_port():
    """One below the kernel's range, so that no outgoing connection takes it while its server is down."""
    while True:
        port = 10_000 + secrets.randbelow(9_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def make_certificate(folder):
    """A self-signed certificate for loopback, as node.pem and node-key.pem, and again as ca.pem."""
    folder.mkdir(parents=True)
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=bus -keyout node-key.pem -out node.pem"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=folder, check=True, capture_output=True)
    (folder / "ca.pem").symlink_to("node.pem")


@contextmanager
def single_server(folder, settings, program=None, **options):
    """One server with these lines of config. Yields its address."""
    address, log = f"127.0.0.1:{free_port()}", folder / "nats.log"
    (folder / "nats.conf").write_text(f'listen: "{address}"\n{settings}')
    log.unlink(missing_ok=True)
    with running([program or checked_program(), "-c", "nats.conf", "-l", log], cwd=folder, **options):
        eventually(lambda: log.exists() and "Server is ready" in log.read_text(), pause=0.01)
        yield address


class Cluster:
    """`with Cluster(folder) as cluster:` returns once the stream has its three replicas."""

    def __init__(self, folder):
        self.folder = folder
        self.home = Home.at(folder / "home")
        self.passwords = {user: f"p{secrets.token_hex(12)}" for user in USERS}
        self.ports = {node: free_port() for node in NODES}
        self.processes = {}
        self._route_ports = {node: free_port() for node in NODES}

    def __enter__(self):
        make_certificate(self.folder / "tls")
        try:
            for node in NODES:
                self.start(node)
            self.leader()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in list(self.processes):
            self.kill(node)

    @property
    def url(self):
        return ",".join(f"tls://127.0.0.1:{port}" for port in self.ports.values())

    def toml(self, user="console"):
        """The [bus] table of a host that signs in as `user`."""
        settings = {"url": self.url, "user": user, "password": self.passwords[user], "host": user}
        settings |= {"ca": str(self.folder / "tls/ca.pem"), "replicas": 3, "max_megabytes": 64}
        return "[bus]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())

    def config(self, user="console"):
        return parse_config(self.toml(user))

    def start(self, node):
        folder = self.folder / node
        if not folder.exists():
            folder.mkdir()
            (folder / "tls").symlink_to(self.folder / "tls")
        routes = [f"nats://127.0.0.1:{port}" for other, port in self._route_ports.items() if other != node]
        settings = {
            "NODE_NAME": node,
            "NODE_LISTEN": f"127.0.0.1:{self.ports[node]}",
            "NODE_CLUSTER_LISTEN": f"127.0.0.1:{self._route_ports[node]}",
            "NODE_ROUTES": routes,
            **{f"{user.upper().replace('-', '_')}_PASSWORD": self.passwords[user] for user in USERS},
        }
        self.processes[node] = subprocess.Popen(
            [checked_program(), "--config", SHIPPED, "--log", "server.log"],
            cwd=folder,
            env=os.environ | {name: json.dumps(value) for name, value in settings.items()},
        )

    def kill(self, node):
        process = self.processes.pop(node)
        process.kill()
        process.wait()

    def leader(self):
        """The node that leads the stream, once one does."""

        async def ask():
            with suppress(*LINK_ERRORS):
                async with asyncio.timeout(2), linked(self.home, self.config()) as link:
                    await ensure_stream(link, self.config())
                    leader = (await link.jsm().stream_info(STREAM)).cluster.leader
                    return leader if leader in self.processes else None

        return eventually(lambda: asyncio.run(ask()), seconds=90)
