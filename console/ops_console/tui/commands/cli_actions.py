"""The commands that read files or take a while. They run the CLI, so that each is done in one way only."""

from functools import partial

from ops_console.tui.commands.command import CliAction, Field
from ops_console.tui.pages.welcome import FirstStep
from ops_console.tui.state import ConsoleState

_in_palette = partial(CliAction, [])

CLI_ACTIONS = (
    CliAction(
        ["u"],
        "start",
        "Start the watch",
        ["up"],
        when=lambda state: not state.header.has_service,
        hinted=True,
    ),
    _in_palette(
        "down",
        "Stop the watch",
        ["down"],
        warning="Nothing is watched until it is started again.",
        when=lambda state: state.header.has_service,
    ),
    _in_palette("status", "Show the status of the service", ["status"], writes=False),
    _in_palette("doctor", "Check the path from agent to scrape", ["doctor"]),
    _in_palette("apply", "Put the config file in force", ["config", "apply"]),
    _in_palette("import", "Import recorded runs", ["import", "--"], asks=[Field("File or folder")]),
    _in_palette(
        "replay",
        "Replay history under a config",
        ["replay", "--config"],
        asks=[Field("Config file")],
        writes=False,
    ),
    _in_palette("calibrate", "Calibrate the detectors", ["calibrate"], writes=False),
    _in_palette("audit", "Run the labellers", ["audit"]),
    _in_palette("backup", "Make a backup", ["backup", "create"]),
    _in_palette(
        "restore", "Merge a backup into the record", ["backup", "restore", "--"], asks=[Field("Backup file")]
    ),
    _in_palette(
        "list",
        "Import a task list",
        ["tasks", "import", "--source"],
        asks=[Field("Name of the list"), Field("File")],
    ),
    _in_palette("check", "Compare the task lists", ["tasks", "check"], writes=False),
    _in_palette("sync", "Sync the task lists", ["tasks", "sync"]),
    _in_palette("notify", "Send a test notice", ["notify", "test"], warning="It goes to every destination."),
)


def row_actions(state: ConsoleState) -> list[CliAction]:
    """What `enter` does on a row that stands for a command."""
    if state.cursor and isinstance(step := state.cursor.item, FirstStep):
        return [CliAction(["enter"], step.arguments[0], step.purpose, step.arguments, hinted=True)]
    return []
