"""Runs a check that the host allows. No shell reads it.

It is not sandboxed: it runs as the sidecar's user. So an allowed `grep -r` reads even the hidden folders.
"""

import asyncio
import re
from collections.abc import Mapping

from ops_agents import process
from ops_agents.jobs.reviewer.assignment import Assignment, Refusal
from ops_agents.jobs.reviewer.reading import resolved
from ops_bus.config.table import words_of

RULES = (
    "A check is one of the allowed commands, to which you may add paths in the folder, addresses or names. "
    "You may not add options, and no shell runs it, so there are no pipes, redirections or variables."
)

# What a check gets of the sidecar's environment, which may hold keys. Names, or how they begin.
_PASSED_ON = re.compile(r"PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|SSL_CERT_\w+|(?i:(https?|no)_proxy)")

# Harmless with no shell, but a model that writes them expects an effect, and a script may pass them to one.
_SHELL_SYNTAX = re.compile(r"[;|<>`$\n]|^&|&$")
# An option can make almost any program write or execute, as can `make CC=x` and pytest's `@FILE` of options.
_OPTION = re.compile(r"[-+@]|[\w.]+[:+?!]*=")
_ADDRESS = re.compile(r"(?!https?:)[a-z][a-z\d+]*:/", re.IGNORECASE)


def environment_for_checks(sidecars: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in sidecars.items() if _PASSED_ON.fullmatch(name)}


def run_check(assignment: Assignment, command: str) -> str:
    """How it ended, and what it printed."""
    running = process.run(
        allowed_words(assignment, command),
        timeout=assignment.timeout,
        cwd=assignment.folder,
        env=assignment.environment,
        streams="merged",
    )
    result = asyncio.run(running)
    if result.status is None:
        raise Refusal(f"it did not run to its end: {result.error}")
    return f"It exited with status {result.status}.\n{result.output.decode(errors='replace')}"


def allowed_words(assignment: Assignment, command: str) -> list[str]:
    """Raises Refusal, or ValueError if it cannot be split."""
    words = words_of(command)
    fitting = [len(each) for each in map(words_of, assignment.allow) if words[: len(each)] == each]
    if not fitting:
        raise Refusal(f"denied by the host, whose checks are: {', '.join(assignment.allow) or 'none'}")
    for word in words[max(fitting) :]:
        if _SHELL_SYNTAX.search(word) or _OPTION.match(word) or _ADDRESS.match(word):
            raise Refusal(f"denied by the host: {word} may not be added. {RULES}")
        resolved(assignment, word)  # Any word may be a path to the program.
    return words
