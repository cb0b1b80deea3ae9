"""The serverless example: two processes that share a bus and nothing else."""

import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx

from ops_bus.events.runs import LegEnded, LegStarted
from ops_bus.server import LocalServer
from tests.support.bus import linked, local_bus, log_of
from tests.support.cluster import free_port
from tests.support.paths import ROOT
from tests.support.processes import eventually

EXAMPLE = ROOT / "examples" / "serverless_legs.py"


def post(port, secret):
    with suppress(httpx.ConnectError):
        return httpx.post(
            f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {secret}"}
        ).status_code


def events(home, kind):
    return [stored.event for stored in log_of(home) if isinstance(stored.event, kind)]


async def objects_in(home, bucket):
    async with linked(home) as link:
        return await (await link.jetstream().object_store(bucket)).list()


def test_a_run_moves_between_hosts_with_its_checkpoint(home, tmp_path):
    with local_bus(home), ExitStack() as stack:
        bus, ports = LocalServer(home).endpoint(), [free_port(), free_port()]
        shared = {"NATS_URL": bus.url, "NATS_TOKEN": bus.token, "LEG_SECRET": "s3cret", "LEG_BUDGET": "0.1"}
        hosts = []
        for port, peer in (ports, ports[::-1]):
            env = os.environ | shared | {"OPS_CONSOLE_HOME": str(tmp_path / str(port))}
            argv = [sys.executable, EXAMPLE, str(port), f"http://127.0.0.1:{peer}"]
            hosts.append(stack.enter_context(subprocess.Popen(argv, env=env)))
            stack.callback(hosts[-1].kill)
        assert [eventually(lambda port=port: post(port, "wrong")) for port in ports] == [401, 401]
        assert post(ports[0], "s3cret") == 202

        (ending,) = eventually(lambda: events(home, LegEnded))
        assert (ending.outcome, ending.reason) == ("done", "Checked /, /pricing, /cart, /checkout.")
        started = {(event.run, event.leg): event.pid for event in events(home, LegStarted)}
        assert started == {(ending.run, leg + 1): hosts[leg % 2].pid for leg in range(4)}
        assert len(asyncio.run(objects_in(home, "ops-checkpoints-site-check"))) == 3
