"""`tasks`: the task queue, and the task lists that feed it."""

import click

from ops_console.cli.commands.tasks import lists, patterns, queue
from ops_console.cli.options import examples

command = click.Group(
    "tasks",
    help="The task queue, and the task lists that feed it.",
    commands=[*queue.COMMANDS, *lists.COMMANDS, patterns.patterns],
    epilog=examples(
        'tasks add "Renew the certificate" --done-when "It is valid for 30 more days" --check tls',
        "tasks list --state blocked",
        "tasks import backlog.csv --source backlog",
        "tasks check",
    ),
)
