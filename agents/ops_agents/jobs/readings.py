"""What a sensor printed, as events."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from ops_agents.intake import Intake, excerpt
from ops_bus.events import codec
from ops_bus.events.claims import ClaimMade
from ops_bus.events.findings import FindingRaised
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.work import MAX_LINES

Printed = TaskAdded | FindingRaised | ClaimMade


class Reading(NamedTuple):
    events: list[Printed]
    error: str


def read_output(text: str, intake: Intake, scrub: Callable[[Any], Any] = lambda fields: fields) -> Reading:
    """A bad line fails the run, and costs no other line. `scrub` gets each line with its escapes undone."""
    if text.strip().count("\n") >= MAX_LINES:
        return Reading([], f"it printed more than the limit of {MAX_LINES:,} lines")
    events, errors = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            events += [_event(scrub(msgspec.json.decode(line)), intake)] if line.strip() else []
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            errors.append(excerpt(f"line {number} is not a task, finding or claim: {error}", 300))
    more = f" (and {len(errors) - 1} more bad lines)" if len(errors) > 1 else ""
    return Reading(events, errors[0] + more if errors else "")


def _event(fields: Any, intake: Intake) -> Printed:
    if isinstance(fields, dict):
        fields = {name: value for name, value in fields.items() if value is not None}
        if isinstance(fields.get("not_before"), str):
            moment = datetime.fromisoformat(fields["not_before"])
            fields["not_before"] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    event: Printed = intake.admit(msgspec.convert(fields, Printed))
    try:
        codec.decode(codec.encode(event))  # Masking may have made a field too long.
    except OverflowError as error:
        raise ValueError(str(error)) from None
    return event
