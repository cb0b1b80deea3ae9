"""The file that makes OpenCode load our plugin. It is ours alone, and only names the installed code."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ops_agents.clis.settings import BadSettings, FileChange, programs_in

NAME = "ops-console.js"

_PLUGIN = Path(__file__).absolute().with_name("plugin.js")
_FOLDERS, _SUFFIXES = ("plugins", "plugin"), (".js", ".ts")  # OpenCode loads no others.
_MARK = "Written by `ops-console attach`, and removed by `ops-console detach`."
_COMMAND = re.compile(r"^const command = (\[.*\])$", re.MULTILINE)
_LOADER = """\
// {mark}
const command = {command}
export const OpsConsole = (instance) =>
  import({plugin}).then((plugin) => plugin.watch(instance, command)).catch(() => ({{}}))
"""
_NPM_SETTINGS = f"""\
# {_MARK}
# Once it has a plugin, OpenCode waits for its own npm install here. Offline, retries would take 70 s.
fetch-retries=0
"""


class PluginFile:
    """A `HookFile` that holds a loader for `plugin.js`."""

    turns_hooks_off = False

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._npmrc = self._path.parent.parent / ".npmrc"

    @property
    def hook_programs(self) -> set[Path]:
        with suppress(ValueError):
            if _is_ours(self._path) and (found := _COMMAND.search(self._path.read_text())):
                return programs_in(json.loads(found[1]))
        return set()

    def attach(self, words: Sequence[str]) -> FileChange:
        path = self._path
        if path.parent.name not in _FOLDERS or path.suffix not in _SUFFIXES:
            raise BadSettings(f"OpenCode would not load {path}. For a project, name .opencode/plugins/{NAME}")
        if path.exists() and not _is_ours(path):
            raise BadSettings(f"{path} was left alone, since it is another plugin")
        text = _LOADER.format(mark=_MARK, command=json.dumps(words), plugin=json.dumps(str(_PLUGIN)))
        if path.exists() and path.read_text() == text:
            return FileChange(changed=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if not self._npmrc.exists():
            self._npmrc.write_text(_NPM_SETTINGS)
        return FileChange(changed=True)

    def detach(self) -> FileChange:
        if not _is_ours(self._path):
            return FileChange(changed=False)
        self._path.unlink()
        if self._npmrc.is_file() and self._npmrc.read_bytes() == _NPM_SETTINGS.encode():
            self._npmrc.unlink()
        return FileChange(changed=True)


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(mark := f"// {_MARK}".encode())) == mark
