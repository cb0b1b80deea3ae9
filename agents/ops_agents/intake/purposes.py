"""Tells whether a tool call waits, fails, edits or checks nothing, by which loops and reviews are judged."""

import re

from ops_agents.intake.fingerprints import fingerprint
from ops_bus.events.turns import ANY_FILE

_LONGEST_COMMAND = 2000
_STATUS_FROM = 400  # Characters from the start of a result.

_COMMAND_KEYS = ("command", "cmd", "script", "code", "input")
_SHELL = re.compile(r"\s*(?:\S*/)?(?:ba|z|da)?sh\s+-l?c\s+(['\"]?)(.*)\1\s*", re.DOTALL)
_IN_SCRIPT = re.compile(r"""tools\.exec_command\(\{\s*"?cmd"?:\s*"((?:[^"\\]|\\.)*)""")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d""")
_SEPARATOR = re.compile(r"[;&|\n(){}]+")
_PREFIX = re.compile(r"(?:(?:do|done|then|else|fi|if|while|until|sudo|!|timeout \S+|\w+=\S*)(?:\s+|$))*")

_PAUSE = re.compile(
    r"(?:sleep|start-sleep|wait|watch|inotifywait|gh run watch|(?:kubectl|docker|aws \S+) wait)(?:\s|$)"
    r"|kubectl rollout status|gh pr checks.* --watch|tail.* (?:-f|--follow|--pid)\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"(?:[ep]?grep|rg|test|\[\[?|diff|cmp|ps|kill -0|gh pr checks)(?:\s|$)")
_GLANCE = re.compile(
    r"(?:tail|head|cat|tee|ls|wc|stat|jobs|date|echo|true|break|gh run (?:view|list))(?:\s|$)"
)
_PREPARATION = re.compile(r"(?:cd|for|seq|export|set)\s")
_CI_STATUS = re.compile(r"gh (?:run (?:view|list)|pr checks)\b")
_CHANGE = re.compile(
    r"(?:sed|perl) (?:-\w+ )*-\w*i|(?:apply_)?patch\b|git (?:-C \S+ )?"
    r"(?:apply|restore|revert|reset --hard|stash(?! list| show)|checkout.* (?:--|HEAD |\S*\.(?!\d)))"
)
_TEST_RUN = re.compile(
    r"(?:\S+ (?:run|exec|-m) |npx )?(?:\S*/)?(?:(?:py|vi|c|unit)test|jest|rspec|tox|make)(?:\s|$)"
    r"|\S+ (?:run )?test\b"
)

_EXIT = r"(?i:exit code:?|exited with code) "
_TROUBLE = re.compile(rf"{_EXIT}(?:2|126|127)\b")  # It could not look, or could not be run.
_TIME_UP = re.compile(rf"{_EXIT}124\b|timed out")
_NO_OUTPUT = re.compile(rf"(?:\A|Output:)\s*(?:{_EXIT}\d+\s*)?\Z|Output: \(empty\)")
_FAILED_TESTS = re.compile(r"^FAIL(?:ED)?\b|\b[1-9]\d* fail(?:ed|ing|ures?)\b", re.MULTILINE)

_POLLING_TOOL = re.compile(
    r"(?:Bash|Task|Agent|Shell)Output|ScheduleWakeup|background_(?:output|processes)"
    r"|(?:^|[_.])(?i:a?wait|sleep|poll)(?:$|[_A-Z])"
)
_STATUS_TOOL = re.compile(r"status|(?:get|check|list)\w*(?:build|job|run|pipeline)", re.IGNORECASE)
_TYPES_TEXT = re.compile(r"""\bchars"?:\s*["'`][^"'`]""")
_TASK_LOG = re.compile(r"/tasks/\w+\.output\b")  # Where Claude Code puts a background command's output.
_RUNNING = re.compile(r"\b(?:running|pending|queued|in[_ ]progress|building)\b", re.IGNORECASE)
_ENDED = re.compile(r'status(?:>|": ?")(?:completed|failed|killed)|Process exited with|Unknown process id')

_PAPERWORK_TOOL = re.compile(
    r"(?:^|[_./-])ops_[a-z_]+$|(?i:todo|^update_plan$|^ToolSearch$|^StructuredOutput$)"
)
_PAPERWORK = re.compile(
    r".*\bops[-_]console (?:reviews|challenges|findings|claims)\b|(?:echo|printf|true|sleep|pwd|exit)(?:\s|$)"
)
_DENIED = re.compile(
    r"requires approval|permission to use|haven't granted|(?:denied|rejected|blocked) by", re.I
)

_EDITING_TOOL = re.compile(r"edit|write|replace|patch", re.IGNORECASE)
_PATH_KEYS = ("file_path", "filePath", "path", "file", "filename", "notebook_path")


def command_line(args: object) -> str:
    """What a call gives to a shell, without its quoted text."""
    line = _first_of(_COMMAND_KEYS, args) if isinstance(args, dict) else args
    if isinstance(line, list):
        line = " ".join(map(str, line))
    if not isinstance(line, str):
        return ""
    line = line[:_LONGEST_COMMAND].partition("<<")[0]  # A here-document is data.
    if shell := _SHELL.fullmatch(line):
        line = shell[2]
    elif script := _IN_SCRIPT.search(line):
        line = script[1]
    return _QUOTED.sub("", line)


def commands_in(line: str) -> list[str]:
    """The simple commands of a command line."""
    parts = (part.strip() for part in _SEPARATOR.split(line))
    commands = (_PREFIX.sub("", part, count=1) for part in parts)
    return [each for each in commands if each and not _PREPARATION.match(each)]


def only_waits(name: str, args: str, commands: list[str], result: str, failed: bool) -> bool:
    """Whether the call lets time pass, or looks in on work that is still running."""
    args, status = args[:_LONGEST_COMMAND], result[:_STATUS_FROM]
    if _POLLING_TOOL.search(name) or _polls_a_terminal(name, args):
        return not failed and not _ENDED.search(status)
    if any(map(_PAUSE.match, commands)):
        return _pauses(commands, args, status, failed)
    if any(map(_CI_STATUS.match, commands)):
        return bool(_RUNNING.search(status))
    is_running = _STATUS_TOOL.search(name) and _RUNNING.search(status)
    return not failed and bool(is_running or _TASK_LOG.search(args))


def has_failed(line: str, result: str, marked_as_failed: bool) -> bool:
    """An exit status can mislead: that of `grep` is an answer, and `| tail` hides that of the tests."""
    *earlier, last = commands_in(line) or [""]
    runs_tests = any(_TEST_RUN.match(each) for each in earlier if not _only_looks(each))
    if runs_tests and _only_looks(last) and _FAILED_TESTS.search(result[-_STATUS_FROM:]):
        return True
    if not marked_as_failed or not _QUESTION.match(last):
        return marked_as_failed
    # A command before && may have failed, so that the question was never put. It would have said why.
    status, conditions = result[:_STATUS_FROM], commands_in(line.rpartition("&&")[0])
    was_asked = all(_only_looks(each) or _PAUSE.match(each) for each in conditions)
    return bool(_TROUBLE.search(status)) or not (was_asked or _NO_OUTPUT.search(status))


def checks_nothing(name: str, commands: list[str], result: str, failed: bool) -> bool:
    if _PAPERWORK_TOOL.search(name) or (failed and _DENIED.search(result[:_STATUS_FROM])):
        return True
    return bool(commands) and all(map(_PAPERWORK.match, commands))


def edited_file(name: str, args: object, commands: list[str]) -> int | None:
    """A fingerprint of the file that the call changes, if it is an edit."""
    if not _EDITING_TOOL.search(name):
        return ANY_FILE if any(map(_CHANGE.match, commands)) else None
    if isinstance(args, dict) and (path := _first_of(_PATH_KEYS, args)):
        return None if args.get("command") == "view" else fingerprint(str(path))
    return ANY_FILE if "patch" in name else None


def _first_of(keys: tuple[str, ...], args: dict[str, object]) -> object:
    return next(filter(None, map(args.get, keys)), None)


def _polls_a_terminal(name: str, args: str) -> bool:
    """Codex waits for a command by typing nothing into it."""
    return (name.endswith("write_stdin") or "tools.write_stdin(" in args) and not _TYPES_TEXT.search(args)


def _only_looks(command: str) -> bool:
    return bool(_GLANCE.match(command) or _QUESTION.match(command))


def _pauses(commands: list[str], args: str, status: str, failed: bool) -> bool:
    """A glance may fail and a pause time out until the work is done. Any other failure is being retried."""
    others = [each for each in commands if not _PAUSE.match(each)]
    if all(map(_only_looks, others)):
        return bool(others or not failed or _TIME_UP.search(status))
    return not failed and bool(_PAUSE.match(commands[0]) or re.search(r"\b(?:while|until|for) ", args))
