"""The built-in labeller of fires, and its reading of which files a tool call showed to the agent."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.bounded import checked_json
from ops_agents.clis.registry import tool_calls
from ops_agents.replies.reply import Call
from ops_bus.events.labels import Rank
from ops_console.labels.labellers import LabellerVerdict
from ops_console.rules.labels import Fire, Label
from ops_console.rules.runs.rows import Run, Session
from ops_console.store.record import Record

_UUID_LENGTH = 36  # Codex ends a file's name with the session's id.
_READ_TOOLS = {"read", "read_file", "read_many_files", "notebookread", "view"}
_PATH_KEYS = ("file_path", "absolute_path", "notebook_path", "path", "paths", "include")
_SHELL_TOOLS = {"bash", "shell", "shell_command", "exec_command", "local_shell", "run_shell_command"}
_SHELLS = {"bash", "sh", "zsh"}
_PAGERS = {"cat", "head", "tail", "sed", "less", "more", "nl", "bat"}
_MAX_COMMAND = 10_000  # Longer ones write files; they do not read them.
_FAILED = re.compile(r"\s*(<tool_use_error>|(Error: )?File (does not exist|not found))")

FileRead = tuple[float | None, str]  # When, and which file.


class TranscriptLabeller:
    """Opens a session's transcript to see whether the agent read a file that the hook recommended."""

    name = "transcript"
    rank: Rank = "specialized"

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [Path(folder).expanduser() for folder in folders]

    def targets(self, record: Record) -> Iterator[Fire]:
        return (fire for fire in record.rows(Fire) if fire.recommended and fire.delivered)

    def judge(self, record: Record, targets: Sequence[Fire]) -> Iterator[LabellerVerdict]:
        by_transcript: defaultdict[Path, list[Fire]] = defaultdict(list)
        for fire in targets:
            label = record.get(Label, fire.id)
            if label and (label.producer, label.value) == (self.name, "error_prevented"):
                # A read cannot be undone, whatever has become of the transcript since.
                yield LabellerVerdict(id=fire.id, value=label.value, reason=label.reason)
            elif path := self._transcript_of(record, fire):
                by_transcript[path].append(fire)
        for path, fires in by_transcript.items():
            try:
                reads = [(call.at, file) for call in tool_calls(path) for file in files_read(call)]
            except (OSError, ValueError):
                continue
            yield from filter(None, (_verdict(record, fire, reads) for fire in fires))

    def _transcript_of(self, record: Record, fire: Fire) -> Path | None:
        session = record.get(Session, fire.session)
        for told in filter(None, (fire.transcript, session.transcript if session else "")):
            if os.path.isfile(told):  # noqa: PTH113  (`Path.is_file` raises on some names)
                return Path(told)
        return self._by_session.get(fire.session) if fire.session else None

    @cached_property
    def _by_session(self) -> dict[str, Path]:
        paths = [
            path for folder in self._folders for path in sorted(folder.rglob("*.jsonl")) if path.is_file()
        ]
        return {name: path for path in paths for name in (path.stem[-_UUID_LENGTH:], path.stem)}


def _verdict(record: Record, fire: Fire, reads: list[FileRead]) -> LabellerVerdict | None:
    later = {file for at, file in reads if at is None or at >= fire.at}
    if opened := [name for name in fire.recommended if any(is_same_file(name, file) for file in later)]:
        reason = f"the agent then read {len(opened)} of {len(fire.recommended)} recommended: {opened[0]}"
        return LabellerVerdict(id=fire.id, value="error_prevented", reason=reason)
    run = record.get(Run, fire.run or fire.session)
    if run and run.is_open:
        return None  # It may yet.
    return LabellerVerdict(
        id=fire.id, value="error_despite_fire", reason="the agent read no recommended file afterwards"
    )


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
        with suppress(msgspec.DecodeError, ValueError):
            args = msgspec.json.decode(checked_json(args.encode()))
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
