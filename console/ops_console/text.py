"""Agents' text as a terminal may show it."""

import re
from datetime import datetime

from ops_bus.durations import spoken

# C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Keeps its line breaks."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n")).expandtabs(4)


def one_line(text: str, limit: int = 500) -> str:
    line = " ".join(harmless(text[: limit * 2]).split())
    return line if len(line) <= limit and len(text) <= limit * 2 else line[: limit - 1] + "…"


def ago(moment: float, now: float) -> str:
    return f"{spoken(max(round(now - moment), 0))} ago"


def local_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"


def when(moment: float | None) -> str | None:
    """ISO 8601 in the local zone. Imported history may have no time."""
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds") if moment else None


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 0.01 or cost == 0 else "<$0.01"
