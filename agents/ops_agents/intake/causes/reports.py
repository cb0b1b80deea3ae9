"""Errors that take several lines, each told in one: exceptions with their place, and failed tests."""

import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import PurePath

Found = Iterator[tuple[int, str]]  # The number of a line, and the error that it stands for.

_PYTHON_FRAME = re.compile(r'(\W*)File "(.+)", line (\d+)')
_PYTHON_EXCEPTION = re.compile(r"[ |]*([\w.<>]+(?::.*)?)$")
_OTHER_FRAME = re.compile(r"\s+(?:at |--> )(?:.*\()?(?:file://)?([^()\s]+?):(\d+)(?::\d+)?\)?(?: \{)?$")
_HEAD = re.compile(r"(?:file://)?(/\S+):(\d+)$")
_PACKAGE = re.compile(r"(?:site|dist)-packages|node_modules|/ops_agents/")
_RUNTIME = re.compile(r"/lib/python\d|^<frozen|^node:")
_PYTEST_VERDICT = re.compile(r"(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - (.*))?$")
_PYTEST_NAME = re.compile(r"^[^[]*::|\[.*")  # What stands round a test's own name.
_PYTEST_HEADING = re.compile(r"_+ (?:ERROR (?:at \w+ of|collecting) )?(.+?) _+$")
_PYTEST_PLACE = re.compile(r"(\S+\.py):(\d+): ")
_PANIC = re.compile(r"thread '.*' .*panicked at (\S+?):(\d+):\d+:$")
_NAMED = 3  # Of the other tests that failed.


def reports_in(lines: Sequence[str]) -> dict[int, str]:
    readers = (_with_frames_below, _python_exceptions, _panics, _tap_verdicts, _pytest_verdicts)
    return {number: text for read in readers for number, text in read(lines)}


def cause_of_exception(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = [(frame.f_code.co_filename, str(line)) for frame, line in traceback.walk_tb(error.__traceback__)]
    return _placed(f"{type(error).__name__}: {error}".removesuffix(": "), reversed(frames))


def _placed(error: str, frames: Iterable[tuple[str, str]]) -> str:
    """The frames come innermost first."""
    for path, line in sorted(frames, key=lambda frame: _remoteness(frame[0])):
        return error if path.startswith("node:") else f"{error} ({PurePath(path).name}:{line})"
    return error


def _remoteness(path: str) -> int:
    """People look in their own code first, then in what they installed, and last in the language's."""
    return 1 if _PACKAGE.search(path) else 2 if _RUNTIME.search(path) else 0


def _python_exceptions(lines: Sequence[str]) -> Found:
    """The exception is the first line that is indented less than the frames above it."""
    frames: list[tuple[str, str]] = []
    margin = 0
    for number, line in enumerate(lines):
        if frame := _PYTHON_FRAME.match(line):
            frames.append((frame[2], frame[3]))
            margin = len(frame[1])
        elif frames and (raised := _PYTHON_EXCEPTION.match(line)) and raised.start(1) < margin:
            yield number, _placed(with_sequel(raised[1], lines[number + 1 : number + 3]), reversed(frames))
            frames = []


def _with_frames_below(lines: Sequence[str]) -> Found:
    """As Node, Java and rustc write them. A message may have some lines before the first frame."""
    error = None
    for number, line in enumerate(lines):
        if re.search(
            r"^(?:Exception in .*\" |Caused by: |\s*\[cause\]: )?[\w.$]*(?:[Ee]rror|Exception)\b", line
        ):
            error = number
        elif error is not None and _OTHER_FRAME.match(line):
            stack = takewhile(
                lambda each: each.lstrip().startswith(("at ", "--> ")), lines[number : number + 50]
            )
            frames = [(frame[1], frame[2]) for frame in map(_OTHER_FRAME.match, stack) if frame]
            # Node heads an error with its place, and a syntax error has no other.
            frames += [
                (head[1], head[2]) for head in map(_HEAD.match, lines[max(error - 5, 0) : error]) if head
            ]
            text = with_sequel(lines[error].strip().removeprefix("[cause]: "), lines[error + 1 : number])
            if number - error < 30:
                yield error, _placed(text, frames)
            error = None


def _panics(lines: Sequence[str]) -> Found:
    for number, line in enumerate(lines[:-1]):
        if panic := _PANIC.match(line):
            yield number + 1, _placed(f"panic: {lines[number + 1]}", [(panic[1], panic[2])])


def _tap_verdicts(lines: Sequence[str]) -> Found:
    """As Node's test runner writes them. The first stands for all, at the place of the last's error."""
    test, verdicts, tests = "", [], []
    for number, line in enumerate(lines):
        if failed := re.match(r"\s*not ok \d+ - (.*)", line):
            test = failed[1]
        elif test and (error := re.match(r"\s+error: (?:\|-|'?(.*?)'?)$", line)):
            message = error[1] or " ".join(takewhile(_is_prose, lines[number + 1 : number + 5]))
            verdicts.append((number, f"{message} in test {test}"))
            tests.append(test)
            test = ""
    if verdicts:
        yield verdicts[-1][0], verdicts[0][1] + _others(tests)


def _others(tests: Sequence[str]) -> str:
    """Those after the first, by name, so that one more failing test makes another cause."""
    named = list(dict.fromkeys(tests))[1 : 1 + _NAMED]
    rest = len(tests) - 1 - len(named)
    return (f"; also {', '.join(named)}" if named else "") + (f", and {rest} more" if rest else "")


def _is_prose(line: str) -> bool:
    return not re.match(r"\s+\w+: \S", line)


def _pytest_verdicts(lines: Sequence[str]) -> Found:
    """The summary cuts its messages to the terminal's width, so they come from the sections above it."""
    verdicts = [
        (number, found) for number, line in enumerate(lines) if (found := _PYTEST_VERDICT.match(line))
    ]
    # A script may have run pytest more than once.
    last = [
        each for place, each in enumerate(verdicts) if verdicts[-1][0] - each[0] < 2 * (len(verdicts) - place)
    ]
    if last:
        test, message = last[0][1].groups("")
        error = (
            _pytest_error(lines[: last[0][0]], test.partition("::")[2].replace("::", ".") or test) or message
        )
        others = _others([_PYTEST_NAME.sub("", found[1]) for _, found in last])
        yield last[-1][0], f"{error} in {test}{others}" if error else f"{test} failed{others}"


def _pytest_error(lines: Sequence[str], name: str) -> str:
    headings = [
        number
        for number, line in enumerate(lines)
        if (found := _PYTEST_HEADING.match(line)) and found[1] == name
    ]
    errors: list[str] = []
    frames: list[tuple[str, str]] = []
    for line in lines[headings[-1] + 1 :] if headings else ():
        if line.startswith(("__", "==", "--")):
            break
        if line.startswith("E "):
            errors.append(line[1:].strip())
        elif place := _PYTEST_PLACE.match(line):
            frames.append((place[1], place[2]))
    raised = [each for each in errors if re.match(r"[\w.]*(?:Error|Exception)\b", each)]
    return _placed(raised[-1] if raised else errors[0], reversed(frames)) if errors else ""


def with_sequel(line: str, following: Iterable[str]) -> str:
    """A line that stops at a colon only announces the next."""
    return (
        f"{line} {next(filter(None, map(str.strip, following)), '')}".strip() if line.endswith(":") else line
    )
