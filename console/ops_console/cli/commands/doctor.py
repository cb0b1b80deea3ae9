"""`doctor` and `notify test`, which check that the watch works and can reach you."""

import asyncio

import click

from ops_bus.home import Home
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_rows, say
from ops_console.config import load_config


@click.command(epilog=examples("doctor", "doctor --prometheus http://127.0.0.1:9090"))
@click.option("--prometheus", metavar="URL", help="Also ask this Prometheus whether it scrapes the service.")
@json_option
def doctor(prometheus: str | None, as_json: bool) -> None:
    """Check the whole path from agent to scrape, and say how to mend it. Exit status 1 on a failure."""
    from ops_console.doctor import examine

    results = []
    for result in examine(Home.find(), prometheus):
        results.append(result)
        if not as_json:
            say(f"{result.verdict:<8} {result.check:<12} {result.found}")
        if result.remedy and not as_json:
            say(f"{'':<21} -> {result.remedy}")
    if as_json:
        print_json(results)
    if any(result.verdict == "failed" for result in results):
        raise SystemExit(1)


@click.group("notify", epilog=examples("notify test"))
def notices() -> None:
    """Check that notices reach you."""


@notices.command("test", epilog=examples("notify test", "notify test --json"))
@json_option
def test(as_json: bool) -> None:
    """Send a notice to each of notify.urls now, quiet hours or not. It needs no running service."""
    home = Home.find()
    config = load_config(home.config)
    if not config.notify.urls:
        raise Failure(f'nobody would be told: set urls = ["SERVICE://..."] under [notify] in {home.config}')
    results = [asyncio.run(_try(home, url, config.filing.timeout)) for url in config.notify.urls]
    print_rows(results, ("destination", "sent", "error"), as_json=as_json)
    if not all(result["sent"] for result in results):
        raise SystemExit(1)


async def _try(home: Home, url: str, timeout: float) -> dict[str, object]:
    from ops_console.destinations.contract import Undelivered
    from ops_console.destinations.programs import destination_name, notify

    error = None
    try:
        await notify(
            home, url, "ops-console: test", "Notices from the night watch arrive here.", "info", timeout
        )
    except Undelivered as failure:
        error = str(failure)
    return {"destination": destination_name(url), "sent": error is None, "error": error}
