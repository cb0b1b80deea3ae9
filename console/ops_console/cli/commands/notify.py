import asyncio

import click

from ops_bus.home import Home
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_rows
from ops_console.config import load_config
from ops_console.destinations.contract import Undelivered
from ops_console.destinations.programs import destination_name, notify


@click.group("notify", epilog=examples("notify test"))
def command() -> None:
    """Check that notices reach you."""


@command.command("test", epilog=examples("notify test", "notify test --json"))
@json_option
def test(as_json: bool) -> None:
    """Send a notice to each of notify.urls now, quiet hours or not. It needs no running service."""
    home = Home.find()
    config = load_config(home.config)
    if not config.notify.urls:
        raise Failure(f'nobody would be told: set urls = ["SERVICE://..."] under [notify] in {home.config}')
    results = [asyncio.run(_try(home, url, config.filing.timeout)) for url in config.notify.urls]
    print_rows(results, ("destination", "sent", "error"), as_json=as_json, empty="")
    if not all(result["sent"] for result in results):
        raise SystemExit(1)


async def _try(home: Home, url: str, timeout: float) -> dict[str, object]:
    error = None
    try:
        await notify(
            home, url, "ops-console: test", "Notices from the night watch arrive here.", "info", timeout
        )
    except Undelivered as failure:
        error = str(failure)
    return {"destination": destination_name(url), "sent": error is None, "error": error}
