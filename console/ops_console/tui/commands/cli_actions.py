"""Work that reads files or takes a while. The command line does it, so that it is done in one way only."""

from ops_console.tui.commands.command import CliAction, Field

CLI_ACTIONS = (
    CliAction(["u"], "start", "Start the watch", ["up"], when=lambda app: not app.status.has_service),
    CliAction(
        [],
        "down",
        "Stop the watch",
        ["down"],
        warning="Nothing is watched until it is started again.",
        when=lambda app: app.status.has_service,
    ),
    CliAction([], "status", "Show the status of the service", ["status"], writes=False),
    CliAction([], "doctor", "Check the path from agent to scrape", ["doctor"]),
    CliAction([], "apply", "Put the config file in force", ["config", "apply"]),
    CliAction([], "import", "Import recorded runs", ["import", "--"], asks=[Field("File or folder")]),
    CliAction(
        [],
        "replay",
        "Replay history under a config",
        ["replay", "--config"],
        asks=[Field("Config file")],
        writes=False,
    ),
    CliAction([], "calibrate", "Calibrate the detectors", ["calibrate"], writes=False),
    CliAction([], "audit", "Run the labellers", ["audit"]),
    CliAction([], "backup", "Make a backup", ["backup", "create"]),
    CliAction(
        [],
        "restore",
        "Merge a backup into the record",
        ["backup", "restore", "--"],
        asks=[Field("Backup file")],
    ),
    CliAction(
        [],
        "list",
        "Import a task list",
        ["tasks", "import", "--source"],
        asks=[Field("Name of the list"), Field("File")],
    ),
    CliAction([], "check", "Compare the task lists", ["tasks", "check"], writes=False),
    CliAction([], "sync", "Sync the task lists", ["tasks", "sync"]),
    CliAction(
        [], "notify", "Send a test notice", ["notify", "test"], warning="It goes to every destination."
    ),
)
