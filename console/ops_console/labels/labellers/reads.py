"""Which files a tool call put before the agent's eyes."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ops_agents.replies import Call

_READ_TOOLS = {"read", "read_file", "read_many_files", "notebookread", "view"}
_PATH_KEYS = ("file_path", "absolute_path", "notebook_path", "path", "paths", "include")
_SHELL_TOOLS = {"bash", "shell", "shell_command", "exec_command", "local_shell", "run_shell_command"}
_SHELLS = {"bash", "sh", "zsh"}
_PAGERS = {"cat", "head", "tail", "sed", "less", "more", "nl", "bat"}
_MAX_COMMAND = 10_000  # Longer ones write files; they do not read them.
_FAILED = re.compile(r"\s*(<tool_use_error>|(Error: )?File (does not exist|not found))")


def files_read(call: Call) -> Iterator[str]:
    tool, args, result = call.name.lower(), _as_mapping(call.args), str(call.result or "")
    if tool in _READ_TOOLS and not _FAILED.match(result):
        for named in (args.get(key) for key in _PATH_KEYS):
            yield from (
                each for each in (named if isinstance(named, list) else [named]) if isinstance(each, str)
            )
    elif tool in _SHELL_TOOLS:
        shown = _shown_by(args.get("command") or args.get("cmd"))
        yield from (path for path in shown if f"{path}: No such file" not in result)


def is_same_file(recommended: str, read: str) -> bool:
    """Either may be relative, to a folder that we do not know: then the other must end with it."""
    shorter, longer = sorted((_parts(recommended), _parts(read)), key=len)
    return bool(shorter) and longer[-len(shorter) :] == shorter


def _parts(path: str) -> list[str]:
    return [
        part for part in path.replace("\\", "/").casefold().split("/") if part not in ("", ".", "..", "~")
    ]


def _as_mapping(args: Any) -> dict[str, Any]:
    if isinstance(args, str):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            args = msgspec.json.decode(args)
    return args if isinstance(args, dict) else {}


def _shown_by(command: Any) -> Iterator[str]:
    if isinstance(command, list) and command:
        words = list(map(str, command))
        command = words[-1] if words[0].rpartition("/")[2] in _SHELLS else shlex.join(words)
    if not isinstance(command, str) or len(command) > _MAX_COMMAND:
        return
    for program, *arguments in _simple_commands(command):
        writes = any(word.startswith(">") for word in arguments) or (program == "sed" and "-i" in arguments)
        if program in _PAGERS and not writes:
            yield from (word for word in arguments if not word.startswith("-"))


def _simple_commands(script: str) -> Iterator[list[str]]:
    words = shlex.shlex(re.sub(r"2>\s*(&1|/dev/null)", "", script), posix=True, punctuation_chars=";&|()<>\n")
    words.whitespace, words.whitespace_split = " \t\r", True
    command: list[str] = []
    with suppress(ValueError):  # An unbalanced quote: what came before it still counts.
        for word in words:
            if word.strip(";&|()\n"):
                command.append(word)
            elif command:
                yield command
                command = []
    if command:
        yield command
