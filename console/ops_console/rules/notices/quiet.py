"""Quiet hours."""

from datetime import datetime

from ops_bus.config.schema import Config
from ops_console.rules.nights import DAY


def after_quiet_hours(moment: float, policy: Config) -> float:
    """The moment itself, or the end of the quiet hours in which it falls."""
    if (span := policy.notify.quiet_span()) is None:
        return moment
    begin, end = span
    local = datetime.fromtimestamp(moment, policy.night.zone)
    has_begun, has_ended = local.time() >= begin, local.time() >= end
    if not (has_begun and not has_ended if begin < end else has_begun or not has_ended):
        return moment
    day = local.date() + DAY if has_ended else local.date()
    return datetime.combine(day, end.replace(fold=local.fold), local.tzinfo).timestamp()
