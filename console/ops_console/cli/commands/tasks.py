import click

from ops_console.cli.options import examples
from ops_console.cli.tasks import checking, lists, patterns, queue

command = click.Group(
    "tasks",
    help="The task queue, and the task lists that feed it.",
    commands=[*queue.COMMANDS, *lists.COMMANDS, checking.check, patterns.patterns],
    epilog=examples(
        'tasks add "Renew the certificate" --done-when "It is valid for 30 more days" --check tls',
        "tasks list --state blocked",
        "tasks import backlog.csv --source backlog",
        "tasks check",
    ),
)
