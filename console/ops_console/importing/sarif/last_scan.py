"""Tells a clean scan from one that saw nothing, where its file cannot, by the files last found at fault.

Ruff writes the same bytes for an empty folder as for clean code. Where the checkout cannot tell either, the
scan is believed: the last one was imported elsewhere, or the tool was pointed away from code that remains.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import msgspec

from ops_agents.atomic import write_atomically
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.importing.sarif.roots import is_file
from ops_console.importing.sarif.scan import Scan
from ops_console.importing.sarif.sources import read_file

_FOLDER = "scans"
_FILES_KEPT = 200
_FOLDERS_SEARCHED = 10_000
# With the file itself, these decide what ruff finds in it. Other tools' rules may come from anywhere.
_RUFF_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml", ".gitignore", ".ignore", "__init__.py")


class _Flagged(msgspec.Struct):
    """A file in which a scan had findings."""

    name: str
    top: str  # The folder in which `name` was.
    digest: str


class LastScans:
    """What this host remembers of an agent's last scan in a scope, for each tool."""

    def __init__(self, home: Home, agent: str, scope: str) -> None:
        self._home, self._agent, self._scope = home, agent, scope
        self._hash_of = cache(_hash_of)

    def doubts(self, scan: Scan) -> Iterator[str]:
        """Why a tool that has no results, and does not say what it read, cannot have read the same code."""
        for tool, has_read_code in scan.has_read_code.items():
            if has_read_code is None and (flagged := self._load(tool)):
                yield from islice(self._doubts_of(tool, flagged, scan), 1)

    def remember(self, scan: Scan) -> None:
        """Raises OSError."""
        for tool in scan.tools:
            flagged = [
                _Flagged(name, str(path).removesuffix(name), self._digest(path, name, scan.versions[tool]))
                for name, path in islice(scan.flagged.get(tool, {}).items(), _FILES_KEPT)
            ]
            if flagged:
                self._home.subfolder(_FOLDER)
                write_atomically(self._path(tool), msgspec.json.encode(flagged))
            elif not scan.gaps:
                self._path(tool).unlink(missing_ok=True)

    def _doubts_of(self, tool: str, flagged: list[_Flagged], scan: Scan) -> Iterator[str]:
        tops = list(dict.fromkeys(Path(each.top) for each in flagged))
        # A checkout at hand comes first, since each scan may be of a fresh copy.
        here = next((top for top in scan.folders if any(is_file(top / each.name) for each in flagged)), None)
        found = [(each, path) for each in flagged if is_file(path := (here or Path(each.top)) / each.name)]
        for each, path in found if tool == "ruff" else ():
            if self._digest(path, each.name, scan.versions[tool]) == each.digest:
                yield f"ruff cannot have read {path}: it had findings, and is unchanged"
        if not found:
            kinds = {Path(each.name).suffix for each in flagged}
            if not any(_holds_any(top, kinds) for top in tops):
                yield f"{tool} read no code: {tops[0]} is missing or has no file like {flagged[0].name}"

    def _digest(self, path: Path, name: str, version: str) -> str:
        folders = path.parents[: len(Path(name).parts)]
        files = [path, *(folder / each for folder in folders for each in _RUFF_SETTINGS)]
        return content_id("d", version, *map(self._hash_of, files))

    def _path(self, tool: str) -> Path:
        return self._home.folder / _FOLDER / content_id("s", self._agent, self._scope, tool)

    def _load(self, tool: str) -> list[_Flagged]:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._path(tool).read_bytes(), type=list[_Flagged])
        return []


def _hash_of(path: Path) -> str:
    """Some of ruff's rules go by whether a file is executable, or is there at all."""
    return f"{os.access(path, os.X_OK)} {blake2b(read_file(path)).hexdigest()}" if is_file(path) else ""


def _holds_any(top: Path, suffixes: set[str]) -> bool:
    """Whether there is still code to scan, so that the files with findings were deleted for good."""
    for _, folders, files in islice(os.walk(top), _FOLDERS_SEARCHED):
        if "pyvenv.cfg" in files:
            folders.clear()
        elif any(Path(each).suffix in suffixes for each in files):
            return True
        folders[:] = [each for each in folders if not each.startswith(".") and each != "node_modules"]
    return False
