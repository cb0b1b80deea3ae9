"""Finds the top of the checkout that holds a folder, from what is on the disk alone."""

import os
import stat
from pathlib import Path

from ops_console.importing.sarif.sources import read_file

_REPOSITORY = (".git", ".hg", ".jj", ".svn")
_PROJECT = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "ruff.toml", ".ruff.toml"),
    *("package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "Gemfile", "composer.json"),
    ".gitignore",
)


def checkout_of(folder: Path) -> Path | None:
    """In a copy with no repository, the outermost project is where the repository would begin."""
    projects = (each for each in reversed(_candidates(folder)) if _has(each, *_PROJECT))
    return repository_of(folder) or next(projects, None)


def repository_of(folder: Path) -> Path | None:
    """The nearest, since a worktree may lie inside another. A submodule is a part of its parent."""
    found = (each for each in _candidates(folder) if _has(each, *_REPOSITORY) and not _is_submodule(each))
    return next(found, None)


def above_package(folder: Path) -> Path:
    """The folder from which Python would import a module that lies in this one."""
    return next((each for each in (folder, *folder.parents) if not _has(each, "__init__.py")), folder)


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a name too long, or no permission.


def _candidates(folder: Path) -> list[Path]:
    """Nearest first. A stray file in a home or in a shared folder such as /tmp makes no checkout of it."""
    found, home = [], Path.home()
    for each in (folder, *folder.parents):
        if each in (home, each.parent) or each.stat().st_mode & stat.S_ISVTX:
            break
        found.append(each)
    return found


def _has(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _is_submodule(folder: Path) -> bool:
    link = read_file(folder / ".git")
    return b"/modules/" in link and b"/worktrees/" not in link.rpartition(b"/modules/")[2]
