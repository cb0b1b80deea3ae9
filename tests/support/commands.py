"""The `ops-console` command, run in this process."""

import json

from click.testing import CliRunner

from ops_console.cli import main


def cli(*args, status=0, stdin=None, env=None):
    """Returns click's result, with `.stdout` and `.stderr`. With `status=None` any exit status will do."""
    result = CliRunner().invoke(main, list(map(str, args)), stdin, env, catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def cli_json(*args, **options):
    return json.loads(cli(*args, "--json", **options).stdout)
