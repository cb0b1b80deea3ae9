"""What OpenTelemetry is arriving, at the standing receiver and under `run --otlp`."""

import time
from collections.abc import Iterator

from ops_agents.telemetry.arrivals import (
    Arrivals,
    Arrived,
    of_wrapped_runs,
    read_arrivals,
    receiver_trouble,
    receiver_url,
)
from ops_bus.config.schema import Config
from ops_bus.formatting import DAY, counted, format_ago
from ops_bus.home import Home
from ops_console.doctor.result import DoctorResult, failed, ok, warning

_WRAPPED_WITHIN = 7 * DAY
_IF_NO_CALLS = "see docs/opentelemetry.md: an agent needs an instrumentation, and no endpoint in its code"


def check_telemetry(home: Home, config: Config) -> Iterator[DoctorResult]:
    if config.otlp.listen:
        yield from _standing(home)
    for agent, arrivals in of_wrapped_runs(home):
        if time.time() - arrivals.since < _WRAPPED_WITHIN:
            if arrivals.trouble:
                yield warning("otlp", f"{agent}: {arrivals.trouble}", "mend that, or leave out --otlp")
            else:
                yield _of_agent(f"the latest run of {agent} sent", _sum_of(arrivals))
            yield from _refusals(f" of {agent}", arrivals)


def _standing(home: Home) -> Iterator[DoctorResult]:
    url, arrivals = receiver_url(home), read_arrivals(home)
    if not (url and arrivals):
        trouble = receiver_trouble(home)
        remedy = "set otlp.listen to a free port" if trouble else "run `ops-console up`, or `config apply`"
        yield failed("otlp", trouble or "the receiver is not running", remedy)
        return
    if arrivals.agents:
        yield ok("otlp", f"receiving at {url}")
    else:
        found = f"nothing has come to {url} since it opened {format_ago(arrivals.since, time.time())}"
        remedy = f"set OTEL_EXPORTER_OTLP_ENDPOINT={url} and OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
        yield warning("otlp", found, remedy)
    yield from _refusals("", arrivals)
    for agent, arrived in sorted(arrivals.agents.items()):
        yield _of_agent(f"{agent} has sent", arrived)


def _of_agent(lead: str, arrived: Arrived) -> DoctorResult:
    counts = [counted(arrived.model_calls, "model call"), counted(arrived.tool_calls, "tool span")]
    if arrived.told_elsewhere:
        counts.append(f"{counted(arrived.told_elsewhere, 'call')} that a leg or a hook reports")
    if arrived.other_spans:
        counts.append(f"{counted(arrived.other_spans, 'other span')}, dropped")
    found = (
        f"{lead} {', '.join(counts)}; last heard {format_ago(arrived.at, time.time())}"
        if arrived.at
        else f"{lead} nothing"
    )
    if arrived.how_to_show:
        return warning(
            "otlp", f"{found}. Its replies are hidden, so an empty one goes unseen", arrived.how_to_show
        )
    if not (arrived.model_calls or arrived.told_elsewhere):
        return warning("otlp", found, _IF_NO_CALLS)
    return ok("otlp", found)


def _refusals(whose: str, arrivals: Arrivals) -> Iterator[DoctorResult]:
    if arrivals.refused:
        found = f"{counted(arrivals.refused, 'request')}{whose} refused; the latest: {arrivals.refusal}"
        yield warning("otlp", found, "correct the sender, since what it sent is not watched")


def _sum_of(arrivals: Arrivals) -> Arrived:
    """A wrapped command may start several services."""
    parts = arrivals.agents.values()
    return Arrived(
        at=max((each.at for each in parts), default=0),
        model_calls=sum(each.model_calls for each in parts),
        tool_calls=sum(each.tool_calls for each in parts),
        told_elsewhere=sum(each.told_elsewhere for each in parts),
        other_spans=sum(each.other_spans for each in parts),
        how_to_show=max((each.how_to_show for each in parts), default=""),
    )
