"""Installs our hook in a CLI's settings file. Everything else in it is the user's, and stays."""

import json
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ops_agents.atomic import write_atomically
from ops_agents.bounded import PastLimit, check_limits
from ops_agents.clis.dialect import Dialect

OUR_HOOK = "/ops_agents/hooks/entry.py"  # Of any installation, so that attaching again replaces a stale one.
_ENTRY = Path(__file__).absolute().parents[1] / "hooks/entry.py"
MAX_BYTES = 16 * 2**20
_BOM = "\ufeff"

Json = dict[str, Any]


def hook_command(cli: str, agent: str, home: Path) -> list[str]:
    return [sys.executable, "-I", "-S", str(_ENTRY), cli, agent, str(home)]


def programs_in(command: Sequence[str]) -> set[Path]:
    """The interpreter and the script of a `hook_command`."""
    return {Path(word) for word in command[:4] if not word.startswith("-")}


def for_a_shell(words: Sequence[str]) -> str:
    """The command as a shell line. A CLI takes some exit statuses as "block", so it always exits 0."""
    return f'{shlex.join(words)} "$PPID" 2>/dev/null || true'


class BadSettings(ValueError):
    """A settings file that we cannot change without risk to what is in it."""


class FileChange(NamedTuple):
    """Whether a file was changed, and where its earlier content was kept."""

    changed: bool
    backup: Path | None = None


class HookFile(Protocol):
    """The file through which a CLI runs our hook. Anything here may raise BadSettings or OSError."""

    @property
    def turns_hooks_off(self) -> bool: ...

    @property
    def hook_programs(self) -> set[Path]:
        """The interpreter and the script that our hooks run. Empty if the file has none."""

    def attach(self, words: Sequence[str]) -> FileChange:
        """Adds the hook, or replaces a stale one. `words` run it, once the CLI's process id is added."""

    def detach(self) -> FileChange:
        """Removes our hooks, and no others."""


class SettingsFile:
    """A `HookFile` of JSON with a `hooks` table, which most CLIs have."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._path = path.resolve()  # Dotfiles are often links, and must stay so.
        self._dialect = dialect
        self._bytes = _read(self._path) if self._path.exists() else b""

    @cached_property
    def _settings(self) -> Json:
        try:
            return _parsed(self._bytes.decode().removeprefix(_BOM))
        except (ValueError, RecursionError) as error:
            cause = f"it does not parse as plain JSON, with no comments: {error}"
            raise BadSettings(f"{self._path} was left alone, since {cause}") from error

    @property
    def turns_hooks_off(self) -> bool:
        match self._settings:
            case {"disableAllHooks": True} | {"hooksConfig": {"enabled": False}}:
                return True
        return False

    @property
    def hook_programs(self) -> set[Path]:
        hooks = self._settings.get("hooks") or {}
        groups = [group for each in hooks.values() if isinstance(each, list) for group in each]
        handlers = [each for group in groups if isinstance(group, dict) for each in group.get("hooks") or []]
        commands = [shlex.split(handler["command"]) for handler in handlers if _is_ours(handler)]
        return {program for command in commands for program in programs_in(command)}

    def attach(self, words: Sequence[str]) -> FileChange:
        command, dialect = for_a_shell(words), self._dialect
        ours = {"hooks": [{"type": "command", "command": command, "timeout": dialect.timeout}]}
        before = self._settings.get("hooks") or {}
        hooks = _without_ours(before)
        for event in dialect.moments:
            groups, others = before.get(event, []), hooks.get(event, [])
            if not isinstance(groups, list):
                raise BadSettings(f"{self._path} was left alone, since hooks.{event} is not a list")
            in_place = ours in groups and [group for group in groups if group != ours] == others
            hooks[event] = groups if in_place else [*others, ours]
        return self._save(self._settings | {"hooks": hooks})

    def detach(self) -> FileChange:
        if b'"hooks"' not in self._bytes or OUR_HOOK.encode() not in self._bytes.replace(b"\\/", b"/"):
            return FileChange(changed=False)  # Judged without parsing, so a file with comments is no error.
        before = self._settings.get("hooks") or {}
        hooks = _without_ours(before)
        if hooks == before:
            return FileChange(changed=False)
        rest = {key: value for key, value in self._settings.items() if key != "hooks"}
        return self._save(self._settings | {"hooks": hooks} if hooks else rest)

    def _save(self, settings: Json) -> FileChange:
        if settings == self._settings:
            return FileChange(changed=False)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        backup = self._back_up() if self._path.exists() else None
        content = self._formatted(settings).encode(errors="backslashreplace")
        write_atomically(self._path, content, keep_mode=True)
        return FileChange(True, backup)

    def _back_up(self) -> Path:
        names = (f"{self._path.name}.ops-console-{number}.bak" for number in count(1))
        backup = next(path for path in map(self._path.with_name, names) if not path.exists())
        backup.touch(
            mode=0o600
        )  # Settings may hold keys, and the copy gets its source's mode only afterwards.
        return Path(shutil.copy2(self._path, backup))

    def _formatted(self, settings: Json) -> str:
        """The settings in the file's own style, so that its history shows only our lines."""
        before = self._bytes.decode()
        indent = re.search(r'^[ \t]+(?=")', before, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        text = text.replace("\n", "\r\n") if "\r\n" in before else text
        return _BOM + text if before.startswith(_BOM) else text


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise BadSettings(f"{path} was left alone, since it is not a regular file")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        check_limits(data, MAX_BYTES)
    except PastLimit as error:
        raise BadSettings(f"{path} was left alone, since {error}") from None
    return data


def _parsed(text: str) -> Json:
    settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks") or {}, dict):
        raise ValueError('the file and its "hooks" must be JSON objects')
    return settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"the key {key!r} is given twice, and one would be lost")
    return dict(pairs)


def _without_ours(hooks: Json) -> Json:
    """The hooks without ours. A group or an event that held nothing else goes too."""
    left = {event: _pruned(groups) if isinstance(groups, list) else groups for event, groups in hooks.items()}
    return {event: groups for event, groups in left.items() if groups or not hooks[event]}


def _pruned(groups: list[Any]) -> list[Any]:
    left = []
    for group in groups:
        match group:
            case {"hooks": list(handlers)} if any(map(_is_ours, handlers)):
                if others := [handler for handler in handlers if not _is_ours(handler)]:
                    left.append(group | {"hooks": others})
            case _:
                left.append(group)
    return left


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and OUR_HOOK in str(handler.get("command"))
