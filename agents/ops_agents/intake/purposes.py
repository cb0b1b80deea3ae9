"""What a call is for, where that decides whether repeating it is a loop: to wait, to ask, or to edit."""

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
_GLANCE = re.compile(r"(?:tail|head|cat|ls|wc|stat|jobs|date|echo|true|break|gh run (?:view|list))(?:\s|$)")
_PREPARATION = re.compile(r"(?:cd|for|seq|export|set)\s")
_CI_STATUS = re.compile(r"gh (?:run (?:view|list)|pr checks)\b")
_CHANGE = re.compile(
    r"(?:sed|perl) (?:-\w+ )*-\w*i|(?:apply_)?patch\b|git (?:apply|restore|revert|stash|checkout.* (?:--|\.))"
)

_POLLING_TOOL = re.compile(
    r"(?:Bash|Task|Agent|Shell)Output|ScheduleWakeup|background_(?:output|processes)"
    r"|(?:^|[_.])(?i:a?wait|sleep|poll)(?:$|[_A-Z])"
)
_STATUS_TOOL = re.compile(r"status|(?:get|check|list)\w*(?:build|job|run|pipeline)", re.IGNORECASE)
_TYPES_TEXT = re.compile(r"""\bchars"?:\s*["'`][^"'`]""")
_TASK_LOG = re.compile(r"/tasks/\w+\.output\b")  # Where Claude Code puts a background command's output.
_RUNNING = re.compile(r"\b(?:running|pending|queued|in[_ ]progress|building)\b", re.IGNORECASE)
_ENDED = re.compile(r'status(?:>|": ?")(?:completed|failed|killed)|Process exited with|Unknown process id')

_EDITING_TOOL = re.compile(r"edit|write|replace|patch", re.IGNORECASE)
_PATH_KEYS = ("file_path", "filePath", "path", "file", "filename", "notebook_path")


def commands_in(args: object) -> list[str]:
    """The simple commands of a call to a shell, without their quoted text."""
    line = _first_of(_COMMAND_KEYS, args) if isinstance(args, dict) else args
    if isinstance(line, list):
        line = " ".join(map(str, line))
    if not isinstance(line, str):
        return []
    line = line[:_LONGEST_COMMAND].partition("<<")[0]  # A here-document is data.
    if shell := _SHELL.fullmatch(line):
        line = shell[2]
    elif script := _IN_SCRIPT.search(line):
        line = script[1]
    parts = (part.strip() for part in _SEPARATOR.split(_QUOTED.sub("", line)))
    commands = (_PREFIX.sub("", part, count=1) for part in parts)
    return [each for each in commands if each and not _PREPARATION.match(each)]


def only_waits(name: str, args: str, commands: list[str], result: str, failed: bool) -> bool:
    """Whether the call lets time pass, or looks in on work that is still running."""
    args, status = args[:_LONGEST_COMMAND], result[:_STATUS_FROM]
    if _POLLING_TOOL.search(name) or _polls_a_terminal(name, args):
        return not failed and not _ENDED.search(status)
    if any(map(_PAUSE.match, commands)):
        return _pauses(commands, args, failed)
    if any(map(_CI_STATUS.match, commands)):
        return bool(_RUNNING.search(status))
    is_running = _STATUS_TOOL.search(name) and _RUNNING.search(status)
    return not failed and bool(is_running or _TASK_LOG.search(args))


def only_asks(commands: list[str]) -> bool:
    """Whether the exit status is an answer, as that of `grep` is, and so tells of no failure."""
    return bool(commands and _QUESTION.match(commands[-1]))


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


def _pauses(commands: list[str], args: str, failed: bool) -> bool:
    """A glance may fail until the work is done. Any other command that fails is being retried."""
    others = [each for each in commands if not _PAUSE.match(each)]
    if all(_GLANCE.match(each) or _QUESTION.match(each) for each in others):
        return bool(others) or not failed
    return not failed and bool(_PAUSE.match(commands[0]) or re.search(r"\b(?:while|until|for) ", args))
