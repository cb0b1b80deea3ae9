"""The commands that start, stop and show the watch's processes."""

import logging
import shlex
import signal

import click
import msgspec

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_details, print_json, say, warn
from ops_console.config import load_config
from ops_console.service.launching import NotReady, start_service, stop_service

_LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"


@click.command(epilog=examples("up", "up --at-boot"))
@click.option("--at-boot", is_flag=True, help="Also install a systemd user unit or a launchd agent.")
@json_option
def up(at_boot: bool, as_json: bool) -> None:
    """Start the watch in the background, and return when it is ready."""
    home = Home.find()
    config = load_config(home.config)  # A bad file is named here, not in the service's log.
    with Failure.instead_of(NotReady):
        service = start_service(home)
    if service.trouble:
        warn(f"Warning: {service.trouble}")
    if as_json:
        from ops_console.service.status import status_of

        print_json(status_of(home))
    else:
        say(f"Watching (pid {service.pid}). Home: {home.folder}. Metrics: {service.metrics_url or 'none'}")
    if at_boot:
        _install(home, config)


@click.command(epilog=examples("down"))
def down() -> None:
    """Stop the service and the local bus. Agents work on, and their events wait on disk."""
    say("The watch is off." if stop_service(Home.find()) else "The watch was not running.")


@click.command("status", epilog=examples("status", "status --json | jq -r .metrics_url"))
@json_option
def show_status(as_json: bool) -> None:
    """Say whether the watch is on. Exit status 1 if the service is not running."""
    from ops_console.service.status import status_of

    status = status_of(Home.find())
    print_details(msgspec.structs.asdict(status), as_json=as_json)
    if status.edits_not_in_force and not as_json:
        say("\nThe config file has edits that are not in force: run `ops-console config apply`.")
    if status.service_pid is None:
        if not as_json:
            say("\nThe service is not running: start it with `ops-console up`.")
        raise SystemExit(1)


@click.command("serve", epilog=examples("serve"))
def run_service() -> None:
    """Run the service in the foreground. `up` does the same in the background."""
    from ops_bus.server import ServerError
    from ops_console.kernel.memory import ArchiveError
    from ops_console.service.serving import AlreadyServing, serve

    logging.basicConfig(format=_LOG_FORMAT)
    logging.getLogger("ops_console").setLevel(logging.INFO)  # Libraries log URLs, which can hold secrets.
    home = Home.find()
    with Failure.instead_of(AlreadyServing, ServerError, ArchiveError, OSError):
        serve(home, load_config(home.config))


@click.command(epilog=examples("sidecar") + "\n  NATS_URL=tls://bus.example.com:4222 ops-console sidecar")
def sidecar() -> None:
    """Serve this host's agents from a shared bus, until interrupted.

    It ships what dead processes left, follows transcripts, and runs this host's sensors and workers.
    The service has one built in, so it is needed only on other hosts.
    """
    import asyncio

    from ops_agents.sidecar.running import run_sidecar
    from ops_bus.client.link import bus_url

    home = Home.find()
    config = load_config(home.config)
    logging.basicConfig(format=_LOG_FORMAT)
    click.echo(f"Sidecar for {home.folder}, on {bus_url(home, config) or 'its local bus'}", err=True)

    async def until_signalled() -> None:
        task = asyncio.create_task(run_sidecar(home, config))
        for order in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(order, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    asyncio.run(until_signalled())


def _install(home: Home, config: Config) -> None:
    from ops_console.service.at_boot import boot_file, variables_left_behind

    file = boot_file(home)
    if trouble := file.install():
        raise Failure(f"wrote {file.path}, but `{shlex.join(file.enable)}` failed: {trouble}")
    warn(f"Installed {file.path}. {file.advice}")
    if names := variables_left_behind(config):
        warn(
            f"Warning: at boot the service will not have {', '.join(names)} from this shell. "
            f"Put the values in {home.config}: under [bus] or [filing], or in the command's `env`."
        )
