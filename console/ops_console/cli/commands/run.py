"""`run`: any command under watch. It imports little, since it delays the command's start."""

import signal
from typing import Any

import click

from ops_bus.recovery import MAX_RETRIES, nonblank_check
from ops_bus.warning import warn_once
from ops_console.cli.options import DURATION, NAME, Parsed, command

MAX_RUN_ID = 200


def _run_id(text: str) -> str:
    if not text.isprintable() or not 0 < len(text) <= MAX_RUN_ID:
        raise ValueError(f"a run's id is 1 to {MAX_RUN_ID} printable characters")
    return text


def _scope(text: str) -> str:
    from ops_agents.legs.context import checked_scope

    return checked_scope(text)


@command(
    "run",
    "run --agent backup --budget 30m -- ./backup.sh",
    "run --agent fixer --budget 1h -- claude -p 'Fix the tests'",
    "run --agent fixer --check 'pytest -q' --retries 2 -- codex exec 'Fix the tests'",
    "run --agent checker --otlp -- opentelemetry-instrument python agent.py",
    json=False,
    context_settings={"allow_interspersed_args": False},
)
@click.option("--agent", type=NAME, required=True, help="The name under which the run shows.")
@click.option("--budget", type=DURATION, help="Time for each leg, such as 30m. Default: no limit.")
@click.option(
    "--grace",
    type=DURATION,
    default="10s",
    show_default=True,
    help="The time between the interrupt and the kill.",
)
@click.option(
    "--scope",
    type=Parsed("text", _scope),
    default="",
    help="What the run works on; findings are kept apart by it.",
)
@click.option(
    "--run-id",
    type=Parsed("id", _run_id),
    help="An id of your choice. Reusing an ended run's id continues that run.",
)
@click.option("--strict", is_flag=True, help="Exit 1 if the command exited 0 but the run is not done.")
@click.option(
    "--check",
    type=Parsed("command", nonblank_check),
    help="A shell command that must exit 0 for the run to be done. It gets the budget's time, or an hour.",
)
@click.option(
    "--retries",
    type=click.IntRange(0, MAX_RETRIES),
    metavar="N",
    help="Retry up to N times, at most 100, after a crash, hang, outage or failed check, and wait "
    "out usage limits.",
)
@click.option("--max-wait", type=DURATION, help="With --retries: the longest wait for a limit. Default: 6h.")
@click.option(
    "--otlp",
    is_flag=True,
    default=None,
    help="Read the command's OpenTelemetry as its turns. This sets `OTEL_EXPORTER_OTLP_ENDPOINT`, "
    "and other `OTEL_` variables (protocol, batching, attribute limit) unless you have.",
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def run(run_id: str | None, strict: bool, **options: Any) -> None:
    """Run any command under watch.

    Its streams, signals and exit status are passed on. The status is 124 if the budget ran out, 1 if the
    check failed, 126 or 127 if it cannot be run, and 125 if its status was lost. Claude Code, Codex, Gemini
    CLI and OpenCode are watched in any output format, and resumed after an empty reply or a spent budget.

    The command gets `OPS_AGENT`, `OPS_RUN_ID`, `OPS_LEG` and `OPS_SCOPE`, so ops-console commands inside it
    act as the agent, and cannot make your decisions. A process started with `OPS_FAMILY` empty survives a
    stop or the budget's end.
    """
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's loop ends only if Ctrl-C kills us.

    from ops_agents.keeper.descriptors import hold_closed_streams
    from ops_agents.legs.context import LegContext
    from ops_agents.wrapper import Plan, run_command
    from ops_agents.wrapper.run import reserved
    from ops_agents.wrapper.signals import exit_with

    hold_closed_streams()
    context = LegContext()
    given = {name: value for name, value in options.items() if value is not None}
    plan = Plan(**context.config.terms_of(options["agent"]) | given)
    if "max_wait" in given and not plan.retries:
        warn_once("max wait", "--max-wait has no effect without --retries")
    with reserved(run_id, plan.agent) as id:
        status = run_command(plan, id, context=context, strict=strict)
    exit_with(status)
