"""Decides whether a run's telemetry is read. It loads the readers only then, since they delay the start."""

from typing import TYPE_CHECKING

from ops_agents.clis.registry import cli_run_by
from ops_agents.legs import joining
from ops_agents.legs.context import LegContext
from ops_agents.telemetry.arrivals import Arrivals, receiver_url
from ops_agents.telemetry.gateway.variables import Exporter
from ops_agents.wrapper.plan import Plan
from ops_bus.warning import warn_once

if TYPE_CHECKING:
    from ops_agents.wrapper.telemetry import WrappedTelemetry

_IN_A_FILE = "the endpoint in .env gets no telemetry, since the wrapper has set its variable: export it first"


def telemetry_of(plan: Plan, context: LegContext) -> "WrappedTelemetry | None":
    """Also unasked, where it is bound for the standing receiver, which would make a second run of it."""
    standing = receiver_url(context.home) if context.config.otlp.listen else None
    if not (plan.otlp or standing):
        return None
    exporter = Exporter(joining.detached(), plan.argv)
    if not (plan.otlp or (standing and exporter.sends_to(standing))):
        return None
    if cli := cli_run_by(plan.argv):
        why = f"{cli.title} is watched by its own records, which tell more"
    elif exporter.uses_grpc("traces"):
        why = "your own endpoint gets it by gRPC, which cannot be shared; give its OTLP/HTTP address"
    else:
        from ops_agents.wrapper.telemetry import WrappedTelemetry

        if exporter.may_miss_an_endpoint:
            warn_once("dotenv", _IN_A_FILE)
        try:
            return WrappedTelemetry(plan.agent, exporter, context)
        except OSError as error:
            why = str(error)
    if plan.otlp:
        warn_once("otlp", trouble := f"the command's telemetry is not read: {why}")
        Arrivals(trouble=trouble).write(context.home, plan.agent)
    return None
