"""A service and another host, joined only by a cluster with the shipped permissions."""

import asyncio

from ops_bus.client.jetstream import get_object, put_object
from ops_bus.subjects import Role, Sender
from tests.support.bus import linked
from tests.support.cluster import Cluster
from tests.support.processes import eventually
from tests.support.watch import QUICK, Watch, watching


def test_a_confined_host_reports_through_its_sidecar_and_gets_a_bucket(tmp_path):
    with (
        Cluster(tmp_path / "bus") as cluster,
        watching(tmp_path / "console", QUICK + cluster.toml()) as watch,
    ):
        remote = Watch(tmp_path / "web-1")
        remote.cli("emit", "--agent", "writer", stdin='{"type": "finding", "title": "Written while cut off"}')
        remote.configure(QUICK + cluster.toml("web-1"))
        with remote.spawn("sidecar") as sidecar:
            try:
                (finding,) = eventually(lambda: watch.json("findings", "list"))
            finally:
                sidecar.terminate()
        assert (finding["agent"], finding["title"]) == ("writer", "Written while cut off")

        async def save_and_load():
            async with linked(remote.home, cluster.config("web-1"), Sender(Role.AGENT, "writer")) as link:
                await put_object(link, "writer", "run-1", b"checkpoint")
                return await get_object(link, "writer", "run-1")

        assert asyncio.run(save_and_load()) == b"checkpoint"
        logs = "".join(path.read_text() for path in watch.home.folder.rglob("*.log"))
        assert cluster.passwords["console"] not in logs + watch.cli("status", "--json").stdout
