"""Plays one script against one program, to see what happens: `python -m tests.clis.play --help`."""

import json
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from tests.clis import sandbox, script
from tests.clis.programs import PROGRAMS
from tests.clis.stage import PATIENCE, Stage
from tests.support.processes import eventually
from tests.support.watch import COMMAND, QUICK, watching


@click.command()
@click.argument("program", type=click.Choice(list(PROGRAMS)))
@click.argument("steps")
@click.option("--attach", is_flag=True, help="Start a watch, and attach the program.")
@click.option("--wrap", is_flag=True, help="Start a watch, and run the program under the wrapper.")
@click.option("--output", type=click.Choice(["stream", "json", "text"]), default="stream")
@click.option("--config", default="", help="TOML to add to the watch's config.")
def main(program, steps, attach, wrap, output, config):
    """STEPS is Python with the names of script.py, such as 'shell("ls"), EMPTY, ANSWER'."""
    sandbox.enter()
    folder = Path(tempfile.mkdtemp(prefix="play-"))
    with Stage(PROGRAMS[program], eval(f"[{steps}]", vars(script)), folder) as stage, ExitStack() as stack:
        command = stage.command(output=output)
        if attach or wrap:
            watch = stack.enter_context(watching(folder / "watch", QUICK + config))
            stage.environment |= watch.home.environment()
        if attach:
            subprocess.run([*COMMAND, "attach", program], env=stage.environment, check=True)
        else:
            stage.log_hooks()
        if wrap:
            command = [*COMMAND, "run", "--agent", program, "--", *command]
        click.echo(f"Exit status {stage.start(command).wait(PATIENCE)}. All is kept in {folder}")
        click.echo(json.dumps(stage.model.truth()))
        if attach or wrap:
            click.echo(json.dumps(ended_runs(watch)))
            click.echo(json.dumps(watch.json("incidents", "list")))


def ended_runs(watch):
    with suppress(AssertionError):
        eventually(lambda: any(run["ended_at"] for run in watch.json("runs", "list")), 20)
    return watch.json("runs", "list")


if __name__ == "__main__":
    main()
