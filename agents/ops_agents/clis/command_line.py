"""Takes a CLI's command line apart, so that its options can be kept and its prompt replaced."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

# Programs that run the rest of their command line.
_LAUNCHERS = re.compile(
    r"env|npx|pnpx|bunx|npm|pnpm|yarn|node|bun|python[\d.]*|(ba|da|z)?sh|timeout|time|nice|ionice|nohup|stdbuf"
    r"|flock|caffeinate|sudo|uv|mise|direnv|docker|podman|ssh"
)


class Grammar(NamedTuple):
    """A CLI's names and options, separated by spaces. Any other option takes one value, if one follows."""

    programs: str  # The names of its executable and its package.
    switches: str = ""  # Options without a value.
    lists: str = ""  # Options that take every word up to the next option.
    dropped: str = ""  # Options that choose the session or the prompt, and are left out on resuming.
    resumes: str = ""  # Options and subcommands that continue an earlier session.


class CommandLine:
    """A command line, split into the program, its options and its positional words."""

    def __init__(self, argv: Sequence[str], grammar: Grammar) -> None:
        named = _index_of(argv, grammar.programs.split())
        start = (_script_index(argv) if named is None else named) + 1
        launches = named == 0 or bool(_LAUNCHERS.fullmatch(Path(argv[0]).name))
        self.runs_the_cli = named is not None and launches  # And does not merely mention it.
        self.program = list(argv[:start])  # With whatever launches it, such as `npx` or `env`.
        self.positional: list[str] = []
        self.kept_before: list[str] = []  # The options to resume with, up to the first positional word,
        self.kept_after: list[str] = []  # and from there on.
        self._grammar = grammar
        self._values: dict[str, str] = {}  # By option, its first value.
        words = list(argv[start:])
        while words and (word := words.pop(0)) != "--":
            if _is_option(word):
                self._take_option(word, words)
            else:
                self.positional.append(word)
        self.positional += words

    def value(self, *names: str) -> str | None:
        """The value of the first of these options: None if all are absent, and "" if it has none."""
        return next((value for name, value in self._values.items() if name in names), None)

    def has(self, *names: str) -> bool:
        return self.value(*names) is not None

    @property
    def resumes(self) -> bool:
        words = self._grammar.resumes.split()
        return self.has(*words) or any(word in words for word in self.positional[:2])

    def kept_options(self) -> list[str]:
        return self.kept_before + self.kept_after

    def _take_option(self, option: str, following: list[str]) -> None:
        """Reads an option, and removes its values from the words that follow."""
        name, equals, attached = option.partition("=")
        values = list(takewhile(lambda word: word != "--" and not _is_option(word), following))
        if equals or name in self._grammar.switches.split():
            values = []
        elif name not in self._grammar.lists.split():
            values = values[:1]
        del following[: len(values)]
        self._values.setdefault(name, values[0] if values else attached)
        if name not in self._grammar.dropped.split():
            kept = self.kept_after if self.positional else self.kept_before
            kept += [option, *values]


def _is_option(word: str) -> bool:
    return bool(re.match(r"--?[A-Za-z][\w-]*(=|\Z)", word))


def _index_of(argv: Sequence[str], names: list[str]) -> int | None:
    for index, word in enumerate(argv):
        name = re.sub(r"@.*|\.([cm]?js|exe)$", "", word.rpartition("/")[2])
        if name in names and not re.search(r"[\s=:]", word):
            return index
    return None


def _script_index(argv: Sequence[str]) -> int:
    """For a CLI under another name: an alias, or a script that an interpreter runs."""
    is_interpreted = Path(argv[0]).name.startswith(("python", "node", "bun", "sh", "bash")) and len(argv) > 1
    return int(is_interpreted and not _is_option(argv[1]))
