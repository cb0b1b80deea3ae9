"""The commands that start, stop and show the watch, and check that it works and can reach you."""

import logging
import signal

import click

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.masking.logs import log_to_stderr
from ops_console.cli.errors import Failure
from ops_console.cli.options import command, epilog, group, wants_json
from ops_console.cli.output import print_details, print_rows, say, say_json, warn
from ops_console.config import load_config
from ops_console.health import AlreadyServing, find_service, is_record_lost
from ops_console.service.launching import NotReady, start_service, stop_service

_LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"


@command("up", "up", "up --at-boot")
@click.option(
    "--at-boot",
    is_flag=True,
    help="Install a systemd user unit or a launchd agent. It will not have your shell's variables.",
)
def up(at_boot: bool) -> None:
    """Start the watch in the background, and return when it is ready."""
    home = Home.find()
    config = load_config(home.config)  # A bad file is named here, not in the service's log.
    if is_record_lost(home) and not find_service(home):
        warn(f"Warning: {home.database} is gone, so only what the stream has comes back; see `backup`.")
    refusal = _hand_to_system(home, config, install=at_boot)
    with Failure.instead_of(NotReady):
        service = start_service(home)
    if service.trouble:
        warn(f"Warning: {service.trouble}")
    if service.is_checking_policy:
        warn(f"The edits to {home.config} come into force once a replay has checked them.")
    say(f"Watching (pid {service.pid}). Home: {home.folder}. Metrics: {service.metrics_url or 'none'}")
    if wants_json():
        from ops_console.service.status import status_of

        say_json(status_of(home))
    if refusal and at_boot:
        raise Failure(f"the watch is on, but the system does not run it: {refusal}")
    if refusal:
        warn(f"Warning: the system does not run it: {refusal}")


@command("down", "down", json=False)
def down() -> None:
    """Stop the service and the local bus. Agents work on, and their events wait on disk."""
    from ops_console.service.at_boot import BootError, boot_file

    home = Home.find()
    file, was_running = boot_file(home), find_service(home) is not None
    if file.path.exists():  # First, or the system may start it again.
        try:
            file.stop()
        except (BootError, OSError) as error:
            warn(f"Warning: {error}")
    say("The watch is off." if stop_service(home) or was_running else "The watch was not running.")
    if file.path.exists():
        say(f"It starts again at the next {file.occasion}, unless you remove {file.path}.")


@command("status", "status", "status --json | jq -r .metrics_url")
def show_status() -> None:
    """Say whether the watch is on, and exit 1 if it is not.

    JSON keys: home, watching, service_pid, server_pid, bus_url, metrics_url, otlp_url, leader, events,
    rejected_events, edits_not_in_force, troubles.
    """
    from ops_console.queries.watch import how_to_apply
    from ops_console.service.status import status_of

    status = status_of(Home.find())
    print_details(status)
    if edits := status["edits_not_in_force"]:
        say(f"\nThe config file has edits that are not in force: {how_to_apply(edits)}.")
    if status["service_pid"] is None:
        say("\nThe service is not running: start it with `ops-console up`.")
    if not status["watching"]:
        raise SystemExit(1)


@command("serve", "serve", json=False)
@click.option("--take-over", is_flag=True, help="First stop a service that is running for this home.")
def run_service(take_over: bool) -> None:
    """Run the service in the foreground. `up` does the same in the background."""
    from ops_bus.server import ServerError
    from ops_console.backup.copies import BadBackup
    from ops_console.service.serving import serve

    log_to_stderr(_LOG_FORMAT)
    logging.getLogger("ops_console").setLevel(logging.INFO)  # Libraries log URLs, which can hold secrets.
    home = Home.find()
    with Failure.instead_of(AlreadyServing, BadBackup, ServerError, OSError):
        config = load_config(home.config)
        if take_over and find_service(home):
            stop_service(home)
        serve(home, config)


@click.command(epilog=epilog("sidecar") + "\n  NATS_URL=tls://bus.example.com:4222 ops-console sidecar")
def sidecar() -> None:
    """Connect this host's agents to a shared bus, until interrupted.

    The service has a sidecar built in, so only other hosts need this.
    """
    import asyncio

    from ops_agents.sidecar import run_sidecar
    from ops_bus.client.link import bus_url

    home = Home.find()
    config = load_config(home.config)
    log_to_stderr(_LOG_FORMAT)
    click.echo(f"Sidecar for {home.folder}, on {bus_url(home, config) or 'its local bus'}", err=True)

    async def until_signalled() -> None:
        task = asyncio.create_task(run_sidecar(home, config))
        for order in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(order, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    asyncio.run(until_signalled())


def _hand_to_system(home: Home, config: Config, *, install: bool) -> str:
    """Has the system run the service, if it is set up to. Returns why it would not, or nothing."""
    from ops_console.service.at_boot import BootError, boot_file

    file = boot_file(home)
    try:
        if install:
            file.install()
        if file.is_installed:
            file.start()
    except (BootError, OSError) as error:
        return str(error)
    if install:
        warn(f"Installed {file.path}. The service starts at each {file.occasion}.")
        _name_variables_left_behind(home, config)
    return ""


def _name_variables_left_behind(home: Home, config: Config) -> None:
    from ops_console.service.at_boot import variables_left_behind

    if names := variables_left_behind(config):
        warn(
            f"Warning: at boot the service will not have {', '.join(names)} from this shell. "
            f"Put the values in {home.config}: under [bus] or [filing], or in the command's `env`."
        )


@command("doctor", "doctor", "doctor --prometheus http://127.0.0.1:9090")
@click.option("--prometheus", metavar="URL", help="Also ask this Prometheus whether it scrapes the service.")
def doctor(prometheus: str | None) -> None:
    """Check the setup, and say how to fix each fault.

    Exits 1 on a failure, but not on a warning.
    """
    from ops_console.doctor import examine

    results = []
    for result in examine(Home.find(), prometheus):
        results.append(result)
        say(f"{result.verdict:<8} {result.check:<12} {result.found}")
        if result.remedy:
            say(f"{'':<21} -> {result.remedy}")
    say_json(results)
    if any(result.verdict == "failed" for result in results):
        raise SystemExit(1)


@group("notify", "notify test")
def notices() -> None:
    """Check that notices reach you."""


@notices.subcommand("test", "notify test", "notify test --json")
def test() -> None:
    """Send a notice to each of `notify.urls` now, even in quiet hours. Exits 1 if any fails."""
    home = Home.find()
    config = load_config(home.config)
    if not config.notify.urls:
        raise Failure(f'nobody would be told: set urls = ["SERVICE://..."] under [notify] in {home.config}')
    results = [_try(home, url, config.filing.timeout) for url in config.notify.urls]
    print_rows(results, ("destination", "sent", "error"))
    if not all(result["sent"] for result in results):
        raise SystemExit(1)


def _try(home: Home, url: str, timeout: float) -> dict[str, object]:
    import asyncio

    from ops_console.destinations.contract import Undelivered
    from ops_console.destinations.programs import destination_name, notify

    title, body, error = "ops-console: test", "Notices from the night watch arrive here.", None
    try:
        asyncio.run(notify(home, url, title, body, "info", timeout))
    except Undelivered as failure:
        error = str(failure)
    return {"destination": destination_name(url), "sent": error is None, "error": error}
