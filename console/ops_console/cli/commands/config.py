"""`config` and `replay`: writing and checking a config file, trying it on the history, and applying it."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from ops_bus.client.link import is_shared
from ops_bus.config.file import example_config
from ops_bus.config.schema import Config
from ops_bus.formatting import counted
from ops_bus.home import Home
from ops_bus.times import AmbiguousDuration, Duration
from ops_console.cli.access import read, write
from ops_console.cli.errors import Failure
from ops_console.cli.options import FILE, Parsed, command, group
from ops_console.cli.output import print_result, progress_bar, say, say_json, say_rows, say_table, warn
from ops_console.config import load_config
from ops_console.kernel.bookkeeping import Policy
from ops_console.queries.views import View, fields
from ops_console.queries.watch import (
    NEEDS_RESTART,
    edits_not_in_force,
    host_edits,
    how_to_apply,
    policy_edits,
    policy_event,
)
from ops_console.store.errors import explained
from ops_console.text import strip_controls

if TYPE_CHECKING:
    from ops_console.replay.running import ComparedIncident, Diff

_LOADS_WITHIN = 5.0  # Seconds.


@group("config", "config init", "config check", "config apply")
def config_group() -> None:
    """Write, check and apply config.toml."""


@config_group.subcommand("init", "config init", json=False)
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


@config_group.subcommand("check", "config check", "config check new.toml")
@click.argument("file", required=False, type=FILE)
def check(file: Path | None) -> None:
    """Validate the config file, and list the edits that are not yet in force."""
    path = file or Home.find().config
    with read() as record:
        edits = edits_not_in_force(Home.find(), _read_with_cautions(path), record)
    say_json({"file": str(path), "edits_not_in_force": edits})
    say(f"{path} is valid." if path.exists() else f"There is no {path}, so the defaults apply.")
    for edit in edits:
        say(f"  not in force: {edit}")


@config_group.subcommand("apply", "config apply", "config apply --force")
@click.option(
    "--force",
    is_flag=True,
    help="Apply it even if the replay fails, or loses incidents labelled real.",
)
def apply(force: bool) -> None:
    """Put the config file in force, after showing what it would have changed on past nights.

    Warns of a job or a reviewer that cannot start, as `doctor` does, but applies the file all the same.
    """
    from ops_console.doctor import check_commands

    home = Home.find()
    config = _read_with_cautions(home.config)
    with read() as record:
        edits = policy_edits(config, record)
        knows_policy = record.get(Policy, "policy") is not None
    if is_shared(config) and not (knows_policy or force):
        raise Failure(
            "not applied: this would replace the policy of every host on the bus, and this home has no "
            "record to check it against. Apply it where a service runs, or run `ops-console up` first."
        )
    diff = None
    if edits or not knows_policy:
        diff = _replayed(home, config, force=force)
        for edit in edits:
            say(edit)
        if diff:
            _say_diff(diff)
    danger = _danger_of(diff) if diff and not force else ""
    applied = not danger and write(policy_event(config))
    say_json({"applied": applied, "edits": edits, "replay": _diff_view(diff) if diff else None})
    if applied and (left := _left_after_loading(home, config)):
        warn(f"Warning: {home.config} is in force but for {', '.join(left)}; {how_to_apply(left)}.")
    elif applied:
        say(f"{home.config} is in force.")
    if danger:
        raise Failure(f"not applied: {danger}. --force applies it all the same.")
    for result in check_commands(home, config):
        if result.verdict == "failed":
            warn(f"Warning: {result.check}: {result.found}; {result.remedy}.")


def _replayed(home: Home, config: Config, *, force: bool) -> "Diff | None":
    from ops_console.replay.running import check_policy

    try:
        with progress_bar("Replaying") as advance:
            return check_policy(home, config, on_progress=advance)
    except Exception as error:
        if not force:
            raise
        warn(f"Warning: the replay failed, so this config is not checked: {explained(home.database, error)}")
        return None


def _left_after_loading(home: Home, config: Config) -> list[str]:
    """The service loads the file a moment after it has committed the policy."""
    deadline = time.monotonic() + _LOADS_WITHIN
    while True:
        left = host_edits(home, config)
        if all(each.endswith(NEEDS_RESTART) for each in left) or time.monotonic() > deadline:
            return left
        time.sleep(0.01)


@config_group.subcommand(
    "files", "config files", "config files prometheus/alerts.yml", "config files --to monitoring"
)
@click.argument("name", required=False)
@click.option("--to", type=click.Path(file_okay=False, path_type=Path), help="Copy them all to a new folder.")
def files(name: str | None, to: Path | None) -> None:
    """List, print or copy the files that ship for Prometheus, Grafana, NATS and systemd."""
    names = sorted(str(path.relative_to(_shipped())) for path in _shipped().rglob("*") if path.is_file())
    if to:
        try:
            shutil.copytree(_shipped(), to)
        except OSError as error:
            raise Failure(f"cannot make {to}: {error.strerror}") from error
        advice = f"For Prometheus and Grafana: docker compose -f {to}/compose.yml up -d"
        click.echo(strip_controls(f"Wrote {len(names)} files. {advice}"))
    elif name in names:
        click.echo((_shipped() / name).read_text(), nl=False)
    elif name:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(names)}", param_hint="NAME")
    else:
        print_result(names, "\n".join(names))


def _read_with_cautions(path: Path) -> Config:
    config = load_config(path)
    own = {f"agents.{name}.legs": legs for name, legs in config.own_legs.items()}
    for table, legs in {"legs": config.legs, **own}.items():
        if not legs.outlasts_outage:
            risk = "so a bus outage can mark live legs lost"
            warn(f"Warning: {table}.lost_after is under three heartbeats, {risk}.")
    if config.review.can_check_nothing:
        warn(
            "Warning: without review.cwd or review.allow, the reviewer can check nothing, so passes nothing."
        )
    return config


def _shipped() -> Path:
    """A wheel carries a copy of config/; a checkout has the folder itself."""
    package = Path(__file__).parents[2]
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1] / "config"


def _moment(text: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(text).timestamp()
    try:
        return time.time() - Duration.parse(text)
    except AmbiguousDuration:
        raise
    except ValueError:
        raise ValueError(f"{text!r} is neither a date such as 2026-12-01 nor an age such as 30d") from None


@command("replay", "replay --config new.toml", "replay --config new.toml --since 30d", "replay --json")
@click.option(
    "--config",
    "path",
    type=FILE,
    help="The config to try. Default: this home's, which shows what an upgrade changes.",
)
@click.option("--since", type=Parsed("date or age", _moment), help="Report only what happened since then.")
def replay(path: Path | None, since: float | None) -> None:
    """Try a config on the recorded history, and list the incidents kept, gained and lost.

    Changes nothing. Exits 1 if an incident labelled real would be lost or can no longer be judged. JSON keys:
    events, counts, kept, gained, lost, unjudged (each with its doubt), findings, endangered, caveats.
    """
    from ops_console.replay.running import try_config

    home = Home.find()
    config = load_config(path or home.config)
    with progress_bar("Replaying") as advance:
        diff = try_config(home, config, since=since, on_progress=advance)
    say_json(_diff_view(diff))
    _say_cases("Kept", diff.kept)
    _say_diff(diff)
    if diff.endangered:
        raise Failure(_danger_of(diff))


def _diff_view(diff: "Diff") -> View:
    lists = fields(diff, "kept gained lost unjudged findings")
    return {
        "events": diff.events,
        "counts": {name: len(each) for name, each in lists.items()},
        **lists,
        "endangered": [case.id for case in diff.endangered],
        "caveats": diff.caveats,
    }


def _say_diff(diff: "Diff") -> None:
    """The verdict comes last, where it stays on the screen."""
    _say_cases("Gained", diff.gained)
    _say_cases("Lost", diff.lost)
    _say_cases("Could not be judged", diff.unjudged)
    if diff.findings:
        say(f"Findings filed differently ({len(diff.findings):,})")
        say_rows(map(asdict, diff.findings), ["id", "severity", "recorded", "replayed", "title"])
        say()
    for caveat in diff.caveats:
        say(f"Not judged: {caveat}")
    if diff.forfeited:
        say(f"The policy in force already loses or cannot judge {len(diff.forfeited):,} of the real ones.")
    tried = f"Tried this config on {counted(diff.events, 'past event')}, to see what it would have changed."
    if diff.is_empty:
        say(f"{tried} No difference.")
        return
    say(tried)
    say(
        f"Incidents: {len(diff.kept):,} kept (still raised), {len(diff.gained):,} gained (newly raised), "
        f"{len(diff.lost):,} lost (no longer raised), {len(diff.unjudged):,} not judged."
    )
    say(f"Findings filed differently: {len(diff.findings):,}.")


def _danger_of(diff: "Diff") -> str:
    """Why this config is refused, in one sentence. Empty if it is not."""
    ids = [case.id for case in diff.endangered]
    named = ", ".join(ids[:5]) + (", …" if len(ids) > 5 else "")
    count = f"{len(ids)} incident{'s' * (len(ids) > 1)}"
    return f"{count} labelled real would be lost or can no longer be judged: {named}" if ids else ""


def _say_cases(title: str, cases: Sequence["ComparedIncident"]) -> None:
    if not cases:
        return
    say(f"{title} ({len(cases):,})")
    ordered = sorted(cases, key=lambda case: case.label != "real")
    cells = [[case.id, case.kind, case.label or "-", case.run or "-", _evidence(case)] for case in ordered]
    say_table(["ID", "KIND", "LABEL", "RUN", "EVIDENCE"], cells)
    say()


def _evidence(case: "ComparedIncident") -> str:
    return f"{case.doubt}; it was: {case.reason}" if case.doubt else case.reason
