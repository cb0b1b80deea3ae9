"""Finds the `ops-console` commands in shell text, and parses them with the real commands, running none."""

import re
import shlex
from itertools import groupby

import click

from ops_console.cli import main

_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?(.*\n)(?s:.*?)^\s*\1$", re.MULTILINE)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*")|(?<!\S)#.*""")
_REDIRECTION = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*")|(?<!\S)\d?(?:>>?|<)\s*[^\s;|]+""")
_SEPARATORS = "();|&\n"
_BEFORE_A_COMMAND = re.compile(r"\w+=.*|!|if|then|else|do|until|while|exec|env|nohup|time", re.DOTALL)
_STANDS_FOR_A_VALUE = re.compile(r"[A-Z_]+|.*[$…].*|\.\.\.", re.DOTALL)


def commands_in(script):
    """The arguments of each `ops-console` command."""
    script = _HERE_DOCUMENT.sub(r"\2", script.replace("\\\n", " "))
    script = _COMMENT.sub(r"\1", script)
    while inner := _SUBSTITUTION.search(script):
        yield from commands_in(inner[1])
        script = script.replace(inner[0], "$_")
    lexer = shlex.shlex(_REDIRECTION.sub(r"\1", script), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    for _, group in groupby(lexer, key=lambda word: bool(word) and not word.strip(_SEPARATORS)):
        words = list(group)
        while words and _BEFORE_A_COMMAND.fullmatch(words[0]):
            del words[0]
        if words and words[0].rpartition("/")[2] == "ops-console":
            yield words[1:]


def mistakes_in(script, *, whole=True):
    """With `whole` off, as for a command named in a sentence, required parts may be left out."""
    found = []
    for arguments in commands_in(script):
        try:
            _parse(click.Context(main, **main.context_settings), arguments, whole)
        except click.UsageError as error:
            found.append(f"ops-console {shlex.join(arguments)}: {error.format_message()}")
    return found


def _parse(context, arguments, whole):
    command = context.command
    try:
        values, rest, _ = command.make_parser(context).parse_args(list(arguments))
    except click.BadOptionUsage:  # The last option has no value.
        if whole:
            raise
        return
    for parameter in command.params:
        _check(parameter, values.get(parameter.name), context, whole and "help" not in values)
    if rest and isinstance(command, click.Group):
        if inner := command.get_command(context, rest[0]):
            _parse(click.Context(inner, context, **inner.context_settings), rest[1:], whole)
        elif whole or not _STANDS_FOR_A_VALUE.fullmatch(rest[0]):
            raise click.UsageError(f"there is no command {rest[0]!r}")
    elif extra := [word for word in rest if word not in ("…", "...")]:
        raise click.UsageError(f"it takes no argument {extra[0]!r}")


def _check(parameter, value, context, whole):
    given = [
        each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, str)
    ]
    if whole and parameter.required and not parameter.envvar and not given:
        raise click.MissingParameter(ctx=context, param=parameter)
    if not isinstance(parameter.type, click.Path | click.File):  # The reader's files are not here.
        for each in given:
            if not _STANDS_FOR_A_VALUE.fullmatch(each):
                parameter.type.convert(each, parameter, context)
