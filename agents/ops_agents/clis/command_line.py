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
        self._grammar = grammar
        self._options: list[list[str]] = []
        self._leading = 0  # How many options come before the first positional word.
        words = list(argv[start:])
        while words:
            word = words.pop(0)
            if word == "--":
                self.positional += words
                break
            if _is_option(word):
                count = self._values_of(word, words)
                self._options.append([word, *words[:count]])
                self._leading += not self.positional
                del words[:count]
            else:
                self.positional.append(word)

    def value(self, *names: str) -> str | None:
        """The value of the first of these options: None if all are absent, and "" if it has none."""
        for option, *values in self._options:
            name, _, attached = option.partition("=")
            if name in names:
                return attached or "".join(values[:1])
        return None

    def has(self, *names: str) -> bool:
        return self.value(*names) is not None

    @property
    def resumes(self) -> bool:
        words = self._grammar.resumes.split()
        return self.has(*words) or any(word in words for word in self.positional[:2])

    def kept_options(self) -> list[str]:
        return self._kept(self._options)

    def kept_around_subcommand(self) -> tuple[list[str], list[str]]:
        """The program's own options, and those of its subcommand."""
        return self._kept(self._options[: self._leading]), self._kept(self._options[self._leading :])

    def _kept(self, options: list[list[str]]) -> list[str]:
        dropped = self._grammar.dropped.split()
        return [word for option in options if option[0].partition("=")[0] not in dropped for word in option]

    def _values_of(self, option: str, following: list[str]) -> int:
        if "=" in option or option in self._grammar.switches.split():
            return 0
        values = len(list(takewhile(lambda word: word != "--" and not _is_option(word), following)))
        return values if option in self._grammar.lists.split() else min(values, 1)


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
