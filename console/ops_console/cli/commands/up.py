import shlex

import click

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, say, warn
from ops_console.config import load_config
from ops_console.service.launching import NotReady, start_service


@click.command("up", epilog=examples("up", "up --at-boot"))
@click.option("--at-boot", is_flag=True, help="Also install a systemd user unit or a launchd agent.")
@json_option
def command(at_boot: bool, as_json: bool) -> None:
    """Start the watch in the background, and return when it is ready."""
    home = Home.find()
    config = load_config(home.config)  # A bad file is named here, not in the service's log.
    try:
        service = start_service(home)
    except (NotReady, OSError) as error:
        raise Failure(str(error)) from error
    if service.trouble:
        warn(f"Warning: {service.trouble}")
    if as_json:
        from ops_console.service.status import status_of

        print_json(status_of(home))
    else:
        say(f"Watching (pid {service.pid}). Home: {home.folder}. Metrics: {service.metrics_url or 'none'}")
    if at_boot:
        _install(home, config)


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
