import time
from datetime import datetime
from pathlib import Path

import click

from ops_bus.home import Home
from ops_bus.times import Duration
from ops_console.cli.errors import Failure
from ops_console.cli.options import Parsed, examples, json_option
from ops_console.cli.output import print_json
from ops_console.config import load_config


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        pass
    try:
        return time.time() - Duration.parse(text)
    except ValueError:
        raise ValueError(f"{text!r} is neither a date such as 2026-12-01 nor an age such as 30d") from None


@click.command(
    "replay",
    epilog=examples("replay --config new.toml", "replay --config new.toml --since 30d", "replay --json"),
)
@click.option(
    "--config",
    "path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config to try. By default this home's, which shows what an upgrade changes.",
)
@click.option("--since", type=Parsed("date or age", _moment), help="Report only what happened since then.")
@json_option
def command(path: Path | None, since: float | None, as_json: bool) -> None:
    """Try a config on the recorded history, and list the incidents kept, gained and lost.

    Changes nothing. Exits 1 if an incident labelled real would be lost or can no longer be judged.
    """
    from ops_console.cli.replaying import danger_of, diff_data, print_diff, progress_bar
    from ops_console.replay.running import try_config

    home = Home.find()
    config = load_config(path or home.config)
    with progress_bar() as advance:
        diff = try_config(home, config, since=since, on_progress=advance)
    if as_json:
        print_json(diff_data(diff))
    else:
        print_diff(diff, with_kept=True)
    if diff.endangered:
        raise Failure(danger_of(diff))
