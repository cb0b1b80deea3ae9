"""Chooses the cause among the lines of a failed command's output."""

import re
import signal
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ops_agents.intake.causes.lines import Weight, weight_of
from ops_agents.intake.causes.reports import reports_in, with_sequel

MAX_CAUSE = 300
_MAX_LINE = 1000
_NEAR = 6  # Lines. A complaint so soon after an error belongs to that error.
_TIMED_OUT = 124
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGXCPU, signal.SIGALRM)
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGPIPE)

_METER = re.compile(r".*--:--:-- +\d+k?(?=curl: )")
# Programs that go on after an error, and whose first one explains the rest.
_GOES_ON = re.compile(
    r"\S+[:(]\d+(?:[:,]\d+)?\)?: (?:fatal )?error|error\[|npm (?:ERR!|error)|rsync: |\s*not ok"
)


class Line(NamedTuple):
    """A line of output, as it would be shown."""

    weight: Weight
    text: str


def cause_of_exit(status: int, output: str) -> str:
    """`status` is as a shell gives it. Empty if only the status is known, or if it is all that matters."""
    if status == _TIMED_OUT or status - 128 in _FROM_OUTSIDE:
        return ""
    line = telling_line(output)
    if line is None or (status - 128 in _CRASHES and line.weight < Weight.COMPLAINT):
        return ""
    return line.text if line.weight > Weight.PLAIN else f"{line.text} (last output; exit status {status})"


def telling_line(output: str) -> Line | None:
    """The last error or complaint, since earlier ones may have been overcome. Or else the last words."""
    lines = [line for line in _lines_of(output) if line.weight > Weight.NOISE]
    troubles = [number for number, line in enumerate(lines) if line.weight >= Weight.COMPLAINT]
    if not troubles:
        return _cut(_last_words(lines)) if lines else None
    errors = [
        each for each in troubles if lines[each].weight == Weight.ERROR and troubles[-1] - each <= _NEAR
    ]
    return _cut(lines[_first_of_its_kind(lines, errors) if errors else troubles[-1]])


def _last_words(lines: list[Line]) -> Line:
    return next((line for line in reversed(lines) if line.weight == Weight.ECHO), lines[-1])


def _first_of_its_kind(lines: list[Line], errors: list[int]) -> int:
    chosen = errors[-1]
    if _GOES_ON.match(lines[chosen].text):
        for number in reversed(range(chosen)):
            if chosen - number > _NEAR:
                break
            chosen = number if _GOES_ON.match(lines[number].text) else chosen
    return chosen


def _lines_of(output: str) -> list[Line]:
    texts = [_METER.sub("", _message_in(line)[:_MAX_LINE]).rstrip() for line in output.splitlines()]
    reports, lines = reports_in(texts), []
    for number, text in enumerate(texts):
        if report := reports.get(number):
            lines.append(Line(Weight.ECHO if weight_of(text) == Weight.ECHO else Weight.ERROR, report))
        else:
            lines.append(Line(weight_of(text), with_sequel(text, texts[number + 1 : number + 3])))
    return lines


def _message_in(line: str) -> str:
    """A JSON record counts by its own error, and not by any that it quotes, as an agent's stream does."""
    if line.startswith("{"):
        with suppress(msgspec.DecodeError, RecursionError):
            record = msgspec.json.decode(line)
            level = str(record.get("level") or record.get("severity") or record.get("type")).lower()
            error = record.get("error") or record.get("err")
            if not error and level not in ("error", "fatal", "critical", "50", "60"):
                return "" if "type" in record else str(record.get("message") or record.get("msg") or line)
            said = (
                record.get("msg"),
                record.get("message"),
                error.get("message") if isinstance(error, dict) else error,
            )
            return "error: " + (": ".join(each for each in said if each and isinstance(each, str)) or line)
    return line


def _cut(line: Line) -> Line:
    """A long line loses its middle, since an exception's place stands at its end."""
    text, half = " ".join(line.text.split()).strip("= "), MAX_CAUSE // 2
    return line._replace(
        text=text if len(text) <= MAX_CAUSE else f"{text[: MAX_CAUSE - half // 2]}…{text[1 - half // 2 :]}"
    )
