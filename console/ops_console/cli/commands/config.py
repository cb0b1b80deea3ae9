"""`config`: writing, checking and applying the config file."""

import shutil
from pathlib import Path

import click

from ops_bus.client.link import is_shared
from ops_bus.config.file import example_config
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.cli.access import read, write
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_result, progress_bar, say, warn
from ops_console.config import load_config
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.watch import edits_not_in_force, policy_event

command = click.Group(
    "config",
    help="Write, check and apply config.toml.",
    epilog=examples("config init", "config check", "config apply"),
)


@command.command(epilog=examples("config init"))
def init() -> None:
    """Write a config file with every setting and its default, commented out."""
    path = Home.find().config
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise Failure(f"{path} exists already, and is left as it is") from None
    path.write_text(example_config())
    say(f"Wrote {path}")


@command.command(epilog=examples("config check", "config check new.toml"))
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def check(file: Path | None, as_json: bool) -> None:
    """Validate the config file, and list what differs from the policy in force."""
    path = file or Home.find().config
    with read() as record:
        edits = edits_not_in_force(_read_with_cautions(path), record)
    if as_json:
        print_json({"file": str(path), "edits_not_in_force": edits})
        return
    say(f"{path} is valid." if path.exists() else f"There is no {path}, so the defaults apply.")
    for edit in edits:
        say(f"  not in force: {edit}")


@command.command(epilog=examples("config apply", "config apply --force"))
@click.option("--force", is_flag=True, help="Apply it even if incidents labelled real would be lost.")
@json_option
def apply(force: bool, as_json: bool) -> None:
    """Replay the record under the config file, show the difference, and put the file in force."""
    from ops_console.cli.commands.replay import danger_of, diff_view, print_diff
    from ops_console.replay.running import check_policy

    home = Home.find()
    config = _read_with_cautions(home.config)
    with read() as record:
        edits = edits_not_in_force(config, record)
        knows_policy = record.get(Policy, "policy") is not None
    if is_shared(config) and not (knows_policy or force):
        raise Failure(
            "not applied: this would replace the policy of every host on the bus, and this home has no "
            "record to check it against. Apply it where a service runs, or run `ops-console up` first."
        )
    diff = None
    if edits or not knows_policy:
        with progress_bar("Replaying") as advance:
            diff = check_policy(home, config, on_progress=advance)
    if diff and not as_json:
        for edit in edits:
            say(edit)
        print_diff(diff)
    danger = danger_of(diff) if diff and not force else ""
    applied = not danger and write(policy_event(config))
    if as_json:
        print_json({"applied": applied, "edits": edits, "replay": diff_view(diff) if diff else None})
    elif applied:
        say(f"{home.config} is in force.")
    if danger:
        raise Failure(f"not applied: {danger}. --force applies it all the same.")


@command.command(
    epilog=examples("config files", "config files prometheus/alerts.yml", "config files --to monitoring")
)
@click.argument("name", required=False)
@click.option("--to", type=click.Path(file_okay=False, path_type=Path), help="Copy them all to a new folder.")
@json_option
def files(name: str | None, to: Path | None, as_json: bool) -> None:
    """List, print or copy the files that ship for Prometheus, Grafana, NATS and systemd."""
    names = sorted(str(path.relative_to(_shipped())) for path in _shipped().rglob("*") if path.is_file())
    if to:
        try:
            shutil.copytree(_shipped(), to)
        except OSError as error:
            raise Failure(f"cannot make {to}: {error.strerror}") from error
        say(f"Wrote {len(names)} files. For Prometheus and Grafana: docker compose -f {to}/compose.yml up -d")
    elif name in names:
        click.echo((_shipped() / name).read_text(), nl=False)
    elif name:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(names)}", param_hint="NAME")
    else:
        print_result(names, "\n".join(names), as_json=as_json)


def _read_with_cautions(path: Path) -> Config:
    config = load_config(path)
    if not config.legs.outlasts_outage:
        warn("Warning: legs.lost_after is under three heartbeats, so a bus outage can mark live legs lost.")
    return config


def _shipped() -> Path:
    """A wheel carries a copy of config/; a checkout has the folder itself."""
    package = Path(__file__).parents[2]
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1] / "config"
