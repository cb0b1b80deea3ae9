"""Reads and searches the folder under review, and nothing outside it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ops_agents.jobs.reviewer.assignment import Assignment, Refusal, is_within

PAGE = 16_000  # Characters. Codex and Gemini CLI cut a result that is much longer.
_LONGEST_LINE = 1000
_LARGEST_FILE = 32 * 2**20
_NOT_SEARCHED = ("node_modules", "__pycache__")


def resolved(assignment: Assignment, name: str) -> Path:
    """Links are followed first, so that none leads out."""
    path = Path(os.path.realpath(Path(assignment.folder, name)))
    if not is_within(path, assignment):
        raise Refusal(f"denied by the host: {name} is outside what you may read")
    return path


def read(assignment: Assignment, name: str, first_line: int) -> str:
    """A page of a file's lines, or of a folder's names."""
    path = resolved(assignment, name)
    if path.is_dir():
        shown = (each for each in sorted(path.iterdir()) if is_within(each, assignment))
        lines = [each.name + "/" * each.is_dir() for each in shown]
    else:
        lines = _lines(path)
    numbered = (f"{number}: {line[:_LONGEST_LINE]}" for number, line in enumerate(lines, 1))
    return _page(islice(numbered, max(first_line - 1, 0), None), "(There is more: read on with `line`.)")


def search(assignment: Assignment, name: str, text: str) -> str:
    return _page(_matches(assignment, resolved(assignment, name), text.lower()), "(There are more.)")


def _matches(assignment: Assignment, top: Path, text: str) -> Iterator[str]:
    for path in _files(top) if top.is_dir() else [top]:
        with suppress(Refusal, OSError):
            for number, line in enumerate(_lines(resolved(assignment, str(path))), 1):
                if text in line.lower():
                    yield f"{path.relative_to(assignment.folder)}:{number}: {line[:_LONGEST_LINE]}"


def _files(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(
            each for each in folders if not each.startswith(".") and each not in _NOT_SEARCHED
        )
        yield from (Path(folder, each) for each in sorted(files))


def _lines(path: Path) -> list[str]:
    if not path.is_file():  # Opening a pipe would never return.
        raise Refusal(f"there is no file {path.name}")
    if path.stat().st_size > _LARGEST_FILE or b"\0" in (content := path.read_bytes()):
        raise Refusal(f"{path.name} is not text, or has more than {_LARGEST_FILE >> 20} MiB")
    return [line.decode(errors="replace") for line in content.splitlines()]


def _page(lines: Iterable[str], if_cut: str) -> str:
    page, room = [], PAGE
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            page.append(if_cut)
            break
        page.append(line)
    return "\n".join(page) or "(Nothing.)"
