"""Gives each file of a scan a name that is the same in every checkout, and finds it on this machine."""

import posixpath
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ops_console.importing.sarif.places import Place
from ops_console.importing.sarif.roots import above_package, checkout_of, is_file, repository_of
from ops_console.importing.sarif.sources import may_quote

_SAMPLE = 200  # Files by which a checkout that has moved is recognised.
_DEEPEST = 40


class File(NamedTuple):
    name: str  # What goes into keys.
    shown: str
    path: Path | None  # Where it is on this machine.
    is_rooted: bool = True  # False: the top of its checkout is unknown, so `name` is only its path's end.


class Checkout:
    """`root` is the top of the checkout if the user gave it. `beside` is the folder of the SARIF file."""

    def __init__(self, places: Collection[Place], root: Path | None, beside: Path | None) -> None:
        self._root = root and root.resolve()
        self._checkout_of, self._repository_of = cache(checkout_of), cache(repository_of)
        near = [Path.cwd(), *([beside.resolve()] if beside else [])]
        # Only folders that the user chose: the SARIF file has no say in what may be quoted.
        self._chosen = [self._root] if self._root else [top for each in near if (top := checkout_of(each))]
        self.searched = self._chosen if self._root else [*near, *self._chosen]
        absolute = sorted(place.path for place in places if place.is_absolute)
        self._shared = posixpath.commonpath([posixpath.dirname(each) for each in absolute] or ["/"])
        self._move = None if any(map(self._is_here, absolute)) else self._moved(absolute)

    def find(self, place: Place) -> File:
        if not place.is_file:
            return File(place.path, place.path, None)
        return self._absolute(Path(place.path)) if place.is_absolute else self._relative(place)

    def may_quote(self, file: File) -> bool:
        return file.path is not None and may_quote(file.path, self._chosen)

    def _relative(self, place: Place) -> File:
        base = [Path(place.base)] if place.base else []
        folders = [*self.searched, *base] if self._root else [*base, *self.searched]
        folder = next((each for each in folders if is_file(each / place.path)), None)
        if folder is None:
            return File(place.path, place.path, None)
        path = Path(posixpath.normpath(folder / place.path))
        # Run from outside, as in `bandit -r shop-2`, a tool starts each path with the checkout's own name.
        top = self._repository_of(path.parent) if is_file(path) else None
        if top and not folder.is_relative_to(top) and not (self._root or self._repository_of(folder)):
            return _under(top, path)
        return File(place.path, place.path, path)

    def _absolute(self, path: Path) -> File:
        if self._move and path.is_relative_to(self._move[0]):
            old, new = self._move
            return _under(new, new / path.relative_to(old))
        if self._root and path.is_relative_to(self._root):
            return _under(self._root, path)
        shown = str(path).removeprefix(self._shared).lstrip("/")
        if not is_file(path):
            return File(path.name, shown, None, is_rooted=False)
        path = path.parent.resolve() / path.name
        if self._root and path.is_relative_to(self._root):
            return _under(self._root, path)
        if top := self._checkout_of(path.parent):
            return _under(top, path)
        # The folder that the results share would do for a top only until one of them is fixed.
        name = str(path.relative_to(above_package(path.parent)))
        return File(name, max(name, shown, key=len), path, is_rooted=False)

    def _is_here(self, path: str) -> bool:
        if not is_file(Path(path)):
            return False
        return not self._root or Path(path).parent.resolve().is_relative_to(self._root)

    def _moved(self, paths: list[str]) -> tuple[Path, Path] | None:
        """The top that the tool saw, and the chosen folder that has most of those files below it."""
        sample = [PurePosixPath(each).parts for each in paths[:: len(paths) // _SAMPLE + 1]]
        votes = Counter(
            (Path(*parts[:cut]), folder)
            for parts in sample
            for cut in range(max(len(parts) - _DEEPEST, 1), len(parts))
            for folder in dict.fromkeys(self._chosen)
            if is_file(folder.joinpath(*parts[cut:]))
        )
        for (old, new), count in votes.most_common(1):  # Of equals, the one that keeps the longest paths.
            if count * 2 > len(sample):
                return old, new
        return None


def _under(top: Path, path: Path) -> File:
    name = str(path.relative_to(top))
    return File(name, name, path if is_file(path) else None)
