"""Work that reads files or takes a while. The command line does it, so that it is done in one way only."""

from ops_console.tui.commands.command import Errand, Field

ERRANDS = (
    Errand(["u"], "start", "Start the watch", ["up"], when=lambda app: not app.status.has_service),
    Errand(
        [],
        "down",
        "Stop the watch",
        ["down"],
        warning="Nothing is watched until it is started again.",
        when=lambda app: app.status.has_service,
    ),
    Errand([], "status", "Show the status of the service", ["status"], writes=False),
    Errand([], "doctor", "Check the path from agent to scrape", ["doctor"]),
    Errand([], "apply", "Put the config file in force", ["config", "apply"]),
    Errand([], "import", "Import recorded runs", ["import", "--"], asks=[Field("File or folder")]),
    Errand(
        [],
        "replay",
        "Replay history under a config",
        ["replay", "--config"],
        asks=[Field("Config file")],
        writes=False,
    ),
    Errand([], "calibrate", "Calibrate the detectors", ["calibrate"], writes=False),
    Errand([], "audit", "Run the labellers", ["audit"]),
    Errand([], "backup", "Make a backup", ["backup", "create"]),
    Errand(
        [],
        "restore",
        "Merge a backup into the record",
        ["backup", "restore", "--"],
        asks=[Field("Backup file")],
    ),
    Errand(
        [],
        "list",
        "Import a task list",
        ["tasks", "import", "--source"],
        asks=[Field("Name of the list"), Field("File")],
    ),
    Errand([], "check", "Compare the task lists", ["tasks", "check"], writes=False),
    Errand([], "sync", "Sync the task lists", ["tasks", "sync"]),
    Errand([], "notify", "Send a test notice", ["notify", "test"], warning="It goes to every destination."),
)
