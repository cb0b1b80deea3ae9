import click

from ops_bus.home import Home
from ops_console.cli.options import examples
from ops_console.config import load_config


@click.command(
    "sidecar", epilog=examples("sidecar") + "\n  NATS_URL=tls://bus.example.com:4222 ops-console sidecar"
)
def command() -> None:
    """Serve this host's agents from a shared bus, until interrupted.

    It ships what dead processes left, follows transcripts, and runs this host's sensors and workers.
    The service has one built in, so it is needed only on other hosts.
    """
    import asyncio
    import logging
    import signal

    from ops_agents.sidecar.running import run_sidecar
    from ops_bus.client.address import bus_url

    home = Home.find()
    config = load_config(home.config)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    click.echo(f"Sidecar for {home.folder}, on {bus_url(home, config) or 'its local bus'}", err=True)

    async def until_signalled() -> None:
        sidecar = asyncio.create_task(run_sidecar(home, config))
        for order in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(order, sidecar.cancel)
        await asyncio.wait([sidecar])
        if not sidecar.cancelled():
            sidecar.result()

    asyncio.run(until_signalled())
