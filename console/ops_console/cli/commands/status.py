import click
import msgspec

from ops_bus.home import Home
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_details, say


@click.command("status", epilog=examples("status", "status --json | jq -r .metrics_url"))
@json_option
def command(as_json: bool) -> None:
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
