import click

from ops_bus.home import Home
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, say


@click.command("doctor", epilog=examples("doctor", "doctor --prometheus http://127.0.0.1:9090"))
@click.option("--prometheus", metavar="URL", help="Also ask this Prometheus whether it scrapes the service.")
@json_option
def command(prometheus: str | None, as_json: bool) -> None:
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
