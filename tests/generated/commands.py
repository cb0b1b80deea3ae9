"""docs/reference/commands.md, from click's tree of commands."""

from collections import Counter

import click

from ops_bus.home import Home
from ops_console.cli import main
from tests.generated.markdown import about, bullets, codes, described, page

SHARED_FROM = 3  # An option that so many commands describe alike is listed once.


def commands_below(group, path=()):
    """Each command with the words that name it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        yield (*path, name), (command := group.get_command(context, name))
        if isinstance(command, click.Group):
            yield from commands_below(command, (*path, name))


def options_of(command):
    return [each for each in command.params if isinstance(each, click.Option)]


def term(option):
    names = "/".join([*option.opts, *option.secondary_opts])
    value = "N" if isinstance(option.type, click.IntRange) else option.type.name.upper().replace(" OR ", "|")
    return names if option.is_flag else f"{names} {option.metavar or value}"


def meaning(option):
    text = [described(option.opts[0], option.help)]
    if option.name == "states":
        text.append("See [states](states.md).")
    elif isinstance(option.type, click.Choice):
        text.append(f"One of {codes(option.type.choices)}.")
    if option.multiple:
        text.append("Repeatable.")
    defaults = [f"`${option.envvar}`"] if option.envvar else []
    if isinstance(option.default, str | int) and option.default and not option.is_flag:
        defaults.append(f"`{option.default}`")
    if defaults:
        text.append(f"Default: {' or '.join(defaults)}.")
    return " ".join(text)


def entry(option):
    return f"`{term(option)}`", meaning(option)


def usage(path, command, shared):
    """The arguments, the required options, and the shared ones. The others are listed below it."""
    context = click.Context(command)
    arguments = [each.make_metavar(context) for each in command.params if isinstance(each, click.Argument)]
    options = [
        term(each) if each.required else f"[{each.opts[0]}]"
        for each in options_of(command)
        if each.required or entry(each) in shared
    ]
    words = [*options, *arguments] if arguments[:1] == ["-- COMMAND..."] else [*arguments, *options]
    return " ".join([*path, *words])


def section(path, command, shared):
    text = described(" ".join(path), command.help)
    own = bullets(each for each in map(entry, options_of(command)) if each not in shared)
    line = f"**`{usage(path, command, shared)}`**"
    if isinstance(command, click.Group) and not command.invoke_without_command:
        return [f"## {path[0]}", text]
    return [f"## {path[0]}" if len(path) == 1 else "", f"{line}<br>" + text.replace("\n\n", " "), own]


def reference():
    commands = list(commands_below(main))
    uses = Counter(entry(option) for _, command in commands for option in options_of(command))
    shared = sorted(each for each, count in uses.items() if count >= SHARED_FROM)
    return page(
        "Commands",
        described(main.name, main.help),
        bullets(map(entry, options_of(main))),
        "`ops-console COMMAND --help` also shows examples. Several commands share these options:",
        bullets(shared),
        *(block for path, command in commands for block in section(path, command, shared)),
        "## Files in the home",
        about(Home),
    )
