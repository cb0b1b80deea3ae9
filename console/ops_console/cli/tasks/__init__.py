"""The subcommands of `ops-console tasks`."""
